//! What fitting is given besides a plan and labelled documents.

use std::sync::Arc;

use crate::classify::dataset::Dataset;
use crate::corpus::Batches;
use crate::resources::Files;

/// What any plan may be given besides labelled documents.
#[derive(Clone, Default)]
pub struct Training {
    /// Lowercases the text for every member.
    pub lowercase: bool,
    /// Decides the folds, and anything else that is random.
    pub seed: u64,
    /// Text whose labels are never read, for co-training and for learning resources.
    pub unlabelled: Vec<Dataset>,
    /// Resources in files.
    pub files: Files,
    /// Called after each batch that a neural network learns from, on any thread.
    pub on_progress: Option<Arc<OnProgress>>,
}

type OnProgress = dyn Fn(Progress) + Send + Sync;

/// How far a neural network is. Several may be in training at once.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Which network, in words.
    pub task: &'a str,
    /// The epoch, from 1 up.
    pub epoch: usize,
    /// The batches of this epoch that are done.
    pub done: usize,
    /// The batches of an epoch.
    pub total: usize,
}

impl Training {
    /// The labelled documents, then the unlabelled ones.
    pub(crate) fn all_text<'a>(&'a self, data: &'a Dataset) -> impl Batches {
        data.batches().chain(self.unlabelled.iter().flat_map(Dataset::batches))
    }

    pub(crate) fn unlabelled_documents(&self) -> usize {
        self.unlabelled.iter().map(|data| data.metadata.len()).sum()
    }
}
