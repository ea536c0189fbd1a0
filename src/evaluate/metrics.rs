//! Figures that sum up an outcome.

use std::collections::BTreeMap;

use super::outcome::{Outcome, Verdict};

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_964;
const CALIBRATION_BINS: usize = 10;

/// The main figures, each from 0 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The number of test documents.
    pub documents: usize,
    /// The share that got their own label.
    pub accuracy: f64,
    /// A 95% confidence interval for the accuracy, if documents are independent.
    pub interval: (f64, f64),
    /// The mean F1 of the classes that occur in the test set.
    pub macro_f1: f64,
    /// The accuracy of always answering the commonest training label.
    pub majority: f64,
    /// The mean gap between confidence and accuracy, over ten bins of confidence.
    pub calibration_error: f64,
    /// The share of documents that were not [rejected](super::Testing::reject). The figures above are for all.
    pub coverage: f64,
    /// The accuracy on those, or NaN if there are none.
    pub accuracy_answered: f64,
    /// With two classes, the area under the ROC curve. Otherwise NaN.
    pub auc: f64,
}

impl Summary {
    /// The unweighted mean of results on separate test sets, whose interval adds their margins in quadrature.
    pub fn mean(parts: &[Self]) -> Self {
        let mean = |figure: fn(&Self) -> f64| parts.iter().map(figure).sum::<f64>() / parts.len() as f64;
        let accuracy = mean(|part| part.accuracy);
        let below = (mean(|part| (part.accuracy - part.interval.0).powi(2)) / parts.len() as f64).sqrt();
        let above = (mean(|part| (part.interval.1 - part.accuracy).powi(2)) / parts.len() as f64).sqrt();
        Self {
            documents: parts.iter().map(|part| part.documents).sum(),
            accuracy,
            interval: (accuracy - below, accuracy + above),
            macro_f1: mean(|part| part.macro_f1),
            majority: mean(|part| part.majority),
            calibration_error: mean(|part| part.calibration_error),
            auc: mean(|part| part.auc),
            coverage: mean(|part| part.coverage),
            accuracy_answered: mean(|part| part.accuracy_answered),
        }
    }
}

/// The counts for one class.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassFigures {
    /// Documents of the class.
    pub documents: usize,
    /// Documents that were given its label.
    pub predicted: usize,
    /// Documents that are both.
    pub right: usize,
}

impl ClassFigures {
    /// 0 if the class was never predicted.
    pub fn precision(&self) -> f64 {
        share(self.right, self.predicted)
    }

    /// 0 if the class does not occur.
    pub fn recall(&self) -> f64 {
        share(self.right, self.documents)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        share(2 * self.right, self.documents + self.predicted)
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// Wilson's score interval.
fn interval(accuracy: f64, documents: usize) -> (f64, f64) {
    let count = documents as f64;
    let spread = Z * Z / documents as f64;
    let margin = Z * (accuracy * (1.0 - accuracy) / count + spread / count / 4.0).sqrt();
    let bound = |margin: f64| ((accuracy + spread / 2.0 + margin) / (1.0 + spread)).clamp(0.0, 1.0);
    (bound(-margin), bound(margin))
}

impl Outcome {
    /// The main figures.
    pub fn summary(&self) -> Summary {
        let documents = self.verdicts.len();
        let share_of = |holds: fn(&&Verdict) -> bool| share(self.verdicts.iter().filter(holds).count(), documents);
        let accuracy = share_of(|verdict| verdict.is_right());
        let coverage = share_of(|verdict| !verdict.is_rejected);
        let gaps = self
            .calibration_bins()
            .into_iter()
            .map(|(count, confidence, accuracy)| count as f64 * (confidence - accuracy).abs());
        Summary {
            documents,
            accuracy,
            interval: interval(accuracy, documents),
            macro_f1: self.macro_f1(),
            auc: self.auc(),
            majority: share_of(|verdict| verdict.truth == verdict.majority),
            calibration_error: gaps.sum::<f64>() / documents as f64,
            coverage,
            accuracy_answered: share_of(|verdict| !verdict.is_rejected && verdict.is_right()) / coverage,
        }
    }

    pub(super) fn macro_f1(&self) -> f64 {
        let f1s: Vec<_> = self.per_class().iter().filter(|class| class.documents > 0).map(ClassFigures::f1).collect();
        f1s.iter().sum::<f64>() / f1s.len() as f64
    }

    /// The chance that a document of the second class gets a higher probability for it than one of the first. A tie counts half.
    fn auc(&self) -> f64 {
        if self.labels.len() != 2 {
            return f64::NAN;
        }
        let lead = |verdict: &Verdict| (verdict.confidence - 0.5) * if verdict.predicted == 1 { 1.0 } else { -1.0 };
        let mut ranked = Vec::from_iter(self.verdicts.iter().map(|verdict| (lead(verdict), verdict.truth)));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut firsts, mut seconds, mut pairs) = (0.0, 0.0, 0.0);
        for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
            let tied_seconds = ties.iter().filter(|&&(_, truth)| truth == 1).count() as f64;
            let tied_firsts = ties.len() as f64 - tied_seconds;
            pairs += tied_seconds * (firsts + tied_firsts / 2.0);
            firsts += tied_firsts;
            seconds += tied_seconds;
        }
        pairs / (firsts * seconds)
    }

