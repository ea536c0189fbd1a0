//! A stored model, walked n-gram by n-gram: to be written as ARPA, or sorted into a tree again.

use itertools::Itertools;

use super::source::{Consume, NgramBlock, ReadNgrams, Sink, Source, Weights};
use crate::error::{Message, Result};
use crate::lm::preprocessing::VocabularyKind;
use crate::lm::query::ngram::Ngram;
use crate::parallel;
use crate::text::{Interner, MARKS, Preprocessing};

/// N-grams that go to a sink together.
const BATCH: usize = 4096;

/// Fails if the file has changed. It is asked once the n-grams have been read.
type Check<'a> = Box<dyn Fn() -> Result<()> + 'a>;

pub(crate) struct Listing<'a> {
    /// For messages.
    name: String,
    /// Absent if it is unknown, or if any reader would assume it.
    pub preprocessing: Option<Preprocessing>,
    /// By id. An id that no unigram has may be empty.
    pub symbols: Interner,
    /// The number of n-grams of each order.
    pub counts: Vec<u64>,
    pub unigrams: Vec<Ngram>,
    /// The rest, lower orders first.
    pub longer: Box<dyn Iterator<Item = Ngram> + Send + 'a>,
    pub check: Check<'a>,
}

impl<'a> Listing<'a> {
    /// `ngrams` has lower orders first.
    pub fn new(
        name: &str,
        check: Check<'a>,
        symbols: Interner,
        preprocessing: Option<&Preprocessing>,
        counts: Vec<u64>,
        ngrams: impl Iterator<Item = Ngram> + Send + 'a,
    ) -> Self {
        // Only a file that changes meanwhile has other ids.
        let ids = symbols.len();
        let mut ngrams = ngrams.filter(move |ngram| ngram.words.iter().all(|word| word.index() < ids)).peekable();
        let kind = VocabularyKind::of(symbols.ordinary().filter(|word| !word.is_empty()));
        Self {
            name: name.into(),
            preprocessing: preprocessing.filter(|preprocessing| !kind.implies(preprocessing)).cloned(),
            symbols,
            counts,
            unigrams: ngrams.peeking_take_while(|ngram| ngram.words.len() == 1).collect(),
            longer: Box::new(ngrams),
            check,
        }
    }

    /// Ids that no unigram has are left out of the source.
    pub fn into_source(self) -> Source<'a> {
        let mut symbols = Interner::new();
        let mut unigrams = vec![None; MARKS.len()];
        let mut source_ids = vec![0; self.symbols.len()];
        for unigram in &self.unigrams {
            let word = unigram.words[0];
            let mut id = word.index();
            if id >= MARKS.len() {
                id = symbols.len();
                symbols.append(self.symbols.symbol(word.0));
                unigrams.push(None);
            }
            unigrams[id] = Some(weights(unigram));
            source_ids[word.index()] = id;
        }
        Source {
            name: self.name,
            preprocessing: self.preprocessing,
            counts: self.counts,
            symbols,
            unigrams,
            unigram_order: self.unigrams.iter().map(|unigram| source_ids[unigram.words[0].index()] as u32).collect(),
            longer: Box::new(Longer { ngrams: self.longer, source_ids, check: self.check }),
        }
    }
}

/// Adding 0 turns -0 into 0, so that equal models have equal bytes.
fn weights(ngram: &Ngram) -> Weights {
    Weights { log10: ngram.log10.min(0.0) + 0.0, backoff: ngram.backoff + 0.0 }
}

struct Longer<'a> {
    ngrams: Box<dyn Iterator<Item = Ngram> + Send + 'a>,
    /// By the listing's id.
    source_ids: Vec<usize>,
    check: Check<'a>,
}

impl ReadNgrams for Longer<'_> {
    fn read(self: Box<Self>, ids: &[u32], sinks: &mut [&mut dyn Sink], consume: &mut Consume) -> Result<Vec<Message>> {
        let ids = self.source_ids.iter().map(|&id| ids[id]).collect_vec();
        let mut ngrams = self.ngrams.peekable();
        let next_batch = || {
            let order = ngrams.peek()?.words.len();
            Some(ngrams.peeking_take_while(|ngram| ngram.words.len() == order).take(BATCH).collect_vec())
        };
        let add = |sink: &mut &mut dyn Sink, batch: Vec<Ngram>| {
            let block = NgramBlock {
                order: batch[0].words.len(),
                words: batch.iter().flat_map(Ngram::words).map(|word| ids[word.index()]).collect(),
                weights: batch.iter().map(weights).collect(),
            };
            sink.add(block.order, &block.words, &block.weights);
            Ok(block)
        };
        parallel::in_order(std::iter::from_fn(next_batch).map(Ok), sinks, add, consume)?;
        (self.check)()?;
        Ok(Vec::new())
    }
}
