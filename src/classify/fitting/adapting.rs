//! Self-training: the members are fitted again with the surest documents of a sample, under the labels that they gave
//! them. Their weights stay as the true labels set them.

use std::cmp::Reverse;

use itertools::Itertools;

use super::centring;
use super::folds::HoldOut;
use super::weighing::Weighing;
use crate::classify::members::FitContext;
use crate::classify::members::attribution::add_weighted;
use crate::classify::{Classifier, Dataset, Prediction, Prior};
use crate::error::Result;

/// Each round may take a larger share of the sample, up to all of it.
const ROUNDS: usize = 12;
/// Less sure labels would teach little but the classifier's own mistakes.
const MIN_CONFIDENCE: f64 = 0.8;
/// No class gets more documents than this multiple of what a usual class gets. Otherwise, all that is new in the
/// sample would come to speak for its commonest class.
const MAX_IMBALANCE: f64 = 1.5;
/// Of a larger sample, only as many documents are used as have so many scores.
const MAX_SCORES: usize = 1 << 23;

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}

/// What adapting has come to.
pub(super) struct Adapted {
    /// The labelled documents, and then those of the sample that were given a label.
    pub data: Dataset,
    /// What is to be added to each class's logit.
    pub biases: Vec<f64>,
}

/// A document of the sample with the label that it is given.
#[derive(Clone, Copy)]
struct Guess {
    index: usize,
    class: usize,
    /// The log odds against the runner-up, which unlike a probability never rounds to a tie.
    margin: f64,
}

/// `classifier` is `weighing` fitted on the labelled documents of `context`.
pub(super) fn adapt(
    weighing: &Weighing,
    classifier: Classifier,
    context: FitContext,
    sample: &Dataset,
    shares: Option<&[f64]>,
) -> Result<Adapted> {
    let classes = context.data.labels.len();
    let sample = thinned(sample, MAX_SCORES / classes);
    let joined = context.data.joined(&sample)?;
    let with = |guesses: &[Guess]| {
        let labelled = context.data.metadata.len();
        let mut data = joined.select(|index, _| index < labelled);
        for guess in guesses.iter().sorted_by_key(|guess| guess.index) {
            let mut metadata = joined.metadata[labelled + guess.index];
            metadata.class = guess.class as u16;
            data.metadata.push(metadata);
        }
        data
    };
    let centre = |logits: &[f64]| shares.map_or(vec![0.0; classes], |shares| centring::biases(logits, shares));

    let mut logits = vec![0.0; sample.metadata.len() * classes];
    score(&classifier, &sample, |_| true, &mut logits)?;
    drop(classifier);
    let rounds = knob("ROUNDS", ROUNDS as f64) as usize;
    let parts = knob("PARTS", 2.0) as u64;
    for round in 1..=rounds {
        // A document that was trained on keeps its label, right or wrong. So each round learns from one half of the
        // sample, and labels the other again.
        let teaches = |index: usize| parts == 1 || sample.metadata[index].fingerprint % parts != round as u64 % parts;
        let mut guesses = surest(&logits, &centre(&logits), (knob("TOP", 1.0) * round as f64 / rounds as f64).min(1.0));
        guesses.retain(|guess| teaches(guess.index));
        if guesses.is_empty() {
            continue;
        }
        let data = with(&guesses);
        let context = FitContext { data: &data, hold_out: &HoldOut::nothing(&data), ..context };
        let classifier = weighing.temporary_classifier(weighing.prepare(context)?, context)?;
        score(&classifier, &sample, |index| parts == 1 || !teaches(index), &mut logits)?;
    }
    let biases = centre(&logits);
    Ok(Adapted {
        data: with(&surest(&logits, &biases, if rounds == 0 { 0.0 } else { knob("TOP", 1.0).min(1.0) })),
        biases,
    })
}

/// At most about so many documents, whatever their order.
fn thinned(sample: &Dataset, max_documents: usize) -> Dataset {
    let fingerprints = sample.metadata.iter().map(|metadata| metadata.fingerprint);
    let last = fingerprints.k_smallest(max_documents).next_back().unwrap_or(0);
    sample.select(|_, metadata| metadata.fingerprint <= last)
}

/// Replaces the logits of the documents that are `chosen`.
fn score(classifier: &Classifier, sample: &Dataset, chosen: impl Fn(usize) -> bool, logits: &mut [f64]) -> Result<()> {
    let rows = logits.chunks_mut(classifier.labels().len()).enumerate();
    let mut rows = rows.filter(|(index, _)| chosen(*index)).map(|(_, row)| row).collect_vec().into_iter();
    let store = |predictions: Vec<Prediction>| {
        for (prediction, row) in predictions.iter().zip(&mut rows) {
            row.iter_mut().set_from(prediction.logits());
        }
        Ok(())
    };
    let documents = sample.select(|index, _| chosen(index));
    classifier.predictor(Prior::Training).predict_corpus(documents.batches(), |_, predictions| Ok(predictions), store)
}

/// This share of each class's sure documents, the surest first.
fn surest(logits: &[f64], biases: &[f64], share: f64) -> Vec<Guess> {
    let mut by_class = vec![Vec::new(); biases.len()];
    let min_confidence = knob("CONF", MIN_CONFIDENCE);
    for (index, logits) in logits.chunks(biases.len()).enumerate() {
        let mut logits = logits.to_vec();
        add_weighted(&mut logits, 1.0, biases);
        let prediction = Prediction::from_logits(logits.clone(), Vec::new());
        if let Some(class) = prediction.confident_class(min_confidence) {
            by_class[class].push(Guess { index, class, margin: logits[class] - logits[prediction.runner_up()] });
        }
    }
    let usual = by_class.iter().map(Vec::len).sorted_by_key(|&count| Reverse(count)).nth(biases.len() / 2).unwrap_or(0);
    let mut guesses = Vec::new();
    for mut sure in by_class {
        let count = share * (sure.len() as f64).min(knob("IMB", MAX_IMBALANCE) * usual as f64);
        sure.sort_by(|a, b| b.margin.total_cmp(&a.margin));
        guesses.extend(&sure[..count as usize]);
    }
    guesses
}
