//! The few classes that each document trains against.

use itertools::Itertools;

use crate::classify::members::lm::LmPlan;
use crate::classify::members::{FitContext, Member, in_small_batches};
use crate::corpus::Batch;
use crate::error::Result;
use crate::parallel;

/// The classes other than its own under which a document is likeliest.
const CLOSE_RIVALS: usize = 4;
/// Classes drawn at random, without which a class would know nothing of text unlike its own.
const RANDOM_RIVALS: usize = 1;
/// So much of a document shows what it is like.
const OPENING_BYTES: usize = 1000;

/// By class, its own documents and those of which it is a rival, in order.
pub(super) fn examples_by_class(context: FitContext) -> Result<Vec<Vec<u32>>> {
    let data = context.data;
    let classes = data.labels.len();
    if classes <= 1 + CLOSE_RIVALS + RANDOM_RIVALS {
        return Ok(vec![Vec::from_iter(0..data.metadata.len() as u32); classes]);
    }
    let models = LmPlan::character_trigrams().learner(context)?.fit_alone(None)?;
    let mut examples = vec![Vec::new(); classes];
    let mut random = fastrand::Rng::with_seed(context.training.seed);
    let mut document = 0;
    parallel::in_order(
        in_small_batches(data.batches(), classes),
        &mut parallel::per_thread(|| models.scorer()),
        |scorer, batch| {
            let mut openings = Batch::default();
            for mut document in batch.documents() {
                document.text = &document.text[..document.text.len().min(OPENING_BYTES)];
                openings.push(document);
            }
            let mut scores = Vec::new();
            scorer.scores(&openings, &mut scores, None);
            let own_classes = batch.lines_and_texts().map(|(index, _)| data.metadata[index as usize].class);
            Ok(scores.chunks(classes).zip(own_classes).map(|(scores, own)| shortlist(scores, own.into())).collect_vec())
        },
        |shortlists| {
            for mut shortlist in shortlists {
                while shortlist.len() < 1 + CLOSE_RIVALS + RANDOM_RIVALS {
                    let class = random.u32(..classes as u32) as usize;
                    if !shortlist.contains(&class) {
                        shortlist.push(class);
                    }
                }
                for class in shortlist {
                    examples[class].push(document);
                }
                document += 1;
            }
            Ok(())
        },
    )?;
    Ok(examples)
}

/// A document's own class and its close rivals.
fn shortlist(scores: &[f32], own: usize) -> Vec<usize> {
    let others = (0..scores.len()).filter(|&class| class != own);
    others.k_smallest_by(CLOSE_RIVALS, |&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b))).chain([own]).collect()
}
