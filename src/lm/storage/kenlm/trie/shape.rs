//! The sizes in a trie, which all follow from its counts and its format.

use crate::lm::pipeline::packed::bits_for;
use crate::lm::storage::kenlm::format::{Quantisation, TrieFormat};

/// The first byte of the tables of quantised weights, and that of a table of pointers.
pub(super) const QUANTISATION_VERSION: u8 = 2;
pub(super) const POINTER_VERSION: u8 = 0;

/// The n-grams of one order above the first. An entry is a word, its weights, and the low bits of a pointer.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub entries: u64,
    pub word_bits: u32,
    pub probability: Field,
    /// These two have no bits at the top order.
    pub backoff: Field,
    pub pointer: Field,
    pub entry_bits: u32,
    /// The size of the table that gives the pointers' high bits, or 0 if they are whole.
    pub pointer_table: u64,
}

/// Where a number lies within an entry.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub offset: u32,
    pub bits: u32,
}

impl Shape {
    /// No count may reach 2⁵⁶.
    pub fn new(format: TrieFormat, ngrams: &[u64], order: usize) -> Self {
        let entries = ngrams[order - 1];
        let longer = ngrams.get(order).copied();
        let word_bits = bits_for(ngrams[0] as usize);
        let field = |offset, bits| Field { offset: word_bits + offset, bits };
        let below_top = |bits: u32| longer.map_or(0, |_| bits);
        let (probability, backoff) = match format.quantisation {
            Some(Quantisation { probability_bits, backoff_bits }) => {
                let backoff_bits = below_top(backoff_bits.into());
                (field(backoff_bits, probability_bits.into()), field(0, backoff_bits))
            }
            // The probability lacks its sign.
            None => (field(0, 31), field(31, below_top(32))),
        };
        let (pointer_bits, pointer_table) = match (longer, format.pointer_bits) {
            (Some(longer), Some(max_high_bits)) => split_pointers(entries + 1, longer, max_high_bits.into()),
            _ => (bits_for(longer.unwrap_or(0) as usize), 0),
        };
        let pointer = field(probability.bits + backoff.bits, pointer_bits);
        let entry_bits = pointer.offset + pointer.bits;
        Self { entries, word_bits, probability, backoff, pointer, entry_bits, pointer_table }
    }

    /// One entry more holds the last pointer, and padding follows.
    pub fn bytes(&self) -> u64 {
        ((self.entries + 1) * u64::from(self.entry_bits)).div_ceil(8) + 8
    }
}

/// The low bits that stay in an entry, and the size of the table for the rest, that together take least room.
fn split_pointers(pointers: u64, max_pointer: u64, max_high_bits: u32) -> (u32, u64) {
    let bits = bits_for(max_pointer as usize);
    let cost = |&low_bits: &u32| 64 * (max_pointer >> low_bits) + pointers * u64::from(low_bits);
    let low_bits = (bits.saturating_sub(max_high_bits)..=bits).rev().min_by_key(cost).unwrap_or(bits);
    (low_bits, (max_pointer >> low_bits) + 1)
}

/// A table of pointers has a header of 8 bytes and 7 more of slack, which lets it start on a multiple of 8. Given
/// where all that starts, returns the bytes before the table and those after it.
pub(super) fn pointer_table_margins(offset: usize) -> (usize, usize) {
    let slack = offset.next_multiple_of(8) - offset;
    (8 + slack, 7 - slack)
}
