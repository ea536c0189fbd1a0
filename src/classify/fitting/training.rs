//! What fitting is given besides a plan and labelled documents.

use std::sync::Arc;

use crate::classify::{Dataset, Shares};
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
    /// Text of the kind that the classifier will meet.
    pub adaptation: Option<Adaptation>,
    /// Resources in files.
    pub files: Files,
    /// The most bytes that the classifier's file may take. What matters least is left out until it fits.
    pub max_size: Option<u64>,
    /// Called after each batch that a neural network learns from, on any thread.
    pub on_progress: Option<Arc<OnProgress>>,
}

/// A sample of a new genre, or of new authors. The classifier learns from its own labels for the sample.
#[derive(Clone)]
pub struct Adaptation {
    /// Its labels are never read. It also counts as [unlabelled](Training::unlabelled) text.
    pub sample: Dataset,
    /// The share of each class in the sample, if that is known. The evidence is then centred on the sample, and these
    /// shares become the classifier's prior.
    pub shares: Option<Shares>,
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
