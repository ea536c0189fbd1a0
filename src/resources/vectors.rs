//! Word vectors, and the text format that fastText, word2vec and GloVe share.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::corpus::{Lines, Options};
use crate::error::{Error, Result, ensure};

/// Words and their vectors, commonest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vectors {
    /// The length of each vector.
    pub dimensions: usize,
    /// The words.
    pub words: Vec<String>,
    /// The vectors, end to end.
    pub values: Vec<f32>,
}

impl Vectors {
    /// Streams a `.vec` or GloVe text file, compressed or not, and keeps the words that `keep`
    /// accepts, given their rank.
    pub fn read(path: impl AsRef<Path>, mut keep: impl FnMut(usize, &str) -> bool) -> Result<Self> {
        let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
        let mut vectors = Self::default();
        let mut announced = None;
        let mut rank = 0;
        while let Some(line) = lines.next()? {
            if announced.is_some() && rank == 0 && is_binary(line.bytes) {
                return Err(line.bad("these vectors are in word2vec's binary format; save them as text"));
            }
            // A byte order mark can be a word here.
            let text = line.whole()?.trim_ascii_end();
            let Some((word, numbers)) = text.split_once([' ', '\t']) else {
                ensure!(text.is_empty(), line.bad("a word should be followed by its numbers"));
                continue;
            };
            if vectors.dimensions == 0 {
                if let (Ok(count), Ok(dimensions @ 1..)) = (word.parse::<usize>(), numbers.trim().parse()) {
                    announced = Some(count);
                    vectors.dimensions = dimensions;
                    continue;
                }
                vectors.dimensions = numbers.split_ascii_whitespace().count();
            }
            rank += 1;
            // The last line is always parsed, as that is where a broken download shows.
            let is_kept = keep(rank - 1, word);
            let is_unfinished = !line.bytes.ends_with(b"\n");
            if is_kept || is_unfinished {
                let start = vectors.values.len();
                let Some(word) = parse_row(text, vectors.dimensions, &mut vectors.values) else {
                    let cause = if is_unfinished { "; the file is cut short" } else { "" };
                    let dimensions = vectors.dimensions;
                    return Err(line.bad(format_args!("a word should be followed by {dimensions} numbers{cause}")));
                };
                if is_kept { vectors.words.push(word) } else { vectors.values.truncate(start) }
            }
        }
        let expected = announced.unwrap_or(rank);
        ensure!(
            rank == expected,
            Error::in_file(
                &lines.name,
                format_args!("{} announces {expected} words and has {rank}; is it cut short?", lines.name)
            )
        );
        ensure!(rank > 0, Error::in_file(&lines.name, format_args!("{} has no vectors", lines.name)));
        Ok(vectors)
    }

    /// Writes fastText's `.vec` format.
    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "{} {}", self.words.len(), self.dimensions)?;
        let mut line = String::new();
        for (word, vector) in self.words.iter().zip(self.values.chunks(self.dimensions.max(1))) {
            line.clone_from(word);
            for value in vector.iter() {
                line.extend([" ", zmij::Buffer::new().format((value * 1e5).round() / 1e5)]);
            }
            writeln!(out, "{line}")?;
        }
        Ok(())
    }

    /// Scales each vector to length 1, so that distances follow cosines.
    pub fn normalise(&mut self) {
        for vector in self.values.chunks_mut(self.dimensions.max(1)) {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            for value in vector.iter_mut() {
                *value /= length;
            }
        }
    }
}

/// Appends a line's numbers to `values`, and returns its word. Nothing if the line is malformed.
fn parse_row(text: &str, dimensions: usize, values: &mut Vec<f32>) -> Option<String> {
    let start = values.len();
    let mut fields = text.split_ascii_whitespace();
    for _ in 0..dimensions {
        let number: f32 = fast_float2::parse(fields.next_back()?).ok()?;
        if !number.is_finite() {
            return None;
        }
        values.push(number);
    }
    values[start..].reverse();
    // A few of GloVe's words have spaces in them, but a number too many is a fault.
    let word: Vec<_> = fields.collect();
    let (_, later_parts) = word.split_first()?;
    later_parts.iter().all(|part| part.parse::<f32>().is_err()).then(|| word.join(" "))
}

/// Whether what follows a line's word is something other than written numbers.
fn is_binary(line: &[u8]) -> bool {
    let mut numbers = line.iter().skip_while(|byte| !byte.is_ascii_whitespace());
    line.contains(&0) || str::from_utf8(line).is_err() && numbers.any(|byte| !byte.is_ascii())
}
