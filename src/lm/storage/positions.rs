//! Sets of positions in a window, one bit each.
//!
//! Filtering with bits keeps store addresses independent of loaded data. Where processors do not
//! speculate past such stores, as in many virtual machines, a compacted list is several times slower.

use wide::u8x16;

use crate::cpu::bits_where;

/// Positions matched together, the overlap with the last window included. A power of two, so that
/// a remainder replaces each bounds check.
pub(crate) const WINDOW: usize = 2048;

/// The position before this one. That of position 0 is in bounds, and means nothing.
#[inline(always)]
pub(crate) fn previous(position: usize) -> usize {
    position.wrapping_sub(1) % WINDOW
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Positions([u64; WINDOW / 64]);

impl Positions {
    /// The positions before `end` whose byte equals `value`.
    #[inline(always)]
    pub fn equal_to(bytes: &[u8; WINDOW], end: usize, value: u8) -> Self {
        let mut set = Self::default();
        let (blocks, _) = bytes.as_chunks::<64>();
        for (bits, block) in set.0.iter_mut().zip(blocks).take(end.div_ceil(64)) {
            *bits = bits_where(block, |bytes| bytes.simd_eq(u8x16::splat(value)));
        }
        if let Some(last) = set.0.get_mut(end / 64) {
            *last &= (1 << (end % 64)) - 1;
        }
        set
    }

    /// The position after each of these.
    #[inline(always)]
    pub fn shifted(mut self) -> Self {
        let mut carry = 0;
        for bits in &mut self.0 {
            let highest = *bits >> 63;
            *bits = *bits << 1 | carry;
            carry = highest;
        }
        self
    }

    #[inline(always)]
    pub fn and(mut self, other: &Self) -> Self {
        for (bits, other) in self.0.iter_mut().zip(other.0) {
            *bits &= other;
        }
        self
    }

    #[inline(always)]
    pub fn without(mut self, other: &Self) -> Self {
        for (bits, other) in self.0.iter_mut().zip(other.0) {
            *bits &= !other;
        }
        self
    }

    /// Gives `visit` the rank and the position of each, in rising order. Returns how many there are.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) -> usize {
        let mut rank = 0;
        for (block, mut bits) in self.0.into_iter().enumerate() {
            while bits != 0 {
                let position = 64 * block + bits.trailing_zeros() as usize;
                visit(rank % WINDOW, position % WINDOW);
                rank += 1;
                bits &= bits - 1;
            }
        }
        rank.min(WINDOW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(set: Positions) -> Vec<usize> {
        let mut positions = Vec::new();
        set.for_each(|_, position| positions.push(position));
        positions
    }

    #[test]
    fn sets_end_where_the_window_does_and_shift_across_blocks() {
        let mut bytes = [0; WINDOW];
        for position in [0, 63, 64, 129, 130] {
            bytes[position] = 3;
        }
        let set = Positions::equal_to(&bytes, 130, 3);
        assert_eq!(list(set), [0, 63, 64, 129]);
        assert_eq!(list(set.shifted()), [1, 64, 65, 130]);
        assert_eq!(list(set.shifted().and(&set)), [64]);
        assert_eq!(list(set.shifted().without(&set)), [1, 65, 130]);
    }
}
