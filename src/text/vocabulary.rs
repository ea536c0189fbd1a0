//! The vocabulary of a saved model: a finite-state transducer from symbol to id, which lists the
//! symbols in order, and a hash index, which finds them quickly.

use fst::{Map, MapBuilder, Streamer};
use serde::{Deserialize, Serialize};

use super::word_index::Bucket;
use super::{Deferred, Interner, MARKS, WordIndex};
use crate::error::{Context, Result, ensure};
use crate::store::{ModelFile, ModelWriter, Section};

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
        Ok(Self { transducer: file.section(&transducer?)?, index: file.section(&index)? })
    }

    pub fn check(&self, file: &ModelFile) -> Result<()> {
        ensure!(!file.unchecked::<Bucket>(self.index)?.is_empty(), file.damaged("its vocabulary has no index"));
        Ok(())
    }

    pub fn open<'a>(&self, file: &'a ModelFile) -> Result<Vocabulary<'a>> {
        Ok(Deferred::new(WordIndex(file.unchecked(self.index)?)))
    }

    /// The symbols of all ids below `ids`. Those that were left out are empty.
    pub fn symbols(&self, file: &ModelFile, ids: usize) -> Result<Interner> {
        // A damaged transducer can panic, so it must pass its checksum, and be safe from later changes.
        let transducer = Map::new(file.checked::<u8>(self.transducer)?.to_vec())
            .with_context(|| file.damaged("its vocabulary cannot be read"))?;
        let mut symbols = Interner::new();
        let mut stream = transducer.stream();
        while let Some((symbol, id)) = stream.next() {
            ensure!((symbols.len() as u64..ids as u64).contains(&id), file.damaged("its vocabulary is out of order"));
            for _ in symbols.len() as u64..id {
                symbols.append(b"");
            }
            symbols.append(symbol);
        }
        for _ in symbols.len()..ids {
            symbols.append(b"");
        }
        Ok(symbols)
    }
}

/// One thread's means of looking words up.
pub(crate) type Vocabulary<'a> = Deferred<WordIndex<'a>>;
