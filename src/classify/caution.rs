//! How far a document's evidence is to be trusted, given its length and how well it fits its class.
//!
//! Held-out folds calibrate a classifier for text like its training text. Other text has the same label, but a
//! probability that is drawn towards the prior, or if it fits no class, spread over all of them.

use std::ops::Range;

use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use crate::cpu::with_avx2;
use crate::learn::{argmax, quantile, softmax};

/// The quantiles of held-out lengths between which length raises no doubt.
pub(super) const USUAL_LENGTHS: Range<f64> = 0.05..0.95;
/// No excerpt is shorter. Below it, trust falls to nothing for an empty text.
pub(super) const MIN_EXCERPT_LENGTH: f64 = 4.0;
/// Over this range of misfit, in standard deviations, a document becomes one of another genre.
const OTHER_GENRE: Range<f64> = 1.0..2.0;
/// And over this one, of no class at all.
const NO_CLASS: Range<f64> = 3.0..4.5;
/// Something is left of the winner's lead, so that it stays the likeliest class.
const MIN_TRUST: f64 = 0.01;
const MAX_SPREAD: f64 = 0.99;
/// A long document can be sure of a language that is only near its own. Over this range of misfit, so much of its
/// probability is spread.
const NEAR_CLASS: Range<f64> = 0.5..1.0;
const NEAR_CLASS_SPREAD: f64 = 0.025;
/// About how far another genre moves a document's logits. Classes that are further apart hardly feel it.
const GENRE_SHIFT: f64 = 1.5;
/// Past the usual lengths, evidence grows with the fourth root of the length, and not the square root.
const LONG_EXPONENT: f64 = 0.25;
/// Making up for more doubt than this would make usual text too sure.
const MAX_SCALE: f64 = 1.25;
/// The exponents that are tried for short text, in steps, and the mean and spread of their prior.
const SHORT_EXPONENTS: Range<f64> = -0.5..1.0;
const SHORT_EXPONENT_STEPS: u32 = 30;
const SHORT_EXPONENT_PRIOR: [f64; 2] = [0.25, 0.25];

/// What is known of a document besides its logits.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    /// In characters.
    pub length: usize,
    /// How well it fits the class that its evidence favours, in standard deviations from a held-out document.
    pub fit: f64,
}

/// Held-out texts with their logits less the prior, by text and then class.
pub(super) struct Cases<'a> {
    pub circumstances: &'a [Circumstances],
    pub evidence: &'a [f64],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Caution {
    usual_lengths: Range<f64>,
    /// Below the usual lengths, evidence is scaled by this power of the length.
    short_exponent: f64,
    /// The share of the evidence that holds in another genre.
    portable_share: f64,
    /// Makes up for the held-out documents that are doubted by chance.
    scale: f64,
}

impl Caution {
    /// `truth` is the class of each excerpt.
    pub fn new(documents: Cases, excerpts: Cases, truth: &[u16], log_prior: &[f64]) -> Self {
        let classes = log_prior.len();
        let lengths = documents.circumstances.iter().map(|document| document.length as f64);
        let lengths = lengths.sorted_by(f64::total_cmp).collect_vec();
        let lead = |evidence: &[f64]| {
            evidence.iter().copied().k_largest_by(2, f64::total_cmp).reduce(|best, next| best - next).unwrap_or(0.0)
        };
        let leads = documents.evidence.chunks(classes).map(lead).sorted_by(f64::total_cmp).collect_vec();
        let squared_lead = quantile(&leads, 0.5).powi(2);
        let mut caution = Self {
            usual_lengths: quantile(&lengths, USUAL_LENGTHS.start)..quantile(&lengths, USUAL_LENGTHS.end),
            short_exponent: SHORT_EXPONENT_PRIOR[0],
            portable_share: squared_lead / (squared_lead + GENRE_SHIFT * GENRE_SHIFT),
            scale: 1.0,
        };
        let trust: f64 = documents.circumstances.iter().map(|&document| caution.doubt(document).trust).sum();
        caution.scale = (lengths.len() as f64 / trust).min(MAX_SCALE);

        let step = (SHORT_EXPONENTS.end - SHORT_EXPONENTS.start) / f64::from(SHORT_EXPONENT_STEPS);
        let exponents = (0..=SHORT_EXPONENT_STEPS).map(|steps| SHORT_EXPONENTS.start + step * f64::from(steps));
        let loss = |short_exponent| {
            let candidate = Self { short_exponent, usual_lengths: caution.usual_lengths.clone(), ..caution };
            (short_exponent, candidate.loss(&excerpts, truth, log_prior))
        };
        if let Some((best, _)) = exponents.map(loss).min_by(|a, b| a.1.total_cmp(&b.1)) {
            caution.short_exponent = best;
        }
        caution
    }

    /// The log loss on the excerpts, with the prior on the exponent.
    fn loss(&self, excerpts: &Cases, truth: &[u16], log_prior: &[f64]) -> f64 {
        let [mean, spread] = SHORT_EXPONENT_PRIOR;
        let mut loss = ((self.short_exponent - mean) / spread).powi(2) / 2.0;
        for (&excerpt, evidence, &class) in
            izip!(excerpts.circumstances, excerpts.evidence.chunks(log_prior.len()), truth)
        {
            let mut logits = evidence.to_vec();
            self.doubt(excerpt).apply(winner(evidence, log_prior), &mut logits, log_prior);
            loss -= logits[usize::from(class)];
            loss += softmax(&mut logits);
        }
        loss
    }

