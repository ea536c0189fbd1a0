//! The models of all classes as a plain sum over the n-grams of a text.

use smallvec::SmallVec;

use super::MulticlassEstimator;
use crate::error::Result;
use crate::lm::pipeline::tree::{self, Node, Walk};
use crate::text::UNKNOWN;

/// A context's back-off is taken back before an unknown token if the context is no longer than this.
/// Longer contexts are many, and the correction would double their terms for the sake of very few tokens.
const MAX_CORRECTED_CONTEXT: usize = 2;

/// Symbols, first to last.
type NgramSymbols = SmallVec<[u32; 8]>;

impl MulticlassEstimator {
    /// Visits n-grams, each with a class and a log weight. A class's [total](super::ClassTotals::log10) is the sum
    /// for all n-grams of a text, where the empty n-gram stands for each token that is scored.
    ///
    /// A back-off is counted at the end of its context, and not at the token after it.
    pub fn for_each_term(&self, mut visit: impl FnMut(&[u32], u16, f32) + Send) -> Result<()> {
        self.for_each_context(|context, node| {
            let mut ngram = NgramSymbols::from_slice(context);
            ngram.push(UNKNOWN);
            for &(class, backoff) in node.backoffs.iter().filter(|&&(_, backoff)| backoff != 0.0) {
                visit(context, class as u16, backoff);
                if (1..=MAX_CORRECTED_CONTEXT).contains(&context.len()) {
                    visit(&ngram, class as u16, -backoff);
                }
            }
            for successor in &node.successors {
                if successor.listed && successor.weight != 0.0 && successor.word != UNKNOWN {
                    ngram[context.len()] = successor.word;
                    visit(&ngram, successor.class as u16, successor.weight);
                }
            }
        })
    }

    /// Visits each n-gram that the models list, once, in an order that depends on the text alone.
    pub fn for_each_ngram(&self, mut visit: impl FnMut(&[u32]) + Send) -> Result<()> {
        self.for_each_context(|context, node| {
            let mut ngram = NgramSymbols::from_slice(context);
            ngram.push(UNKNOWN);
            for classes in node.successors.chunk_by(|a, b| a.word == b.word).filter(|classes| classes[0].listed) {
                ngram[context.len()] = classes[0].word;
                visit(&ngram);
            }
        })
    }

    fn for_each_context(&self, mut visit: impl FnMut(&[u32], &Node) + Send) -> Result<()> {
        let tree = self.count(None, true)?;
        visit(&[], tree.walk.root());
        let walk = |visit: &mut &mut (dyn FnMut(&[u32], &Node) + Send), branch: tree::Branch<_>| {
            // The context in hand lies at the end.
            let mut symbols = [UNKNOWN; crate::lm::MAX_ORDER];
            branch.for_each(|length, node| {
                let start = symbols.len() - length;
                symbols[start] = node.word;
                visit(&symbols[start..], node);
            })
        };
        tree::walk_shards(&tree.walk, tree.shards, &mut [&mut visit as _], walk, Ok)
    }
}
