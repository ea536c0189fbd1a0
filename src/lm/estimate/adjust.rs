//! Adjusted counts for every order, from one sweep over sorted records.
//!
//! The records are the leaves of a tree of contexts, in which a context's parent is its suffix.
//! When a context is complete it is written out, and counts once for its parent with each of its
//! successors, which is Kneser-Ney's count of distinct words before an n-gram.

use std::ops::Range;

use super::base::{Base, BaseKind};
use super::discounts::CountsOfCounts;
use super::records::{RecordLayout, Records};
use super::settings::Settings;
use crate::error::{Error, Result, ensure};
use crate::lm::pipeline::packed::Packed;
use crate::store::{SpillBuffer, SpillWriter};
use crate::text::{BEGIN, END, MARKS, UNKNOWN};

// A context is written as a header, its first word if words are wanted, and for each successor the
// word, the count, and the class if there are several. Flags take the two low bits of a header and
// of a successor's word.
pub(super) const FLAG_BITS: u32 = 2;
/// In a header: the context is the first child of its parent.
pub(super) const FIRST_CHILD: u32 = 1;
/// In a header: some longer context ends in this one.
pub(super) const HAS_CHILDREN: u32 = 2;
/// In a successor: the n-gram goes into the model.
pub(super) const LISTED: u32 = 1;
/// In a successor: its class gives the whole count to the back-off.
pub(super) const PRUNED: u32 = 2;

/// In place of a class: the n-gram occurs in the held-out fold.
const WANTED: u32 = u32::MAX;
/// A list of successors is merged when it has doubled, or first at this length.
const LONG_LIST: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Tally {
    /// The word above the class.
    key: u64,
    adjusted: u32,
    raw: u32,
}

impl Tally {
    fn new(word: u32, class: u32, count: u32) -> Self {
        Self { key: u64::from(word) << 32 | u64::from(class), adjusted: count, raw: count }
    }

    fn word(&self) -> u32 {
        (self.key >> 32) as u32
    }

    fn class(&self) -> u32 {
        self.key as u32
    }

    #[inline(always)]
    fn count_in(&self, by_class: &mut [CountsOfCounts]) {
        by_class[self.class() as usize][self.adjusted.min(5) as usize] += 1;
    }

    /// Adds `other` if it is for the same word and class, and says whether it was.
    #[inline(always)]
    fn absorb(&mut self, other: &Self) -> bool {
        let same = self.key == other.key;
        if same {
            self.adjusted = self.adjusted.saturating_add(other.adjusted);
            self.raw = self.raw.saturating_add(other.raw);
        }
        same
    }
}

/// The context of one length that is being counted, and what that length has produced.
#[derive(Default)]
struct Level {
    word: u32,
    successors: Vec<Tally>,
    /// How many sorted lists `successors` is made of.
    runs: usize,
    merge_at: usize,
    has_children: bool,
    context_threshold: u64,
    successor_threshold: u32,
    /// By class.
    counts_of_counts: Vec<CountsOfCounts>,
    listed: u64,
}

impl Level {
    #[inline(always)]
    fn merge(&mut self) {
        if self.runs > 1 {
            self.successors.sort_unstable_by_key(|tally| tally.key);
            self.successors.dedup_by(|later, earlier| earlier.absorb(later));
            self.runs = 1;
        }
    }

    /// Gives banned successors a raw count that every threshold prunes.
    #[inline(always)]
    fn forget(&mut self, banned: &[bool]) {
        if !banned.is_empty() {
            for tally in self.successors.iter_mut().filter(|tally| banned[tally.word() as usize]) {
                tally.raw = 0;
            }
        }
    }

    /// For the empty context, once it is complete.
    fn base_distribution(&self, records: &Records, task: &Task) -> Base {
        let threshold = self.successor_threshold;
        let mut words = Vec::new();
        // Every class can predict `<unk>` and `</s>`.
        let mut class_sizes = vec![2; records.classes];
        for tallies in self.successors.chunk_by(|a, b| a.word() == b.word()) {
            let word = tallies[0].word();
            let counted = || tallies.iter().filter(|tally| tally.class() != WANTED);
            let can_be_predicted =
                word != BEGIN && (word <= END || task.lists_all_symbols || pooled(tallies) > threshold.into());
            if can_be_predicted {
                words.push((word, counted().map(|tally| u64::from(tally.adjusted)).sum()));
            }
            for tally in counted().filter(|tally| word > END && tally.raw > threshold) {
                class_sizes[tally.class() as usize] += 1;
            }
        }
        Base::new(task.base, task.settings, records.symbols, &words, &class_sizes)
    }

    #[inline(always)]
    fn bound_length(&mut self) {
        if self.successors.len() > self.merge_at {
            self.merge();
            self.merge_at = LONG_LIST.max(2 * self.successors.len());
        }
    }
}

