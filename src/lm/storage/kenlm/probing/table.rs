//! One of KenLM's hash tables, in memory while it is filled.

use memmap2::MmapMut;

use super::{KEY_BYTES, slot_count, u32_at};
use crate::cpu::prefetch;
use crate::error::{Context, Result};
use crate::store::zeroed_pages;

/// A slot has a key, and then one or two values of 32 bits.
pub(super) struct Table {
    bytes: MmapMut,
    slot_bytes: usize,
    slots: usize,
    multiplier: f32,
    /// The number of entries that the header is to give, since the size follows from that.
    pub count: u64,
    entries: u64,
    has_grown: bool,
}

impl Table {
    pub fn new(count: u64, multiplier: f32, slot_bytes: usize) -> Result<Self> {
        let slots = usize::try_from(slot_count(count, multiplier)).unwrap_or(usize::MAX);
        let bytes = zeroed_pages(slots.saturating_mul(slot_bytes))
            .with_context(|| format!("cannot hold a probing table of {slots} slots in memory"))?;
        Ok(Self { bytes, slot_bytes, slots, multiplier, count, entries: 0, has_grown: false })
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (key % self.slots as u64) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, key: u64) {
        let start = self.home(key) * self.slot_bytes;
        prefetch(&self.bytes, start);
        prefetch(&self.bytes, start + 48);
    }

    #[inline(always)]
    fn key(&self, slot: usize) -> u64 {
        self.bytes[slot * self.slot_bytes..].first_chunk().map_or(0, |&key| u64::from_le_bytes(key))
    }

    /// The slot that has the key, or else the empty one where it would go.
    #[inline(always)]
    pub fn find(&self, key: u64) -> Result<usize, usize> {
        let mut slot = self.home(key);
        loop {
            match self.key(slot) {
                0 => return Err(slot),
                found if found == key => return Ok(slot),
                _ => slot = if slot + 1 == self.slots { 0 } else { slot + 1 },
            }
        }
    }

    /// The second is 0 if a slot has one only.
    #[inline(always)]
    pub fn values(&self, slot: usize) -> [u32; 2] {
        let values = &self.bytes[slot * self.slot_bytes..][KEY_BYTES..self.slot_bytes];
        [u32_at(values, 0), u32_at(values, 4)]
    }

    #[inline(always)]
    pub fn set_values(&mut self, slot: usize, values: [u32; 2]) {
        let (places, _) = self.bytes[slot * self.slot_bytes..][KEY_BYTES..self.slot_bytes].as_chunks_mut();
        for (place, value) in places.iter_mut().zip(values) {
            *place = value.to_le_bytes();
        }
    }

    /// Adds an entry unless its key is there. Returns its slot, which lasts until the next insertion.
    #[inline(always)]
    pub fn insert(&mut self, key: u64, values: [u32; 2]) -> Result<usize> {
        let slot = match self.find(key) {
            Ok(slot) => return Ok(slot),
            // A search ends only at an empty slot, so one must stay.
            Err(_) if self.entries + 1 == self.slots as u64 => return self.grow_for(key, values),
            Err(slot) => slot,
        };
        self.bytes[slot * self.slot_bytes..][..KEY_BYTES].copy_from_slice(&key.to_le_bytes());
        self.set_values(slot, values);
        self.entries += 1;
        Ok(slot)
    }

    /// KenLM itself gives up if the n-grams that a pruned model implies do not fit the spare slots.
    #[cold]
    fn grow_for(&mut self, key: u64, values: [u32; 2]) -> Result<usize> {
        self.resize(2 * self.entries + 1)?;
        self.has_grown = true;
        self.insert(key, values)
    }

    /// Gives back what growing took too much.
    pub fn finish(&mut self) -> Result<()> {
        if self.has_grown { self.resize(self.entries) } else { Ok(()) }
    }

    fn resize(&mut self, count: u64) -> Result<()> {
        let old = std::mem::replace(self, Self::new(count, self.multiplier, self.slot_bytes)?);
        for slot in (0..old.slots).filter(|&slot| old.key(slot) != 0) {
            self.insert(old.key(slot), old.values(slot))?;
        }
        Ok(())
    }
}
