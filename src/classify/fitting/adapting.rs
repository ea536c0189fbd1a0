//! Self-training: the members are fitted again with the surest documents of a sample, under the labels that they gave
//! them. Their weights stay as the true labels set them.

use std::ops::Range;

use itertools::Itertools;

use super::centring;
use super::folds::HoldOut;
use super::weighing::Weighing;
use crate::classify::familiarity::Assessment;
use crate::classify::members::attribution::add_weighted;
use crate::classify::members::{FitContext, in_small_batches};
use crate::classify::{Classifier, Dataset, Predictor, Prior};
use crate::corpus::Batch;
use crate::error::Result;
use crate::learn::{argmax, highest, softmax};
use crate::parallel;

/// Each round takes a larger share of the sure documents, up to all of them.
const ROUNDS: u32 = 10;
/// The least log odds against the runner-up. Less sure labels would teach little but the classifier's own mistakes.
const MIN_MARGIN: f64 = 0.7;
/// A sample is like the training text, and has nothing to teach, if its mean fit is in this range and its mean
/// confidence is no further below the held-out accuracy. The range is not even around 0, since the held-out documents
/// were measured against less text.
const USUAL_FIT: Range<f64> = -0.1..0.4;
const USUAL_CONFIDENCE_GAP: f64 = 0.03;
/// A sample whose evidence is trusted less than this, on average, is labelled more by its genre than by its classes.
const MIN_TRUST: f64 = 0.75;
/// If one class is given so many times the text of a usual one, the sample is mostly that class or the threshold is
/// far off. Either way, most labels for the other classes are wrong.
const MAX_IMBALANCE: u64 = 3;
/// Of a larger sample, only as many documents are used as have so many scores.
const MAX_SCORES: usize = 1 << 23;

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
    /// The log odds against the runner-up.
    margin: f64,
    bytes: u64,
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
    let logits = score(&classifier, &sample)?;
    let can_teach = can_teach(&classifier, &sample, &logits)?;
    drop(classifier);
    // Later rounds have learned the sample by heart, and could not show its shares.
    let biases = shares.map_or(vec![0.0; classes], |shares| centring::biases(&logits, shares));
    let data = if can_teach { self_train(weighing, context, &sample, &logits, &biases)? } else { None };
    Ok(Adapted { data: data.unwrap_or_else(|| context.data.clone()), biases })
}

/// Whether the sample is new, and its evidence can still be trusted. If nothing was held out, it is taken to be.
fn can_teach(classifier: &Classifier, sample: &Dataset, logits: &[f64]) -> Result<bool> {
    let Some(held_out) = classifier.held_out_accuracy() else { return Ok(true) };
    let assessments = assess(classifier, sample)?;
    let count = assessments.len() as f64;
    let fit = assessments.iter().map(|assessment| assessment.fit).sum::<f64>() / count;
    let trust = assessments.iter().map(|assessment| assessment.doubt.trust).sum::<f64>() / count;
    let confidence_of = |logits: &[f64]| (highest(logits) - softmax(&mut logits.to_vec())).exp();
    let confidence = logits.chunks(classifier.labels().len()).map(confidence_of).sum::<f64>() / count;
    // Where genres were held out, what is usual is a new genre.
    let is_usual = USUAL_FIT.contains(&fit) && confidence > held_out.accuracy - USUAL_CONFIDENCE_GAP;
    Ok((held_out.across_genres || !is_usual) && trust >= MIN_TRUST)
}

/// The labelled documents with the guesses of the last round, or nothing if the labels are or become lopsided.
fn self_train(
    weighing: &Weighing,
    context: FitContext,
    sample: &Dataset,
    first_logits: &[f64],
    biases: &[f64],
) -> Result<Option<Dataset>> {
    let labelled = context.data.metadata.len();
    let joined = context.data.joined(sample)?;
    let mut guesses = guess(sample, first_logits, biases);
    let mut data = context.data.clone();
    for round in 1..=ROUNDS {
        if data.metadata.len() > labelled {
            let context = FitContext { data: &data, hold_out: &HoldOut::nothing(&data), ..context };
            let classifier = weighing.temporary_classifier(weighing.prepare(context)?, context)?;
            guesses = guess(sample, &score(&classifier, sample)?, biases);
        }
        if is_lopsided(&guesses, biases.len()) {
            return Ok(None);
        }
        let sure = guesses.iter().copied().filter(|guess| guess.margin >= MIN_MARGIN).collect_vec();
        data = with_guesses(&joined, labelled, &surest(&sure, biases.len(), f64::from(round) / f64::from(ROUNDS)));
    }
    Ok(Some(data))
}

