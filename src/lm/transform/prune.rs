//! Leaves out the n-grams that do least for the likelihood of the text that a model was made from.
//!
//! A word's probability is its own *share* after a context, plus the back-off times its probability after the suffix. The
//! share of an n-gram that is left out goes to the back-off, and its count to the n-gram's suffix (Siivola et al. 2007).
//! Without that, the lower orders of Kneser-Ney would stand in for contexts that they were not estimated for.

use std::sync::Arc;

use super::collected::{self, Collector, Unigram};
use super::singletons::SingletonShares;
use super::{from_log10, to_log10};
use crate::error::Result;
use crate::lm::pipeline::import::Imported;
use crate::lm::pipeline::tree::{self, Branch, Node, Tree, Walk};
use crate::lm::pipeline::view::TreeView;
use crate::store::Scratch;
use crate::text::{BEGIN, Interner};

/// A finished model has no counts. But each word gives about this count to the back-off, which shows their total.
const USUAL_DISCOUNT: f64 = 0.8;
/// What is freed is meant for the words that are left out, yet backing off gives those that stay a part of it. They give
/// back that part so many times, which was chosen on validation text.
const GIVEN_BACK: f64 = 2.0;
/// But they keep at least this much of their share.
const MIN_KEPT: f64 = 0.1;
/// Worths are told apart by their top bits, which makes steps of under 1%.
const DROPPED_BITS: u32 = 16;
/// Counts that threads add up are whole multiples of this, so that their order changes nothing.
const COUNT_UNIT: f64 = 1.0 / (1 << 20) as f64;

/// What an n-gram must gain in log likelihood, for each byte that it takes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Threshold(pub u32);

impl Threshold {
    /// No n-gram reaches it.
    pub const MAX: Self = Self((f32::INFINITY.to_bits() >> DROPPED_BITS) + 1);

    fn of(worth: f64) -> Self {
        Self((worth as f32).max(0.0).abs().to_bits() >> DROPPED_BITS)
    }
}

/// What pruning at one threshold keeps.
pub(super) struct Pruned {
    collectors: Vec<Collector>,
    /// By the root's successor, the counts that it inherits.
    inherited: Vec<u64>,
    /// By threshold, the bytes of the n-grams that just reach it. They depend a little on the one that was used.
    pub bytes: Vec<u64>,
}

/// The tree must have words. `costs` has the bytes of an n-gram of each order.
pub(super) fn prune(
    tree: &Tree<TreeView>,
    threshold: Threshold,
    costs: &[u32],
    singletons: Option<&SingletonShares>,
    scratch: &Arc<Scratch>,
) -> Result<Pruned> {
    let root = tree.walk.root();
    let unigrams = Vec::from_iter(root.successors.iter().map(|successor| from_log10(successor.weight)));
    let new_pruner = |_| Pruner {
        threshold,
        costs,
        singletons,
        unigrams: &unigrams,
        context: Vec::new(),
        levels: (1..tree.counts.order()).map(|_| Level::default()).collect(),
        collector: Collector::new(tree.counts.order(), scratch),
        inherited: vec![0; unigrams.len()],
        bytes: vec![0; Threshold::MAX.0 as usize],
    };
    let mut pruners = Vec::from_iter((0..tree.workers).map(new_pruner));
    let walk = |pruner: &mut Pruner, branch: Branch<TreeView>| {
        branch.for_each(|length, node| pruner.open(length, node))?;
        pruner.close_down_to(0);
        Ok(())
    };
    tree::walk_shards(&tree.walk, tree.shards.clone(), &mut pruners, walk, Ok)?;

    let mut pruned = Pruned { collectors: Vec::new(), inherited: Vec::new(), bytes: Vec::new() };
    for Pruner { collector, inherited, bytes, .. } in pruners {
        pruned.collectors.push(collector);
        for (all, own) in [(&mut pruned.inherited, inherited), (&mut pruned.bytes, bytes)] {
            all.resize(own.len(), 0);
            all.iter_mut().zip(own).for_each(|(all, own)| *all = all.saturating_add(own));
        }
    }
    Ok(pruned)
}

impl Pruned {
    /// The new model. `tree` and `symbols` are those that were pruned.
    pub fn into_tree(self, tree: &Tree<TreeView>, symbols: &Interner, scratch: &Arc<Scratch>) -> Result<Imported> {
        // In Kneser-Ney, each bigram counts once for its last word.
        let own_total = tree.counts.ngrams.get(1).map_or(1.0, |&bigrams| bigrams.max(1) as f64);
        let listed = tree.walk.root().successors.iter().zip(&self.inherited).filter(|(unigram, _)| unigram.listed);
        let counts = listed.map(|(unigram, &inherited)| {
            let count = own_total * from_log10(unigram.weight) + inherited as f64 * COUNT_UNIT;
            (unigram, if unigram.word == BEGIN { 0.0 } else { count })
        });
        let total: f64 = counts.clone().map(|(_, count)| count).sum();
        let unigrams = counts.map(|(unigram, count)| {
            let log10 = if unigram.word == BEGIN { unigram.weight } else { to_log10(count / total) };
            Unigram { id: unigram.word, spelling: symbols.symbol(unigram.word), log10 }
        });
        let mut imported = collected::into_tree(self.collectors, unigrams, symbols.len(), scratch)?;
        imported.tree.walk.takes_shares = true;
        Ok(imported)
    }
}

