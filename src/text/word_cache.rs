//! A per-thread cache from recent words to their ids, in front of a vocabulary that is slow to ask.

use super::resolve::READ_BYTES;
use super::{Interner, Resolve};

const KEY_BYTES: usize = 28;
const FIRST_BITS: u32 = 8;
const MAX_BITS: u32 = 17;

/// A word padded with zeros, which no word contains, and its id in the last four bytes.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Slot([u64; 4]);

/// For each length, the mask that keeps that many bytes.
static MASKS: [[u64; 4]; KEY_BYTES + 1] = {
    let mut masks = [[0; 4]; KEY_BYTES + 1];
    let mut length = 1;
    while length <= KEY_BYTES {
        masks[length] = masks[length - 1];
        masks[length][(length - 1) / 8] |= 0xFF << ((length - 1) % 8 * 8);
        length += 1;
    }
    masks
};

pub(crate) struct CachedInterner {
    pub interner: Interner,
    cache: WordCache,
}

impl Interner {
    /// The interner as an encoder uses it.
    pub fn cached(self) -> CachedInterner {
        CachedInterner { interner: self, cache: WordCache::new() }
    }
}

impl Resolve for CachedInterner {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.interner.intern(symbol)
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(self.cache.id(text, length, |word| self.interner.intern(word)));
    }
}

/// Starts small and grows with its misses, so that one sentence does not pay for a corpus.
pub(super) struct WordCache {
    slots: Vec<Slot>,
    bits: u32,
    misses: usize,
}

impl WordCache {
    pub fn new() -> Self {
        Self::with_bits(FIRST_BITS)
    }

    fn with_bits(bits: u32) -> Self {
        Self { slots: vec![Slot::default(); 1 << bits], bits, misses: 0 }
    }

    /// The id of the word in `text[..length]`. The text must have at least [`READ_BYTES`] bytes.
    #[inline(always)]
    pub fn id(&mut self, text: &[u8], length: usize, resolve: impl FnOnce(&[u8]) -> u32) -> u32 {
        let Some(mask) = MASKS.get(length) else { return resolve(&text[..length]) };
        let (limbs, _) = text[..READ_BYTES].as_chunks::<8>();
        let key: [u64; 4] = std::array::from_fn(|limb| u64::from_le_bytes(limbs[limb]) & mask[limb]);
        let Slot(slot) = &self.slots[self.place(&key)];
        if (slot[0] ^ key[0]) | (slot[1] ^ key[1]) | (slot[2] ^ key[2]) | ((slot[3] ^ key[3]) << 32) == 0 {
            return (slot[3] >> 32) as u32;
        }
        let id = resolve(&text[..length]);
        self.remember(key, id);
        id
    }

    #[inline(always)]
    fn place(&self, key: &[u64; 4]) -> usize {
        let folded = key[0] ^ key[1].rotate_left(21) ^ key[2].rotate_left(43);
        ((folded ^ (folded >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - self.bits)) as usize
    }

    #[inline(never)]
    fn remember(&mut self, mut key: [u64; 4], id: u32) {
        self.misses += 1;
        if self.misses > self.slots.len() && self.bits < MAX_BITS {
            *self = Self::with_bits(self.bits + 3);
        }
        let place = self.place(&key);
        key[3] |= u64::from(id) << 32;
        self.slots[place] = Slot(key);
    }
}
