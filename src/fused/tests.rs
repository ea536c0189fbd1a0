//! Holds the tables to a plain sum over a map of the same terms.

use std::collections::{HashMap, HashSet};

use super::*;
use crate::corpus::Batch;
use crate::store::{Limits, ModelWriter, Scratch};
use crate::text::{BEGIN, END, Encoder, Interner, Preprocessing};

const WORDS: usize = 40;

type PlainTerms = HashMap<Vec<u32>, Vec<(u16, f32)>>;

/// The ids of `w00` and so on follow the marks in order.
fn vocabulary() -> Interner {
    let mut symbols = Interner::new();
    for word in 0..WORDS {
        symbols.intern(format!("w{word:02}").as_bytes());
    }
    symbols
}

/// Some n-grams have one class and some have most, so that rows of both kinds build on each other.
fn random_terms(classes: usize, random: &mut fastrand::Rng) -> PlainTerms {
    let mut terms = PlainTerms::new();
    for _ in 0..3000 {
        let ngram =
            (0..random.usize(..=3)).map(|_| END + random.u32(1..=WORDS as u32).min(random.u32(1..99))).collect();
        let count = if random.u8(..8) == 0 { classes } else { 1 };
        terms.insert(ngram, (0..count).map(|_| (random.u16(..classes as u16), random.f32() - 0.5)).collect());
    }
    terms
}

fn sorted(terms: &PlainTerms, preprocessing: &Preprocessing, classes: usize) -> Terms {
    let scratch = Scratch::new(&Limits::default()).unwrap();
    let mut builder = TableBuilder::new(preprocessing, Growth::Root, &vocabulary(), classes, &scratch);
    for (ngram, weights) in terms {
        for &(class, weight) in weights {
            builder.add(ngram, class, weight);
        }
    }
    builder.end_model();
    builder.sort().unwrap()
}

/// By text and class, less that of the first class.
fn scores(draft: Draft, texts: &[String], classes: usize) -> Vec<Vec<f64>> {
    let file = ModelWriter::in_memory(&Scratch::new(&Limits::default()).unwrap());
    let saved = draft.write(&file).unwrap();
    let table = Table::open(&file.finish("test", &()).unwrap(), &saved, classes).unwrap();
    let mut scores = vec![0.0; texts.len() * classes];
    table.scorer().add_scores(texts.iter().map(String::as_bytes), &mut scores);
    scores.chunks(classes).map(relative).collect()
}

fn relative(scores: &[f64]) -> Vec<f64> {
    scores.iter().map(|score| score - scores[0]).collect()
}

fn random_text(words: usize, random: &mut fastrand::Rng) -> String {
    let word = |_| format!("w{:02}{}", random.usize(..WORDS), if random.u8(..20) == 0 { "\n" } else { " " });
    (0..words).map(word).collect()
}

fn plain_scores(terms: &PlainTerms, text: &str, is_distinct: bool, classes: usize) -> Vec<f64> {
    let mut ids = Vec::new();
    Encoder::new(&Preprocessing::default(), vocabulary().cached()).document(text.as_bytes(), &mut ids);
    let mut ngrams: Vec<&[u32]> = (1..=3).flat_map(|length| ids.windows(length)).collect();
    if is_distinct {
        ngrams = HashSet::<_>::from_iter(ngrams).into_iter().collect();
    }
    let tokens = ngrams.iter().filter(|ngram| ngram.len() == 1 && ngram[0] != BEGIN).count();
    ngrams.extend(vec![&[][..]; tokens]);
    let mut scores = vec![0.0; classes];
    for &(class, weight) in ngrams.iter().filter_map(|&ngram| terms.get(ngram)).flatten() {
        scores[usize::from(class)] += f64::from(weight) / (tokens as f64).sqrt();
    }
    scores
}

#[test]
fn a_table_gives_the_sum_of_its_terms() {
    let mut random = fastrand::Rng::with_seed(1);
    for (classes, distinct) in itertools::iproduct!([2, 3, 9, 14, 20, 32, 33, 77, 300], [false, true]) {
        let terms = random_terms(classes, &mut random);
        let sorted = sorted(&terms, &Preprocessing { distinct, ..Preprocessing::default() }, classes);
        // The longest crosses several windows, and has more rows than one sum takes.
        let texts = [0, 1, 2, 30, 300, 20_000].map(|words| random_text(words, &mut random));
        let expected = texts.each_ref().map(|text| relative(&plain_scores(&terms, text, distinct, classes)));
        for aim in [Aim::Speed, Aim::Size] {
            for (found, expected) in scores(sorted.draft(None, aim).unwrap(), &texts, classes).iter().zip(&expected) {
                // Weights have 8 bits.
                let tolerance = 0.03 + 0.02 * expected.iter().fold(0.0, |largest: f64, score| largest.max(score.abs()));
                for (found, expected) in found.iter().zip(expected) {
                    assert!((found - expected).abs() < tolerance, "{classes}, {distinct}: {found} is not {expected}");
                }
            }
        }
    }
}

#[test]
fn pruning_loses_no_more_than_it_is_allowed_and_more_for_each_byte_saved() {
    let mut random = fastrand::Rng::with_seed(2);
    for classes in [2, 9, 77] {
        let sorted = sorted(&random_terms(classes, &mut random), &Preprocessing::default(), classes);
        let texts = Vec::from_iter((0..400).map(|_| random_text(50, &mut random)));
        let usage = Usage::measure(&sorted, Batch::from_texts(&texts)).unwrap();
        let whole = scores(sorted.draft(None, Aim::Speed).unwrap(), &texts, classes).concat();
        let outcomes = [0.001, 0.05, 0.5].map(|share| {
            let price = Price::for_loss(share, [(&sorted, &usage)].into_iter()).unwrap();
            let draft = sorted.draft(Some((&usage, price)), Aim::Speed).unwrap();
            let bytes = draft.bytes();
            let pruned = scores(draft, &texts, classes).concat();
            let error: f64 = pruned.iter().zip(&whole).map(|(pruned, whole)| (pruned - whole).powi(2)).sum();
            let loss = error / whole.iter().map(|score| score * score).sum::<f64>();
            assert!(loss < 5.0 * share, "{classes} classes lose {loss} at {share}");
            (bytes, loss)
        });
        assert!(outcomes.is_sorted_by(|a, b| a.0 > b.0 && a.1 < b.1), "{classes}: {outcomes:?}");
    }
}

#[test]
fn an_index_finds_its_own_ngrams_and_no_others() {
    for count in [0, 1, 2, 100, 50_000] {
        let mut builder = IndexBuilder::default();
        for first in 0..count {
            builder.add(&[2 * first, 2 * first + 1], first + 1);
        }
        let (pilots, slots) = builder.finish();
        let text = Vec::from_iter(0..2 * count + 10);
        let mut values = vec![u32::MAX; text.len()];
        Finder::new(NgramIndex { pilots: &pilots, slots: &slots }).find_all(&text, 2, &mut values);
        let expected = |&last: &u32| if last % 2 == 1 && last < 2 * count { last / 2 + 1 } else { ABSENT };
        assert!(values.into_iter().eq(text.iter().map(expected)), "{count}");
    }
}
