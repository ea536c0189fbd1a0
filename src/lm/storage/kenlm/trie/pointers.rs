//! The high bits of an order's pointers, which a compressed trie keeps in a table (Raj and Whittaker 2003).

use std::sync::OnceLock;

use super::shape::{Shape, pointer_table_margins};
use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::pipeline::packed::bits_for;
use crate::lm::storage::kenlm::header::Tables;
use crate::store::Array;

/// The most bits of an entry's index by which a search is narrowed. They bound the time that the first one takes.
const DIRECTORY_BITS: u32 = 17;
/// So many values are compared at once, without a branch.
const NEAR: usize = 8;

pub(super) struct PointerTable {
    /// For each value of the high bits, the first entry that has it or a higher one.
    firsts: Array<[u8; 8]>,
    /// By the high bits of an entry's index, how many of `firsts` come before the lowest such index.
    directory: OnceLock<Vec<u32>>,
    shift: u32,
    entries: u64,
}

impl PointerTable {
    pub fn open(shape: Shape, tables: &mut Tables) -> Result<Self> {
        let (before, after) = pointer_table_margins(tables.offset);
        tables.array::<u8>(before as u64)?;
        let firsts = tables.array(shape.pointer_table)?;
        tables.array::<u8>(after as u64)?;
        let shift = bits_for(shape.entries as usize).saturating_sub(DIRECTORY_BITS.min(bits_for(firsts.len()) + 1));
        Ok(Self { firsts, directory: OnceLock::new(), shift, entries: shape.entries })
    }

    #[inline(always)]
    pub fn lookup(&self) -> Lookup<'_> {
        Lookup { firsts: &self.firsts, directory: self.directory.get_or_init(|| self.directory()), shift: self.shift }
    }

    #[cold]
    fn directory(&self) -> Vec<u32> {
        let mut count = 0;
        let count_before = |cell: u64| {
            count = count_below(&self.firsts, cell << self.shift, count);
            u32::try_from(count).unwrap_or(u32::MAX)
        };
        (0..=self.entries >> self.shift).map(count_before).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    firsts: &'a [[u8; 8]],
    directory: &'a [u32],
    shift: u32,
}

impl Lookup<'_> {
    #[inline(always)]
    fn start(self, index: u64) -> usize {
        self.directory.get((index >> self.shift) as usize).copied().unwrap_or(0) as usize
    }

    #[inline(always)]
    pub fn prefetch(self, index: u64) {
        prefetch(self.firsts, self.start(index));
        prefetch(self.firsts, self.start(index) + NEAR - 1);
    }

    /// Those of an entry's pointer, and of the next one's.
    #[inline(always)]
    pub fn high_bits(self, index: u64) -> [u64; 2] {
        let start = self.start(index);
        let (mut own, mut next) = (start, start);
        let near = self.firsts.get(start..).and_then(<[_]>::first_chunk::<NEAR>);
        for &first in near.unwrap_or(&[[0; 8]; NEAR]) {
            own += usize::from(u64::from_le_bytes(first) <= index);
            next += usize::from(u64::from_le_bytes(first) <= index + 1);
        }
        if next == start + NEAR {
            own = count_below(self.firsts, index + 1, start);
            next = count_below(self.firsts, index + 2, own);
        }
        [own.saturating_sub(1) as u64, next.saturating_sub(1) as u64]
    }
}

/// How many of `firsts` are below a bound, given that so many are. It is quick if there are few more.
fn count_below(firsts: &[[u8; 8]], bound: u64, known: usize) -> usize {
    let is_below = |first: &[u8; 8]| u64::from_le_bytes(*first) < bound;
    let rest = firsts.get(known..).unwrap_or_default();
    let mut reach = 2 * NEAR;
    while rest.get(reach).is_some_and(is_below) {
        reach *= 4;
    }
    known + rest[..reach.min(rest.len())].partition_point(is_below)
}