/// At most about so many documents, whatever their order.
fn thinned(sample: &Dataset, max_documents: usize) -> Dataset {
    let fingerprints = sample.metadata.iter().map(|metadata| metadata.fingerprint);
    let last = fingerprints.k_smallest(max_documents).next_back().unwrap_or(0);
    sample.select(|_, metadata| metadata.fingerprint <= last)
}

/// By document and then class, before any doubt.
fn score(classifier: &Classifier, sample: &Dataset) -> Result<Vec<f64>> {
    for_each_batch(classifier, sample, |predictor, batch| predictor.weigh(batch).to_vec())
}

fn assess(classifier: &Classifier, sample: &Dataset) -> Result<Vec<Assessment>> {
    for_each_batch(classifier, sample, |predictor, batch| {
        predictor.weigh(batch);
        (0..batch.len()).filter_map(|document| predictor.assess(document).1).collect()
    })
}

/// The sample is normalised already, if the recipe does that.
fn for_each_batch<T: Send>(
    classifier: &Classifier,
    sample: &Dataset,
    work: impl Fn(&mut Predictor, &Batch) -> Vec<T> + Sync,
) -> Result<Vec<T>> {
    let batches = in_small_batches(sample.batches(), classifier.labels().len());
    parallel::concat(batches, || classifier.predictor(Prior::Training), |predictor, batch| Ok(work(predictor, &batch)))
}

fn guess(sample: &Dataset, logits: &[f64], biases: &[f64]) -> Vec<Guess> {
    let guess = |(index, logits): (usize, &[f64])| {
        let mut logits = logits.to_vec();
        add_weighted(&mut logits, 1.0, biases);
        let class = argmax(&logits);
        let best = logits.swap_remove(class);
        Guess { index, class, margin: best - highest(&logits), bytes: sample.metadata[index].bytes.into() }
    };
    logits.chunks(biases.len()).enumerate().map(guess).collect()
}

/// How much text each class is given, least first.
fn class_bytes(guesses: &[Guess], classes: usize) -> Vec<u64> {
    let mut sizes = vec![0; classes];
    for guess in guesses {
        sizes[guess.class] += guess.bytes;
    }
    sizes.sort_unstable();
    sizes
}

/// The middle one, which of two is the smaller.
fn usual(sizes: &[u64]) -> u64 {
    sizes[(sizes.len() - 1) / 2]
}

fn is_lopsided(guesses: &[Guess], classes: usize) -> bool {
    let sizes = class_bytes(guesses, classes);
    sizes[classes - 1] > MAX_IMBALANCE * usual(&sizes)
}

/// Each class's surest documents, up to this share of the text that a usual class is given. If one class got more,
/// all that is new in the sample would come to speak for it.
fn surest(guesses: &[Guess], classes: usize, share: f64) -> Vec<Guess> {
    let mut room = vec![(share * usual(&class_bytes(guesses, classes)) as f64) as u64; classes];
    let mut chosen = Vec::new();
    for &guess in guesses.iter().sorted_by(|a, b| b.margin.total_cmp(&a.margin)) {
        if let Some(left) = room[guess.class].checked_sub(guess.bytes) {
            room[guess.class] = left;
            chosen.push(guess);
        }
    }
    chosen
}

/// `joined` has so many labelled documents, and then the sample.
fn with_guesses(joined: &Dataset, labelled: usize, guesses: &[Guess]) -> Dataset {
    let mut data = joined.select(|index, _| index < labelled);
    for guess in guesses.iter().sorted_by_key(|guess| guess.index) {
        let mut metadata = joined.metadata[labelled + guess.index];
        metadata.class = guess.class as u16;
        data.metadata.push(metadata);
    }
    data
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From each document's class and size. The earlier ones are the surer.
    fn guesses(documents: &[(usize, u64)]) -> Vec<Guess> {
        let guess = |(index, &(class, bytes))| Guess { index, class, margin: -(index as f64), bytes };
        documents.iter().enumerate().map(guess).collect()
    }

    #[test]
    fn classes_get_equally_much_text_and_the_surest_first() {
        let guesses = guesses(&[(0, 20), (0, 20), (0, 20), (1, 10), (1, 10), (1, 10), (1, 10)]);
        let chosen = |share| surest(&guesses, 2, share).iter().map(|guess| guess.index).collect_vec();
        assert_eq!(chosen(0.5), [0, 3, 4]);
        assert_eq!(chosen(1.0), [0, 1, 3, 4, 5, 6]);
    }

    #[test]
    fn one_rare_class_does_not_make_a_sample_lopsided() {
        assert!(is_lopsided(&guesses(&[(0, 95), (1, 5)]), 2));
        assert!(!is_lopsided(&guesses(&[(0, 50), (1, 45), (2, 5)]), 3));
    }
}
