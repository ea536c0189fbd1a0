//! A saved vocabulary as a finite-state transducer from symbol to id, which lists the symbols in byte order.

use fst::{Map, MapBuilder, Streamer};
use itertools::Itertools;

use super::word_cache::WordCache;
use super::{Interner, Resolve, UNKNOWN};
use crate::error::{Result, ensure};
use crate::store::{ModelFile, Section};

pub(crate) struct Transducer {
    file: ModelFile,
    map: Map<Vec<u8>>,
}

impl Transducer {
    /// The bytes for distinct symbols in byte order, each with its id.
    pub fn build<'a>(symbols: impl Iterator<Item = (&'a [u8], u32)>) -> Vec<u8> {
        let mut builder = MapBuilder::memory();
        let built = builder.extend_iter(symbols.map(|(symbol, id)| (symbol, id.into())));
        built.and_then(|()| builder.into_inner()).expect("the symbols are sorted and distinct")
    }

    /// A damaged transducer can panic, so it must pass its checksum, and is copied to be safe from later changes.
    pub fn open(file: &ModelFile, section: Section) -> Result<Self> {
        let map = Map::new(file.checked::<u8>(section)?.to_vec());
        Ok(Self { file: file.clone(), map: map.map_err(|_| file.damaged("its vocabulary cannot be read"))? })
    }

    /// It takes some hundreds of nanoseconds.
    pub fn id(&self, symbol: &[u8]) -> u32 {
        self.map.get(symbol).map_or(UNKNOWN, |id| id as u32)
    }

    /// The transducer as an encoder uses it.
    pub fn cached(&self) -> CachedTransducer<'_> {
        CachedTransducer { transducer: self, cache: WordCache::new() }
    }

    /// The symbols of all ids below `ids`. Those that were left out are empty.
    pub fn symbols(&self, ids: usize) -> Result<Interner> {
        let mut in_byte_order = Interner::new();
        let mut places = Vec::new();
        let mut stream = self.map.stream();
        while let Some((symbol, id)) = stream.next() {
            places.push((id, in_byte_order.len() as u32));
            in_byte_order.append(symbol);
        }
        let mut symbols = Interner::new();
        for (id, place) in places.into_iter().sorted_unstable() {
            let free_ids = symbols.len() as u64..ids as u64;
            ensure!(free_ids.contains(&id), self.file.damaged("its vocabulary is out of order"));
            symbols.pad_to(id as usize);
            symbols.append(in_byte_order.symbol(place));
        }
        symbols.pad_to(ids);
        Ok(symbols)
    }
}

pub(crate) struct CachedTransducer<'a> {
    transducer: &'a Transducer,
    cache: WordCache,
}

impl Resolve for CachedTransducer<'_> {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.transducer.id(symbol)
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(self.cache.id(text, length, |word| self.transducer.id(word)));
    }
}
