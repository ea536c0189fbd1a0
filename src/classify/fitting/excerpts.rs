//! A few words out of held-out documents. They show how far to trust the evidence on text shorter than any in training.

use itertools::Itertools;

use super::folds::HoldOut;
use crate::classify::Dataset;
use crate::classify::caution::{MIN_EXCERPT_LENGTH, USUAL_LENGTHS};
use crate::error::Result;
use crate::learn::quantile;
use crate::text::Spans;

const MAX_EXCERPTS: usize = 1000;
/// An excerpt is taken from the first so many tokens.
const MAX_START: usize = 200;

/// It is scored with its document's fold, and never trained on.
pub(crate) struct Excerpt {
    pub fold: u16,
    pub class: u16,
    pub text: String,
}

/// One excerpt from each of some scored documents, fold by fold. Their lengths lie evenly on a log scale, from one
/// word to a short document.
pub(super) fn draw(data: &Dataset, hold_out: &HoldOut, seed: u64) -> Result<Vec<Excerpt>> {
    let scored = hold_out.documents();
    let sizes = scored.iter().map(|&index| f64::from(data.metadata[index].bytes)).sorted_by(f64::total_cmp);
    let max_bytes = quantile(&sizes.collect_vec(), USUAL_LENGTHS.start);
    if max_bytes < 2.0 * MIN_EXCERPT_LENGTH {
        return Ok(Vec::new());
    }
    let key = |&index: &usize| (data.metadata[index].fingerprint, data.metadata[index].class);
    let chosen = scored.into_iter().k_smallest_by_key(MAX_EXCERPTS, key).sorted().collect_vec();

    let mut excerpts = Vec::new();
    for batch in data.select(|index, _| chosen.binary_search(&index).is_ok()).batches() {
        for (line, text) in batch?.lines_and_texts() {
            let index = chosen[line as usize];
            let metadata = &data.metadata[index];
            let mut random = fastrand::Rng::with_seed(metadata.fingerprint ^ seed);
            let bytes = MIN_EXCERPT_LENGTH * (max_bytes / MIN_EXCERPT_LENGTH).powf(random.f64());
            let text = cut(&Spans::new(text), bytes as usize, &mut random).to_owned();
            excerpts.push((key(&index), Excerpt { fold: hold_out.folds[index], class: metadata.class, text }));
        }
    }
    excerpts.sort_by_key(|(key, excerpt)| (excerpt.fold, *key));
    Ok(excerpts.into_iter().map(|(_, excerpt)| excerpt).collect())
}

/// Whole tokens, from a random one until they have so many bytes.
fn cut<'a>(spans: &'a Spans, bytes: usize, random: &mut fastrand::Rng) -> &'a str {
    let Spans { text, tokens } = spans;
    let Some(last) = tokens.last() else { return "" };
    let starts = tokens.partition_point(|token| token.start + bytes <= last.end).clamp(1, MAX_START);
    let rest = &tokens[random.u64(..starts as u64) as usize..];
    let start = rest[0].start;
    let end = rest.iter().find(|token| token.end >= start + bytes).unwrap_or(last).end;
    &text[start..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_whole_words_of_about_the_size() {
        let spans = Spans::new("één twee drie vier".as_bytes());
        let drawn = |bytes| (0..50).map(|seed| cut(&spans, bytes, &mut fastrand::Rng::with_seed(seed))).collect_vec();
        assert_eq!(drawn(6).into_iter().unique().sorted().collect_vec(), ["drie vier", "twee drie", "één twee"]);
        assert!(drawn(100).iter().all(|&excerpt| excerpt == spans.text));
        assert_eq!(cut(&Spans::new(b" "), 6, &mut fastrand::Rng::with_seed(0)), "");
    }
}
