//! Sorts the n-grams of a tree into the order of a depth-first walk through a trie.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;

use super::packed::{Packed, bits_for, with_limbs};
use super::sort::{Scatter, Shards, Sorter};
use super::source::frequencies;
use super::tree::{self, Node, Tree, Walk};
use crate::error::Result;
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillWriter};

const MAX_SHARDS: usize = 256;

/// Which word of an n-gram is nearest the trie's root.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// The first.
    Forwards,
    /// The last.
    Backwards,
}

pub(crate) struct TrieOrder<'a> {
    pub direction: Direction,
    /// For each of the tree's words, the id by which the trie sorts it.
    pub ids: &'a [u32],
    /// Fewer than 64.
    pub payload_bits: u32,
}

/// What a writer keeps of a node.
#[derive(Default)]
pub(crate) struct Payloads {
    /// For the n-gram that is its context.
    pub context: Option<u64>,
    /// For the n-grams that add these words to it.
    pub successors: Vec<(u32, u64)>,
}

/// One payload. Those of one n-gram come in rising order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    pub payload: u64,
    /// The id of the n-gram's word that is furthest from the root.
    pub word: u32,
    pub length: u32,
}

/// Gives a node's payloads. Each thread has one, which gets a context after its suffix.
type Describe<'a> = Box<dyn FnMut(usize, &Node, &mut Payloads) + Send + 'a>;

/// A sort key is an n-gram's ids plus one, then zeros, and in its low bits a payload.
struct Sort<'a> {
    order: &'a TrieOrder<'a>,
    max_length: usize,
    word_bits: u32,
    shards: Shards,
    scratch: &'a Arc<Scratch>,
}

impl TrieOrder<'_> {
    /// The tree must have words. `describe` gets each node with its length and one thread's state, the root first of all.
    pub fn sort<T: Walk, S: Send>(
        &self,
        tree: Tree<T>,
        scratch: &Arc<Scratch>,
        new_state: impl Fn() -> S,
        describe: impl Fn(&mut S, usize, &Node, &mut Payloads) + Sync,
        mut consume: impl FnMut(&[Record]) + Send,
    ) -> Result<()> {
        let describe = &describe;
        let new_describer = |_| {
            let mut state = new_state();
            Box::new(move |length, node: &Node, payloads: &mut Payloads| describe(&mut state, length, node, payloads))
                as Describe
        };
        let describers = (0..tree.workers).map(new_describer).collect();
        let stored_ids = self.ids.len() + 1;
        let unigrams = tree.walk.root().listed().map(|(word, log10)| (word, self.ids[word as usize] + 1, log10));
        let frequencies = frequencies(unigrams, stored_ids, tree.counts.ngrams.iter().sum::<u64>() as f64);
        let sort = Sort {
            order: self,
            max_length: tree.counts.order(),
            word_bits: bits_for(stored_ids),
            shards: Shards::new(&frequencies, MAX_SHARDS, tree.workers, scratch),
            scratch,
        };
        let bits = sort.max_length as u32 * sort.word_bits + self.payload_bits;
        with_limbs!(bits, W => sort.run::<W, T>(tree, describers, &mut consume))
    }
}

/// One thread's means of turning nodes into keys.
struct Collector<'a, const W: usize> {
    describe: Describe<'a>,
    scatter: Scatter<'a, W>,
    /// By length, the context in hand and its suffixes.
    contexts: Vec<Packed<W>>,
    payloads: Payloads,
}

impl Sort<'_> {
    fn run<const W: usize, T: Walk>(
        &self,
        tree: Tree<T>,
        describers: Vec<Describe>,
        consume: &mut (dyn FnMut(&[Record]) + Send),
    ) -> Result<()> {
        let Tree { walk, shards, workers, .. } = tree;
        let new_collector = |describe| Collector::<W> {
            describe,
            scatter: Scatter::new(&self.shards, self.word_bits, self.scratch),
            contexts: vec![Packed::ZERO; self.max_length],
            payloads: Payloads::default(),
        };
        let mut collectors = describers.into_iter().map(new_collector).collect_vec();
        self.collect(&mut collectors[0], 0, walk.root());
        tree::walk_shards(
            &walk,
            shards,
            &mut collectors,
            |collector, branch| branch.for_each_dyn(&mut |length, node| self.collect(collector, length, node)),
            Ok,
        )?;
        drop(walk);
        self.merge::<W>(Scatter::gather(collectors.into_iter().map(|collector| collector.scatter))?, workers, consume)
    }

    fn collect<const W: usize>(&self, collector: &mut Collector<W>, length: usize, node: &Node) {
        let Collector { describe, scatter, contexts, payloads } = collector;
        let bits = self.word_bits;
        let stored = |word: u32| self.order.ids[word as usize] + 1;
        let is_forwards = self.order.direction == Direction::Forwards;
        if length > 0 {
            let (suffix, word) = (contexts[length - 1], stored(node.word));
            contexts[length] =
                if is_forwards { suffix.prepend(word, bits) } else { suffix.with_word(length - 1, word, bits) };
        }
        let context = contexts[length];
        describe(length, node, payloads);
        if let Some(payload) = payloads.context.take() {
            scatter.push(context.with_tail(payload));
        }
        for (word, payload) in payloads.successors.drain(..) {
            let word = stored(word);
            let ngram = if is_forwards { context.with_word(length, word, bits) } else { context.prepend(word, bits) };
            scatter.push(ngram.with_tail(payload));
        }
    }

    fn merge<const W: usize>(
        &self,
        shards: Vec<Vec<SpillBuffer>>,
        workers: usize,
        consume: &mut (dyn FnMut(&[Record]) + Send),
    ) -> Result<()> {
        parallel::in_order(
            shards.into_iter().map(Ok),
            &mut (0..workers).map(|_| Sorter::<W>::new(workers, self.scratch)).collect_vec(),
            |sorter, buffers| self.sort_shard(sorter, &buffers),
            |records| records.pages().try_for_each(|page| page.map(|page| consume(&page))),
        )
    }

    fn sort_shard<const W: usize>(&self, sorter: &mut Sorter<W>, buffers: &[SpillBuffer]) -> Result<SpillBuffer> {
        let words_mask = Packed::<W>::top_mask(self.max_length as u32 * self.word_bits);
        let payload_mask = (1 << self.order.payload_bits) - 1;
        let mut records = SpillWriter::new(self.scratch);
        sorter.sort(buffers, |keys| {
            for key in keys {
                let length = key.and(&words_mask).used_bits().div_ceil(self.word_bits);
                let word = key.word(length as usize - 1, self.word_bits) - 1;
                records.push(Record { payload: key.tail() & payload_mask, word, length });
            }
            Ok(())
        })?;
        records.finish()
    }
}
