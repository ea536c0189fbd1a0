//! The last pass: probabilities and back-offs, from short contexts to long ones.

use anyhow::Result;

use super::adjust::{CountedShard, FIRST_CHILD, FLAG_BITS, HAS_CHILDREN, LISTED, PRUNED, Totals};
use super::discounts::Discounts;
use crate::store::TapeReader;

/// A word after a context, in one class.
#[derive(Clone, Copy)]
pub(in crate::lm) struct Follower {
    pub word: u32,
    pub class: u32,
    pub probability: f32,
    /// The part of the probability that backing off would give.
    pub inherited: f32,
    /// Where this word's followers start in the parent context.
    pub suffix: u32,
    /// Whether the n-gram goes into the model. The same for all classes of a word.
    pub listed: bool,
}

/// A context and its distribution in each class that has it.
#[derive(Default)]
pub(in crate::lm) struct Node {
    /// The context's first word, if the counts were made with words.
    pub word: u32,
    /// Class and weight, in no particular order.
    pub backoffs: Vec<(u32, f32)>,
    /// Sorted by word, then by class.
    pub followers: Vec<Follower>,
    /// For each word that follows, where its followers start. Other places hold stale values.
    starts: Vec<u32>,
}

impl Node {
    fn index_followers(&mut self, symbols: usize) {
        if self.starts.is_empty() {
            self.starts = vec![0; symbols];
        }
        for (index, follower) in self.followers.iter().enumerate().rev() {
            self.starts[follower.word as usize] = index as u32;
        }
    }

    /// Where the word's followers start, and its probability in the class.
    #[inline(always)]
    fn find<const MANY: bool>(&self, word: u32, class: u32) -> (u32, f32) {
        let start = self.starts[word as usize];
        let mut candidates = &self.followers[start as usize..];
        if MANY {
            candidates = &candidates[..candidates.len().min(class as usize + 1)];
            candidates =
                &candidates[candidates.partition_point(|other| (other.word == word) & (other.class < class))..];
        }
        (start, candidates[0].probability)
    }
}

/// What every shard needs: the discounts and the unigrams.
pub(in crate::lm) struct Smoothing {
    /// The empty context.
    pub root: Node,
    /// By word, the distribution that the unigrams back off to.
    pub base: Vec<f32>,
    /// By order, class and count.
    discounts: Vec<Vec<[f32; 4]>>,
    symbols: usize,
    with_words: bool,
}

