//! The n-grams that a transform keeps, on their way into a new tree.

use std::sync::Arc;

use itertools::Itertools;

use crate::error::{Message, Result};
use crate::lm::ImportSettings;
use crate::lm::pipeline::import::{Imported, import};
use crate::lm::pipeline::source::{Consume, NgramBlock, ReadNgrams, Sink, Source, Weights};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillWriter};
use crate::text::{Interner, MARKS};

/// N-grams that go to a sink together.
const BLOCK_NGRAMS: usize = 4096;

/// One thread's n-grams. By order, each has its words, its log probability and its back-off.
pub(super) struct Collector(Vec<SpillWriter<u32>>);

impl Collector {
    pub fn new(order: usize, scratch: &Arc<Scratch>) -> Self {
        Self((0..order).map(|_| SpillWriter::new(scratch)).collect())
    }

    /// `context` is backwards, as a walk meets its words.
    #[inline(always)]
    pub fn add_probability(&mut self, context: &[u32], word: u32, log10: f32) {
        let ngrams = &mut self.0[context.len()];
        context.iter().rev().for_each(|&word| ngrams.push(word));
        ngrams.extend(&[word, log10.to_bits(), Weights::UNSTATED.to_bits()]);
    }

    pub fn add_backoff(&mut self, context: &[u32], backoff: f32) {
        let ngrams = &mut self.0[context.len() - 1];
        context.iter().rev().for_each(|&word| ngrams.push(word));
        ngrams.extend(&[Weights::UNSTATED.to_bits(), backoff.to_bits()]);
    }
}

/// A word of the new model.
pub(super) struct Unigram<'a> {
    /// As in the n-grams that were collected.
    pub id: u32,
    pub spelling: &'a [u8],
    pub log10: f32,
}

/// Sorts n-grams above the unigrams into a tree. `ids` is a number above those of all their words.
pub(super) fn into_tree<'a>(
    collectors: Vec<Collector>,
    unigrams: impl Iterator<Item = Unigram<'a>>,
    ids: usize,
    scratch: &Arc<Scratch>,
) -> Result<Imported> {
    let mut longer = Longer { buffers: Vec::new(), source_ids: vec![0; ids] };
    let mut counts = vec![0];
    for (ngrams, order) in collectors.into_iter().flat_map(|collector| collector.0.into_iter().zip(1..)) {
        if ngrams.len() > 0 {
            counts.resize(counts.len().max(order), 0);
            counts[order - 1] += (ngrams.len() / (order + 2)) as u64;
            longer.buffers.push((order, ngrams.finish()?));
        }
    }
    longer.buffers.sort_by_key(|&(order, _)| order);

    let mut symbols = Interner::new();
    let mut weights = vec![None; MARKS.len()];
    for Unigram { id, spelling, log10 } in unigrams {
        let mark = Some(id as usize).filter(|&id| id < MARKS.len());
        let source_id = mark.unwrap_or_else(|| {
            symbols.append(spelling);
            weights.push(None);
            weights.len() - 1
        });
        weights[source_id] = Some(Weights { log10, backoff: Weights::UNSTATED });
        longer.source_ids[id as usize] = source_id as u32;
    }
    let source = Source {
        name: "the new model".into(),
        preprocessing: None,
        counts,
        symbols,
        unigram_order: Vec::new(),
        unigrams: weights,
        longer: Box::new(longer),
    };
    import(vec![source], &ImportSettings::default(), scratch)
}

struct Longer {
    /// Each with its order.
    buffers: Vec<(usize, SpillBuffer)>,
    source_ids: Vec<u32>,
}

impl ReadNgrams for Longer {
    fn read(self: Box<Self>, ids: &[u32], sinks: &mut [&mut dyn Sink], consume: &mut Consume) -> Result<Vec<Message>> {
        let ids = self.source_ids.iter().map(|&id| ids[id as usize]).collect_vec();
        let blocks = self.buffers.iter().flat_map(|(order, buffer)| {
            let (numbers, step) = (buffer.bytes() / size_of::<u32>(), BLOCK_NGRAMS * (order + 2));
            (0..numbers).step_by(step).map(move |start| Ok((*order, buffer, start..numbers.min(start + step))))
        });
        let add = |sink: &mut &mut dyn Sink, (order, buffer, range): (usize, &SpillBuffer, _)| {
            let mut block = NgramBlock { order, words: Vec::new(), weights: Vec::new() };
            for ngram in buffer.slice::<u32>(range, &mut Vec::new())?.chunks_exact(order + 2) {
                block.words.extend(ngram[..order].iter().map(|&word| ids[word as usize]));
                block
                    .weights
                    .push(Weights { log10: f32::from_bits(ngram[order]), backoff: f32::from_bits(ngram[order + 1]) });
            }
            sink.add(order, &block.words, &block.weights);
            Ok(block)
        };
        parallel::in_order(blocks, sinks, add, consume)?;
        Ok(Vec::new())
    }
}
