//! The training labels that are likeliest to be wrong.

use itertools::Itertools;

use super::{Experiment, Protocol, Testing};
use crate::classify::{Dataset, Plan, Training};
use crate::error::Result;

const FOLDS: usize = 3;
const MAX_SUSPECTS: usize = 20;
const OPENING_CHARACTERS: usize = 300;

/// A document whose label a classifier doubts that has not seen it.
#[derive(Clone, Debug)]
pub struct Suspect {
    /// Its id.
    pub id: String,
    /// Its own label, with the probability that this got.
    pub label: (String, f64),
    /// The same for the classifier's label.
    pub likelier: (String, f64),
    /// The start of its text.
    pub opening: String,
}

impl Experiment {
    /// Cross-validates on the main documents, and lists those whose own label lies furthest behind another. Too few
    /// documents for that give none.
    pub fn suspects(&self, plan: &Plan, training: &Training) -> Result<Vec<Suspect>> {
        let Ok(trials) = self.trials(Protocol::Folds(FOLDS), training.seed) else { return Ok(Vec::new()) };
        let has_one_class = |data: &Dataset| data.metadata.iter().map(|document| document.class).all_equal();
        if trials[0].splits.iter().any(|(train, _)| has_one_class(train)) {
            return Ok(Vec::new());
        }
        let outcome = trials[0].run(plan, training, &Testing { keeps_ids: true, ..Testing::default() })?.outcome;
        let wrong = outcome.verdicts.iter().zip(&outcome.ids).filter(|(verdict, _)| !verdict.is_right());
        let worst = wrong.k_largest_by(MAX_SUSPECTS, |(a, _), (b, _)| {
            (a.confidence - a.truth_probability).total_cmp(&(b.confidence - b.truth_probability))
        });
        let mut suspects = Vec::new();
        for (verdict, (position, id)) in worst {
            let own = self.data.select(|_, document| document.position == *position);
            for batch in own.batches() {
                let batch = batch?;
                let text = String::from_utf8_lossy(batch.texts().next().unwrap_or_default());
                suspects.push(Suspect {
                    id: id.clone(),
                    label: (outcome.labels[verdict.truth].clone(), verdict.truth_probability),
                    likelier: (outcome.labels[verdict.predicted].clone(), verdict.confidence),
                    opening: text.chars().take(OPENING_CHARACTERS).collect(),
                });
            }
        }
        Ok(suspects)
    }
}
