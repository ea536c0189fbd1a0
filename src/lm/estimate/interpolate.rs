//! The last pass: probabilities and back-offs, from short contexts to long ones.

use super::adjust::{FIRST_CHILD, FLAG_BITS, HAS_CHILDREN, LISTED, PRUNED, Task, Totals};
use super::base::Base;
use super::discounts::Discounts;
use crate::error::Result;
use crate::lm::log10;
use crate::lm::pipeline::tree::{Node, Successor, Walk};
use crate::store::{SpillBuffer, SpillReader};
use crate::text::BEGIN;

/// What every shard needs: the discounts and the unigrams.
pub(crate) struct Smoothing {
    root: Node,
    pub base: Base,
    /// By order, then by class.
    pub discounts: Vec<Vec<Discounts>>,
    /// By order, class and count.
    amounts: Vec<Vec<[f32; 4]>>,
    with_words: bool,
    with_counts: bool,
}

impl Smoothing {
    pub(super) fn new(totals: Totals, discounts: Vec<Vec<Discounts>>, task: &Task) -> Result<Self> {
        let Task { with_words, with_counts, .. } = *task;
        let Totals { unigrams, base, .. } = totals;
        let amounts: Vec<Vec<_>> =
            discounts.iter().map(|order| order.iter().map(Discounts::by_count).collect()).collect();
        let mut root = Node::default();
        let mut reader = unigrams.reader::<u32>();
        let successors = reader.read()? >> FLAG_BITS;
        let mut masses = vec![Mass::EMPTY; discounts[0].len()];
        let interpolate = if masses.len() > 1 { interpolate::<true> } else { interpolate::<false> };
        let lower = |word, class| (0, base.by_word[word as usize] * base.by_class[class as usize]);
        interpolate(&mut root, &mut reader, successors, &amounts[0], &mut masses, with_counts, lower)?;
        for (class, backoff) in &mut root.backoffs {
            *backoff += log10(base.by_class[*class as usize]);
        }
        // `<s>` is never predicted, and gets 0 as in KenLM.
        for begin in root.successors.iter_mut().filter(|successor| successor.word == BEGIN) {
            begin.weight = 0.0;
        }
        root.index_successors(base.by_word.len());
        Ok(Self { root, base, discounts, amounts, with_words, with_counts })
    }
}

/// The counts that follow a context in one class.
#[derive(Clone, Copy)]
struct Mass {
    total: f64,
    /// What discounting and pruning took.
    freed: f64,
    backoff: f32,
    per_count: f32,
}

impl Mass {
    const EMPTY: Self = Self { total: 0.0, freed: 0.0, backoff: 1.0, per_count: 0.0 };
}

/// Reads a context's successors and gives each `(count - discount) / total + backoff * lower`. `MANY` says
/// that there are several classes. `lower` gives where a word lies in the parent, and its probability there.
#[inline(always)]
fn interpolate<const MANY: bool>(
    node: &mut Node,
    reader: &mut SpillReader<u32>,
    successors: u32,
    discounts: &[[f32; 4]],
    masses: &mut [Mass],
    with_counts: bool,
    lower: impl Fn(u32, u32) -> (u32, f32),
) -> Result<()> {
    node.successors.clear();
    node.backoffs.clear();
    node.counts.clear();
    // A single class keeps its sums in registers.
    let mut single = [Mass::EMPTY];
    let masses = if MANY { masses } else { &mut single };
    for _ in 0..successors {
        let flagged = reader.read()?;
        let count = reader.read()?;
        let word = flagged >> FLAG_BITS;
        let class = if MANY { reader.read()? } else { 0 };
        let taken = if flagged & PRUNED != 0 {
            count.into()
        } else {
            f64::from(discounts[class as usize][count.min(3) as usize])
        };
        let mass = &mut masses[class as usize];
        if MANY && mass.total == 0.0 && count > 0 {
            node.backoffs.push((class, 0.0));
        }
        mass.total += f64::from(count);
        mass.freed += taken;
        if with_counts {
            node.counts.push(count);
        }
        // Until the sums are known, the two numbers are what is kept of the count and the lower probability.
        let (suffix, probability) = lower(word, class);
        let weight = (f64::from(count) - taken) as f32;
        node.successors.push(Successor { word, class, weight, probability, suffix, listed: flagged & LISTED != 0 });
    }
    if !MANY {
        node.backoffs.push((0, 0.0));
    }
    for (class, backoff) in &mut node.backoffs {
        let mass = &mut masses[if MANY { *class as usize } else { 0 }];
        let per_count = 1.0 / mass.total;
        mass.backoff = (mass.freed * per_count) as f32;
        mass.per_count = per_count as f32;
        *backoff = log10(mass.backoff);
    }
    for successor in &mut node.successors {
        let mass = &masses[if MANY { successor.class as usize } else { 0 }];
        let inherited = successor.probability * mass.backoff;
        successor.probability = (successor.weight * mass.per_count + inherited).min(1.0);
        if successor.listed {
            successor.weight = log10(if MANY { successor.probability / inherited } else { successor.probability });
        }
    }
    if MANY {
        for &(class, _) in &node.backoffs {
            masses[class as usize] = Mass::EMPTY;
        }
    }
    Ok(())
}

#[derive(Default)]
pub(crate) struct Path {
    /// By length of context, less one.
    nodes: Vec<Node>,
    /// By class.
    masses: Vec<Mass>,
}

impl Walk for Smoothing {
    /// A buffer for each length of context, from 1.
    type Shard = Vec<SpillBuffer>;
    type Path = Path;

    fn root(&self) -> &Node {
        &self.root
    }

    fn walk(
        &self,
        buffers: &Vec<SpillBuffer>,
        Path { nodes: path, masses }: &mut Path,
        visit: impl FnMut(usize, &Node),
    ) -> Result<()> {
        path.resize_with(buffers.len(), Node::default);
        masses.resize(self.amounts[0].len(), Mass::EMPTY);
        if masses.len() > 1 {
            self.run::<true>(buffers, path, masses, visit)
        } else {
            self.run::<false>(buffers, path, masses, visit)
        }
    }
}

impl Smoothing {
    fn run<const MANY: bool>(
        &self,
        buffers: &[SpillBuffer],
        path: &mut [Node],
        masses: &mut [Mass],
        mut visit: impl FnMut(usize, &Node),
    ) -> Result<()> {
        let mut readers: Vec<_> = buffers.iter().map(SpillBuffer::reader::<u32>).collect();
        let mut length = 1;
        while length > 1 || readers.first().is_some_and(|reader| !reader.at_end()) {
            let (shorter, rest) = path.split_at_mut(length - 1);
            let parent = shorter.last().unwrap_or(&self.root);
            let node = &mut rest[0];
            let reader = &mut readers[length - 1];
            let header = reader.read()?;
            if self.with_words {
                node.word = reader.read()?;
            }
            let lower = |word, class| parent.find::<MANY>(word, class).expect("every suffix was counted");
            interpolate::<MANY>(
                node,
                reader,
                header >> FLAG_BITS,
                &self.amounts[length],
                masses,
                self.with_counts,
                lower,
            )?;
            visit(length, node);
            if header & HAS_CHILDREN != 0 {
                node.index_successors(self.base.by_word.len());
                length += 1;
                continue;
            }
            // Back up to the longest length at which a sibling is still to come.
            while length > 1 && (readers[length - 1].at_end() || readers[length - 1].peek()? & FIRST_CHILD != 0) {
                length -= 1;
            }
        }
        Ok(())
    }
}
