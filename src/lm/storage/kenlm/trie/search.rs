//! Interpolation search, which suits keys that are hashes or in the order of hashes. It goes a step at a time, so that
//! many searches can wait for memory together.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

/// After so many steps a search halves its range, which bounds its time whatever the keys are.
const GUESSES: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Search {
    start: u64,
    length: u32,
    /// Where in the range to look next.
    offset: u32,
    /// The key that is sought, and bounds on those in the range. They serve only for guessing.
    pub key: u32,
    lowest: u32,
    highest: u32,
}

impl Search {
    /// There are no more entries than keys, so a longer range is damaged, and is cut short.
    #[inline(always)]
    pub fn new(range: Range<u64>, key: u32, highest: u32) -> Self {
        let length = range.end.saturating_sub(range.start) as u32;
        let mut search = Self { start: range.start, length, offset: 0, key, lowest: 0, highest };
        search.aim(0);
        search
    }

    #[inline(always)]
    pub fn is_over(&self) -> bool {
        self.length == 0
    }

    /// The index to look at next.
    #[inline(always)]
    pub fn pivot(&self) -> u64 {
        self.start + u64::from(self.offset)
    }

    /// Takes the key at the pivot, how that compares with the one that is sought, and the number of steps with this one.
    /// Equal keys end the search.
    #[inline(always)]
    pub fn narrow(&mut self, found: u32, ordering: Ordering, steps: u32) {
        let is_low = ordering.is_lt();
        let before = select_unpredictable(ordering.is_eq(), 0, self.offset);
        self.start = select_unpredictable(is_low, self.pivot() + 1, self.start);
        self.length = select_unpredictable(is_low, self.length - self.offset - 1, before);
        self.lowest = select_unpredictable(is_low, found, self.lowest);
        self.highest = select_unpredictable(is_low, self.highest, found);
        self.aim(steps);
    }

    #[inline(always)]
    fn aim(&mut self, steps: u32) {
        let guess = if steps < GUESSES {
            let below = u64::from(self.key.wrapping_sub(self.lowest));
            (below * u64::from(self.length) / (u64::from(self.highest.wrapping_sub(self.lowest)) + 1)) as u32
        } else {
            self.length / 2
        };
        self.offset = guess.min(self.length.saturating_sub(1));
    }

    /// Takes all steps. `look` gives what [`narrow`](Self::narrow) takes for an index.
    #[inline(always)]
    pub fn finish(mut self, look: impl Fn(u64) -> (u32, Ordering)) -> Option<u64> {
        let mut steps = 0;
        while !self.is_over() {
            let (found, ordering) = look(self.pivot());
            if ordering.is_eq() {
                return Some(self.pivot());
            }
            steps += 1;
            self.narrow(found, ordering, steps);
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
