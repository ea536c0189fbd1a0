//! Rising numbers in a few bits each, as partitioned Elias-Fano (Ottaviano and Venturini 2014).
//!
//! Each block of numbers counts from its own base. A dense block is a bitmap. In any other, a number's high bits and its
//! index add up to the position of a one, and its low bits are listed apart.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::ones::{self, Ones};
use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::storage::bits::{BitWriter, Bits, MAX_WIDTH, mask};
use crate::store::{Array, ModelFile, ModelWriter, Scratch, Section, SpillWriter};

const BLOCK: u64 = 128;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct SavedSequence {
    blocks: Section,
    bits: Section,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Block {
    /// One more than the last number of the block before.
    base: u64,
    /// The byte at which its ones start, and below that 8 bits for the width of its low bits, which end there.
    place: u64,
    totals: u64,
}

impl Block {
    /// 0 for a bitmap.
    #[inline(always)]
    fn low_width(&self) -> u32 {
        self.place as u32 % 64
    }

    #[inline(always)]
    fn ones_start(&self) -> usize {
        (self.place >> 8) as usize
    }

    #[inline(always)]
    fn low_bit(&self, index: u64) -> u64 {
        (8 * self.ones_start() as u64).wrapping_sub((BLOCK - index) * u64::from(self.low_width()))
    }
}

/// Its bytes may be damaged, which gives wrong numbers and no panic.
pub(super) struct Sequence {
    /// One more than there are, for its base.
    blocks: Array<Block>,
    bits: Array<u8>,
}

impl Sequence {
    pub fn open(file: &ModelFile, saved: SavedSequence) -> Result<Self> {
        Ok(Self { blocks: file.array(saved.blocks)?, bits: file.array(saved.bits)? })
    }

    /// Whether it has room for so many numbers.
    pub fn holds(&self, count: u64) -> bool {
        self.blocks.len() as u64 == count.div_ceil(BLOCK) + 1
    }

    #[inline(always)]
    fn block(&self, number: u64) -> &Block {
        self.blocks.get(number as usize).unwrap_or(&Block { base: 0, place: 0, totals: 0 })
    }

    #[inline(always)]
    fn ones(&self, block: &Block) -> Ones<'_> {
        let bytes = self.bits.get(block.ones_start()..block.ones_start() + ones::BYTES).and_then(<[u8]>::first_chunk);
        Ones { bytes: bytes.unwrap_or(&[0; _]), totals: block.totals }
    }

    #[inline(always)]
    fn low(&self, block: &Block, index: u64) -> u64 {
        Bits(&self.bits).read(block.low_bit(index), block.low_width())
    }

    /// The first of the two waits for memory that a number takes.
    #[inline(always)]
    pub fn prefetch_block(&self, index: u64) {
        prefetch(&self.blocks, (index / BLOCK) as usize);
    }

    /// The second.
    #[inline(always)]
    pub fn prefetch_bits(&self, index: u64) {
        let block = self.block(index / BLOCK);
        prefetch(&self.bits, block.ones_start());
        prefetch(&self.bits, block.ones_start() + ones::BYTES / 2);
        Bits(&self.bits).prefetch(block.low_bit(index % BLOCK));
    }

    #[inline(always)]
    pub fn get(&self, index: u64) -> u64 {
        let block = self.block(index / BLOCK);
        self.number(block, index % BLOCK, self.ones(block).select(index % BLOCK))
    }

    /// A number and the next.
    #[inline(always)]
    pub fn pair(&self, index: u64) -> [u64; 2] {
        let block = self.block(index / BLOCK);
        let within = index % BLOCK;
        let position = self.ones(block).select(within);
        let first = self.number(block, within, position);
        let later = Bits(&self.bits).read((8 * block.ones_start() as u64).wrapping_add(position + 1), MAX_WIDTH);
        if later == 0 || within + 1 == BLOCK {
            return [first, self.get(index + 1)];
        }
        [first, self.number(block, within + 1, position + 1 + u64::from(later.trailing_zeros()))]
    }

    /// The number with this index in a block, given the position of its one.
    #[inline(always)]
    fn number(&self, block: &Block, index: u64, position: u64) -> u64 {
        let high = select_unpredictable(block.low_width() == 0, position, position.wrapping_sub(index));
        block.base.wrapping_add(high << block.low_width() | self.low(block, index))
    }

    /// An index in the block where a number would be, if it is at one of these indices.
    #[inline(always)]
    pub fn locate(&self, number: u64, indices: Range<u64>) -> u64 {
        let first = indices.start / BLOCK;
        let later = first as usize + 1..indices.end.div_ceil(BLOCK) as usize;
        let passed = self.blocks.get(later).unwrap_or_default().partition_point(|block| block.base <= number);
        indices.start.max((first + passed as u64) * BLOCK)
    }

    /// The index of a number in the block that [`locate`](Self::locate) gave.
    #[inline(always)]
    pub fn find(&self, number: u64, located: u64) -> Option<u64> {
        let block = self.block(located / BLOCK);
        let ones = self.ones(block);
        let offset = number.wrapping_sub(block.base);
        let first = located / BLOCK * BLOCK;
        if number >= self.block(located / BLOCK + 1).base {
            return None;
        }
        if block.low_width() == 0 {
            return ones.is_set(offset).then_some(first + ones.rank(offset));
        }
        let high = offset >> block.low_width();
        let low = offset & mask(block.low_width());
        // The numbers with these high bits are the run of ones after so many zeros.
        let start = if high == 0 { 0 } else { ones.select_zero(high - 1) + 1 };
        for index in start.wrapping_sub(high)..BLOCK {
            let found = self.low(block, index);
            let is_in_run = ones.is_set(index.wrapping_add(high));
            if !is_in_run | (found >= low) {
                return (is_in_run & (found == low)).then_some(first + index);
            }
        }
        None
    }
}

