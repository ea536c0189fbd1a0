//! Sorted ARPA records as a tree of contexts.

use super::quantise::Centres;
use crate::error::Result;
use crate::lm::pipeline::packed::{Packed, with_limbs};
use crate::lm::pipeline::tree::{Node, Successor, Walk};
use crate::store::SpillBuffer;

/// In place of a weight: the n-gram is implied by a longer one. It sorts after any real weight.
pub(crate) const IMPLIED: u32 = u32::MAX;
/// Classes are compared by differences of weights, which must be finite.
pub(crate) const LOWEST_CLASS_WEIGHT: f32 = -1000.0;

/// A record holds, from the top, a context backwards; then in the lowest bits a word, a class and
/// a weight. Ids are stored plus one and the rest is zero, so a context sorts before those that
/// end in it. A record with no word holds the context's back-off.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub order: usize,
    pub word_bits: u32,
    pub class_bits: u32,
}

impl Layout {
    pub fn bits(&self) -> u32 {
        self.order as u32 * self.word_bits + self.class_bits + 32
    }

    /// Gives `push` the records of one n-gram above the unigrams, or a unigram's back-off.
    #[inline(always)]
    pub fn records<const W: usize>(
        &self,
        words: &[u32],
        class: u32,
        probability: u32,
        backoff: u32,
        mut push: impl FnMut(Packed<W>),
    ) {
        let (&last, earlier) = words.split_last().expect("an n-gram has a word");
        let context = earlier.iter().fold(Packed::ZERO, |context, word| context.prepend(word + 1, self.word_bits));
        let low = |word: u32, weight: u32| {
            (u128::from(word) << self.class_bits | u128::from(class)) << 32 | u128::from(weight)
        };
        if !earlier.is_empty() {
            push(context.with_low(low(last + 1, probability)));
        }
        if words.len() < self.order {
            push(context.prepend(last + 1, self.word_bits).with_low(low(0, backoff)));
        }
    }

    /// The stored word, the class and the weight.
    #[inline(always)]
    fn split<const W: usize>(&self, record: &Packed<W>) -> (u32, u32, u32) {
        let above = (record.low() >> 32) as u64;
        let mask = |bits: u32| (1 << bits) - 1;
        (
            (above >> self.class_bits & mask(self.word_bits)) as u32,
            (above & mask(self.class_bits)) as u32,
            record.tail() as u32,
        )
    }
}

/// Something wrong with the n-gram that has these words, in this class.
pub(crate) enum Flaw {
    /// Its context or suffix is not listed.
    Gap(Vec<u32>, u32),
    /// It is listed twice, with different weights.
    Conflict(Vec<u32>, u32),
}

pub(crate) struct Imported {
    pub(crate) layout: Layout,
    pub(crate) symbols: usize,
    pub(crate) classes: usize,
    /// Probabilities in nodes are logarithms.
    pub(crate) root: Node,
    /// By order, for probabilities and for back-offs.
    pub(crate) centres: Vec<[Centres; 2]>,
}

#[derive(Default)]
pub(crate) struct Path {
    nodes: Vec<Node>,
    /// By class, the back-off of the context in hand.
    backoffs: Vec<Option<f32>>,
}

impl Imported {
    /// Visits each context with its length and last word. N-grams with flaws are left out.
    #[inline(always)]
    pub(crate) fn read<const W: usize>(
        &self,
        sorted: &SpillBuffer,
        path: &mut Path,
        mut visit: impl FnMut(usize, u32, &Node),
        mut report: impl FnMut(Flaw),
    ) -> Result<()> {
        let Layout { order, word_bits, .. } = self.layout;
        let masks: Vec<_> = (0..order as u32).map(|length| Packed::<W>::top_mask(length * word_bits)).collect();
        let key_mask = Packed::<W>::top_mask(64 * W as u32 - 32);
        let mut contexts = vec![Packed::ZERO; order];
        let context_mask = masks[order - 1];
        let lengths: Vec<_> = (0..=64 * W as u32).map(|bits| bits.div_ceil(word_bits) as u8).collect();
        path.nodes.resize_with(order - 1, Node::default);
        path.backoffs.resize(self.classes, None);
        let mut reader = sorted.reader::<Packed<W>>();
        let mut previous = Packed::ZERO;
        let mut last_length = 0;
        while !reader.at_end() {
            let context = reader.peek()?.and(&context_mask);
            let length = usize::from(lengths[context.used_bits() as usize]);
            let (shorter, rest) = path.nodes.split_at_mut(length - 1);
            if length > last_length
                && let Some(parent) = shorter.last_mut()
            {
                parent.index_successors(self.symbols);
            }
            let parent =
                (contexts[length - 1] == context.and(&masks[length - 1])).then(|| shorter.last().unwrap_or(&self.root));
            let node = &mut rest[0];
            node.backoffs.clear();
            node.successors.clear();
            while !reader.at_end() && reader.peek()?.and(&context_mask) == context {
                let record = reader.read()?;
                let (word, class, bits) = self.layout.split(&record);
                let words = || {
                    (0..length)
                        .rev()
                        .map(|index| context.word(index, word_bits))
                        .chain([word])
                        .filter_map(|word| word.checked_sub(1))
                        .collect()
                };
                if record.and(&key_mask) == previous.and(&key_mask) {
                    if record != previous && bits != IMPLIED {
                        report(Flaw::Conflict(words(), class));
                    }
                    continue;
                }
                previous = record;
                let weight = (bits != IMPLIED)
                    .then(|| f32::from_bits(bits))
                    .map(|weight| if self.classes > 1 { weight.max(LOWEST_CLASS_WEIGHT) } else { weight });
                let Some(word) = word.checked_sub(1) else {
                    let backoff = weight
                        .filter(|&weight| weight != 0.0)
                        .map_or(0.0, |weight| self.centres[length - 1][1].round(weight));
                    node.backoffs.push((class, backoff));
                    path.backoffs[class as usize] = Some(backoff);
                    continue;
                };
                let find = |parent: &Node| {
                    if self.classes > 1 { parent.find::<true>(word, class) } else { parent.find::<false>(word, 0) }
                };
                let Some((backoff, (suffix, lower))) = path.backoffs[class as usize].zip(parent.and_then(find)) else {
                    report(Flaw::Gap(words(), class));
                    continue;
                };
                let probability = weight.map_or(backoff + lower, |weight| self.centres[length][0].round(weight));
                let weight = if self.classes > 1 { probability - (backoff + lower) } else { probability };
                node.successors.push(Successor { word, class, weight, probability, suffix, listed: true });
            }
            for &(class, _) in node.backoffs.iter() {
                path.backoffs[class as usize] = None;
            }
            (contexts[length], last_length) = (context, length);
            visit(length, context.word(0, word_bits) - 1, node);
        }
        Ok(())
    }
}

impl Walk for Imported {
    type Shard = SpillBuffer;
    type Path = Path;

    fn root(&self) -> &Node {
        &self.root
    }

    fn walk(&self, sorted: &SpillBuffer, path: &mut Path, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        let mut visit = |length, _, node: &Node| visit(length, node);
        with_limbs!(self.layout.bits(), W => self.read::<W>(sorted, path, &mut visit, |_| unreachable!("flaws were mended")))
    }
}
