//! What a [`Finder`](super::Finder) looks n-grams up in, and the kind that numbers them during training.

use bytemuck::{Pod, Zeroable};

use super::perfect_hash::{IndexBuilder, PerfectHash, Probe};
use crate::cpu::prefetch;

/// What a look-up gives for an n-gram that is not there.
pub(crate) const ABSENT: u32 = 0;

/// One slot in this many stays empty.
const EMPTY_SHARE: usize = 8;

/// From the hashes of n-grams to numbers, in three steps so that cache misses can overlap.
pub(crate) trait Index: Copy {
    fn function(&self) -> PerfectHash<'_>;
    fn probe(self, hash: u64) -> Probe;
    fn prefetch(self, probe: Probe);
    fn find(self, probe: Probe) -> u32;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Slot {
    check: u32,
    value: u32,
}

/// A slot keeps 32 bits of the hash, so one absent n-gram in four billion is taken for another.
#[derive(Clone, Copy)]
pub(crate) struct NgramIndex<'a> {
    pub pilots: &'a [u16],
    pub slots: &'a [Slot],
}

impl Index for NgramIndex<'_> {
    #[inline(always)]
    fn function(&self) -> PerfectHash<'_> {
        PerfectHash { pilots: self.pilots, slots: self.slots.len() }
    }

    #[inline(always)]
    fn probe(self, hash: u64) -> Probe {
        self.function().probe(hash)
    }

    #[inline(always)]
    fn prefetch(self, probe: Probe) {
        prefetch(self.slots, probe.slot as usize);
    }

    #[inline(always)]
    fn find(self, probe: Probe) -> u32 {
        // Read as one number, since a separate load of the value would be put behind a branch.
        let slot: u64 = bytemuck::cast(self.slots[probe.slot as usize]);
        let Slot { check, value } = bytemuck::cast(slot);
        std::hint::select_unpredictable(check == probe.check, value, ABSENT)
    }
}

impl IndexBuilder {
    /// The pilots and the slots of an [`NgramIndex`].
    pub fn finish(self) -> (Vec<u16>, Vec<Slot>) {
        let arrangement = self.arrange(EMPTY_SHARE);
        let mut slots: Vec<Slot> = bytemuck::zeroed_vec(arrangement.slots);
        for (Probe { slot, check }, value) in arrangement.entries() {
            slots[slot as usize] = Slot { check, value };
        }
        (arrangement.pilots, slots)
    }
}
