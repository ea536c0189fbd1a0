//! The n-grams that set each class's model apart.

use super::{ClassDescription, ClassScorer};
use crate::error::Result;
use crate::learn::Best;
use crate::lm::pipeline::packed::{bits_for, with_limbs};
use crate::lm::storage::window::BREAK;
use crate::store::ModelFile;
use crate::text::{END, Unit};

/// N-grams that are scored together.
const BATCH: usize = 512;

impl ClassDescription {
    /// By class, at most so many n-grams with their strength: the log ratio of an n-gram's
    /// probability in the class to its mean in the others, times the root of the former. Like a
    /// z-score, this favours neither the very rare nor the merely frequent.
    pub fn telling_ngrams(&self, file: &ModelFile, most: usize) -> Result<Vec<Vec<(String, f32)>>> {
        file.verify()?;
        let (_, table, _) = self.open(file)?;
        let symbols = self.vocabulary.symbols(file, table.symbols())?;
        let mut ngrams = Vec::new();
        let bits = bits_for(symbols.len());
        let mut scorer = ClassScorer::new(file, self);
        let mut best = Best::new(self.classes, most);
        // Kneser-Ney's lower orders flatter rare characters so much that their root would win.
        let power = if self.preprocessing.unit == Unit::Char { 1.0 } else { 0.5 };
        let mut rate = |ngrams: &mut Vec<Vec<u32>>| {
            scorer.score_ids(ngrams.iter().map(|ngram| [BREAK].into_iter().chain(ngram.iter().copied())), true);
            for ((ngram, totals), shared) in
                ngrams.drain(..).zip(scorer.totals.log10.chunks(self.classes)).zip(&scorer.totals.shared)
            {
                let probabilities: Vec<_> =
                    totals.iter().map(|total| ((total + shared) * std::f64::consts::LN_10).exp()).collect();
                let all: f64 = probabilities.iter().sum();
                for (class, &own) in
                    probabilities.iter().enumerate().filter(|&(_, &own)| own * self.classes as f64 > all)
                {
                    let others = ((all - own) / (self.classes - 1) as f64).max(own * 1e-12);
                    best.offer(class, (own.powf(power) * (own / others).ln()) as f32, || {
                        Some(symbols.spell(&ngram, self.preprocessing.unit == Unit::Char))
                    });
                }
            }
        };
        with_limbs!(table.order() as u32 * bits, W => table.list::<W>(bits, |length, ngram, _| {
            // A model's shorter n-grams are mostly those of another member.
            let ngram: Vec<_> = (0..length).map(|index| ngram.word(index, bits)).collect();
            if length >= table.order().min(3) && ngram.iter().all(|&word| word > END) {
                ngrams.push(ngram);
            }
            if ngrams.len() == BATCH {
                rate(&mut ngrams);
            }
        }));
        rate(&mut ngrams);
        Ok(best.finish())
    }
}
