//! How a table's slots and rows of weights lie in its bytes.
//!
//! A slot has 16 bits of an n-gram's hash, so one absent n-gram in 65,536 is taken for another. With few classes, its *short*
//! row follows, which has each class's weight less that of the first. With more, the id of a *dense* or *sparse* row does.
//! A dense row has every class. A sparse row names a dense one, and lists pairs of a class and a weight to add to it.
//!
//! Weights have 8 bits, and each row has a *shift* by which its own are multiplied. Two classes have one weight of 16 bits.

use serde::{Deserialize, Serialize};

use super::index::{ABSENT, Index};
use super::perfect_hash::{PerfectHash, Probe};
use crate::cpu::prefetch;
use crate::store::Array;

/// The weights that are added at a time. With no more classes than this, rows are short.
pub(super) const LANES: usize = 32;
/// Each array ends with so many zeros, so that a whole vector can be read from any row.
pub(super) const PADDING: usize = 64;
pub(super) const CHECK_BYTES: usize = 2;
/// So that a weight fits 16 bits.
pub(super) const MAX_SHIFT: u32 = 8;

/// The first dense row is all zeros, as is the first slot. So an n-gram that is [absent](ABSENT) adds nothing.
pub(super) const ZEROS: u32 = 0;
/// The second is what every token gets that is scored. The sparse rows of most words build on it.
pub(super) const ROOT: u32 = 1;

/// From its lowest bit, the header of a sparse row has the number of pairs, the shift, and the dense row's number.
pub(super) const COUNT_BITS: u32 = 8;
pub(super) const SHIFT_BITS: u32 = 4;

/// A short row's id is its slot. A dense row's is twice its number, and a sparse row's twice its offset plus one.
pub(super) fn dense_id(number: usize) -> u32 {
    2 * number as u32
}

pub(super) fn sparse_id(offset: usize) -> u32 {
    2 * offset as u32 + 1
}

/// The sizes of things in one table.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct RowShape {
    pub classes: usize,
    /// Both are 0 if rows are short.
    pub id_bytes: usize,
    pub header_bytes: usize,
}

impl RowShape {
    pub fn is_short(self) -> bool {
        self.classes <= LANES
    }

    pub fn is_valid(self) -> bool {
        self.is_short() || (1..=4).contains(&self.id_bytes) && (2..=4).contains(&self.header_bytes)
    }

    /// Whether a sparse row can build on this dense one.
    pub fn header_can_name(self, dense: usize) -> bool {
        !self.is_short() && dense >> (8 * self.header_bytes as u32 - COUNT_BITS - SHIFT_BITS) == 0
    }

    /// A short row takes a byte for each class, since the shift takes the place of the first.
    pub fn slot_bytes(self) -> usize {
        CHECK_BYTES + if self.is_short() { self.classes } else { self.id_bytes }
    }

    /// The shift, and then the weights.
    pub fn dense_bytes(self) -> usize {
        1 + self.classes
    }

    /// The weight, and then the class.
    pub fn pair_bytes(self) -> usize {
        if self.classes <= 256 { 2 } else { 3 }
    }
}

/// They may be damaged. An id that points outside them adds nothing.
pub(super) struct FusedRows {
    pub shape: RowShape,
    pub pilots: Array<u16>,
    pub slots: Array<u8>,
    pub dense: Array<u8>,
    pub sparse: Array<u8>,
}

impl FusedRows {
    /// The first included.
    pub fn slot_count(&self) -> usize {
        self.slots.len().saturating_sub(PADDING) / self.shape.slot_bytes()
    }

    /// A number above every id.
    pub fn ids(&self) -> usize {
        self.slot_count().max(2 * self.sparse.len()).max(2 * self.dense.len() / self.shape.dense_bytes())
    }

    pub fn index(&self) -> RowIndex<'_> {
        let is_short = self.shape.is_short();
        RowIndex {
            function: PerfectHash { pilots: &self.pilots, slots: self.slot_count() - 1 },
            slots: &self.slots,
            slot_bytes: self.shape.slot_bytes(),
            slot_mask: if is_short { u32::MAX } else { 0 },
            id_mask: if is_short { 0 } else { u32::MAX >> (32 - 8 * self.shape.id_bytes) },
        }
    }
}

/// Gives the ids of rows.
#[derive(Clone, Copy)]
pub(super) struct RowIndex<'a> {
    function: PerfectHash<'a>,
    slots: &'a [u8],
    slot_bytes: usize,
    /// One of these is 0.
    slot_mask: u32,
    id_mask: u32,
}

impl Index for RowIndex<'_> {
    #[inline(always)]
    fn function(&self) -> PerfectHash<'_> {
        self.function
    }

    #[inline(always)]
    fn probe(self, hash: u64) -> Probe {
        let probe = self.function.probe(hash);
        Probe { slot: probe.slot + 1, ..probe }
    }

    #[inline(always)]
    fn prefetch(self, probe: Probe) {
        prefetch(self.slots, probe.slot as usize * self.slot_bytes);
    }

    #[inline(always)]
    fn find(self, probe: Probe) -> u32 {
        let slot = read_u64(self.slots, probe.slot as usize * self.slot_bytes);
        let id = probe.slot & self.slot_mask | (slot >> (8 * CHECK_BYTES)) as u32 & self.id_mask;
        std::hint::select_unpredictable(slot as u16 == probe.check as u16, id, ABSENT)
    }
}

/// Zeros past the end.
#[inline(always)]
pub(super) fn read<const COUNT: usize>(bytes: &[u8], start: usize) -> &[u8; COUNT] {
    match bytes.get(start..start.wrapping_add(COUNT)).map(<&[u8; COUNT]>::try_from) {
        Some(Ok(bytes)) => bytes,
        _ => &[0; COUNT],
    }
}

#[inline(always)]
pub(super) fn read_u64(bytes: &[u8], start: usize) -> u64 {
    u64::from_le_bytes(*read(bytes, start))
}
