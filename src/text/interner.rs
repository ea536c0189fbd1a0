//! A growing vocabulary that numbers symbols as they first appear.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use super::word_index::Bucket;
use super::{Deferred, MARKS, SPACE, UNKNOWN, WordIndex};

/// Ids start after the three marks. Of their spellings only `<unk>` resolves to its mark: `<s>`
/// and `</s>` inside a sentence are ordinary words.
#[derive(Clone)]
pub(crate) struct Interner {
    bytes: Vec<u8>,
    /// Where each symbol starts, and where the last one ends.
    bounds: Vec<usize>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl Interner {
    pub fn new() -> Self {
        let mut interner =
            Self { bytes: Vec::new(), bounds: vec![0], ids: HashTable::new(), hasher: RandomState::default() };
        for mark in MARKS {
            interner.append(mark);
        }
        interner
    }

    /// The number of ids, the marks included.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn symbol(&self, id: u32) -> &[u8] {
        &self.bytes[self.bounds[id as usize]..self.bounds[id as usize + 1]]
    }

    fn ordinary_ids(&self) -> Range<u32> {
        MARKS.len() as u32..self.len() as u32
    }

    /// The symbols other than the marks.
    pub fn ordinary(&self) -> impl Iterator<Item = &[u8]> {
        self.ordinary_ids().map(|id| self.symbol(id))
    }

    /// An n-gram for people to read.
    pub fn spell(&self, ids: &[u32], as_characters: bool) -> String {
        let spell = |&id: &u32| {
            if as_characters && self.symbol(id) == SPACE {
                "␣".into()
            } else {
                String::from_utf8_lossy(self.symbol(id))
            }
        };
        ids.iter().map(spell).collect::<Vec<_>>().join(if as_characters { "" } else { " " })
    }

    /// The id of a symbol, if it has one.
    pub fn find(&self, symbol: &[u8]) -> Option<u32> {
        let found = self.ids.find(self.hasher.hash_one(symbol), |&id| self.symbol(id) == symbol);
        found.copied().or((symbol == MARKS[UNKNOWN as usize]).then_some(UNKNOWN))
    }

    /// Gives a symbol the next id, without making it findable.
    pub fn append(&mut self, symbol: &[u8]) {
        self.bytes.extend_from_slice(symbol);
        self.bounds.push(self.bytes.len());
    }

    /// Appends empty symbols until there are so many ids.
    pub fn pad_to(&mut self, ids: usize) {
        while self.len() < ids {
            self.append(b"");
        }
    }

    /// Merges vocabularies into one in byte order, which depends on no thread's share of the text.
    /// Also returns, for each part, the merged id of each of its ids.
    pub fn merge(parts: Vec<Self>) -> (Self, Vec<Vec<u32>>) {
        let sorted: Vec<Vec<u32>> = parts.par_iter().map(Self::in_byte_order).collect();
        let mut merged = Self::new();
        let mut renumberings: Vec<Vec<u32>> = parts.iter().map(|part| (0..part.len() as u32).collect()).collect();
        let runs = sorted.iter().zip(&parts).enumerate();
        let runs = runs.map(|(index, (ids, part))| ids.iter().map(move |&id| (part.symbol(id), index, id)));
        let mut previous = None;
        for (symbol, part, id) in runs.kmerge() {
            if previous.replace(symbol) != Some(symbol) {
                merged.append(symbol);
            }
            renumberings[part][id as usize] = merged.len() as u32 - 1;
        }
        (merged, renumberings)
    }

    fn in_byte_order(&self) -> Vec<u32> {
        // The first eight bytes settle most comparisons without a look at the text.
        let keyed = |id| {
            let mut prefix = [0; 8];
            let symbol = self.symbol(id);
            for (slot, &byte) in prefix.iter_mut().zip(symbol) {
                *slot = byte;
            }
            (u64::from_be_bytes(prefix), id)
        };
        let mut ids: Vec<_> = self.ordinary_ids().map(keyed).collect();
        ids.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.symbol(a.1).cmp(self.symbol(b.1))));
        ids.into_iter().map(|(_, id)| id).collect()
    }

    /// The id of a symbol, which is the next one if the symbol is new.
    #[inline(never)]
    pub fn intern(&mut self, symbol: &[u8]) -> u32 {
        self.find(symbol).unwrap_or_else(|| {
            let id = self.len() as u32;
            self.append(symbol);
            let Self { bytes, bounds, ids, hasher } = self;
            let hash = |&id: &u32| hasher.hash_one(&bytes[bounds[id as usize]..bounds[id as usize + 1]]);
            ids.insert_unique(hash(&id), id, hash);
            id
        })
    }
}

/// A finished vocabulary in memory, saved as a list.
#[derive(Deserialize)]
#[serde(from = "Vec<Vec<u8>>")]
pub(crate) struct Symbols {
    pub interner: Interner,
    index: Vec<Bucket>,
}

impl Symbols {
    pub fn resolver(&self) -> Deferred<WordIndex<'_>> {
        Deferred::new(WordIndex(&self.index))
    }
}

impl From<Interner> for Symbols {
    fn from(interner: Interner) -> Self {
        let index = WordIndex::build(interner.ordinary_ids().map(|id| (interner.symbol(id), id)));
        Self { interner, index }
    }
}

impl From<Vec<Vec<u8>>> for Symbols {
    fn from(symbols: Vec<Vec<u8>>) -> Self {
        let mut interner = Interner::new();
        for symbol in symbols.iter() {
            interner.append(symbol);
        }
        interner.into()
    }
}

impl Serialize for Symbols {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.interner.ordinary())
    }
}
