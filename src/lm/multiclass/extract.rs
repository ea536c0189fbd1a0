//! One class's model as ARPA. Rows hold sums, so weights come back to within rounding.

use std::io::Write;

use super::ClassDescription;
use super::rows::Row;
use crate::error::Result;
use crate::lm::arpa::{self, Listing};
use crate::lm::pipeline::packed::{Packed, bits_for, with_limbs};
use crate::lm::preprocessing::vocabulary_kind::VocabularyKind;
use crate::lm::storage::window::Found;
use crate::store::{Limits, ModelFile};
use crate::text::{BEGIN, END, UNKNOWN};

/// What is known of an n-gram in one class.
#[derive(Clone, Copy, Default)]
struct Sums {
    /// The sum of the weights of the n-gram and its suffixes, and the same for their back-offs.
    ngram: f32,
    context: f32,
    /// Whether the class's own model needs it.
    own: bool,
}

impl ClassDescription {
    /// This holds all n-grams in memory.
    pub fn write_arpa(
        &self,
        file: &ModelFile,
        class: usize,
        limits: &Limits,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        file.verify()?;
        let (_, table, rows) = self.open(file)?;
        let symbols = self.vocabulary.symbols(file, table.symbols())?;
        let order = table.order();
        let bits = bits_for(symbols.len());
        let format = rows.format;
        let with_suffix = |row: Row, suffix: f32| match row {
            Row::Dense(weights) => weights.get(class).copied().unwrap_or(0.0),
            Row::Sparse(pairs) => {
                suffix + pairs.iter().find(|pair| pair[0] as usize == class).map_or(0.0, |pair| f32::from_bits(pair[1]))
            }
        };
        let context_row = |length: usize, found: Found| {
            let value = if format.all_dense() {
                Some(2 * found.id * format.stride() as u32)
            } else {
                table.context_values(length).get(found.id as usize).copied()
            };
            Row::at(rows.contexts[length - 1], value.unwrap_or(0), format)
        };
        let comment = arpa::comment(Some(&self.preprocessing), &VocabularyKind::of(symbols.ordinary()));
        with_limbs!(order as u32 * bits + 33, W => {
            // By length. The empty n-gram holds the weight of a word that the class has not seen.
            let mut levels = vec![foldhash::HashMap::<[u64; W], Sums>::default(); order + 1];
            levels[0].insert([0; W], Sums { ngram: with_suffix(Row::at(rows.ngrams[0], 0, format), 0.0), context: 0.0, own: true });
            let suffix = |ngram: Packed<W>, length: usize| (1..length).rev().fold(Packed::<W>::ZERO, |suffix, index| suffix.prepend(ngram.word(index, bits), bits));
            let context = |ngram: Packed<W>, length: usize| ngram.and(&Packed::top_mask((length as u32 - 1) * bits));
            table.list::<W>(bits, |length, ngram, found| {
                let below = levels[length - 1].get(&suffix(ngram, length).0).copied().unwrap_or_default();
                let mut sums = Sums { ngram: with_suffix(Row::at(rows.ngrams[length - 1], found.value, format), below.ngram), ..below };
                // The id 0 is shared by all n-grams that nothing follows.
                if length < order && found.id != 0 {
                    sums.context = with_suffix(context_row(length, found), below.context);
                }
                // Words of other classes stay, since each has its own share of the base distribution.
                sums.own = sums.ngram != below.ngram || sums.context != below.context || length == 1 && (!self.scores_unknown && !rows.base.is_empty() || [UNKNOWN, BEGIN, END].contains(&ngram.word(0, bits)));
                levels[length].insert(ngram.0, sums);
            });
            let mut listing = Listing::<W>::new(order);
            for length in (1..=order).rev() {
                for (ngram, sums) in std::mem::take(&mut levels[length]).into_iter().filter(|(_, sums)| sums.own) {
                    let ngram = Packed(ngram);
                    let [below, before] = [suffix(ngram, length), context(ngram, length)].map(|part| {
                        let part = levels[length - 1].entry(part.0).or_default();
                        part.own = true;
                        part.context
                    });
                    let word = ngram.word(length - 1, bits);
                    let probability = sums.ngram + before + rows.base.get(word as usize).copied().unwrap_or(0.0);
                    listing.add(length, ngram, if word == BEGIN { 0.0 } else { probability.min(0.0) }, sums.context - below);
                }
            }
            listing.write(&comment, &symbols, &table.frequencies(), limits, out)
        })
    }
}
