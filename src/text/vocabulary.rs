//! The vocabulary of a saved model: a finite-state transducer from symbol to id, which lists the
//! symbols in order, and a hash index, which finds them quickly.

use serde::{Deserialize, Serialize};

use super::word_index::Bucket;
use super::{Interner, MARKS, Transducer, WordIndex};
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
        let (transducer, index) = rayon::join(|| Transducer::build(words()), || WordIndex::build(words()));
        Ok(Self { transducer: file.section(&transducer)?, index: file.section(&index)? })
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
        Transducer::open(&self.file, self.transducer)?.symbols(ids)
    }
}
