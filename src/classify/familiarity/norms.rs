//! What is usual for held-out documents, by the class that their evidence favours, and how far a document is from that.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::known::Hits;
use crate::learn::quantile;

/// The classes after the winner that its lead is measured from. One alone may be a near twin.
const RIVALS: usize = 4;
/// A class's mean and spread lean on those of all classes, as if it had so many more documents.
const MEAN_PSEUDO_COUNT: f64 = 1.0;
const SPREAD_PSEUDO_COUNT: f64 = 10.0;
/// Held-out documents that are all alike must not make a few new words an outlier.
const MIN_SPREAD: f64 = 0.08;
/// At the usual length, this share of the variance of hits is chance, and shrinks in a longer document.
const CHANCE_SHARE: f64 = 0.5;
/// The share of a normal distribution that lies over two standard deviations below its mean.
const TAIL: f64 = 0.025;
/// A short run of one character has too few words to show that it fits no class.
const FIT_OF_A_RUN: f64 = -10.0;
/// The saved classifier has learned from more text than those of the folds, and so rejects less at one threshold.
const FOLD_CORRECTION: f64 = 1.2;
/// Thresholds are read from so many held-out scores at most.
const MAX_SCORES: usize = 2000;

/// A document as it bears on the class that its evidence favours.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub class: usize,
    /// In characters.
    pub length: usize,
    pub is_run: bool,
    pub hits: [Hits; 2],
}

/// The mean and spread of one figure in each class.
#[derive(Serialize, Deserialize)]
struct Standard(Vec<[f32; 2]>);

/// A figure of one document.
#[derive(Clone, Copy)]
struct Figure {
    class: usize,
    value: f64,
    /// How much more it is expected to vary than in a document of the usual length.
    noise: f64,
}

impl Standard {
    /// Also returns each figure's standard score, as if it had been left out of its class's mean.
    fn fit(figures: &[Figure], classes: usize) -> (Self, Vec<f64>) {
        let overall = figures.iter().map(|figure| figure.value).sum::<f64>() / figures.len() as f64;
        let mut counts = vec![0.0; classes];
        let mut means = vec![MEAN_PSEUDO_COUNT * overall; classes];
        for figure in figures {
            counts[figure.class] += 1.0;
            means[figure.class] += figure.value;
        }
        for (mean, count) in means.iter_mut().zip(&counts) {
            *mean /= count + MEAN_PSEUDO_COUNT;
        }

        let residual = |figure: &Figure| {
            let weight = counts[figure.class] + MEAN_PSEUDO_COUNT;
            (figure.value - means[figure.class]) * weight / (weight - 1.0) / figure.noise
        };
        let variance = figures.iter().map(|figure| residual(figure).powi(2)).sum::<f64>() / figures.len() as f64;
        let mut squares = vec![SPREAD_PSEUDO_COUNT * variance; classes];
        for figure in figures {
            squares[figure.class] += residual(figure).powi(2);
        }
        let spread = |class: usize| (squares[class] / (counts[class] + SPREAD_PSEUDO_COUNT)).sqrt().max(MIN_SPREAD);
        let scores = figures.iter().map(|figure| residual(figure) / spread(figure.class)).collect();
        (Self((0..classes).map(|class| [means[class] as f32, spread(class) as f32]).collect()), scores)
    }

    fn score(&self, figure: Figure) -> f64 {
        let [mean, spread] = self.0[figure.class];
        (figure.value - f64::from(mean)) / (f64::from(spread) * figure.noise)
    }
}

/// The medians of held-out documents.
#[derive(Serialize, Deserialize)]
struct Usual {
    length: f64,
    tried: [f64; 2],
}

impl Usual {
    /// The logarithm sets text with next to no hits far apart, even in a class whose own text has few.
    fn hit_rate(&self, observation: &Observation, kind: usize) -> Figure {
        let Hits { known, tried } = observation.hits[kind];
        let tried = f64::from(tried) + 1.0;
        let noise = (1.0 - CHANCE_SHARE + CHANCE_SHARE * (self.tried[kind] + 1.0) / tried).sqrt();
        Figure { class: observation.class, value: ((f64::from(known) + 0.5) / tried).ln(), noise }
    }

