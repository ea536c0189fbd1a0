//! Numbers for n-grams of symbol ids, as a trie in one hash table.

use serde::{Deserialize, Serialize};

use crate::cpu::prefetch;

/// The empty n-gram, which has no number.
pub(super) const ROOT: u32 = u32::MAX - 1;
/// An n-gram that is not in the dictionary.
pub(super) const MISSING: u32 = u32::MAX;

/// The number of an n-gram's prefix, which lacks only its last symbol, and that symbol.
pub(super) type Key = [u32; 2];

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<Key>", into = "Vec<Key>")]
pub(super) struct Dictionary {
    /// By number. An n-gram's prefix has a lower number than the n-gram.
    pub keys: Vec<Key>,
    /// Key and number, at most half full.
    slots: Vec<(Key, u32)>,
}

impl From<Vec<Key>> for Dictionary {
    fn from(keys: Vec<Key>) -> Self {
        let slot_count = (3 * keys.len()).next_power_of_two().max(64);
        let mut dictionary = Self { keys, slots: vec![([0; 2], MISSING); slot_count] };
        for number in 0..dictionary.keys.len() {
            if let Some(&ahead) = dictionary.keys.get(number + 16) {
                dictionary.prefetch(ahead);
            }
            let slot = dictionary.slot(dictionary.keys[number]);
            dictionary.slots[slot] = (dictionary.keys[number], number as u32);
        }
        dictionary
    }
}

impl From<Dictionary> for Vec<Key> {
    fn from(dictionary: Dictionary) -> Self {
        dictionary.keys
    }
}

impl Dictionary {
    #[inline(always)]
    fn home(&self, [prefix, symbol]: Key) -> usize {
        let mixed = (u64::from(prefix) << 32 | u64::from(symbol)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let hash = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32;
        hash as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(&self.slots, self.home(key));
    }

    /// The slot that has the key, or where it would go.
    #[inline(always)]
    fn slot(&self, key: Key) -> usize {
        let mut slot = self.home(key);
        while self.slots[slot].0 != key && self.slots[slot].1 != MISSING {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> u32 {
        self.slots[self.slot(key)].1
    }

    /// Once the numbers run out, new n-grams are missing.
    #[inline(always)]
    pub fn add(&mut self, key: Key) -> u32 {
        let slot = self.slot(key);
        if self.slots[slot].1 != MISSING || self.keys.len() >= i32::MAX as usize {
            return self.slots[slot].1;
        }
        self.slots[slot] = (key, self.keys.len() as u32);
        self.keys.push(key);
        if 2 * self.keys.len() > self.slots.len() {
            *self = std::mem::take(&mut self.keys).into();
        }
        self.keys.len() as u32 - 1
    }

    /// The symbols of an n-gram.
    pub fn symbols(&self, mut number: u32) -> Vec<u32> {
        let mut symbols = Vec::new();
        while let Some(&[prefix, symbol]) = self.keys.get(number as usize) {
            symbols.push(symbol);
            number = prefix;
        }
        symbols.reverse();
        symbols
    }
}
