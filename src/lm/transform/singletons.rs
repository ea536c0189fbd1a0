//! What an n-gram that was seen once is worth, by how far its suffix led one to expect it (Church and Gale 1991).
//!
//! Kneser-Ney gives them all one discount. Yet one that came as a surprise seldom comes again, and it is just these that
//! pruning would keep. So the discount is estimated apart for each degree of surprise.

use super::from_log10;
use crate::error::Result;
use crate::lm::pipeline::tree::{Node, Tree, Walk};
use crate::lm::pipeline::view::TreeView;

/// Each is for expectations four times as high as the last, up to 256.
const BINS: usize = 16;
/// Each bin also has so many n-grams that are like those of its whole order.
const PRIOR_NGRAMS: f64 = 20.0;

/// By length of context less one, and then by bin: what is left of a count of 1.
pub(super) struct SingletonShares(Vec<[f64; BINS]>);

/// `words` follow the context, and the one in question has this probability after the suffix.
#[inline(always)]
fn bin(words: usize, lower: f64) -> usize {
    let exponent = ((words as f64 * lower).to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i64 - 1023;
    (exponent.div_euclid(2) + 12).clamp(0, BINS as i64 - 1) as usize
}

/// One thread's counts of counts.
struct Tally {
    /// By length of context less one, and then by bin: the n-grams seen once and twice.
    seen: Vec<[[u64; 2]; BINS]>,
    /// By length, the log probabilities of the successors of the context in hand and of its suffixes.
    log10: Vec<Vec<f32>>,
}

impl SingletonShares {
    /// Nothing if the tree has no counts.
    pub fn estimate(tree: &Tree<TreeView>) -> Result<Option<Self>> {
        let (root, order) = (tree.walk.root(), tree.counts.order());
        if root.counts.is_empty() {
            return Ok(None);
        }
        let new_tally = || {
            let mut log10 = vec![Vec::new(); order];
            log10[0].extend(root.successors.iter().map(|successor| successor.weight));
            Tally { seen: vec![[[0; 2]; BINS]; order - 1], log10 }
        };
        let tallies = tree.survey(new_tally, Tally::add)?;
        let shares = |index: usize| {
            let seen = |bin: usize, count: usize| {
                tallies.iter().map(|tally| tally.seen[index][bin][count - 1]).sum::<u64>() as f64
            };
            let [all_once, all_twice] = [1, 2].map(|count| 1.0 + (0..BINS).map(|bin| seen(bin, count)).sum::<f64>());
            std::array::from_fn(|bin| {
                let once = seen(bin, 1) + PRIOR_NGRAMS;
                let twice = seen(bin, 2) + PRIOR_NGRAMS * all_twice / all_once;
                2.0 * twice / (once + 2.0 * twice)
            })
        };
        Ok(Some(Self((0..order - 1).map(shares).collect())))
    }

    /// After a context of this length with so many words, for the one that has this probability after the suffix.
    #[inline(always)]
    pub fn get(&self, length: usize, words: usize, lower: f64) -> f64 {
        self.0[length - 1][bin(words, lower)]
    }
}

impl Tally {
    fn add(&mut self, length: usize, node: &Node) {
        for (successor, &count) in
            node.successors.iter().zip(&node.counts).filter(|&(_, count)| (1..=2).contains(count))
        {
            let lower = from_log10(self.log10[length - 1][successor.suffix as usize]);
            self.seen[length - 1][bin(node.successors.len(), lower)][count as usize - 1] += u64::from(successor.listed);
        }
        self.log10[length].clear();
        self.log10[length].extend(node.successors.iter().map(|successor| successor.weight));
    }
}