    /// How far the winner is ahead. A long document's lead is brought down to the usual length.
    fn lead(&self, observation: &Observation, evidence: &[f64]) -> Figure {
        let mut best = [f64::NEG_INFINITY; 1 + RIVALS];
        for &score in evidence {
            if score > best[RIVALS] {
                // It sinks to its place, and the lowest drops out.
                best.iter_mut().fold(score, |carried, kept| {
                    let (higher, lower) = if carried > *kept { (carried, *kept) } else { (*kept, carried) };
                    *kept = higher;
                    lower
                });
            }
        }
        let rivals = &best[1..evidence.len().min(best.len())];
        let lead = best[0] - rivals.iter().sum::<f64>() / rivals.len() as f64;
        let shortening = ((self.length + 1.0) / (observation.length + 1) as f64).min(1.0).sqrt();
        Figure { class: observation.class, value: (lead * shortening).ln_1p(), noise: 1.0 }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Norms {
    usual: Usual,
    hit_rates: [Standard; 2],
    leads: Standard,
    /// What the sum of the two hit rates' scores is divided by.
    fit_spread: f64,
    /// The held-out documents' [`acceptance`](Self::acceptance), rising. Of many, an even sample.
    acceptances: Vec<f64>,
}

impl Norms {
    /// `evidence` is by document, then class. Also returns each document's [`fit`](Self::fit).
    pub fn new(observations: &[Observation], evidence: &[f64]) -> (Self, Vec<f64>) {
        let classes = evidence.len() / observations.len();
        let median = |figure: &dyn Fn(&Observation) -> f64| quantile(&sorted(observations.iter().map(figure)), 0.5);
        let usual = Usual {
            length: median(&|observation| observation.length as f64),
            tried: [0, 1].map(|kind| median(&|observation| observation.hits[kind].tried.into())),
        };
        let [(ngrams, ngram_scores), (words, word_scores)] = [0, 1].map(|kind| {
            let figures = observations.iter().map(|observation| usual.hit_rate(observation, kind));
            Standard::fit(&figures.collect_vec(), classes)
        });
        let leads = observations.iter().zip(evidence.chunks(classes));
        let leads = leads.map(|(observation, evidence)| usual.lead(observation, evidence));
        let (leads, lead_scores) = Standard::fit(&leads.collect_vec(), classes);

        // The lower tail is heavier than a normal one, and it is the tail that matters.
        let sums = ngram_scores.iter().zip(word_scores).map(|(ngrams, words)| ngrams + words).collect_vec();
        let fit_spread = (-quantile(&sorted(sums.iter().copied()), TAIL) / 2.0).max(std::f64::consts::SQRT_2);
        let fits = sums.iter().map(|sum| sum / fit_spread).collect_vec();

        let all = sorted(fits.iter().zip(lead_scores).map(|(&fit, lead)| acceptance(fit, lead)));
        let count = all.len().min(MAX_SCORES);
        let acceptances = (1..=count).map(|rank| quantile(&all, rank as f64 / (count + 1) as f64)).collect();
        (Self { usual, hit_rates: [ngrams, words], leads, fit_spread, acceptances }, fits)
    }

    pub fn has_classes(&self, classes: usize) -> bool {
        self.hit_rates.iter().chain([&self.leads]).all(|standard| standard.0.len() == classes)
    }

    /// How well a document fits its class, in standard deviations from a held-out one.
    pub fn fit(&self, observation: &Observation) -> f64 {
        if observation.is_run {
            return FIT_OF_A_RUN;
        }
        let score = |kind: usize| self.hit_rates[kind].score(self.usual.hit_rate(observation, kind));
        (score(0) + score(1)) / self.fit_spread
    }

    /// The lower it is, the sooner a document is rejected.
    pub fn acceptance(&self, observation: &Observation, fit: f64, evidence: &[f64]) -> f64 {
        acceptance(fit, self.leads.score(self.usual.lead(observation, evidence)))
    }

    /// The acceptance that this share of familiar documents are below.
    pub fn threshold(&self, share: f64) -> f64 {
        if share == 0.0 { f64::NEG_INFINITY } else { quantile(&self.acceptances, FOLD_CORRECTION * share) }
    }
}

/// The fit catches a new language, and the lead a new topic. Nonsense can have a large lead, which must not save it.
fn acceptance(fit: f64, lead: f64) -> f64 {
    fit + lead.min(1.0)
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.sorted_by(f64::total_cmp).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn observation(class: usize, known: u32, tried: u32) -> Observation {
        Observation { class, length: 3 * tried as usize, is_run: false, hits: [Hits { known, tried }; 2] }
    }

    /// The first class knows about 80 of 100, and the second about 40.
    fn norms() -> (Norms, Vec<f64>) {
        let held_out = (0..400).map(|index| observation(index % 2, [75, 35][index % 2] + index as u32 % 11, 100));
        Norms::new(&held_out.collect_vec(), &[2.0, 0.0, 0.0, 2.0].repeat(200))
    }

    #[test]
    fn a_document_is_measured_against_its_own_class() {
        let (norms, _) = norms();
        assert!(norms.fit(&observation(1, 40, 100)).abs() < 0.2);
        assert!(norms.fit(&observation(0, 40, 100)) < -10.0);
        // The same rate says less in a short document.
        assert!(norms.fit(&observation(0, 2, 5)) > norms.fit(&observation(0, 40, 100)) / 2.0);
    }

    #[test]
    fn a_threshold_loses_its_share_of_the_held_out_documents() {
        let (norms, fits) = norms();
        let lost = |share| fits.iter().filter(|&&fit| fit + 1e-6 < norms.threshold(share)).count();
        assert_eq!(lost(0.0), 0);
        assert!((80..=120).contains(&lost(0.25)), "{}", lost(0.25));
    }
}
