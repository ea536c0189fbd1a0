//! One class's model, by itself. Rows hold sums, so weights come back to within rounding.

use foldhash::HashMap;

use super::MulticlassModel;
use crate::error::Result;
use crate::lm::pipeline::listing::Listing;
use crate::lm::pipeline::packed::{Packed, bits_for, with_limbs};
use crate::lm::query::ngram::Ngram;
use crate::lm::storage::{ContextId, Storage, Vocabulary, WordId};

/// What is known of an n-gram in one class.
#[derive(Clone, Copy, Default)]
struct Sums {
    /// The weights of the n-gram and its suffixes.
    ngram: f32,
    /// The same for their back-offs.
    context: f32,
    /// Whether the class's own model needs it.
    is_listed: bool,
}

/// By length, from the empty n-gram up.
type Levels<const W: usize> = Vec<HashMap<Packed<W>, Sums>>;

impl MulticlassModel {
    /// This holds all n-grams in memory.
    pub fn extract(&self, class: usize) -> Result<Listing<'_>> {
        self.file.verify()?;
        let symbols = self.table.words()?;
        let extractor = Extractor { model: self, class, word_bits: bits_for(symbols.len()) };
        let ngram_bits = self.table.order() as u32 * extractor.word_bits;
        let (counts, ngrams) = with_limbs!(ngram_bits, W => extractor.run::<W>())?;
        let check = Box::new(|| self.file.check());
        Ok(Listing::new(self.file.name(), check, symbols, Some(&self.saved.preprocessing), counts, ngrams))
    }
}

struct Extractor<'a> {
    model: &'a MulticlassModel,
    class: usize,
    word_bits: u32,
}

impl Extractor<'_> {
    /// The number of n-grams of each order, and all of them, lower orders first.
    fn run<const W: usize>(&self) -> Result<(Vec<u64>, Box<dyn Iterator<Item = Ngram> + Send>)> {
        let mut levels = self.sums::<W>()?;
        let mut orders = Vec::new();
        // From the top down, since an n-gram that is listed needs its context and its suffix listed too.
        while let Some(level) = levels.pop()
            && let Some(shorter) = levels.last_mut()
        {
            orders.push(self.weights(level, shorter, self.model.table.order() - orders.len()));
        }
        orders.reverse();
        let counts = orders.iter().map(|ngrams| ngrams.len() as u64).collect();
        let word_bits = self.word_bits;
        let ngrams = orders.into_iter().zip(1..).flat_map(move |(ngrams, length)| {
            ngrams.into_iter().map(move |(ngram, log10, backoff)| {
                let words = (0..length).map(|index| WordId(ngram.word(index, word_bits))).collect();
                Ngram { words, log10, backoff }
            })
        });
        Ok((counts, Box::new(ngrams)))
    }

    fn sums<const W: usize>(&self) -> Result<Levels<W>> {
        let MulticlassModel { table, rows, .. } = self.model;
        let mut levels: Levels<W> = vec![HashMap::default(); table.order() + 1];
        let unseen = Sums { ngram: rows.unseen().sum_for(self.class, 0.0), context: 0.0, is_listed: true };
        levels[0].insert(Packed::ZERO, unseen);
        for (words, entry) in table.walk()? {
            let length = words.len();
            let suffix = levels[length - 1].get(&Packed::of(&words[1..], self.word_bits)).copied().unwrap_or_default();
            let mut sums = suffix;
            sums.ngram = rows.ngram(length, entry.value).sum_for(self.class, suffix.ngram);
            if length < table.order() && entry.context != ContextId::DEAD_END {
                sums.context = rows.context(table, length, entry.context).sum_for(self.class, suffix.context);
            }
            let differs_from_suffix = sums.ngram != suffix.ngram || sums.context != suffix.context;
            sums.is_listed = differs_from_suffix || length == 1 && self.keeps_unigram(words[0]);
            levels[length].insert(Packed::of(&words, self.word_bits), sums);
        }
        Ok(levels)
    }

    /// Words of other classes stay if each has its own share of a base distribution.
    fn keeps_unigram(&self, word: WordId) -> bool {
        let has_shared_base = !self.model.saved.scores_unknown && !self.model.rows.base.is_empty();
        has_shared_base || word <= WordId::END
    }

    /// Each listed n-gram of one length, with its log probability and back-off.
    fn weights<const W: usize>(
        &self,
        level: HashMap<Packed<W>, Sums>,
        shorter: &mut HashMap<Packed<W>, Sums>,
        length: usize,
    ) -> Vec<(Packed<W>, f32, f32)> {
        let bits = self.word_bits;
        let mut list_and_sum_backoffs = |ngram| {
            let sums = shorter.entry(ngram).or_default();
            sums.is_listed = true;
            sums.context
        };
        let mut ngrams = Vec::new();
        for (ngram, sums) in level.into_iter().filter(|(_, sums)| sums.is_listed) {
            let suffix = (1..length).rev().fold(Packed::ZERO, |suffix, at| suffix.prepend(ngram.word(at, bits), bits));
            let context = ngram.and(&Packed::top_mask((length as u32 - 1) * bits));
            let word = WordId(ngram.word(length - 1, bits));
            let base = self.model.rows.base.get(word.index()).copied().unwrap_or(0.0);
            let log10 = sums.ngram + list_and_sum_backoffs(context) + base;
            let backoff = sums.context - list_and_sum_backoffs(suffix);
            ngrams.push((ngram, if word == WordId::BEGIN { 0.0 } else { log10.min(0.0) }, backoff));
        }
        ngrams
    }
}
