//! Remembers the weights of short character n-grams. A language has so few that nearly every
//! position then costs one look-up, where the table takes one per order and two rows.

use super::totals::ClassTotals;
use crate::cpu::prefetch;
use crate::lm::query::encoded::Encoded;
use crate::lm::storage::window::{BREAK, PREFETCH_DISTANCE};
use crate::text::UNKNOWN;

/// A token's weights depend on this many symbols at most: itself and those before it.
pub(super) const MAX_ORDER: usize = 3;
const SYMBOL_BITS: usize = 11;
/// Larger alphabets have too many trigrams to repeat them often.
pub(super) const MAX_SYMBOLS: usize = 1 << SYMBOL_BITS;
const SLOT_BITS: u32 = 17;
/// Positions between checks that the table has room.
const STRETCH: usize = 1 << 13;

#[derive(Default)]
pub(super) struct Memo {
    /// An n-gram above its number plus one, or zero.
    slots: Vec<u64>,
    /// By number, a weight per lane.
    weights: Vec<f32>,
    /// By number, 1 if the token is scored.
    counted: Vec<u8>,
    /// The n-gram at each position of a stretch, and its number.
    ngrams: Vec<u64>,
    numbers: Vec<u32>,
    /// New n-grams, each as two documents: its context and its last symbol.
    new: Encoded,
}

impl Memo {
    /// Adds up a batch as the table would. `score` is the table, and is asked only about new n-grams.
    #[inline(never)]
    pub fn add_up<const LANES: usize>(
        &mut self,
        text: &Encoded,
        classes: usize,
        totals: &mut ClassTotals,
        mut score: impl FnMut(&Encoded, &mut ClassTotals),
    ) {
        let mut ngram = 0;
        let mut scored = ClassTotals::default();
        for (index, stretch) in text.ids.chunks(STRETCH).enumerate() {
            ngram = self.number(stretch, ngram);
            score(&self.new, &mut scored);
            for (weights, &tokens) in scored.log10.chunks(classes).zip(&scored.tokens).skip(1).step_by(2) {
                self.weights.extend((0..LANES).map(|lane| weights.get(lane).map_or(0.0, |&weight| weight as f32)));
                self.counted.push(tokens as u8);
            }
            let (rows, _) = self.weights.as_chunks::<LANES>();
            for (document, positions) in text.pieces(index * STRETCH, 0..stretch.len()) {
                let sums = &mut totals.log10[document * classes..][..classes];
                let mut tokens = 0;
                let mut lanes: [f64; LANES] = std::array::from_fn(|lane| sums.get(lane).copied().unwrap_or(0.0));
                for &number in &self.numbers[positions] {
                    let row = &rows[number as usize];
                    for lane in 0..LANES {
                        lanes[lane] += f64::from(row[lane]);
                    }
                    tokens += u64::from(self.counted[number as usize]);
                }
                let finished = lanes;
                sums.copy_from_slice(&finished[..classes]);
                totals.tokens[document] += tokens;
            }
        }
    }

    /// Numbers the n-gram at each position, given the one before the first. Returns the last.
    fn number(&mut self, stretch: &[u32], mut ngram: u64) -> u64 {
        if self.slots.is_empty() || 2 * self.counted.len() > self.slots.len() {
            *self = Self { slots: vec![0; 1 << SLOT_BITS], ..Self::default() };
        }
        let Self { slots, counted, ngrams, numbers, new, .. } = self;
        let home = |ngram: u64| (ngram.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
        let slots = &mut slots[..1 << SLOT_BITS];
        ngrams.resize(stretch.len(), 0);
        for (place, &id) in ngrams.iter_mut().zip(stretch) {
            ngram = ngram << SYMBOL_BITS | u64::from(if (id as usize) < MAX_SYMBOLS { id } else { UNKNOWN });
            *place = ngram % (1 << (MAX_ORDER * SYMBOL_BITS));
        }
        new.ids.clear();
        new.ends.clear();
        numbers.resize(stretch.len(), 0);
        for (position, (number, &ngram)) in numbers.iter_mut().zip(&*ngrams).enumerate() {
            prefetch(slots, ngrams.get(position + PREFETCH_DISTANCE).map_or(0, |&ahead| home(ahead)));
            let mut at = home(ngram);
            while slots[at] >> 24 != ngram && slots[at] != 0 {
                at = (at + 1) % (1 << SLOT_BITS);
            }
            if slots[at] == 0 {
                slots[at] = ngram << 24 | (counted.len() + new.ends.len() / 2 + 1) as u64;
                add_question(new, ngram);
            }
            *number = slots[at] as u32 % (1 << 24) - 1;
        }
        ngram
    }
}

#[cold]
fn add_question(new: &mut Encoded, ngram: u64) {
    new.ids.push(BREAK);
    new.ids.extend((0..MAX_ORDER).rev().map(|back| (ngram >> (back * SYMBOL_BITS)) as u32 % MAX_SYMBOLS as u32));
    new.ends.extend([new.ids.len() - 1, new.ids.len()]);
}
