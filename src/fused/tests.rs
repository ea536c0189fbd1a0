//! Holds the tables to a plain sum over a map of the same terms.

use std::collections::{HashMap, HashSet};

use super::*;
use crate::store::{Limits, ModelWriter, Scratch};
use crate::text::{BEGIN, END, Encoder, Interner, Preprocessing, SavedVocabulary};

const WORDS: usize = 40;

type Terms = HashMap<Vec<u32>, Vec<(u16, f32)>>;

/// The ids of `w00` and so on follow the marks in order.
fn vocabulary() -> Interner {
    let mut symbols = Interner::new();
    for word in 0..WORDS {
        symbols.intern(format!("w{word:02}").as_bytes());
    }
    symbols
}

/// Some n-grams have one class and some have most, so that rows of both kinds build on each other.
fn random_terms(classes: usize, random: &mut fastrand::Rng) -> Terms {
    let mut terms = Terms::new();
    for _ in 0..3000 {
        let ngram =
            (0..random.usize(..=3)).map(|_| END + random.u32(1..=WORDS as u32).min(random.u32(1..99))).collect();
        let count = if random.u8(..8) == 0 { classes } else { 1 };
        terms.insert(ngram, (0..count).map(|_| (random.u16(..classes as u16), random.f32() - 0.5)).collect());
    }
    terms
}

fn table(terms: &Terms, preprocessing: &Preprocessing, classes: usize) -> Table {
    let scratch = Scratch::new(&Limits::default()).unwrap();
    let file = ModelWriter::new(None, &scratch).unwrap();
    let symbols = vocabulary();
    let mut builder = TableBuilder::new(preprocessing, symbols.len(), classes, &scratch);
    for (ngram, weights) in terms {
        for &(class, weight) in weights {
            builder.add(ngram, class, weight);
        }
    }
    builder.end_model();
    let vocabulary = SavedVocabulary::write(&symbols, 0..symbols.len() as u32, &file).unwrap();
    let saved = builder.write(vocabulary, Growth::Root, &file).unwrap();
    Table::open(&file.finish("test", &()).unwrap(), &saved, classes).unwrap()
}

fn plain_scores(terms: &Terms, text: &str, is_distinct: bool, classes: usize) -> Vec<f64> {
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
    for classes in [2, 3, 7, 14, 20, 33, 77, 205] {
        for distinct in [false, true] {
            let terms = random_terms(classes, &mut random);
            let table = table(&terms, &Preprocessing { distinct, ..Preprocessing::default() }, classes);
            // The longest crosses several windows, and has more rows than one sum takes.
            let texts = [0, 1, 2, 30, 300, 20_000].map(|words| {
                let word =
                    |_| format!("w{:02}{}", random.usize(..WORDS), if random.u8(..20) == 0 { "\n" } else { " " });
                (0..words).map(word).collect::<String>()
            });
            let mut scores = vec![0.0; texts.len() * classes];
            table.scorer().add_scores(texts.iter().map(String::as_bytes), &mut scores);
            for (text, scores) in texts.iter().zip(scores.chunks(classes)) {
                for (found, expected) in scores.iter().zip(plain_scores(&terms, text, distinct, classes)) {
                    assert!((found - expected).abs() < 0.01, "{classes}, {distinct}: {found} is not {expected}");
                }
            }
        }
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
