//! Words grouped by their vectors.

use std::io::Write;
use std::path::Path;

use itertools::Itertools;

use super::Vectors;
use crate::corpus::{Lines, Options};
use crate::error::{Error, Result, ensure};
use crate::learn::kmeans;

/// Words, each with the number of its cluster.
#[derive(Clone, Debug, Default)]
pub struct Clusters {
    /// Commonest first, if the vectors were.
    pub members: Vec<(String, u32)>,
}

impl Clusters {
    /// Clusters with more words than this say too little about them, and are dropped.
    pub const MAX_WORDS: usize = 500;
    /// The usual number of words for each cluster that is asked for.
    pub const WORDS_PER_CLUSTER: usize = 100;

    /// Runs k-means on the vectors scaled to length 1, and drops the clusters of one word or of
    /// over `max_words`. Also returns the inertia before any is dropped.
    pub fn learn(mut vectors: Vectors, clusters: usize, max_words: usize, seed: u64) -> (Self, f64) {
        if vectors.words.is_empty() {
            return (Self::default(), 0.0);
        }
        vectors.normalise();
        let mut sizes = vec![0; clusters.clamp(1, vectors.words.len())];
        let found = kmeans::cluster(&vectors.values, vectors.dimensions, sizes.len(), seed);
        for &cluster in found.clusters.iter() {
            sizes[cluster as usize] += 1;
        }
        let members = vectors.words.into_iter().zip(found.clusters);
        let members = members.filter(|&(_, cluster)| (2..=max_words).contains(&sizes[cluster as usize]));
        (Self { members: members.collect() }, found.inertia)
    }

    /// Reads lines of a word, a tab, and any name for its cluster, with or without a header.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
        let mut names = foldhash::HashMap::default();
        let mut clusters = Self::default();
        let mut layout = Layout::default();
        while let Some(line) = lines.next()? {
            // A byte order mark can be a word here.
            let text = line.whole()?.trim_ascii();
            if text.is_empty() {
                continue;
            }
            let cells = text.split('\t').map(str::trim_ascii).collect_array();
            let cells = cells.ok_or_else(|| line.bad("a line should be a word, a tab, and its cluster"))?;
            if let Some(declared) = Layout::of_header(cells) {
                layout = declared;
                continue;
            }
            let [word, name] = layout.word_and_cluster(cells);
            let next = names.len() as u32;
            let cluster = *names.entry(name).or_insert(next);
            clusters.members.push((crate::corpus::unescape_cell(&word), cluster));
        }
        ensure!(
            !clusters.members.is_empty(),
            Error::in_file(&lines.name, format_args!("{} has no clusters", lines.name))
        );
        Ok(clusters)
    }

    /// Writes TSV with the header `word`, `cluster`.
    pub fn write(&self, out: &mut impl Write) -> Result<()> {
        let mut text = b"word\tcluster\n".to_vec();
        for (word, cluster) in &self.members {
            crate::corpus::write_cell(word, &mut text);
            writeln!(text, "\t{cluster}")?;
        }
        Ok(out.write_all(&text)?)
    }
}

/// How a file of clusters is written, as its header shows.
#[derive(Default)]
struct Layout {
    is_reversed: bool,
    is_quoted: bool,
}

impl Layout {
    fn of_header(cells: [&str; 2]) -> Option<Self> {
        let [first, second] = cells.map(|cell| cell.trim_matches(['"', '\u{FEFF}']).to_ascii_lowercase());
        let is_reversed = match (&*first, &*second) {
            ("word", "cluster") => false,
            ("cluster", "word") => true,
            _ => return None,
        };
        Some(Self { is_reversed, is_quoted: cells[1].starts_with('"') })
    }

    fn word_and_cluster(&self, mut cells: [&str; 2]) -> [String; 2] {
        if self.is_reversed {
            cells.reverse();
        }
        cells.map(|cell| match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
            Some(inside) if self.is_quoted => inside.replace("\"\"", "\""),
            _ => cell.into(),
        })
    }
}
