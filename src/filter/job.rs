//! What to read, where to write, and how it went.

use std::path::PathBuf;

use crate::corpus::{Input, Options};
use crate::error::Message;
use crate::store::{Guard, Output};

/// Inputs and a place for their results, ready to [`score`](Self::score) or [`classify`](Self::classify).
///
/// Files are read, and in a folder written, side by side on the threads of the current rayon pool. Memory is flat.
pub struct Job<'a> {
    /// Each file in them is a *shard*.
    pub inputs: Vec<Input>,
    /// With [`annotate`](Options::annotate), results are the input's own records with the figures added. Otherwise they
    /// are a table of ids and figures.
    pub options: Options,
    /// Where the results go.
    pub destination: Destination,
    /// Writes a table as JSON Lines, not TSV. An output's name can ask for that too.
    pub json: bool,
    /// What no file in a folder may replace, besides the inputs.
    pub guard: Guard,
    /// It is called from any thread.
    pub observer: &'a (dyn Fn(Event) + Sync),
}

/// Where a [`Job`] writes.
pub enum Destination {
    /// All results, in the order of the input.
    Single(Output),
    /// A file for each shard, with its name and compression. A shard that an earlier run of the same job has finished
    /// is skipped, and a folder with the results of another job is refused.
    Folder {
        /// It is made if need be.
        path: PathBuf,
        /// Gives each label a folder of its own inside it.
        split: bool,
    },
}

/// News from a [`Job`] that is running.
#[non_exhaustive]
pub enum Event<'a> {
    /// So many more documents were read.
    Read(usize),
    /// What [`Model::diagnose`](crate::lm::Model::diagnose) says of the text. It also comes if the job then fails.
    Diagnosis(&'a Message),
}

/// What a [`Job`] has done, together with any earlier runs that it completes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The documents that were read.
    pub documents: u64,
    /// Those that were written.
    pub kept: u64,
    /// The shards that were skipped, since they were finished already.
    pub finished_before: usize,
    /// If this run chose a [share to keep](super::Scoring::keep), the highest perplexity or difference in it.
    pub threshold: Option<f64>,
    /// What [`skip_bad`](Options::skip_bad) has passed over.
    pub losses: Vec<Message>,
}

impl Job<'_> {
    /// A job that tells nobody of its progress.
    pub fn new(inputs: Vec<Input>, options: Options, destination: Destination) -> Self {
        Self { inputs, options, destination, json: false, guard: Guard::default(), observer: &|_| {} }
    }
}
