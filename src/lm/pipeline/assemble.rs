//! Sorted records of finished n-grams, read as a tree of contexts.

use super::packed::{Packed, with_limbs};
use super::tree::{Node, Successor, Walk};
use crate::error::Result;
use crate::store::{SpillBuffer, SpillReader};

/// In place of a weight's bits: the n-gram is implied by a longer one. It sorts after any real weight.
pub(super) const IMPLIED: u32 = u32::MAX;
/// Classes are compared by differences of weights, which must be finite.
pub(super) const MIN_CLASS_WEIGHT: f32 = -1000.0;
const WEIGHT_BITS: u32 = 32;

/// A record holds, from the top, a context backwards; then in the lowest bits a word, a class and
/// a weight. Ids are stored plus one and the rest is zero, so a context sorts before those that
/// end in it. A record with no word holds the context's back-off.
#[derive(Clone, Copy)]
pub(super) struct RecordLayout {
    pub order: usize,
    pub word_bits: u32,
    pub class_bits: u32,
}

/// What a record holds besides its context.
struct Fields {
    word: Option<u32>,
    class: u32,
    /// Absent for an n-gram that is only implied.
    weight: Option<f32>,
}

impl RecordLayout {
    pub fn bits(&self) -> u32 {
        self.order as u32 * self.word_bits + self.class_bits + WEIGHT_BITS
    }

    /// Gives `push` the records of one n-gram: its probability unless it is a unigram, and its back-off
    /// unless it has the top order.
    #[inline(always)]
    pub fn records<const W: usize>(
        &self,
        words: &[u32],
        class: u32,
        [probability, backoff]: [u32; 2],
        mut push: impl FnMut(Packed<W>),
    ) {
        let (&last, earlier) = words.split_last().expect("an n-gram has a word");
        let context = earlier.iter().fold(Packed::ZERO, |context, word| context.prepend(word + 1, self.word_bits));
        let low = |stored_word: u32, weight: u32| {
            (u128::from(stored_word) << self.class_bits | u128::from(class)) << WEIGHT_BITS | u128::from(weight)
        };
        if !earlier.is_empty() {
            push(context.with_low(low(last + 1, probability)));
        }
        if words.len() < self.order {
            push(context.prepend(last + 1, self.word_bits).with_low(low(0, backoff)));
        }
    }

    #[inline(always)]
    fn fields<const W: usize>(&self, record: &Packed<W>) -> Fields {
        let mask = |bits: u32| (1 << bits) - 1;
        let word_and_class = (record.low() >> WEIGHT_BITS) as u64;
        let stored_word = (word_and_class >> self.class_bits & mask(self.word_bits)) as u32;
        let weight = record.tail() as u32;
        Fields {
            word: stored_word.checked_sub(1),
            class: (word_and_class & mask(self.class_bits)) as u32,
            weight: (weight != IMPLIED).then(|| f32::from_bits(weight)),
        }
    }

    /// The words of a record's n-gram, first to last.
    #[cold]
    fn words<const W: usize>(&self, record: &Packed<W>, context_length: usize) -> Vec<u32> {
        let context = (0..context_length).rev().map(|index| record.word(index, self.word_bits) - 1);
        context.chain(self.fields(record).word).collect()
    }
}

/// Something wrong with an n-gram.
pub(super) enum Flaw {
    /// Its context or suffix is not listed.
    Gap { words: Vec<u32>, class: u32 },
    /// It is listed twice, with different weights.
    Conflict { words: Vec<u32>, class: u32 },
}

/// Makes nodes of records. The probabilities in its nodes are logarithms.
pub(crate) struct Assembler {
    pub(super) layout: RecordLayout,
    pub(super) symbols: usize,
    pub(super) classes: usize,
    pub(super) root: Node,
    /// Whether a weight above the unigrams is only what an n-gram adds to the probability that backing off gives.
    pub takes_shares: bool,
}

#[derive(Default)]
pub(crate) struct Path {
    /// By length of context, less one.
    nodes: Vec<Node>,
    /// By class, the back-off of the context in hand.
    backoffs: Vec<Option<f32>>,
}

/// The sorted records of one context.
struct ContextRecords<'r, 'a, const W: usize> {
    reader: &'r mut SpillReader<'a, Packed<W>>,
    context: Packed<W>,
    length: usize,
    context_mask: Packed<W>,
}

impl<const W: usize> ContextRecords<'_, '_, W> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<Packed<W>>> {
        let has_more = !self.reader.at_end() && self.reader.peek()?.and(&self.context_mask) == self.context;
        has_more.then(|| self.reader.read()).transpose()
    }
}

