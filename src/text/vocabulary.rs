//! The vocabulary of a saved model: a finite-state transducer from symbol to id, which lists the
//! symbols in order, and a hash index, which finds them quickly.

use fst::{Map, MapBuilder, Streamer};
use serde::{Deserialize, Serialize};

use super::word_index::Bucket;
use super::{Interner, MARKS, WordIndex};
use crate::error::{Result, ensure};
use crate::store::{Array, ModelFile, ModelWriter, Section};

/// A vocabulary's part of the manifest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SavedVocabulary {
    transducer: Section,
    index: Section,
}

impl SavedVocabulary {
    /// Writes the symbols whose ids are given, in rising order. The marks are left out.
    pub fn write(
        symbols: &Interner,
        ids: impl Iterator<Item = u32> + Clone + Send + Sync,
        file: &ModelWriter,
    ) -> Result<Self> {
        let words = || ids.clone().filter(|&id| id as usize >= MARKS.len()).map(|id| (symbols.symbol(id), id));
        let transduce = || {
            let mut builder = MapBuilder::memory();
            builder.extend_iter(words().map(|(word, id)| (word, id.into())))?;
            builder.into_inner()
        };
        let (transducer, index) = rayon::join(transduce, || WordIndex::build(words()));
        Ok(Self {
            transducer: file.section(&transducer.expect("the symbols are sorted and distinct"))?,
            index: file.section(&index)?,
        })
    }

    pub fn open(&self, file: &ModelFile) -> Result<MappedVocabulary> {
        let index = file.array(self.index)?;
        ensure!(!index.is_empty(), file.damaged("its vocabulary has no index"));
        Ok(MappedVocabulary { file: file.clone(), transducer: self.transducer, index })
    }
}

/// A vocabulary as it lies in a model file.
#[derive(Clone)]
pub(crate) struct MappedVocabulary {
    file: ModelFile,
    transducer: Section,
    index: Array<Bucket>,
}

impl MappedVocabulary {
    pub fn index(&self) -> WordIndex<'_> {
        WordIndex(&self.index)
    }

    /// The symbols of all ids below `ids`. Those that were left out are empty.
    pub fn symbols(&self, ids: usize) -> Result<Interner> {
        let file = &self.file;
        // A damaged transducer can panic, so it must pass its checksum, and be safe from later changes.
        let bytes = file.checked::<u8>(self.transducer)?.to_vec();
        let transducer = Map::new(bytes).map_err(|_| file.damaged("its vocabulary cannot be read"))?;
        let mut symbols = Interner::new();
        let mut stream = transducer.stream();
        while let Some((symbol, id)) = stream.next() {
            ensure!((symbols.len() as u64..ids as u64).contains(&id), file.damaged("its vocabulary is out of order"));
            symbols.pad_to(id as usize);
            symbols.append(symbol);
        }
        symbols.pad_to(ids);
        Ok(symbols)
    }
}