    pub fn doubt(&self, Circumstances { length, fit }: Circumstances) -> Doubt {
        let shortest_known = self.usual_lengths.start.clamp(1.0, MIN_EXCERPT_LENGTH);
        let mut trust = self.scale * (length as f64 / shortest_known).min(1.0);
        let length = length as f64 + 1.0;
        let relative_to = |bound: f64| length / (bound + 1.0);
        let mut overlength = 0.0;
        if relative_to(self.usual_lengths.start) < 1.0 {
            trust *= relative_to(self.usual_lengths.start).powf(self.short_exponent);
        } else if relative_to(self.usual_lengths.end) > 1.0 {
            trust /= relative_to(self.usual_lengths.end).powf(LONG_EXPONENT);
            overlength = relative_to(self.usual_lengths.end).log2().min(1.0);
        }
        let other_genre = ramp(-fit, OTHER_GENRE).max(overlength);
        trust *= 1.0 - other_genre * (1.0 - self.portable_share);
        let near_class = NEAR_CLASS_SPREAD * overlength * ramp(-fit, NEAR_CLASS);
        Doubt { trust: trust.max(MIN_TRUST), spread: (MAX_SPREAD * ramp(-fit, NO_CLASS)).max(near_class) }
    }
}

fn winner(evidence: &[f64], log_prior: &[f64]) -> usize {
    argmax(&evidence.iter().zip(log_prior).map(|(evidence, prior)| evidence + prior).collect_vec())
}

/// 0 before the range, 1 after it, and a line between.
fn ramp(value: f64, range: Range<f64>) -> f64 {
    ((value - range.start) / (range.end - range.start)).clamp(0.0, 1.0)
}

/// What is done to one document's logits. It never changes their order at the top.
#[derive(Clone, Copy, Debug)]
pub(super) struct Doubt {
    /// What the evidence is multiplied by.
    pub trust: f64,
    /// The share of the probability that is spread evenly over the classes.
    spread: f64,
}

impl Doubt {
    /// Turns evidence into logits, by adding the prior. `winner` is the best class with the prior and no doubt.
    pub fn apply(self, winner: usize, scores: &mut [f64], log_prior: &[f64]) {
        let best = scores[winner] + log_prior[winner];
        let doubted_best = self.trust * scores[winner] + log_prior[winner];
        // The prior counts for more beside doubted evidence, but no class may catch up with the winner by it.
        let kept_lead = self.trust.min(1.0) / 2.0;
        with_avx2(
            #[inline(always)]
            || {
                for (score, prior) in scores.iter_mut().zip(log_prior) {
                    let ceiling = doubted_best - kept_lead * (best - (*score + prior));
                    let logit = self.trust * *score + prior;
                    *score = if logit < ceiling { logit } else { ceiling };
                }
            },
        );
        if self.spread > 0.0 {
            softmax(scores);
            let even = self.spread / scores.len() as f64;
            for probability in scores {
                *probability = ((1.0 - self.spread) * *probability + even).ln();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// For two even classes, and documents of 100 characters that are all so far ahead.
    fn caution(lead: f64, excerpt_truth: &[u16]) -> Caution {
        let circumstances = |length, count| vec![Circumstances { length, fit: 0.0 }; count];
        let logits = |count| [lead, 0.0].repeat(count);
        let count = excerpt_truth.len();
        let documents = Cases { circumstances: &circumstances(100, 50), evidence: &logits(50) };
        let excerpts = Cases { circumstances: &circumstances(10, count), evidence: &logits(count) };
        Caution::new(documents, excerpts, excerpt_truth, &[0.0; 2])
    }

    fn confidence(caution: &Caution, lead: f64, length: usize, fit: f64) -> f64 {
        let mut logits = [lead, 0.0];
        caution.doubt(Circumstances { length, fit }).apply(0, &mut logits, &[0.0; 2]);
        softmax(&mut logits);
        logits[0]
    }

    #[test]
    fn usual_text_keeps_its_probability_and_text_of_no_class_loses_it() {
        let caution = caution(9_f64.ln(), &[]);
        assert!((confidence(&caution, 9_f64.ln(), 100, 0.0) - 0.9).abs() < 1e-9);
        assert!((0.5..0.51).contains(&confidence(&caution, 100.0, 100, -5.0)));
        assert!(confidence(&caution, 100.0, 10_000, -1.0) < 0.99);
    }

    #[test]
    fn another_genre_costs_weak_evidence_more_than_strong() {
        let trust = |lead| caution(lead, &[]).doubt(Circumstances { length: 100, fit: -2.0 }).trust;
        assert!(trust(0.5) < 0.15 && trust(20.0) > 0.99);
    }

    #[test]
    fn short_text_is_as_sure_as_the_excerpts_were_right() {
        for right in [7, 9] {
            let truth = (0..1000).map(|index| u16::from(index % 10 >= right)).collect_vec();
            let found = confidence(&caution(1.5, &truth), 1.5, 10, 0.0);
            assert!((found - f64::from(right) / 10.0).abs() < 0.015, "{found}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn doubt_keeps_the_winner(
            mut logits in prop::array::uniform4(-9.0..9.0),
            log_prior in prop::array::uniform4(0.0..9.0),
            trust in MIN_TRUST..3.0,
            spread in 0.0..MAX_SPREAD,
        ) {
            let winner = winner(&logits, &log_prior);
            Doubt { trust, spread }.apply(winner, &mut logits, &log_prior);
            prop_assert_eq!(argmax(&logits), winner);
        }
    }
}
