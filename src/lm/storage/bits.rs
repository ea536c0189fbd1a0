//! Numbers of any width, end to end, with the lowest bit first.

use std::sync::Arc;

use crate::cpu::prefetch;
use crate::error::Result;
use crate::store::{Scratch, SpillBuffer, SpillWriter};

/// The most bits that one read is sure to give.
pub(super) const MAX_WIDTH: u32 = 57;

/// The last seven bytes must be padding. A read that starts there or beyond gives 0.
#[derive(Clone, Copy)]
pub(super) struct Bits<'a>(pub &'a [u8]);

impl Bits<'_> {
    /// At least [`MAX_WIDTH`] bits, from this one on.
    #[inline(always)]
    pub fn from(self, bit: u64) -> u64 {
        let byte = (bit / 8) as usize;
        let Some(Ok(bytes)) = self.0.get(byte..byte.wrapping_add(8)).map(<[u8; 8]>::try_from) else { return 0 };
        u64::from_le_bytes(bytes) >> (bit % 8)
    }

    #[inline(always)]
    pub fn read(self, bit: u64, width: u32) -> u64 {
        self.from(bit) & mask(width)
    }

    #[inline(always)]
    pub fn prefetch(self, bit: u64) {
        prefetch(self.0, (bit / 8) as usize);
    }
}

/// So many ones, from the lowest bit. There must be fewer than 64.
#[inline(always)]
pub(super) fn mask(width: u32) -> u64 {
    !u64::MAX.wrapping_shl(width)
}

pub(super) struct BitWriter {
    words: SpillWriter<[u8; 8]>,
    /// The bits that do not fill a word yet.
    pending: u64,
    bits: u64,
}

impl BitWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        Self { words: SpillWriter::new(scratch), pending: 0, bits: 0 }
    }

    /// The number of bits so far.
    pub fn len(&self) -> u64 {
        self.bits
    }

    /// The value must fit its width, which may be up to 64.
    #[inline(always)]
    pub fn write(&mut self, value: u64, width: u32) {
        let filled = (self.bits % 64) as u32;
        self.pending |= value << filled;
        self.bits += u64::from(width);
        if filled + width >= 64 {
            self.words.push(self.pending.to_le_bytes());
            self.pending = value.unbounded_shr(64 - filled);
        }
    }

    /// Ends with at least eight bytes of zeros.
    pub fn finish(mut self) -> Result<SpillBuffer> {
        self.words.extend(&[self.pending.to_le_bytes(), [0; 8]]);
        self.words.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Limits;

    #[test]
    fn numbers_of_every_width_are_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let widths = Vec::from_iter((0..2000).map(|_| random.u32(..=MAX_WIDTH)));
        let numbers = Vec::from_iter(widths.iter().map(|&width| random.u64(..) & mask(width)));
        let mut writer = BitWriter::new(&Scratch::new(&Limits::default()).unwrap());
        for (&number, &width) in numbers.iter().zip(&widths) {
            writer.write(number, width);
        }
        let buffer = writer.finish().unwrap();
        let bytes = Vec::from_iter(buffer.pages::<u8>().flat_map(|page| page.unwrap().into_owned()));
        let mut bit = 0;
        for (&number, &width) in numbers.iter().zip(&widths) {
            assert_eq!(Bits(&bytes).read(bit, width), number);
            bit += u64::from(width);
        }
        assert_eq!(Bits(&bytes).from(u64::MAX), 0);
    }
}
