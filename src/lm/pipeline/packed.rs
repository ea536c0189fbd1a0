//! N-grams packed into wide integers, so that sorting them is sorting numbers.

use std::cmp::Ordering;

use bytemuck::{Pod, Zeroable};

use crate::lm::storage::WordId;

/// An unsigned integer of `W` limbs, the most significant first. Words fill it from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Packed<const W: usize>(pub [u64; W]);

/// Evaluates `$body` with the constant `$W` set to a number of limbs that holds `$bits`. The body should be
/// one call of a generic function, since rustfmt does not reach into it.
macro_rules! with_limbs {
    ($bits:expr, $W:ident => $body:expr) => {
        match $bits {
            0..=64 => {
                const $W: usize = 1;
                $body
            }
            65..=128 => {
                const $W: usize = 2;
                $body
            }
            129..=256 => {
                const $W: usize = 4;
                $body
            }
            _ => {
                const $W: usize = 11;
                $body
            }
        }
    };
}
pub(crate) use with_limbs;

/// The bits that hold every number from 0 to `max`.
pub(crate) fn bits_for(max: usize) -> u32 {
    usize::BITS - max.leading_zeros()
}

impl<const W: usize> Packed<W> {
    pub const ZERO: Self = Self([0; W]);

    /// The first word is on top.
    #[inline(always)]
    pub fn of(words: &[WordId], bits: u32) -> Self {
        words.iter().rev().fold(Self::ZERO, |packed, word| packed.prepend(word.0, bits))
    }

    /// The number whose top `bits` are set.
    pub fn top_mask(bits: u32) -> Self {
        Self(std::array::from_fn(|limb| !u64::MAX.unbounded_shr(bits.saturating_sub(64 * limb as u32))))
    }

    /// Moves everything down and puts `word` on top.
    #[inline(always)]
    pub fn prepend(self, word: u32, bits: u32) -> Self {
        Self(std::array::from_fn(|limb| {
            let above = if limb == 0 { word.into() } else { self.0[limb - 1] };
            above << (64 - bits) | self.0[limb] >> bits
        }))
    }

    /// The `index`th word from the top.
    #[inline(always)]
    pub fn word(&self, index: usize, bits: u32) -> u32 {
        let (limb, offset) = Self::locate(index, bits);
        let pair = u128::from(self.0[limb]) << 64 | u128::from(self.0.get(limb + 1).copied().unwrap_or(0));
        ((pair << offset >> 64) as u64 >> (64 - bits)) as u32
    }

    /// Fills the empty place of the `index`th word from the top.
    #[inline(always)]
    pub fn with_word(mut self, index: usize, word: u32, bits: u32) -> Self {
        let (limb, offset) = Self::locate(index, bits);
        let pair = u128::from(u64::from(word) << (64 - bits)) << 64 >> offset;
        self.0[limb] |= (pair >> 64) as u64;
        if let Some(next) = self.0.get_mut(limb + 1) {
            *next |= pair as u64;
        }
        self
    }

    /// The limb to start from, and the offset in the pair of limbs that starts there.
    #[inline(always)]
    fn locate(index: usize, bits: u32) -> (usize, u32) {
        let offset = index as u32 * bits;
        if W <= 2 { (0, offset) } else { (offset as usize / 64, offset % 64) }
    }

    /// The lowest limb, where records keep what is not context.
    #[inline(always)]
    pub fn tail(&self) -> u64 {
        self.0[W - 1]
    }

    #[inline(always)]
    pub fn with_tail(mut self, tail: u64) -> Self {
        self.0[W - 1] |= tail;
        self
    }

    /// The lowest two limbs.
    #[inline(always)]
    pub fn low(&self) -> u128 {
        self.0[W.saturating_sub(2)..].iter().fold(0, |low, &limb| low << 64 | u128::from(limb))
    }

    #[inline(always)]
    pub fn with_low(mut self, low: u128) -> Self {
        for (limb, part) in self.0.iter_mut().rev().zip([low as u64, (low >> 64) as u64]) {
            *limb |= part;
        }
        self
    }

    /// How far from the top the lowest set bit lies.
    #[inline(always)]
    pub fn used_bits(&self) -> u32 {
        (0..W).fold(
            0,
            |used, limb| if self.0[limb] == 0 { used } else { 64 * (limb as u32 + 1) - self.0[limb].trailing_zeros() },
        )
    }

    #[inline(always)]
    pub fn and(self, mask: &Self) -> Self {
        Self(std::array::from_fn(|limb| self.0[limb] & mask.0[limb]))
    }

    /// How many bits from the top two numbers share.
    #[inline(always)]
    pub fn shared_bits(&self, other: &Self) -> u32 {
        (0..W).rev().fold(0, |below, limb| {
            let difference = self.0[limb] ^ other.0[limb];
            if difference == 0 { 64 + below } else { difference.leading_zeros() }
        })
    }

    #[inline(always)]
    pub fn quick_hash(&self) -> u64 {
        self.0.iter().fold(0, |hash: u64, limb| {
            let product = u128::from(hash ^ limb) * 0x9E37_79B9_7F4A_7C15;
            product as u64 ^ (product >> 64) as u64
        })
    }

    /// The top two limbs as one native number, which compares without a branch.
    #[inline(always)]
    fn head(&self) -> u128 {
        self.0.iter().take(2).fold(0, |head, &limb| head << 64 | u128::from(limb))
    }
}

impl<const W: usize> Ord for Packed<W> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        if W <= 2 { self.head().cmp(&other.head()) } else { self.0.cmp(&other.0) }
    }
}

impl<const W: usize> PartialOrd for Packed<W> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline(always)]
    fn lt(&self, other: &Self) -> bool {
        if W <= 2 { self.head() < other.head() } else { self.0 < other.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packs_and_sorts_as_words<const W: usize>() {
        let mut random = fastrand::Rng::with_seed(W as u64);
        for _ in 0..500 {
            let bits = random.u32(1..=30);
            let length = random.usize(1..=(64 * W / bits as usize).min(20));
            let [a, b] = [(); 2].map(|()| Vec::from_iter((0..length).map(|_| WordId(random.u32(..1 << bits)))));
            let packed = Packed::<W>::of(&a, bits);
            assert_eq!(Vec::from_iter((0..length).map(|index| WordId(packed.word(index, bits)))), a);
            assert_eq!(Packed::of(&a[..length - 1], bits).with_word(length - 1, a[length - 1].0, bits), packed);
            assert_eq!(packed.cmp(&Packed::of(&b, bits)), a.cmp(&b));
        }
    }

    #[test]
    fn numbers_of_every_width_hold_their_words_in_order() {
        packs_and_sorts_as_words::<1>();
        packs_and_sorts_as_words::<2>();
        packs_and_sorts_as_words::<4>();
        packs_and_sorts_as_words::<11>();
    }
}
