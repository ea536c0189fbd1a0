//! Interpolation search, which suits keys that are hashes or in the order of hashes. It goes a step at a time, so that
//! many searches can wait for memory together.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

/// After so many steps a search halves its range, which bounds its time whatever the keys are.
const GUESSES: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Search {
    /// The index to look at next.
    pub pivot: u64,
    start: u64,
    end: u64,
    /// The key that is sought, and bounds on those in the range. They serve only for guessing.
    pub key: u32,
    lowest: u32,
    highest: u32,
    steps: u32,
}

impl Search {
    #[inline(always)]
    pub fn new(range: Range<u64>, key: u32, highest: u32) -> Self {
        let mut search = Self { pivot: 0, start: range.start, end: range.end, key, lowest: 0, highest, steps: 0 };
        search.aim();
        search
    }

    #[inline(always)]
    pub fn is_over(&self) -> bool {
        self.start >= self.end
    }

    /// Takes the key at the pivot, and how that compares with the one that is sought. Equal keys end the search.
    #[inline(always)]
    pub fn narrow(&mut self, found: u32, ordering: Ordering) {
        self.start = select_unpredictable(ordering.is_le(), self.pivot + 1, self.start);
        self.end = select_unpredictable(ordering.is_ge(), self.pivot, self.end);
        self.lowest = select_unpredictable(ordering.is_lt(), found, self.lowest);
        self.highest = select_unpredictable(ordering.is_lt(), self.highest, found);
        self.steps += 1;
        self.aim();
    }

    #[inline(always)]
    fn aim(&mut self) {
        let length = self.end.saturating_sub(self.start);
        let offset = if self.steps < GUESSES {
            let below = u64::from(self.key.wrapping_sub(self.lowest));
            below.wrapping_mul(length) / (u64::from(self.highest.wrapping_sub(self.lowest)) + 1)
        } else {
            length / 2
        };
        self.pivot = self.start + offset.min(length.saturating_sub(1));
    }

    /// Takes all steps. `look` gives what [`narrow`](Self::narrow) takes for an index.
    #[inline(always)]
    pub fn finish(mut self, look: impl Fn(u64) -> (u32, Ordering)) -> Option<u64> {
        while !self.is_over() {
            let (found, ordering) = look(self.pivot);
            if ordering.is_eq() {
                return Some(self.pivot);
            }
            self.narrow(found, ordering);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn every_key_is_found_in_few_steps_however_they_are_spread() {
        let even = Vec::from_iter((0..5000).map(|index| 7 * index));
        let skewed = Vec::from_iter((0..5000).chain([u32::MAX]));
        for keys in [even, skewed] {
            for key in 0..6000 {
                let steps = Cell::new(0);
                let look = |index: u64| {
                    steps.set(steps.get() + 1);
                    (keys[index as usize], keys[index as usize].cmp(&key))
                };
                let found = Search::new(0..keys.len() as u64, key, keys[keys.len() - 1]).finish(look);
                assert_eq!(found, keys.binary_search(&key).ok().map(|index| index as u64));
                assert!(steps.get() <= GUESSES + 13);
            }
        }
    }
}
