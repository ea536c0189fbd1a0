//! The vocabulary of a saved model: a finite-state transducer from symbol to id, which lists the
//! symbols in order, and a hash index, which finds them quickly.

use anyhow::{Context, Result, ensure};
use fst::{Map, MapBuilder, Streamer};
use serde::{Deserialize, Serialize};

use super::word_index::{self, Bucket, Key};
use super::{Interner, MARKS, Resolve};
use crate::prefetch::prefetch;
use crate::store::{ModelFile, ModelWriter, Section};

/// Words whose look-ups are under way at once.
const MOST_PENDING: usize = 128;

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
        let (transducer, index) = rayon::join(transduce, || word_index::build(words()));
        Ok(Self { transducer: file.section(&transducer?)?, index: file.section(&index)? })
    }

    pub fn check(&self, file: &ModelFile) -> Result<()> {
        ensure!(!self.open(file)?.index.is_empty(), file.damaged("its vocabulary has no index"));
        Ok(())
    }

    pub fn open<'a>(&self, file: &'a ModelFile) -> Result<Vocabulary<'a>> {
        Ok(Vocabulary { index: file.unchecked(self.index)?, pending: Vec::new() })
    }

    /// The symbols of all ids below `ids`. Those that were left out are empty.
    pub fn symbols(&self, file: &ModelFile, ids: usize) -> Result<Interner> {
        // A damaged transducer can panic, so it must pass its checksum.
        let transducer = Map::new(file.checked::<u8>(self.transducer)?)
            .with_context(|| file.damaged("its vocabulary cannot be read"))?;
        let (mut symbols, mut stream) = (Interner::new(), transducer.stream());
        while let Some((symbol, id)) = stream.next() {
            ensure!((symbols.len() as u64..ids as u64).contains(&id), file.damaged("its vocabulary is out of order"));
            (symbols.len() as u64..id).for_each(|_| symbols.append(b""));
            symbols.append(symbol);
        }
        (symbols.len()..ids).for_each(|_| symbols.append(b""));
        Ok(symbols)
    }
}

/// One thread's means of looking words up. The ids that it gives come from unchecked bytes.
pub(crate) struct Vocabulary<'a> {
    index: &'a [Bucket],
    /// Each key with its bucket, and the place in the text that waits for its id.
    pending: Vec<(Key, u32, usize)>,
}

impl Resolve for Vocabulary<'_> {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        let key = Key::of(symbol);
        word_index::find(self.index, key, key.home(self.index.len()))
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        if self.pending.len() == MOST_PENDING {
            self.settle(ids);
        }
        let key = Key::of_padded(text, length);
        let home = key.home(self.index.len());
        prefetch(self.index, home);
        self.pending.push((key, home as u32, ids.len()));
        ids.push(0);
    }

    #[inline(never)]
    fn settle(&mut self, ids: &mut [u32]) {
        for (key, home, place) in self.pending.drain(..) {
            ids[place] = word_index::find(self.index, key, home as usize);
        }
    }
}
