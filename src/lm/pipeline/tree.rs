//! A model on its way to a file, as a tree of contexts in which a context's parent is its suffix.
//! Estimation and import both make one, and each writer takes either.

use crate::error::Result;
use crate::lm::pipeline::counts::ModelCounts;
use crate::parallel;

/// A word after a context, in one class.
#[derive(Clone, Copy)]
pub(crate) struct Successor {
    pub word: u32,
    pub class: u32,
    /// What a model stores. With one class that is the log probability; with several, what the
    /// n-gram adds to the log probability that backing off would give.
    pub weight: f32,
    /// For longer contexts to build on, on whatever scale the tree's maker likes.
    pub probability: f32,
    /// Where this word's successors start in the parent context.
    pub suffix: u32,
    /// Whether the n-gram goes into the model. The same for all classes of a word.
    pub listed: bool,
}

/// A context and its distribution in each class that has it.
#[derive(Default)]
pub(crate) struct Node {
    /// The context's first word, if the tree was made with words.
    pub word: u32,
    /// By successor, if the tree is being estimated and was asked for them.
    pub counts: Vec<u32>,
    /// Class and log weight, in no particular order.
    pub backoffs: Vec<(u32, f32)>,
    /// Sorted by word, then by class.
    pub successors: Vec<Successor>,
    /// For each word that follows, where its successors start. Other places hold stale values.
    starts: Vec<u32>,
}

impl Node {
    /// Must be called before [`find`](Self::find).
    pub fn index_successors(&mut self, symbols: usize) {
        if self.starts.is_empty() {
            self.starts = vec![0; symbols];
        }
        for (index, successor) in self.successors.iter().enumerate().rev() {
            self.starts[successor.word as usize] = index as u32;
        }
    }

    /// Where the word's successors start, and its probability in the class.
    #[inline(always)]
    pub fn find<const MANY: bool>(&self, word: u32, class: u32) -> Option<(u32, f32)> {
        let start = *self.starts.get(word as usize)?;
        let mut candidates = self.successors.get(start as usize..)?;
        if MANY {
            candidates = &candidates[..candidates.len().min(class as usize + 1)];
            candidates =
                &candidates[candidates.partition_point(|other| (other.word == word) & (other.class < class))..];
        }
        candidates
            .first()
            .filter(|found| found.word == word && found.class == class)
            .map(|found| (start, found.probability))
    }

    /// How many words follow in any class.
    pub fn distinct_words(&self) -> u64 {
        self.successors.chunk_by(|a, b| a.word == b.word).count() as u64
    }

    /// The back-off in a model of one class.
    #[inline(always)]
    pub fn only_backoff(&self) -> f32 {
        self.backoffs[0].1
    }

    /// The word and log probability of each successor that a model of one class lists.
    #[inline(always)]
    pub fn listed(&self) -> impl Iterator<Item = (u32, f32)> + Clone {
        self.successors.iter().filter(|successor| successor.listed).map(|successor| (successor.word, successor.weight))
    }
}

/// How the contexts of a shard are read.
pub(crate) trait Walk: Sync {
    type Shard: Send + Sync;
    /// One thread's path from the root to the context in hand.
    type Path: Default + Send + 'static;

    /// The empty context.
    fn root(&self) -> &Node;

    /// Visits each context with its length, after its suffix. Contexts of one length come sorted
    /// by their words read backwards, which is the order of their ids in a table.
    fn walk(&self, shard: &Self::Shard, path: &mut Self::Path, visit: impl FnMut(usize, &Node)) -> Result<()>;
}

pub(crate) struct Tree<T: Walk> {
    pub counts: ModelCounts,
    pub classes: usize,
    pub walk: T,
    /// The contexts that end in consecutive ranges of words, each with its first word.
    pub shards: Vec<(u32, T::Shard)>,
    /// How many threads may walk at once.
    pub workers: usize,
}

impl<T: Walk> Tree<T> {
    /// Visits every node but the root with one thread's state, and leaves the tree whole. Returns the states.
    pub fn survey<S: Send>(
        &self,
        new_state: impl Fn() -> S,
        visit: impl Fn(&mut S, usize, &Node) + Sync,
    ) -> Result<Vec<S>> {
        let mut states = Vec::from_iter((0..self.workers).map(|_| (new_state(), T::Path::default())));
        let work = |(state, path): &mut (S, T::Path), (first_word, shard): &(u32, T::Shard)| {
            let branch = Branch { first_word: *first_word, walk: &self.walk, shard, path };
            branch.for_each_dyn(&mut |length, node| visit(state, length, node))
        };
        parallel::in_order(self.shards.iter().map(Ok), &mut states, work, Ok)?;
        Ok(states.into_iter().map(|(state, _)| state).collect())
    }
}

/// One shard, ready to be walked.
pub(crate) struct Branch<'a, T: Walk> {
    pub first_word: u32,
    walk: &'a T,
    shard: &'a T::Shard,
    path: &'a mut T::Path,
}

impl<T: Walk> Branch<'_, T> {
    pub fn for_each(self, visit: impl FnMut(usize, &Node)) -> Result<()> {
        self.walk.walk(self.shard, self.path, visit)
    }

    /// The same with one copy of the walk's code, for visitors that do enough not to notice a call.
    pub fn for_each_dyn(self, visit: &mut dyn FnMut(usize, &Node)) -> Result<()> {
        self.for_each(visit)
    }
}

/// Runs `work` on each shard, on one thread per state, and frees the shard. `consume` gets the
/// results in order.
pub(crate) fn walk_shards<T: Walk, S: Send, R: Send>(
    walk: &T,
    shards: Vec<(u32, T::Shard)>,
    states: &mut [S],
    work: impl Fn(&mut S, Branch<T>) -> Result<R> + Sync,
    consume: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    parallel::in_order(
        shards.into_iter().map(Ok),
        &mut states.iter_mut().map(|state| (state, T::Path::default())).collect::<Vec<_>>(),
        |(state, path), (first_word, shard)| work(state, Branch { first_word, walk, shard: &shard, path }),
        consume,
    )
}
