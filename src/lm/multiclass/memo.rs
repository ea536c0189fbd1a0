//! Remembers the weights of short character n-grams. A language has so few that nearly every
//! position then costs one look-up, where the table takes one per order and two rows.

use super::adder::AddRows;
use super::rows::RowFormat;
use super::totals::ClassTotals;
use crate::cpu::prefetch;
use crate::lm::query::encoded::Encoded;
use crate::lm::storage::{PREFETCH_DISTANCE, WordId};
use crate::text::UNKNOWN;

/// A token's weights depend on this many symbols at most: itself and those before it.
pub(super) const MAX_ORDER: usize = 3;
const SYMBOL_BITS: usize = 11;
/// Larger alphabets have too many trigrams to repeat them often.
pub(super) const MAX_SYMBOLS: usize = 1 << SYMBOL_BITS;
const SLOT_BITS: u32 = 17;
const NUMBER_BITS: u32 = 24;
/// Positions between checks that the table has room.
const STRETCH: usize = 1 << 13;

#[derive(Default)]
pub(super) struct Memo {
    /// A hash table. Each slot has an n-gram above its number plus one, or zero.
    slots: Vec<u64>,
    /// By number, a weight per lane.
    weights: Vec<f32>,
    /// By number, 1 if the token is scored.
    is_scored: Vec<u8>,
    /// The n-gram at each position of a stretch, and its number.
    ngrams: Vec<u64>,
    numbers: Vec<u32>,
    /// New n-grams, each as two documents: its context and its last symbol.
    new: Encoded,
    new_totals: ClassTotals,
}

impl Memo {
    /// Adds up a batch as `adder` would, which is asked only about new n-grams. All rows must be dense.
    pub fn add_up(&mut self, text: &Encoded, format: RowFormat, adder: &mut dyn AddRows, totals: &mut ClassTotals) {
        totals.reset(text.ends.len(), format.classes, false);
        let mut last_ngram = 0;
        for (stretch, offset) in text.ids.chunks(STRETCH).zip((0..).step_by(STRETCH)) {
            last_ngram = self.number(stretch, last_ngram);
            self.learn_new(format, adder);
            match format.stride() {
                2 => self.add_stretch::<2>(text, offset, format.classes, totals),
                4 => self.add_stretch::<4>(text, offset, format.classes, totals),
                8 => self.add_stretch::<8>(text, offset, format.classes, totals),
                _ => self.add_stretch::<16>(text, offset, format.classes, totals),
            }
        }
    }

    /// Numbers the n-gram at each position, given the one before the first. Returns the last.
    fn number(&mut self, stretch: &[u32], mut ngram: u64) -> u64 {
        if self.slots.is_empty() || 2 * self.is_scored.len() > self.slots.len() {
            *self = Self { slots: vec![0; 1 << SLOT_BITS], ..Self::default() };
        }
        let Self { slots, is_scored, ngrams, numbers, new, .. } = self;
        let home = |ngram: u64| (ngram.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
        let slots = &mut slots[..1 << SLOT_BITS];
        ngrams.resize(stretch.len(), 0);
        for (place, &id) in ngrams.iter_mut().zip(stretch) {
            ngram = ngram << SYMBOL_BITS | u64::from(if (id as usize) < MAX_SYMBOLS { id } else { UNKNOWN });
            *place = ngram % (1 << (MAX_ORDER * SYMBOL_BITS));
        }
        new.clear();
        numbers.resize(stretch.len(), 0);
        for (position, (number, &ngram)) in numbers.iter_mut().zip(&*ngrams).enumerate() {
            prefetch(slots, ngrams.get(position + PREFETCH_DISTANCE).map_or(0, |&ahead| home(ahead)));
            let mut at = home(ngram);
            while slots[at] >> NUMBER_BITS != ngram && slots[at] != 0 {
                at = (at + 1) % (1 << SLOT_BITS);
            }
            if slots[at] == 0 {
                let next_number = is_scored.len() + new.ends.len() / 2;
                slots[at] = ngram << NUMBER_BITS | (next_number + 1) as u64;
                add_new(new, ngram);
            }
            *number = slots[at] as u32 % (1 << NUMBER_BITS) - 1;
        }
        ngram
    }

    fn learn_new(&mut self, format: RowFormat, adder: &mut dyn AddRows) {
        adder.add_up(&self.new, &mut self.new_totals, false);
        let documents = self.new_totals.log10.chunks(format.classes).zip(&self.new_totals.tokens);
        for (weights, &tokens) in documents.skip(1).step_by(2) {
            let end = self.weights.len() + format.stride();
            self.weights.extend(weights.iter().map(|&weight| weight as f32));
            self.weights.resize(end, 0.0);
            self.is_scored.push(tokens as u8);
        }
    }

    /// `offset` is where the stretch that was numbered last lies in `text`.
    #[inline(never)]
    fn add_stretch<const LANES: usize>(&self, text: &Encoded, offset: usize, classes: usize, totals: &mut ClassTotals) {
        let (rows, _) = self.weights.as_chunks::<LANES>();
        for (document, positions) in text.pieces(offset, 0..self.numbers.len()) {
            let mut sums = totals.lanes::<LANES>(document, classes);
            let mut tokens = 0;
            for &number in &self.numbers[positions] {
                let row = &rows[number as usize];
                for lane in 0..LANES {
                    sums[lane] += f64::from(row[lane]);
                }
                tokens += u64::from(self.is_scored[number as usize]);
            }
            totals.set_lanes(document, classes, sums);
            totals.tokens[document] += tokens;
        }
    }
}

#[cold]
fn add_new(new: &mut Encoded, ngram: u64) {
    let symbol = |back: usize| WordId((ngram >> (back * SYMBOL_BITS)) as u32 % MAX_SYMBOLS as u32);
    new.push(WordId::BREAK);
    for back in (1..MAX_ORDER).rev() {
        new.push(symbol(back));
    }
    new.end_document();
    new.push(symbol(0));
    new.end_document();
}