/// A word after a context.
#[derive(Clone, Copy)]
struct Entry {
    word: u32,
    /// Its index in the suffix.
    suffix: u32,
    is_listed: bool,
    /// It is if a longer n-gram that ends in it is, whatever its own gain.
    is_kept: bool,
    /// Before pruning: after this context, and after its suffix.
    probability: f64,
    lower: f64,
    /// Its share as a count, with what it inherits.
    count: f64,
}

/// A context whose longer ones are still being pruned.
#[derive(Default)]
struct Level {
    entries: Vec<Entry>,
    /// The back-off as a count.
    backoff_count: f64,
}

struct Pruner<'a> {
    threshold: Threshold,
    costs: &'a [u32],
    singletons: Option<&'a SingletonShares>,
    /// By the root's successor.
    unigrams: &'a [f64],
    /// Backwards.
    context: Vec<u32>,
    /// By length, less one.
    levels: Vec<Level>,
    collector: Collector,
    inherited: Vec<u64>,
    bytes: Vec<u64>,
}

impl Pruner<'_> {
    fn open(&mut self, length: usize, node: &Node) {
        self.close_down_to(length - 1);
        self.context.push(node.word);
        let backoff = from_log10(node.only_backoff());
        let words = node.successors.len();
        let total = match self.singletons {
            Some(_) => node.counts.iter().copied().map(f64::from).sum(),
            None => USUAL_DISCOUNT * words as f64 / backoff.clamp(1e-9, 1.0),
        };
        let (shorter, rest) = self.levels.split_at_mut(length - 1);
        let level = &mut rest[0];
        level.backoff_count = total * backoff;
        level.entries.clear();
        level.entries.extend(node.successors.iter().map(|successor| {
            let suffix = successor.suffix as usize;
            let lower = shorter.last().map_or_else(|| self.unigrams[suffix], |level| level.entries[suffix].probability);
            let is_listed = successor.listed && successor.word != BEGIN;
            let probability = if is_listed { from_log10(successor.weight) } else { 0.0 };
            let count = total * (probability - backoff * lower).max(0.0);
            Entry {
                word: successor.word,
                suffix: successor.suffix,
                is_listed,
                is_kept: false,
                probability,
                lower,
                count,
            }
        }));
        let Some(singletons) = self.singletons else { return };
        for (entry, _) in
            level.entries.iter_mut().zip(&node.counts).filter(|(entry, count)| entry.is_listed && **count == 1)
        {
            let share = singletons.get(length, words, entry.lower);
            level.backoff_count += entry.count - share;
            entry.count = share;
        }
    }

    fn close_down_to(&mut self, length: usize) {
        while self.context.len() > length {
            self.close();
            self.context.pop();
        }
    }

    /// Decides on the words after the longest open context.
    fn close(&mut self) {
        let Self { threshold, costs, context, levels, collector, inherited, bytes, .. } = self;
        let cost = costs[context.len()];
        let (shorter, rest) = levels.split_at_mut(context.len() - 1);
        let Level { entries, backoff_count } = &mut rest[0];
        let total = *backoff_count + entries.iter().map(|entry| entry.count).sum::<f64>();
        let mut freed = 0.0;
        for entry in entries.iter_mut().filter(|entry| entry.is_listed) {
            let reached = Threshold::of(gain(entry, *backoff_count, total) / f64::from(cost));
            bytes[reached.0 as usize] += u64::from(cost);
            entry.is_kept |= reached >= *threshold;
            let passed_on = if entry.is_kept { 0.0 } else { entry.count };
            freed += passed_on;
            match shorter.last_mut() {
                Some(suffix) => {
                    let suffix = &mut suffix.entries[entry.suffix as usize];
                    suffix.is_kept |= entry.is_kept;
                    suffix.count += passed_on;
                }
                None => {
                    let inherited = &mut inherited[entry.suffix as usize];
                    *inherited = inherited.saturating_add((passed_on / COUNT_UNIT) as u64);
                }
            }
        }

        let kept = || entries.iter().filter(|entry| entry.is_kept);
        let room = 1.0 - kept().map(|entry| entry.lower).sum::<f64>();
        let given_back = GIVEN_BACK * freed / room.max(f64::EPSILON);
        let mut left = *backoff_count + freed;
        for entry in kept() {
            let share = (entry.count - given_back * entry.lower).max(MIN_KEPT * entry.count);
            collector.add_probability(context, entry.word, to_log10(share / total));
            left += entry.count - share;
        }
        if kept().next().is_some() {
            collector.add_backoff(context, to_log10(left / total));
        }
    }
}

/// What the log likelihood would lose if a word's count went to the back-off: the relative entropy of Stolcke (1998).
#[inline(always)]
fn gain(entry: &Entry, backoff_count: f64, total: f64) -> f64 {
    let with = entry.count + backoff_count * entry.lower;
    let without = (backoff_count + entry.count) * entry.lower;
    let others = (total - with).max(f64::MIN_POSITIVE);
    with * (with / without).ln() + others * (others / (total - without)).ln()
}