    /// The counts if each document were given its `count` likeliest labels, for precision and recall at that number.
    pub fn at_top(&self, count: usize) -> ClassFigures {
        let in_sets = self.sets.iter().flat_map(|verdict| verdict.truth.iter().map(|&(_, rank)| rank));
        let ranks = self.verdicts.iter().map(|verdict| verdict.rank).chain(in_sets);
        ClassFigures {
            documents: ranks.clone().count(),
            predicted: count.min(self.labels.len()) * (self.verdicts.len() + self.sets.len()),
            right: ranks.filter(|&rank| rank < count).count(),
        }
    }

    /// In the order of the labels.
    pub fn per_class(&self) -> Vec<ClassFigures> {
        let mut classes = vec![ClassFigures::default(); self.labels.len()];
        for verdict in &self.verdicts {
            classes[verdict.truth].documents += 1;
            classes[verdict.predicted].predicted += 1;
            classes[verdict.truth].right += usize::from(verdict.is_right());
        }
        self.sets.iter().for_each(|verdict| verdict.count(&mut classes));
        classes
    }

    /// The number of documents for each true and predicted class that has any.
    pub fn confusion(&self) -> BTreeMap<(usize, usize), usize> {
        let mut cells = BTreeMap::new();
        for verdict in self.verdicts.iter() {
            *cells.entry((verdict.truth, verdict.predicted)).or_default() += 1;
        }
        cells
    }

    /// For each tenth of confidence that has documents: their number, mean confidence and accuracy.
    pub fn calibration_bins(&self) -> Vec<(usize, f64, f64)> {
        let mut bins = [(0, 0.0, 0); CALIBRATION_BINS];
        for verdict in &self.verdicts {
            let bin = (verdict.confidence * CALIBRATION_BINS as f64) as usize;
            let (count, confidence, right) = &mut bins[bin.min(CALIBRATION_BINS - 1)];
            *count += 1;
            *confidence += verdict.confidence;
            *right += usize::from(verdict.is_right());
        }
        bins.into_iter()
            .filter(|bin| bin.0 > 0)
            .map(|(count, confidence, right)| (count, confidence / count as f64, share(right, count)))
            .collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// From each true class, predicted class and number of documents.
    pub fn outcome(pairs: &[(usize, usize, usize)]) -> Outcome {
        let verdicts = pairs.iter().flat_map(|&(truth, predicted, count)| {
            vec![
                Verdict {
                    truth,
                    predicted,
                    confidence: 0.9,
                    truth_probability: 0.1,
                    rank: 0,
                    is_rejected: false,
                    majority: 0,
                    bytes: 0
                };
                count
            ]
        });
        Outcome {
            labels: vec!["a".into(), "b".into(), "unused".into()],
            verdicts: verdicts.collect(),
            ..Outcome::default()
        }
    }

    #[test]
    fn figures_match_a_worked_example() {
        let summary = outcome(&[(0, 0, 50), (0, 1, 10), (1, 1, 30), (1, 0, 10)]).summary();
        let found = [
            summary.accuracy,
            summary.interval.0,
            summary.interval.1,
            summary.macro_f1,
            summary.majority,
            summary.calibration_error,
        ];
        for (found, expected) in found.into_iter().zip([0.8, 0.71117, 0.86663, (5.0 / 6.0 + 0.75) / 2.0, 0.6, 0.1]) {
            assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
        }
    }

    #[test]
    fn a_class_that_is_only_predicted_is_not_in_macro_f1() {
        assert_eq!(outcome(&[(0, 0, 3), (0, 2, 2), (1, 1, 5)]).summary().macro_f1, (0.75 + 1.0) / 2.0);
    }

    #[test]
    fn a_mean_of_perfect_scores_still_has_an_interval() {
        let part = outcome(&[(0, 0, 10)]).summary();
        let (low, _) = Summary::mean(&[part; 4]).interval;
        assert!((1.0 - low - (1.0 - part.interval.0) / 2.0).abs() < 1e-9, "{low}");
    }
}
