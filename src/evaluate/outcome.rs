//! What a classifier said about labelled documents.

use anyhow::Result;
use foldhash::HashMap;

use crate::classify::{Classifier, Dataset, Prior};
use crate::learn::argmax;
use crate::text::label_key;

/// The result for one test document. Classes are indices into [`Outcome::labels`].
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// The document's label.
    pub truth: usize,
    /// The classifier's label.
    pub predicted: usize,
    /// The probability of the classifier's label.
    pub confidence: f64,
    /// The label of most training documents.
    pub majority: usize,
}

impl Verdict {
    /// Whether the classifier was right.
    pub fn is_right(&self) -> bool {
        self.truth == self.predicted
    }
}

/// The verdicts on a test set, in its order.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The labels of the test set, then any others that the classifier has.
    pub labels: Vec<String>,
    /// One for each document.
    pub verdicts: Vec<Verdict>,
}

impl Outcome {
    /// Classifies `test`. A label that the classifier lacks is always got wrong.
    pub fn of(classifier: &Classifier, test: &Dataset, prior: Prior) -> Result<Self> {
        let mut labels = test.labels().to_vec();
        let known: HashMap<_, _> = labels.iter().map(|label| label_key(label)).zip(0..).collect();
        let place = |label: &String| {
            known.get(&label_key(label)).copied().unwrap_or_else(|| {
                labels.push(label.clone());
                labels.len() - 1
            })
        };
        let places: Vec<_> = classifier.labels().iter().map(place).collect();
        let (majority, mut verdicts) = (places[argmax(classifier.class_sizes())], Vec::new());
        classifier.predictor(prior).predict_corpus(
            test.batches(),
            |batch, predictions| {
                let verdicts = batch.documents().zip(predictions).map(|(document, prediction)| Verdict {
                    truth: test.facts[document.line as usize].class.into(),
                    predicted: places[prediction.class],
                    confidence: prediction.probabilities[prediction.class],
                    majority,
                });
                Ok(verdicts.collect::<Vec<_>>())
            },
            |part| {
                verdicts.extend(part);
                Ok(())
            },
        )?;
        Ok(Self { labels, verdicts })
    }
}
