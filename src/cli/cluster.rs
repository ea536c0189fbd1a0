use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::note;
use super::output::OutputPath;
use super::progress::spinner;
use crate::resources::{Clusters, Vectors};
use crate::store::Guard;

/// Groups words by their vectors, with k-means
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet cluster words.vec -o clusters.tsv")]
pub struct Cluster {
    /// A .vec or GloVe text file
    vectors: PathBuf,
    /// The TSV file to write
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    /// The number of clusters [default: one per 100 words]
    #[arg(short = 'k', long, value_name = "N")]
    clusters: Option<NonZeroUsize>,
    /// Takes only the first so many words, which are the commonest
    #[arg(long, value_name = "N")]
    words: Option<NonZeroUsize>,
    /// Drops clusters with more words than this; those of one word are always dropped
    #[arg(long, default_value_t = Clusters::MAX_WORDS, value_name = "N")]
    max_size: usize,
    /// Decides everything that is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl Cluster {
    pub fn run(self, guard: Guard) -> Result<()> {
        let file = guard.create(&self.output)?;
        let progress = spinner("{spinner} clustering, {elapsed}");
        let vectors = Vectors::read(&self.vectors, |rank, _| self.words.is_none_or(|words| rank < words.get()))?;
        let words = vectors.words.len();
        let count = self.clusters.map_or(words.div_ceil(Clusters::WORDS_PER_CLUSTER), NonZeroUsize::get);
        ensure!(count <= words, "{words} words cannot make {count} clusters");
        let (clusters, inertia) = Clusters::learn(vectors, count, self.max_size, self.seed);
        drop(progress);
        let kept = clusters.members.iter().map(|(_, cluster)| cluster).unique().count();
        ensure!(kept > 0, "every cluster has one word or over {}; change --clusters or --max-size", self.max_size);
        file.write_text(|mut out| clusters.write(&mut out))?;
        note(format_args!(
            "kept {kept} of {count} clusters, with {} of {words} words; inertia {inertia:.1}",
            clusters.members.len()
        ));
        Ok(())
    }
}
