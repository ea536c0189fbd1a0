//! The n-grams of one order above the first, as they lie in a mapped trie.

use std::ops::Range;
use std::sync::OnceLock;

use super::search::Search;
use super::shape::{Field, Shape, pointer_table_margins};
use crate::error::Result;
use crate::lm::pipeline::packed::bits_for;
use crate::lm::storage::bits::Bits;
use crate::lm::storage::kenlm::header::Tables;
use crate::lm::storage::kenlm::{BackoffBits, SIGN, Weights};
use crate::store::Array;

/// The most bits of an entry's index by which a search in the table of pointers is narrowed.
const DIRECTORY_BITS: u32 = 16;

/// The values that the codes of a quantised order stand for.
pub(super) struct Centres {
    pub probabilities: Array<[u8; 4]>,
    pub backoffs: Array<[u8; 4]>,
}

pub(super) struct Level {
    pub shape: Shape,
    entries: Array<u8>,
    centres: Option<Centres>,
    pointer_table: Option<PointerTable>,
}

impl Level {
    pub fn open(shape: Shape, centres: Option<Centres>, tables: &mut Tables) -> Result<Self> {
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
        let [probability, backoff] = [self.shape.probability, self.shape.backoff].map(|field| self.field(index, field));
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
        let pointer = self.shape.pointer;
        let [start, end] = self.pointer_table.as_ref().map_or([0, 0], |table| table.high_bits(index));
        (start << pointer.bits | self.field(index, pointer))..(end << pointer.bits | self.field(index + 1, pointer))
    }
}

/// The high bits of an order's pointers (Raj and Whittaker 2003).
struct PointerTable {
    /// For each value of those bits, the first entry that has it or a higher one.
    firsts: Array<[u8; 8]>,
    /// By the high bits of an entry's index, how many of `firsts` come before the lowest such index.
    directory: OnceLock<Vec<usize>>,
    directory_shift: u32,
    entries: u64,
}

impl PointerTable {
    fn open(shape: Shape, tables: &mut Tables) -> Result<Self> {
        let (before, after) = pointer_table_margins(tables.offset);
        tables.array::<u8>(before as u64)?;
        let firsts = tables.array(shape.pointer_table)?;
        tables.array::<u8>(after as u64)?;
        let directory_bits = DIRECTORY_BITS.min(bits_for(firsts.len()) + 1);
        let directory_shift = bits_for(shape.entries as usize).saturating_sub(directory_bits);
        Ok(Self { firsts, directory: OnceLock::new(), directory_shift, entries: shape.entries })
    }

    #[cold]
    fn make_directory(&self) -> Vec<usize> {
        let count_before = |index: u64| self.firsts.partition_point(|&first| u64::from_le_bytes(first) < index);
        (0..=(self.entries >> self.directory_shift) + 1)
            .map(|cell| count_before(cell << self.directory_shift))
            .collect()
    }

    /// Those of an entry's pointer, and of the next one's.
    #[inline(always)]
    fn high_bits(&self, index: u64) -> [u64; 2] {
        let directory = self.directory.get_or_init(|| self.make_directory());
        let up_to = |index: u64| {
            let cell = (index >> self.directory_shift) as usize;
            let Some(&[start, end]) = directory.get(cell..cell + 2) else { return 0 };
            let near = self.firsts.get(start..end).unwrap_or_default();
            start + near.partition_point(|&first| u64::from_le_bytes(first) <= index)
        };
        let own = up_to(index);
        let rises = self.firsts.get(own).is_some_and(|&first| u64::from_le_bytes(first) <= index + 1);
        let next = if rises { up_to(index + 1) } else { own };
        [own, next].map(|count| count.saturating_sub(1) as u64)
    }
}
