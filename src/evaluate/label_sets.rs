//! What a multi-label classifier said about labelled documents, and the figures for that.

use super::{ClassFigures, Outcome};

/// The result for a test document that may have several labels. Classes are indices into [`Outcome::labels`].
#[derive(Clone, Debug)]
pub struct SetVerdict {
    /// The document's labels, each with how many the classifier found likelier.
    pub truth: Vec<(usize, usize)>,
    /// The classifier's labels, each with its probability.
    pub given: Vec<(usize, f64)>,
}

impl SetVerdict {
    fn has(&self, class: usize) -> bool {
        self.truth.iter().any(|&(own, _)| own == class)
    }

    fn is_exact(&self) -> bool {
        self.given.len() == self.truth.len() && self.given.iter().all(|&(class, _)| self.has(class))
    }

    pub(super) fn count(&self, classes: &mut [ClassFigures]) {
        for &(class, _) in &self.truth {
            classes[class].documents += 1;
        }
        for &(class, _) in &self.given {
            classes[class].predicted += 1;
            classes[class].right += usize::from(self.has(class));
        }
    }
}

/// The main figures of a multi-label classifier.
#[derive(Clone, Copy, Debug)]
pub struct SetSummary {
    /// The counts of all labels together, whose F1 is the micro F1.
    pub micro: ClassFigures,
    /// The mean F1 of the labels that occur in the test set.
    pub macro_f1: f64,
    /// The share of documents that got all their labels and no other.
    pub exact_match: f64,
}

impl Outcome {
    /// Nothing unless the classifier is multi-label.
    pub fn set_summary(&self) -> Option<SetSummary> {
        let add = |all: ClassFigures, class: ClassFigures| ClassFigures {
            documents: all.documents + class.documents,
            predicted: all.predicted + class.predicted,
            right: all.right + class.right,
        };
        (!self.sets.is_empty()).then(|| SetSummary {
            micro: self.per_class().into_iter().fold(ClassFigures::default(), add),
            macro_f1: self.macro_f1(),
            exact_match: self.sets.iter().filter(|verdict| verdict.is_exact()).count() as f64 / self.sets.len() as f64,
        })
    }
}