impl Smoothing {
    pub(super) fn new(totals: &Totals, discounts: &[Vec<Discounts>], symbols: usize, with_words: bool) -> Result<Self> {
        let discounts: Vec<Vec<_>> =
            discounts.iter().map(|order| order.iter().map(Discounts::by_count).collect()).collect();
        let (mut root, mut reader) = (Node::default(), totals.unigrams.reader::<u32>());
        let (followers, base) = (reader.read()? >> FLAG_BITS, totals.base.clone());
        let mut masses = vec![Mass::EMPTY; discounts[0].len()];
        let interpolate = if masses.len() > 1 { interpolate::<true> } else { interpolate::<false> };
        interpolate(&mut root, &mut reader, followers, &discounts[0], &mut masses, |word, _| (0, base[word as usize]))?;
        root.index_followers(symbols);
        Ok(Self { root, base, discounts, symbols, with_words })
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

/// Reads a context's followers and gives each `(count - discount) / total + backoff * lower`.
#[inline(always)]
fn interpolate<const MANY: bool>(
    node: &mut Node,
    reader: &mut TapeReader<u32>,
    followers: u32,
    discounts: &[[f32; 4]],
    masses: &mut [Mass],
    lower: impl Fn(u32, u32) -> (u32, f32),
) -> Result<()> {
    node.followers.clear();
    node.backoffs.clear();
    // A single class keeps its sums in registers.
    let mut single = [Mass::EMPTY];
    let masses = if MANY { masses } else { &mut single };
    for _ in 0..followers {
        let (flagged, count) = (reader.read()?, reader.read()?);
        let (word, class) = (flagged >> FLAG_BITS, if MANY { reader.read()? } else { 0 });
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
        let (suffix, inherited) = lower(word, class);
        let kept = (f64::from(count) - taken) as f32;
        node.followers.push(Follower {
            word,
            class,
            probability: kept,
            inherited,
            suffix,
            listed: flagged & LISTED != 0,
        });
    }
    if !MANY {
        node.backoffs.push((0, 0.0));
    }
    for (class, backoff) in &mut node.backoffs {
        let mass = &mut masses[if MANY { *class as usize } else { 0 }];
        let per_count = 1.0 / mass.total;
        (mass.backoff, mass.per_count) = ((mass.freed * per_count) as f32, per_count as f32);
        *backoff = mass.backoff;
    }
    for follower in &mut node.followers {
        let mass = &masses[if MANY { follower.class as usize } else { 0 }];
        follower.inherited *= mass.backoff;
        follower.probability = (follower.probability * mass.per_count + follower.inherited).min(1.0);
    }
    if MANY {
        node.backoffs.iter().for_each(|&(class, _)| masses[class as usize] = Mass::EMPTY);
    }
    Ok(())
}

/// One thread's path from the root to the context in hand.
pub(super) struct Walker<'a> {
    smoothing: &'a Smoothing,
    /// Index 0 is for contexts of one word.
    path: Vec<Node>,
    masses: Vec<Mass>,
}

impl<'a> Walker<'a> {
    pub fn new(smoothing: &'a Smoothing) -> Self {
        let path = smoothing.discounts[1..].iter().map(|_| Node::default()).collect();
        Self { smoothing, path, masses: vec![Mass::EMPTY; smoothing.discounts[0].len()] }
    }

    pub fn walk<'b>(&'b mut self, shard: &'b CountedShard) -> Walk<'b> {
        Walk { smoothing: self.smoothing, path: &mut self.path, masses: &mut self.masses, shard }
    }
}

/// The contexts that end in one range of words.
pub(in crate::lm) struct Walk<'a> {
    smoothing: &'a Smoothing,
    path: &'a mut [Node],
    masses: &'a mut [Mass],
    shard: &'a CountedShard,
}

impl Walk<'_> {
    pub fn first_word(&self) -> u32 {
        self.shard.words.start
    }

    /// Visits each context with its length, after its suffix. Contexts of one length come sorted
    /// by their words read backwards, which is the order of their ids in a table.
    pub fn for_each(self, visit: impl FnMut(usize, &Node)) -> Result<()> {
        if self.masses.len() > 1 { self.run::<true>(visit) } else { self.run::<false>(visit) }
    }

    fn run<const MANY: bool>(self, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        let Self { smoothing, path, masses, shard } = self;
        let mut readers: Vec<_> = shard.tapes.iter().map(|tape| tape.reader::<u32>()).collect();
        if readers.first().is_none_or(TapeReader::at_end) {
            return Ok(());
        }
        let mut length = 1;
        loop {
            let (shorter, rest) = path.split_at_mut(length - 1);
            let (parent, node, reader) =
                (shorter.last().unwrap_or(&smoothing.root), &mut rest[0], &mut readers[length - 1]);
            let header = reader.read()?;
            if smoothing.with_words {
                node.word = reader.read()?;
            }
            let lower = |word, class| parent.find::<MANY>(word, class);
            interpolate::<MANY>(node, reader, header >> FLAG_BITS, &smoothing.discounts[length], masses, lower)?;
            visit(length, node);
            if header & HAS_CHILDREN != 0 {
                node.index_followers(smoothing.symbols);
                length += 1;
                continue;
            }
            while length > 1 && (readers[length - 1].at_end() || readers[length - 1].peek()? & FIRST_CHILD != 0) {
                length -= 1;
            }
            if length == 1 && readers[0].at_end() {
                return Ok(());
            }
        }
    }
}