impl Assembler {
    /// Visits each context with its length and last word. N-grams with flaws are left out.
    #[inline(always)]
    pub(super) fn read<const W: usize>(
        &self,
        sorted: &SpillBuffer,
        path: &mut Path,
        mut visit: impl FnMut(usize, u32, &Node),
        mut report: impl FnMut(Flaw),
    ) -> Result<()> {
        let RecordLayout { order, word_bits, .. } = self.layout;
        let masks: Vec<_> = (0..order as u32).map(|length| Packed::<W>::top_mask(length * word_bits)).collect();
        let context_mask = masks[order - 1];
        // A table, to spare a division.
        let words_in_bits: Vec<_> = (0..=64 * W as u32).map(|bits| bits.div_ceil(word_bits) as u8).collect();
        path.nodes.resize_with(order - 1, Node::default);
        path.backoffs.resize(self.classes, None);
        // By length, the contexts that the nodes of the path stand for.
        let mut contexts = vec![Packed::ZERO; order];
        let mut last_length = 0;
        let mut reader = sorted.reader::<Packed<W>>();
        while !reader.at_end() {
            let context = reader.peek()?.and(&context_mask);
            let length = usize::from(words_in_bits[context.used_bits() as usize]);
            let (shorter, rest) = path.nodes.split_at_mut(length - 1);
            if length > last_length
                && let Some(parent) = shorter.last_mut()
            {
                parent.index_successors(self.symbols);
            }
            let has_suffix = contexts[length - 1] == context.and(&masks[length - 1]);
            let parent = has_suffix.then(|| shorter.last().unwrap_or(&self.root));
            let node = &mut rest[0];
            node.word = context.word(length - 1, word_bits) - 1;
            let records = ContextRecords { reader: &mut reader, context, length, context_mask };
            self.fill(node, records, parent, &mut path.backoffs, &mut report)?;
            contexts[length] = context;
            last_length = length;
            visit(length, context.word(0, word_bits) - 1, node);
        }
        Ok(())
    }

    /// `backoffs` must be all absent, and is left so.
    #[inline(always)]
    fn fill<const W: usize>(
        &self,
        node: &mut Node,
        mut records: ContextRecords<W>,
        parent: Option<&Node>,
        backoffs: &mut [Option<f32>],
        report: &mut impl FnMut(Flaw),
    ) -> Result<()> {
        let length = records.length;
        let has_classes = self.classes > 1;
        let key_mask = Packed::<W>::top_mask(64 * W as u32 - WEIGHT_BITS);
        let mut previous = Packed::ZERO;
        node.backoffs.clear();
        node.successors.clear();
        while let Some(record) = records.next()? {
            let Fields { word, class, weight } = self.layout.fields(&record);
            if record.and(&key_mask) == previous.and(&key_mask) {
                if record != previous && weight.is_some() {
                    report(Flaw::Conflict { words: self.layout.words(&record, length), class });
                }
                continue;
            }
            previous = record;
            let weight = weight.map(|weight| if has_classes { weight.max(MIN_CLASS_WEIGHT) } else { weight });

            let Some(word) = word else {
                let backoff = weight.filter(|&backoff| backoff != 0.0).unwrap_or(0.0);
                node.backoffs.push((class, backoff));
                backoffs[class as usize] = Some(backoff);
                continue;
            };
            let find = |parent: &Node| {
                if has_classes { parent.find::<true>(word, class) } else { parent.find::<false>(word, 0) }
            };
            let Some((backoff, (suffix, lower))) = backoffs[class as usize].zip(parent.and_then(find)) else {
                report(Flaw::Gap { words: self.layout.words(&record, length), class });
                continue;
            };
            let backed_off = backoff + lower;
            let probability = match weight {
                Some(share) if self.takes_shares => add_logs(share, backed_off).min(0.0),
                _ => weight.unwrap_or(backed_off),
            };
            let weight = if has_classes { probability - backed_off } else { probability };
            node.successors.push(Successor { word, class, weight, probability, suffix, listed: true });
        }
        for &(class, _) in &node.backoffs {
            backoffs[class as usize] = None;
        }
        Ok(())
    }
}

/// The base-10 log of a sum, from those of its parts.
fn add_logs(a: f32, b: f32) -> f32 {
    let (high, low) = (a.max(b), a.min(b));
    high + crate::lm::log10(1.0 + ((low - high) * std::f32::consts::LOG2_10).exp2())
}

impl Walk for Assembler {
    type Shard = SpillBuffer;
    type Path = Path;

    fn root(&self) -> &Node {
        &self.root
    }

    fn walk(&self, sorted: &SpillBuffer, path: &mut Path, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        let visit = |length, _, node: &Node| visit(length, node);
        let report = |_| unreachable!("flaws were mended");
        with_limbs!(self.layout.bits(), W => self.read::<W>(sorted, path, visit, report))
    }
}
