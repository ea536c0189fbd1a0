//! The n-grams of each training document, counted as a [fused table](crate::fused) will find them.

use std::sync::Arc;

use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result, ensure};
use crate::fused::{ABSENT, Finder, IndexBuilder, NgramIndex};
use crate::learn::counts::{CountMatrix, CountMatrixWriter, CountRow};
use crate::lm::{BaseKind, Encoded, MulticlassEstimator, Settings, Tag, Tokens};
use crate::parallel;
use crate::store::Scratch;
use crate::text::{BEGIN, Deferred, END, Encoder, Preprocessing, Symbols, UNKNOWN, WordIndex};

/// Which n-grams are counted.
#[derive(Clone, PartialEq)]
pub(crate) struct NgramKind {
    /// If it is `distinct`, each n-gram counts once in a document.
    pub preprocessing: Preprocessing,
    /// Rising.
    pub lengths: Vec<usize>,
}

/// A row for each document, and a column for each symbol and for each longer n-gram that occurs more than once.
pub(crate) struct NgramCounts {
    pub kind: NgramKind,
    pub symbols: Symbols,
    pub matrix: CountMatrix,
    /// By column, the n-gram's symbols. [`UNKNOWN`] pads them in front, to the greatest length.
    ngrams: Vec<u32>,
}

impl NgramCounts {
    /// `corpus` gives the documents, as often as it is called. The texts of `extra` get rows after theirs, but add no
    /// columns.
    pub fn new<B: Batches>(
        kind: NgramKind,
        corpus: impl Fn() -> B,
        extra: impl Batches,
        scratch: &Arc<Scratch>,
    ) -> Result<Self> {
        let preprocessing = Preprocessing { distinct: false, ..kind.preprocessing.clone() };
        let order = kind.order();
        // A pruned language model lists just the n-grams that are wanted, and is counted within the memory limit.
        let settings = Settings { order, prune: [0, 1][..order.min(2)].to_vec(), ..Settings::default() };
        let tokens = Tokens::read(corpus(), &preprocessing, |_| Tag::default(), scratch)?;
        let estimator = MulticlassEstimator::new(tokens, &preprocessing, &settings, BaseKind::Uniform)?;

        let mut ngrams = Vec::new();
        let mut add_column = |ngram: &[u32]| {
            ngrams.resize(ngrams.len() + order - ngram.len(), UNKNOWN);
            ngrams.extend(ngram);
            ngrams.len() / order - 1
        };
        for symbol in 0..estimator.symbols().len() as u32 {
            add_column(&[symbol]);
        }
        let mut index = IndexBuilder::default();
        estimator.for_each_ngram(|ngram| {
            if ngram.len() > 1 && kind.lengths.contains(&ngram.len()) {
                index.add(ngram, add_column(ngram) as u32);
            }
        })?;
        ngrams.shrink_to_fit();
        let columns = ngrams.len() / order;
        ensure!(
            columns < 1 << 31,
            Error::input("over two billion n-grams occur more than once, the most that a linear member takes")
        );
        let symbols = Symbols::from(estimator.into_symbols());
        let (pilots, slots) = index.finish();

        let new_counter = |_| Counter {
            kind: &kind,
            finder: Finder::new(NgramIndex { pilots: &pilots, slots: &slots }),
            encoder: Encoder::new(&preprocessing, symbols.resolver()),
            text: Encoded::default(),
            found: Vec::new(),
            tally: Tally { counts: vec![0; columns], ..Tally::default() },
        };
        let mut counters: Vec<_> = (0..scratch.workers(columns * size_of::<u32>())).map(new_counter).collect();
        let mut matrix = CountMatrixWriter::new(scratch);
        let store = |rows: Vec<u32>| {
            matrix.add(&rows);
            Ok(())
        };
        parallel::in_order(corpus().chain(extra), &mut counters, |counter, batch| Ok(counter.count(&batch)), store)?;
        drop(counters);
        Ok(Self { kind, symbols, matrix: matrix.finish(columns)?, ngrams })
    }

    /// The symbols of a column's n-gram, first to last.
    pub fn ngram(&self, column: usize) -> &[u32] {
        let order = self.kind.order();
        let padded = &self.ngrams[column * order..][..order];
        &padded[padded.iter().take_while(|&&symbol| symbol == UNKNOWN).count()..]
    }
}

impl NgramKind {
    pub fn order(&self) -> usize {
        self.lengths.last().copied().unwrap_or(1)
    }
}

/// One thread's means of counting.
struct Counter<'a> {
    kind: &'a NgramKind,
    finder: Finder<NgramIndex<'a>>,
    encoder: Encoder<Deferred<WordIndex<'a>>>,
    text: Encoded,
    /// For each length, the column at each position.
    found: Vec<u32>,
    tally: Tally,
}

impl Counter<'_> {
    /// An encoded row for each document.
    fn count(&mut self, batch: &Batch) -> Vec<u32> {
        let Self { kind, finder, encoder, text, found, tally } = self;
        text.fill(encoder, batch.texts());
        let positions = text.ids.len();
        found.resize(kind.lengths.len() * positions, ABSENT);
        for (columns, &length) in found.chunks_mut(positions).zip(&kind.lengths) {
            if length > 1 {
                finder.find_all(&text.ids, length, columns);
            } else {
                columns.copy_from_slice(&text.ids);
            }
        }

        let is_distinct = kind.preprocessing.distinct;
        let mut rows = Vec::new();
        for document in text.documents() {
            let symbols = &text.ids[document.clone()];
            let tokens = if is_distinct {
                tally.count([symbols].into_iter(), true, 1.0).once.len() + 1
            } else {
                symbols.iter().filter(|&&symbol| symbol != BEGIN).count()
            };
            let runs = found.chunks(positions).map(|columns| &columns[document.clone()]);
            tally.count(runs, is_distinct, (tokens as f32).sqrt().recip()).encode(&mut rows);
        }
        rows
    }
}

#[derive(Default)]
struct Tally {
    /// By column. All zeros between documents.
    counts: Vec<u32>,
    once: Vec<u32>,
    repeated: Vec<[u32; 2]>,
}

impl Tally {
    /// Leaves out what is absent, and the sentence marks as n-grams by themselves.
    fn count<'a>(&mut self, runs: impl Iterator<Item = &'a [u32]>, is_distinct: bool, scale: f32) -> CountRow<'_> {
        let Self { counts, once, repeated } = self;
        once.clear();
        repeated.clear();
        for &column in runs.flatten().filter(|&&column| column > END) {
            if counts[column as usize] == 0 {
                once.push(column);
            }
            counts[column as usize] += 1;
        }
        once.retain(|&column| {
            let count = std::mem::take(&mut counts[column as usize]);
            let is_repeated = count > 1 && !is_distinct;
            if is_repeated {
                repeated.push([column, count]);
            }
            !is_repeated
        });
        CountRow { scale, once, repeated }
    }
}