/// What to count, besides the records.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub settings: &'a Settings,
    /// A fold to leave out. The model then lists only the n-grams needed to score that fold.
    pub held_out: Option<u16>,
    /// By id, the words whose n-grams are all pruned. May be empty.
    pub banned: &'a [bool],
    /// Whether every symbol is a unigram, however seldom it occurs.
    pub lists_all_symbols: bool,
    pub base: BaseKind,
    /// Whether the words of contexts are kept, which the default layout does not need.
    pub with_words: bool,
    /// Whether nodes have their counts, which pruning to a size needs.
    pub with_counts: bool,
}

/// The contexts of one shard. Index 0 of each list is for contexts of one word.
pub(super) struct CountedShard {
    pub first_word: u32,
    pub buffers: Vec<SpillBuffer>,
    /// How many contexts end in each word of the shard.
    pub contexts: Vec<Vec<u32>>,
}

/// The empty context, and the statistics that need the whole corpus. Lists are by order.
pub(super) struct Totals {
    pub unigrams: SpillBuffer,
    pub base: Base,
    pub counts_of_counts: Vec<Vec<CountsOfCounts>>,
    pub listed: Vec<u64>,
}

pub(super) struct Adjuster<'a> {
    records: &'a Records,
    task: Task<'a>,
    /// By length of context. The empty one stays open from shard to shard.
    levels: Vec<Level>,
    depth: usize,
    /// For a number of shared bits, the number of shared words.
    shared_words: Vec<u8>,
    buffers: Vec<SpillWriter<u32>>,
    first_word: u32,
    contexts: Vec<Vec<u32>>,
    overflowed: bool,
}

impl<'a> Adjuster<'a> {
    pub fn new(records: &'a Records, task: Task<'a>) -> Self {
        let RecordLayout { order, word_bits, .. } = records.layout;
        let level = |depth| Level {
            merge_at: LONG_LIST,
            context_threshold: task.settings.threshold(depth).into(),
            successor_threshold: task.settings.threshold(depth + 1),
            counts_of_counts: vec![CountsOfCounts::default(); records.classes],
            ..Level::default()
        };
        Self {
            records,
            task,
            levels: (0..order).map(level).collect(),
            depth: 0,
            shared_words: (0..=11 * 64).map(|bits| (bits / word_bits).min(order as u32) as u8).collect(),
            buffers: Vec::new(),
            first_word: 0,
            contexts: Vec::new(),
            overflowed: false,
        }
    }

    pub fn start_shard(&mut self, words: &Range<u32>) {
        self.first_word = words.start;
        self.buffers = self.levels[1..].iter().map(|_| SpillWriter::new(&self.records.scratch)).collect();
        self.contexts = vec![vec![0; words.len()]; self.buffers.len()];
    }

    /// Takes the next records of the shard. `previous` is the last one before them.
    pub fn add<const W: usize>(&mut self, records: &[Packed<W>], previous: &mut Packed<W>) {
        let layout = self.records.layout;
        for record in records {
            let shared = usize::from(self.shared_words[record.shared_bits(previous) as usize]);
            *previous = *record;
            if shared < self.depth || self.depth == 0 {
                self.close_down_to(shared);
                while self.depth + 1 < layout.order && self.levels[self.depth].word != BEGIN {
                    self.levels[self.depth + 1].word = record.word(self.depth, layout.word_bits);
                    self.depth += 1;
                }
            }
            let (word, tag, count) = layout.split(record.tail());
            let leaf = &mut self.levels[self.depth];
            let tally = match self.task.held_out {
                Some(fold) if fold == tag.fold => Tally::new(word, WANTED, 0),
                _ => Tally::new(word, tag.class.into(), count),
            };
            if let Some(last) = leaf.successors.last_mut() {
                if last.absorb(&tally) {
                    continue;
                }
                leaf.runs += 2 * usize::from(last.key > tally.key);
            }
            leaf.successors.push(tally);
        }
    }

    pub fn finish_shard(&mut self) -> Result<CountedShard> {
        self.close_down_to(0);
        let buffers = self.buffers.drain(..).map(SpillWriter::finish).collect::<Result<_>>()?;
        Ok(CountedShard { first_word: self.first_word, buffers, contexts: std::mem::take(&mut self.contexts) })
    }

    #[inline(always)]
    fn close_down_to(&mut self, depth: usize) {
        while self.depth > depth {
            if self.records.classes == 1 && self.task.held_out.is_none() {
                self.close::<true>();
            } else {
                self.close::<false>();
            }
            self.depth -= 1;
        }
    }

