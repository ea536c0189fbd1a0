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
                    (announced, vectors.dimensions) = (Some(count), dimensions);
                    continue;
                }
                vectors.dimensions = numbers.split_ascii_whitespace().count();
            }
            rank += 1;
            // The last line is always parsed, as that is where a broken download shows.
            let is_kept = keep(rank - 1, word);
            if is_kept || !line.bytes.ends_with(b"\n") {
                let start = vectors.values.len();
                let mut fields = text.split_ascii_whitespace();
                let numbers = fields.by_ref().rev().take(vectors.dimensions);
                vectors.values.extend(
                    numbers.map_while(|number| {
                        fast_float2::parse::<f32, _>(number).ok().filter(|number| number.is_finite())
                    }),
                );
                // A few of GloVe's words have spaces in them, but a number too many is a fault.
                let word: Vec<_> = fields.collect();
                let is_sound = vectors.values.len() == start + vectors.dimensions
                    && !word.is_empty()
                    && word[1..].iter().all(|part| part.parse::<f32>().is_err());
                let cause = if line.bytes.ends_with(b"\n") { "" } else { "; the file is cut short" };
                ensure!(
                    is_sound,
                    line.bad(format_args!("a word should be followed by {} numbers{cause}", vectors.dimensions))
                );
                vectors.values[start..].reverse();
                if is_kept { vectors.words.push(word.join(" ")) } else { vectors.values.truncate(start) }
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
        for (word, vector) in self.words.iter().zip(self.values.chunks(self.dimensions)) {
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

/// Whether what follows a line's word is something other than written numbers.
fn is_binary(line: &[u8]) -> bool {
    let mut numbers = line.iter().skip_while(|byte| !byte.is_ascii_whitespace());
    line.contains(&0) || str::from_utf8(line).is_err() && numbers.any(|byte| !byte.is_ascii())
}
