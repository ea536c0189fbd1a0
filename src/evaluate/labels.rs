//! Whether a classifier has the labels that it is tested on.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::classify::{Classifier, Dataset};
use crate::error::{Error, Result, ensure, list_some};
use crate::text::label_key;

const LISTED_LABELS: usize = 8;

/// The labels of one or more test sets, against those of the classifiers that they test.
#[derive(Default)]
pub(super) struct Coverage<'a> {
    known: BTreeSet<&'a str>,
    unknown: BTreeSet<&'a str>,
    has_overlap: bool,
}

impl<'a> Coverage<'a> {
    pub fn of_model(classifier: &'a Classifier, test: &'a Dataset) -> Self {
        let mut coverage = Self::default();
        coverage.add(classifier.labels().iter().map(String::as_str).collect(), test);
        coverage
    }

    /// Takes pairs of a training set and a test set.
    pub fn of_splits(splits: impl IntoIterator<Item = &'a (Dataset, Dataset)>) -> Self {
        let mut coverage = Self::default();
        for (train, test) in splits {
            coverage.add(in_use(train), test);
        }
        coverage
    }

    fn add(&mut self, known: Vec<&'a str>, test: &'a Dataset) {
        let keys: HashSet<_> = known.iter().map(|label| label_key(label)).collect();
        self.known.extend(known);
        for label in in_use(test) {
            if keys.contains(&label_key(label)) {
                self.has_overlap = true;
            } else {
                self.unknown.insert(label);
            }
        }
    }

    pub fn unknown_labels(&self) -> usize {
        self.unknown.len()
    }

    /// Fails if no document could be got right, as the labels are then spelled in two ways or come from the wrong
    /// column.
    pub fn check(&self) -> Result<()> {
        // With nothing to train on, training has the better message.
        ensure!(
            self.has_overlap || self.known.is_empty(),
            Error::input(format_args!(
                "the documents have the labels {}, and the classifier knows none of them; it has {}",
                list(&self.unknown),
                list(&self.known)
            ))
        );
        Ok(())
    }

    /// Says which documents cannot be got right, if there are any.
    pub fn warning(&self) -> Option<String> {
        let count = self.unknown.len();
        (count > 0 && !self.known.is_empty())
            .then(|| format!("the classifier lacks {count} label(s), which count as errors: {}", list(&self.unknown)))
    }
}

/// The labels that some document has.
fn in_use(data: &Dataset) -> Vec<&str> {
    let sizes = data.labels().iter().zip(data.class_sizes());
    sizes.filter(|&(label, size)| size > 0 && !label.is_empty()).map(|(label, _)| label.as_str()).collect()
}

fn list(labels: &BTreeSet<&str>) -> String {
    list_some(labels.iter().map(|label| format!("{label:?}")), LISTED_LABELS)
}