    /// Completes the deepest open context. `PLAIN` says that each word has a single tally.
    #[inline(always)]
    fn close<const PLAIN: bool>(&mut self) {
        let depth = self.depth;
        let last_word = self.levels[1].word;
        let banned = self.task.banned;
        let is_banned = !banned.is_empty() && self.levels[1..=depth].iter().any(|level| banned[level.word as usize]);
        let [parent, level] = &mut self.levels[depth - 1..=depth] else { unreachable!("the range has two levels") };
        level.merge();
        let mut occurrences = 0;
        let mut wanted = 0;
        for tally in &level.successors {
            parent.successors.push(Tally { adjusted: 1, ..*tally });
            if !PLAIN && tally.class() == WANTED {
                wanted += 1;
                continue;
            }
            occurrences += u64::from(tally.raw);
            self.overflowed |= tally.adjusted == u32::MAX;
            tally.count_in(&mut level.counts_of_counts);
        }
        parent.runs += 1;
        parent.bound_length();
        level.forget(banned);

        let is_needed = PLAIN || wanted > 0 || self.task.held_out.is_none();
        if occurrences > level.context_threshold && !is_banned && is_needed {
            let buffer = &mut self.buffers[depth - 1];
            let flags = u32::from(!parent.has_children) * FIRST_CHILD + u32::from(level.has_children) * HAS_CHILDREN;
            buffer.push(((level.successors.len() - wanted) as u32) << FLAG_BITS | flags);
            if self.task.with_words {
                buffer.push(level.word);
            }
            write_successors::<PLAIN>(level, buffer, self.records.classes, self.task.held_out.is_some(), 0);
            parent.has_children = true;
            let contexts = &mut self.contexts[depth - 1][(last_word - self.first_word) as usize];
            *contexts = contexts.saturating_add(1);
        }
        level.successors.clear();
        level.runs = 0;
        level.has_children = false;
        level.merge_at = LONG_LIST;
    }

    /// Joins what the threads have counted.
    pub fn totals(adjusters: Vec<Self>) -> Result<Totals> {
        let Self { records, task, mut levels, overflowed, .. } =
            adjusters.into_iter().reduce(Self::join).expect("there is a thread");
        let root = &mut levels[0];
        // The marks are in every model, whether or not they were seen.
        root.successors.extend((0..records.classes as u32).map(|class| Tally::new(UNKNOWN, class, 0)));
        let protected = if task.lists_all_symbols { records.symbols } else { MARKS.len() } as u32;
        root.successors.extend((BEGIN..protected).map(|word| Tally::new(word, 0, 0)));
        root.runs = 2;
        root.merge();
        root.forget(task.banned);
        let counted = || root.successors.iter().filter(|tally| tally.class() != WANTED);
        ensure!(
            !overflowed && counted().all(|tally| tally.adjusted < u32::MAX),
            Error::input(format_args!(
                "one n-gram occurs {} times or more, which is past the limit; use a higher order",
                u32::MAX
            ))
        );
        for tally in counted() {
            tally.count_in(&mut root.counts_of_counts);
        }
        let base = root.base_distribution(records, &task);

        let mut buffer = SpillWriter::new(&records.scratch);
        buffer.push((counted().count() as u32) << FLAG_BITS);
        write_successors::<false>(root, &mut buffer, records.classes, task.held_out.is_some(), protected);
        let (counts_of_counts, listed) = levels.into_iter().map(|level| (level.counts_of_counts, level.listed)).unzip();
        Ok(Totals { unigrams: buffer.finish()?, base, counts_of_counts, listed })
    }

    fn join(mut self, other: Self) -> Self {
        self.overflowed |= other.overflowed;
        for (ours, theirs) in self.levels.iter_mut().zip(other.levels) {
            ours.successors.extend(theirs.successors);
            ours.listed += theirs.listed;
            let counts = ours.counts_of_counts.as_flattened_mut().iter_mut();
            for (ours, theirs) in counts.zip(theirs.counts_of_counts.as_flattened()) {
                *ours += theirs;
            }
        }
        self
    }
}

/// How often a word follows a context in all classes together.
fn pooled(word: &[Tally]) -> u64 {
    word.iter().map(|tally| u64::from(tally.raw)).sum()
}

/// Words below `protected` are listed whatever their counts.
#[inline(always)]
fn write_successors<const PLAIN: bool>(
    level: &mut Level,
    buffer: &mut SpillWriter<u32>,
    classes: usize,
    only_wanted: bool,
    protected: u32,
) {
    for word in level.successors.chunk_by(|a, b| !PLAIN && a.word() == b.word()) {
        let is_wanted = !PLAIN && word[word.len() - 1].class() == WANTED;
        let is_protected = word[0].word() < protected;
        let is_frequent = pooled(word) > level.successor_threshold.into();
        let is_needed = PLAIN || is_wanted || !only_wanted;
        let listed = is_protected | is_frequent & is_needed;
        level.listed += u64::from(listed);
        for tally in &word[..word.len() - usize::from(is_wanted)] {
            let pruned = !is_protected & (tally.raw <= level.successor_threshold);
            buffer.push(tally.word() << FLAG_BITS | (u32::from(listed) * LISTED) | (u32::from(pruned) * PRUNED));
            buffer.push(tally.adjusted);
            if !PLAIN && classes > 1 {
                buffer.push(tally.class());
            }
        }
    }
}
