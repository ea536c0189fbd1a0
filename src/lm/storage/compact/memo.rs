//! One thread's recent look-ups of one order. Text repeats its n-grams, and each look-up takes some hundreds of
//! instructions.

use bytemuck::{Pod, Zeroable};

use crate::cpu::prefetch;
use crate::lm::storage::ContextId;

const FIRST_BITS: u32 = 8;
const MAX_BITS: u32 = 17;

/// An n-gram by its context and its suffix's rank. An empty slot says rightly that nothing follows the dead end.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Key {
    pub context: ContextId,
    pub suffix_rank: u32,
}

/// All zeros if the model lacks the n-gram.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Answer {
    pub context: ContextId,
    /// Among its siblings.
    pub rank: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot(Key, Answer);

/// Starts small and grows with its use, so that one sentence does not pay for a corpus.
pub(super) struct Memo {
    slots: Vec<Slot>,
    bits: u32,
    answers: usize,
}

impl Memo {
    pub fn new() -> Self {
        Self::with_bits(FIRST_BITS)
    }

    fn with_bits(bits: u32) -> Self {
        Self { slots: bytemuck::zeroed_vec(1 << bits), bits, answers: 0 }
    }

    /// Makes room for so many more answers, which may forget all.
    pub fn reserve(&mut self, answers: usize) {
        self.answers += answers;
        if self.answers > self.slots.len() && self.bits < MAX_BITS {
            *self = Self::with_bits(self.bits + 3);
        }
    }

    #[inline(always)]
    fn place(&self, key: Key) -> usize {
        (bytemuck::cast::<_, u64>(key).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - self.bits)) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(&self.slots, self.place(key));
    }

    /// Whether the key is remembered, and its answer; that is meaningless if it is not.
    #[inline(always)]
    pub fn get(&self, key: Key) -> (bool, Answer) {
        let Slot(found, answer) = self.slots[self.place(key)];
        (bytemuck::cast::<_, u64>(found) == bytemuck::cast::<_, u64>(key), answer)
    }

    #[inline(always)]
    pub fn insert(&mut self, key: Key, answer: Answer) {
        let place = self.place(key);
        self.slots[place] = Slot(key, answer);
    }
}
