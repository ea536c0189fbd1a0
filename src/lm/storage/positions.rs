//! Sets of positions in a window, one bit each.
//!
//! Filtering with bits keeps store addresses independent of loaded data. Where processors do not
//! speculate past such stores, as in many virtual machines, a compacted list is several times slower.

use wide::u8x16;

use crate::cpu::bits_where;

/// Positions matched together, the overlap with the last window included. A power of two, so that
/// a remainder replaces each bounds check.
pub(crate) const WINDOW: usize = 2048;

#[derive(Clone, Copy, Default)]
pub(crate) struct Positions([u64; WINDOW / 64]);

impl Positions {
    /// The positions before `end` whose byte equals `value`.
    #[inline(always)]
    pub fn equal_to(bytes: &[u8; WINDOW], end: usize, value: u8) -> Self {
        let mut set = Self::default();
        for (bits, block) in set.0.iter_mut().zip(bytes.as_chunks::<64>().0).take(end.div_ceil(64)) {
            *bits = bits_where(block, |bytes| bytes.simd_eq(u8x16::splat(value)));
        }
        if let Some(last) = set.0.get_mut(end / 64) {
            *last &= (1 << (end % 64)) - 1;
        }
        set
    }

    /// The position after each of these.
    #[inline(always)]
    pub fn successors(mut self) -> Self {
        self.0.iter_mut().fold(0, |carry, bits| std::mem::replace(bits, *bits << 1 | carry) >> 63);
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

    /// Visits each position in rising order with its rank, and returns how many there are.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) -> usize {
        let mut rank = 0;
        for (block, &bits) in self.0.iter().enumerate() {
            let mut bits = bits;
            while bits != 0 {
                visit(rank % WINDOW, (64 * block + bits.trailing_zeros() as usize) % WINDOW);
                (rank, bits) = (rank + 1, bits & (bits - 1));
            }
        }
        rank.min(WINDOW)
    }
}
