//! The n-grams of one order, as they lie in a mapped file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::backoffs::{Backoffs, SavedBackoffs};
use super::quantise::CODES;
use super::sequence::{SavedSequence, Sequence};
use crate::cpu::prefetch;
use crate::error::{Result, ensure};
use crate::store::{Array, ModelFile, Section};

/// Each part is empty where an order has no use for it: the ranks at the first, and the last two at the top.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedLevel {
    pub values: Section,
    pub probabilities: Section,
    pub ranks: SavedSequence,
    pub children: SavedSequence,
    pub backoffs: SavedBackoffs,
}

pub(super) struct Level {
    pub count: u32,
    /// By code, the probabilities and the back-offs.
    values: Box<[[f32; CODES]; 2]>,
    /// By id, a code.
    probabilities: Array<u8>,
    /// A 0, and then a number for each n-gram. Ranks count from one past the number before a context's first child, so
    /// the numbers never stop rising.
    pub ranks: Sequence,
    /// For each n-gram and for one more, its id plus that of its first child.
    pub children: Sequence,
    pub backoffs: Backoffs,
}

/// A look-up among a context's children, half done.
#[derive(Clone, Copy, Default)]
pub(super) struct Search {
    number: u64,
    /// An index in the block that would have the number.
    pub located: u64,
}

impl Level {
    pub fn open(file: &ModelFile, saved: &SavedLevel) -> Result<Self> {
        let damaged = || file.damaged("its n-gram table is laid out wrongly");
        let &[values] = file.checked(saved.values)? else { return Err(damaged()) };
        let probabilities: Array<u8> = file.array(saved.probabilities)?;
        ensure!(probabilities.len() < u32::MAX as usize, damaged());
        Ok(Self {
            count: probabilities.len() as u32,
            values: Box::new(values),
            probabilities,
            ranks: Sequence::open(file, saved.ranks)?,
            children: Sequence::open(file, saved.children)?,
            backoffs: Backoffs::open(file, saved.backoffs)?,
        })
    }

    #[inline(always)]
    pub fn prefetch_probability(&self, id: u32) {
        prefetch(&self.probabilities, id as usize);
    }

    #[inline(always)]
    pub fn probability(&self, id: u32) -> f32 {
        self.values[0][usize::from(self.probabilities.get(id as usize).copied().unwrap_or(0))]
    }

    #[inline(always)]
    pub fn backoff(&self, id: u32) -> f32 {
        self.values[1][usize::from(self.backoffs.code(id))]
    }

    /// Their ids in the next order. An id that no n-gram has gets none.
    #[inline(always)]
    pub fn children_of(&self, id: u32) -> Range<u32> {
        if id >= self.count {
            return 0..0;
        }
        let [start, end] = self.children.pair(id.into());
        (start as u32).wrapping_sub(id)..(end as u32).wrapping_sub(id).wrapping_sub(1)
    }

    /// The rank of an n-gram's suffix, given the first of its siblings.
    pub fn suffix_rank(&self, id: u32, first_sibling: u32) -> u32 {
        let origin = self.ranks.get(first_sibling.into()).wrapping_add(1);
        self.ranks.get(u64::from(id) + 1).wrapping_sub(origin) as u32
    }

    /// Starts to look among some siblings for the one whose suffix has this rank.
    #[inline(always)]
    pub fn start_search(&self, siblings: &Range<u32>, suffix_rank: u32) -> Search {
        let (start, end) = (u64::from(siblings.start), u64::from(siblings.end));
        let number = self.ranks.get(start).wrapping_add(1 + u64::from(suffix_rank));
        // Siblings have different ranks, so one of a low rank is among the first.
        let end = end.min(start + 1 + u64::from(suffix_rank));
        Search { number, located: self.ranks.locate(number, start + 1..end + 1) }
    }

    /// The n-gram's id.
    #[inline(always)]
    pub fn finish_search(&self, siblings: &Range<u32>, search: Search) -> Option<u32> {
        let id = (self.ranks.find(search.number, search.located)? as u32).wrapping_sub(1);
        siblings.contains(&id).then_some(id)
    }
}
