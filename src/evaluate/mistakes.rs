//! The most confident mistakes, each with what led to it.

use itertools::Itertools;

use super::{Outcome, Verdict};
use crate::classify::{Contrast, Dataset, Predictor};
use crate::error::Result;

pub(super) const MISTAKES: usize = 6;
const PASSAGE_TOKENS: usize = 2000;

/// A document that got the wrong label.
#[derive(Clone, Debug)]
pub struct Mistake {
    /// Its id.
    pub id: String,
    /// What went wrong.
    pub verdict: Verdict,
    /// The class that the wrong label is contrasted with: the true one, or if the classifier lacks that, its next
    /// choice.
    pub rival: usize,
    /// What pushed it towards the wrong label. Of a long document, the passage that pushed hardest.
    pub contrast: Contrast,
    /// The number of tokens in the whole document.
    pub tokens: usize,
}

impl Outcome {
    /// Explains the most confident mistakes. `places` has the index in `labels` of each of the classifier's classes.
    pub(super) fn worst_mistakes(
        &self,
        test: &Dataset,
        predictor: &mut Predictor,
        places: &[usize],
    ) -> Result<Vec<Mistake>> {
        let class_at = |place: usize| places.iter().position(|&own| own == place);
        let wrong = self.verdicts.iter().enumerate().filter(|(_, verdict)| !verdict.is_right());
        let worst = wrong.k_largest_by(MISTAKES, |a, b| a.1.confidence.total_cmp(&b.1.confidence));
        let worst = worst.map(|(index, _)| index).sorted().collect_vec();
        let mut mistakes = Vec::new();
        for batch in test.select(|index, _| worst.contains(&index)).batches() {
            for document in batch?.documents() {
                let verdict = self.verdicts[worst[document.line as usize]];
                let explainer = predictor.explainer(document.text);
                let predicted = class_at(verdict.predicted).expect("the classifier has the label that it gave");
                // Expected shares may have overruled the classifier's own first choice.
                let own = explainer.prediction();
                let next_choice = if own.class == predicted { own.runner_up() } else { own.class };
                let rival = class_at(verdict.truth).unwrap_or(next_choice);
                let contrast = explainer.contrast(predicted, rival);
                mistakes.push(Mistake {
                    id: document.id.into(),
                    verdict,
                    rival: places[rival],
                    tokens: contrast.tokens(),
                    contrast: contrast.strongest_passage(PASSAGE_TOKENS),
                });
            }
        }
        mistakes.sort_by(|a, b| b.verdict.confidence.total_cmp(&a.verdict.confidence));
        Ok(mistakes)
    }
}
