//! Rank and select in a short bitmap, without a branch (Vigna 2008).

use std::hint::select_unpredictable;

use crate::lm::storage::bits::mask;

const WORDS: usize = 8;
pub(super) const BYTES: usize = 8 * WORDS;
pub(super) const BITS: u64 = 64 * WORDS as u64;
const EACH_BYTE: u64 = u64::MAX / 255;

/// A bitmap with at most 128 ones. Other data may follow the last. If it is damaged, answers are wrong.
#[derive(Clone, Copy)]
pub(super) struct Ones<'a> {
    pub bytes: &'a [u8; BYTES],
    /// What [`running_totals`] gave.
    pub totals: u64,
}

/// A byte for each word of a bitmap: the ones up to its end.
pub(super) fn running_totals(bytes: &[u8; BYTES]) -> u64 {
    let counts = std::array::from_fn(|index| Ones { bytes, totals: 0 }.word(index).count_ones() as u8);
    u64::from_le_bytes(counts).wrapping_mul(EACH_BYTE)
}

impl Ones<'_> {
    #[inline(always)]
    fn word(self, index: usize) -> u64 {
        u64::from_le_bytes(self.bytes.as_chunks().0[index % WORDS])
    }

    #[inline(always)]
    pub fn is_set(self, position: u64) -> bool {
        (position < BITS) & (self.word(position as usize / 64) >> (position % 64) & 1 == 1)
    }

    /// How many ones come before a position.
    #[inline(always)]
    pub fn rank(self, position: u64) -> u64 {
        let index = position as usize / 64 % WORDS;
        total_before(self.totals, index) + u64::from((self.word(index) & mask(position as u32 % 64)).count_ones())
    }

    /// The position of the one that has so many before it.
    #[inline(always)]
    pub fn select(self, rank: u64) -> u64 {
        let index = parts_passed(self.totals, rank);
        64 * index as u64 + select_in_word(self.word(index), rank.wrapping_sub(total_before(self.totals, index)))
    }

    /// The same for a zero that comes before the last one. Past that, the position means nothing.
    #[inline(always)]
    pub fn select_zero(self, rank: u64) -> u64 {
        let (mut index, mut passed) = (0, 0);
        for words in 1..WORDS {
            let zeros = (64 * words as u64).wrapping_sub(total_before(self.totals, words));
            index += usize::from(zeros <= rank);
            passed = select_unpredictable(zeros <= rank, zeros, passed);
        }
        64 * index as u64 + select_in_word(!self.word(index), rank - passed)
    }
}

/// For the running totals of eight parts, how many are at most `rank`. There must be one above it.
#[inline(always)]
fn parts_passed(totals: u64, rank: u64) -> usize {
    let differences = ((rank & 0x7F | 0x80) * EACH_BYTE).wrapping_sub(totals);
    (differences & (0x80 * EACH_BYTE)).count_ones() as usize % 8
}

#[inline(always)]
fn total_before(totals: u64, part: usize) -> u64 {
    totals << 8 >> (8 * part) & 0xFF
}

#[inline(always)]
fn select_in_word(word: u64, rank: u64) -> u64 {
    /// By byte and rank.
    static POSITIONS: [[u8; 8]; 256] = {
        let mut positions = [[0; 8]; 256];
        let mut index = 0;
        while index < 256 * 8 {
            let (byte, bit): (usize, usize) = (index / 8, index % 8);
            // A later bit with the same rank takes its place, until one is set.
            positions[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
            index += 1;
        }
        positions
    };
    let pairs = word - (word >> 1 & (0x55 * EACH_BYTE));
    let nibbles = (pairs & (0x33 * EACH_BYTE)) + (pairs >> 2 & (0x33 * EACH_BYTE));
    let totals = ((nibbles + (nibbles >> 4)) & (0x0F * EACH_BYTE)).wrapping_mul(EACH_BYTE);
    let byte = parts_passed(totals, rank);
    let rank_in_byte = rank.wrapping_sub(total_before(totals, byte)) as usize % 8;
    8 * byte as u64 + u64::from(POSITIONS[usize::from((word >> (8 * byte)) as u8)][rank_in_byte])
}
