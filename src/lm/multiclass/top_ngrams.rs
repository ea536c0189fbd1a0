//! The n-grams that set each class's model apart.

use std::f64::consts::LN_10;

use itertools::Itertools;

use super::MulticlassModel;
use crate::error::Result;
use crate::learn::TopItems;
use crate::lm::storage::{Storage, Vocabulary, WordId};
use crate::text::Unit;

/// N-grams that are scored together.
const BATCH: usize = 512;

impl MulticlassModel {
    /// By class, at most so many n-grams with their strength: the log ratio of an n-gram's
    /// probability in the class to its mean in the others, times the root of the former. Like a
    /// z-score, this favours neither the very rare nor the merely frequent.
    pub fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<(String, f32)>>> {
        self.file.verify()?;
        let symbols = self.table.words()?;
        let classes = self.saved.classes;
        let is_of_characters = self.saved.preprocessing.unit == Unit::Char;
        // Kneser-Ney's lower orders flatter rare characters so much that their root would win.
        let power = if is_of_characters { 1.0 } else { 0.5 };
        // A model's shorter n-grams are mostly those of another member.
        let min_length = self.table.order().min(3);
        let is_ordinary = |word: &WordId| *word > WordId::END && word.index() < symbols.len();
        let ngrams = self.table.walk()?.map(|(words, _)| words);
        let candidates = ngrams.filter(|words| words.len() >= min_length && words.iter().all(is_ordinary));

        let mut scorer = self.scorer();
        let mut best = TopItems::new(classes, max_ngrams);
        for batch in &candidates.chunks(BATCH) {
            let batch = batch.collect_vec();
            let totals = scorer.score_ngrams(batch.iter().map(|words| &words[..]));
            for ((words, log10), shared) in batch.iter().zip(totals.log10.chunks(classes)).zip(&totals.shared) {
                let probabilities = log10.iter().map(|log10| ((log10 + shared) * LN_10).exp()).collect_vec();
                for (class, strength) in strengths(&probabilities, power) {
                    best.offer(class, strength, || Some(symbols.spell(bytemuck::cast_slice(words), is_of_characters)));
                }
            }
        }
        self.file.check()?;
        Ok(best.finish())
    }
}

/// The classes in which an n-gram is likelier than on average, each with its strength there.
fn strengths(probabilities: &[f64], power: f64) -> impl Iterator<Item = (usize, f32)> {
    let classes = probabilities.len() as f64;
    let all: f64 = probabilities.iter().sum();
    let above_average = probabilities.iter().enumerate().filter(move |&(_, &own)| own * classes > all);
    above_average.map(move |(class, &own)| {
        let others = ((all - own) / (classes - 1.0)).max(own * 1e-12);
        (class, (own.powf(power) * (own / others).ln()) as f32)
    })
}
