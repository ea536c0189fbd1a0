//! The few classes that each document trains against.

use itertools::Itertools;

use crate::classify::dataset::Metadata;
use crate::classify::members::lm::LmPlan;
use crate::classify::members::{FitContext, Member, MemberScorer, in_small_batches};
use crate::corpus::{Batch, Document};
use crate::error::Result;
use crate::parallel;

/// The classes other than its own under which a document is likeliest.
const CLOSE_RIVALS: usize = 4;
/// Classes drawn at random, without which a class would know nothing of text unlike its own.
const RANDOM_RIVALS: usize = 1;
const SHORTLIST: usize = 1 + CLOSE_RIVALS + RANDOM_RIVALS;
/// With several labels a document, each label learns against this many others, and this many for each of its own.
const MIN_SAMPLED_RIVALS: usize = 4000;
const SAMPLED_RIVALS_EACH: usize = 20;
/// So much of a document shows what it is like.
const OPENING_BYTES: usize = 1000;

/// By class, its own documents and those of which it is a rival. They are in the order of their fingerprints, so that
/// the order of the input changes no weight.
pub(super) fn examples_by_class(context: FitContext) -> Result<Vec<Vec<u32>>> {
    let metadata = &context.data.metadata;
    let classes = context.data.labels.len();
    let key = |&document: &u32| (metadata[document as usize].fingerprint, metadata[document as usize].class);
    let documents = (0..metadata.len() as u32).sorted_by_key(key);
    if context.data.is_multi_label() {
        return Ok(with_sampled_rivals(documents.as_slice(), context));
    }
    if classes <= SHORTLIST {
        return Ok(vec![documents.collect(); classes]);
    }
    let shortlists = shortlists(context)?;
    let mut examples = vec![Vec::new(); classes];
    for document in documents {
        for class in shortlists[document as usize] {
            examples[usize::from(class)].push(document);
        }
    }
    Ok(examples)
}

/// A document with several labels has no few rivals, so a label learns against all other documents, or a sample of them.
fn with_sampled_rivals(documents: &[u32], context: FitContext) -> Vec<Vec<u32>> {
    let mut own_ranks = vec![Vec::new(); context.data.labels.len()];
    for (rank, &document) in documents.iter().enumerate() {
        for &class in context.data.classes_of(document as usize) {
            own_ranks[usize::from(class)].push(rank);
        }
    }
    let examples = |(class, own): (usize, Vec<usize>)| {
        let wanted = MIN_SAMPLED_RIVALS.max(SAMPLED_RIVALS_EACH * own.len());
        let random = fastrand::Rng::with_seed(context.training.seed ^ class as u64);
        let drawn = spread_sample(documents.len(), wanted + own.len(), random);
        own.into_iter().merge(drawn).dedup().map(|rank| documents[rank]).collect()
    };
    own_ranks.into_iter().enumerate().map(examples).collect()
}

/// So many numbers below `total`, or all of them, rising. Each is drawn from a stretch of its own, so that time does
/// not grow with the total.
fn spread_sample(total: usize, count: usize, mut random: fastrand::Rng) -> impl Iterator<Item = usize> {
    let count = count.min(total) as u64;
    let start = move |stretch: u64| stretch * total as u64 / count;
    (0..count).map(move |stretch| random.u64(start(stretch)..start(stretch + 1)) as usize)
}

fn shortlists(context: FitContext) -> Result<Vec<[u16; SHORTLIST]>> {
    let FitContext { data, training, .. } = context;
    let classes = data.labels.len();
    let models = LmPlan::character_trigrams().learner(context)?.fit_alone(None)?;
    let shortlist_all = |scorer: &mut Box<dyn MemberScorer + '_>, batch: Batch| {
        let mut openings = Batch::default();
        for document in batch.documents() {
            openings.push(Document { text: &document.text[..document.text.len().min(OPENING_BYTES)], ..document });
        }
        let mut scores = Vec::new();
        scorer.scores(&openings, &mut scores, None);
        let documents = batch.documents().map(|document| &data.metadata[document.line as usize]);
        Ok(documents
            .zip(scores.chunks(classes))
            .map(|(document, scores)| shortlist(document, scores, training.seed))
            .collect())
    };
    parallel::concat(in_small_batches(data.batches(), classes), || models.scorer(), shortlist_all)
}

/// A document's own class, and then its rivals.
fn shortlist(document: &Metadata, scores: &[f32], seed: u64) -> [u16; SHORTLIST] {
    let classes = scores.len() as u16;
    let likelier = |&a: &u16, &b: &u16| scores[usize::from(b)].total_cmp(&scores[usize::from(a)]).then(a.cmp(&b));
    let close = (0..classes).filter(|&class| class != document.class).k_smallest_by(CLOSE_RIVALS, likelier);
    let mut random = fastrand::Rng::with_seed(document.fingerprint ^ seed);
    let drawn = std::iter::repeat_with(|| random.u16(..classes));
    let mut distinct = std::iter::once(document.class).chain(close).chain(drawn).unique();
    std::array::from_fn(|_| distinct.next().expect("there are more classes than a shortlist has"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_rises_and_has_everything_if_there_is_room() {
        let sample = |total, count| spread_sample(total, count, fastrand::Rng::with_seed(1)).collect_vec();
        assert_eq!(sample(5, 9), [0, 1, 2, 3, 4]);
        let some = sample(1000, 7);
        assert!(some.len() == 7 && some.is_sorted_by(|a, b| a < b) && some[6] < 1000, "{some:?}");
    }
}
