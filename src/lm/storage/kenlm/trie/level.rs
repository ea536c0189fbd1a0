//! The n-grams of one order above the first, as they lie in a mapped trie.

use std::ops::Range;

use super::pointers::PointerTable;
use super::search::Search;
use super::shape::{Field, Shape};
use crate::error::Result;
use crate::lm::storage::WINDOW;
use crate::lm::storage::bits::Bits;
use crate::lm::storage::kenlm::header::Tables;
use crate::lm::storage::kenlm::{BackoffBits, SIGN, Weights};
use crate::store::Array;

/// The values that the codes of a quantised order stand for.
pub(super) struct Codebooks {
    pub probabilities: Array<[u8; 4]>,
    pub backoffs: Array<[u8; 4]>,
}

pub(super) struct Level {
    pub shape: Shape,
    entries: Array<u8>,
    centres: Option<Codebooks>,
    pointer_table: Option<PointerTable>,
}

impl Level {
    pub fn open(shape: Shape, centres: Option<Codebooks>, tables: &mut Tables) -> Result<Self> {
        let pointer_table = (shape.pointer_table > 0).then(|| PointerTable::open(shape, tables)).transpose()?;
        Ok(Self { shape, entries: tables.array(shape.bytes())?, centres, pointer_table })
    }

    #[inline(always)]
    fn start_of(&self, index: u64) -> u64 {
        index.wrapping_mul(self.shape.entry_bits.into())
    }

    #[inline(always)]
    fn field(&self, index: u64, field: Field) -> u64 {
        Bits(&self.entries).read(self.start_of(index).wrapping_add(field.offset.into()), field.bits)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u64) {
        Bits(&self.entries).prefetch(self.start_of(index));
    }

    /// The n-gram's first word, by KenLM's id.
    #[inline(always)]
    pub fn word(&self, index: u64) -> u32 {
        self.field(index, Field { offset: 0, bits: self.shape.word_bits }) as u32
    }

    /// A search among some entries. The range may be damaged.
    #[inline(always)]
    pub fn search(&self, range: Range<u64>, word: u32, words: u32) -> Search {
        let entries = self.shape.entries;
        Search::new(range.start.min(entries)..range.end.min(entries), word, words)
    }

    #[inline(always)]
    pub fn weights(&self, index: u64) -> Weights {
        let probability = self.field(index, self.shape.probability);
        let backoff = self.field(index, self.shape.backoff);
        let centre = |centres: &[[u8; 4]], code| centres.get(code as usize).map_or(0, |&bits| u32::from_le_bytes(bits));
        let (probability, backoff) = match &self.centres {
            Some(centres) => (centre(&centres.probabilities, probability), centre(&centres.backoffs, backoff)),
            None => (probability as u32 | SIGN, backoff as u32),
        };
        Weights { value: f32::from_bits(probability), context: BackoffBits(backoff) }
    }

    /// The entries of the next order whose suffix this one is.
    #[inline(always)]
    pub fn children(&self, index: u64) -> Range<u64> {
        match &self.pointer_table {
            Some(table) => self.pointers(index, table.lookup().high_bits(index)),
            None => self.pointers(index, [0, 0]),
        }
    }

    /// The same for many entries, each with the place for its answer.
    #[inline(always)]
    pub fn find_children(&self, entries: &[(usize, u64)], children: &mut [Range<u64>; WINDOW]) {
        if let Some(table) = &self.pointer_table {
            let lookup = table.lookup();
            entries.iter().for_each(|&(_, index)| lookup.prefetch(index));
        }
        for &(place, index) in entries {
            children[place % WINDOW] = self.children(index);
        }
    }

    #[inline(always)]
    fn pointers(&self, index: u64, [start, end]: [u64; 2]) -> Range<u64> {
        let pointer = self.shape.pointer;
        (start << pointer.bits | self.field(index, pointer))..(end << pointer.bits | self.field(index + 1, pointer))
    }
}