pub(super) struct SequenceWriter {
    blocks: SpillWriter<Block>,
    bits: BitWriter,
    base: u64,
    /// The numbers of the open block, less its base.
    offsets: Vec<u64>,
}

impl SequenceWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        Self { blocks: SpillWriter::new(scratch), bits: BitWriter::new(scratch), base: 0, offsets: Vec::new() }
    }

    /// Each number must be higher than the last.
    #[inline(always)]
    pub fn push(&mut self, number: u64) {
        self.offsets.push(number - self.base);
        if self.offsets.len() as u64 == BLOCK {
            self.close_block();
        }
    }

    fn close_block(&mut self) {
        let Some(&last) = self.offsets.last() else { return };
        let low_width = if last < ones::BITS { 0 } else { (last / BLOCK).ilog2() };
        let mut ones = [0; ones::BYTES];
        let mut end = 0;
        for (&offset, index) in self.offsets.iter().zip(0..) {
            let position = if low_width == 0 { offset } else { (offset >> low_width) + index };
            ones[position as usize / 8] |= 1 << (position % 8);
            end = position as usize / 8 + 1;
        }
        self.offsets.resize(BLOCK as usize, 0);
        for offset in self.offsets.drain(..) {
            self.bits.write(offset & mask(low_width), low_width);
        }
        let place = (self.bits.len() / 8) << 8 | u64::from(low_width);
        self.blocks.push(Block { base: self.base, place, totals: ones::running_totals(&ones) });
        for &byte in &ones[..end] {
            self.bits.write(byte.into(), 8);
        }
        self.base += last + 1;
    }

    pub fn finish(mut self, file: &ModelWriter) -> Result<SavedSequence> {
        self.close_block();
        self.blocks.push(Block { base: self.base, place: 0, totals: 0 });
        for _ in 0..ones::BYTES {
            self.bits.write(0, 8);
        }
        let blocks = file.section_of_buffers(&[self.blocks.finish()?])?;
        Ok(SavedSequence { blocks, bits: file.section_of_buffers(&[self.bits.finish()?])? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Limits;

    fn stored(numbers: &[u64]) -> Sequence {
        let scratch = Scratch::new(&Limits::default()).unwrap();
        let file = ModelWriter::new(None, &scratch).unwrap();
        let mut writer = SequenceWriter::new(&scratch);
        numbers.iter().for_each(|&number| writer.push(number));
        let saved = writer.finish(&file).unwrap();
        Sequence::open(&file.finish("test", &()).unwrap(), saved).unwrap()
    }

    #[test]
    fn numbers_of_any_density_are_read_by_index_and_found_by_value() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, max_gap_bits) in itertools::iproduct!([1, 128, 129, 1000], [0, 2, 4, 9, 33]) {
            let mut last = 0;
            let mut next = |_| {
                let gap_bits = random.u32(..=max_gap_bits);
                last += random.u64(1..=1 << gap_bits);
                last - 1
            };
            let numbers = Vec::from_iter((0..count).map(&mut next));
            let sequence = stored(&numbers);
            assert!(sequence.holds(count));
            for (pair, index) in numbers.windows(2).zip(0..) {
                assert_eq!(sequence.pair(index), pair);
            }
            for (&number, index) in numbers.iter().zip(0..) {
                assert_eq!(sequence.get(index), number);
                for sought in [number, number + 1, number + 600, number + (1 << 40)] {
                    let found = sequence.find(sought, sequence.locate(sought, index..count));
                    assert_eq!(found, numbers.binary_search(&sought).ok().map(|index| index as u64));
                }
            }
        }
    }
}
