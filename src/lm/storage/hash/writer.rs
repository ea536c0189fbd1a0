//! Lays out a table in one sweep over its n-grams, holding only a partition at a time.

use bytemuck::{Pod, Zeroable};

use super::bucket::{Bucket, Shape, home};
use super::table::{SavedLevel, SavedTable};
use super::{ABSENT, RawEntry};
use crate::error::{Error, Result};
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::pipeline::packed::bits_for;
use crate::lm::storage::{ContextId, WordId};
use crate::store::{ModelWriter, Section, SectionWriter};

/// An n-gram on its way into a level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct NewNgram {
    pub context: ContextId,
    pub word: WordId,
    pub value: u32,
}

pub(crate) struct TableWriter<'a> {
    file: &'a ModelWriter,
    unigrams: Section,
    ngrams: Vec<u64>,
    /// By length of context, less one.
    pub(super) levels: Vec<LevelWriter<'a>>,
}

impl<'a> TableWriter<'a> {
    /// `unigrams` gives word and value. A model that can find a context's data from its id alone
    /// needs no context values.
    pub fn new(
        file: &'a ModelWriter,
        counts: &ModelCounts,
        unigrams: impl Iterator<Item = (u32, u32)>,
        has_context_values: bool,
    ) -> Result<Self> {
        let mut ids = IdCounters::new(counts, 1);
        let mut by_word = vec![RawEntry { context: ABSENT, value: 0 }; counts.symbols];
        for (word, value) in unigrams {
            by_word[word as usize] = RawEntry { context: ids.take(WordId(word)), value };
        }
        let unigrams = file.section(&by_word)?;
        let levels = (1..counts.order()).map(|length| LevelWriter::new(file, counts, length, has_context_values));
        Ok(Self { file, unigrams, ngrams: counts.ngrams.clone(), levels: levels.collect::<Result<_>>()? })
    }

    pub fn finish(self) -> Result<SavedTable> {
        let levels = self.levels.into_iter().map(|level| level.finish(self.file)).collect::<Result<_>>()?;
        Ok(SavedTable { ngrams: self.ngrams, unigrams: self.unigrams, levels })
    }
}

/// For each word, the id of the next n-gram that ends in it. N-grams arrive sorted by context, so those
/// that end in one word arrive in the order of their own ids.
struct IdCounters(Vec<ContextId>);

impl IdCounters {
    fn new(counts: &ModelCounts, order: usize) -> Self {
        if order == counts.order() {
            return Self(Vec::new());
        }
        let first_id = |word: u32| {
            let ids = counts.first_id(order, word)..counts.first_id(order, word + 1);
            if ids.is_empty() { ContextId::DEAD_END } else { ContextId(ids.start) }
        };
        Self((0..counts.symbols as u32).map(first_id).collect())
    }

    #[inline(always)]
    fn take(&mut self, word: WordId) -> ContextId {
        let Some(next) = self.0.get_mut(word.index()) else { return ContextId::DEAD_END };
        let id = *next;
        next.0 += u32::from(id != ContextId::DEAD_END);
        id
    }
}

pub(super) struct LevelWriter<'a> {
    shape: Shape,
    partitions: usize,
    ids: IdCounters,
    /// The first bucket of each partition so far, including the open one.
    directory: Vec<u32>,
    /// The n-grams of the partitions that are closed.
    ngrams: u64,
    /// The keys and entries of the open partition.
    pending: Vec<(u32, RawEntry)>,
    buckets: Vec<Bucket>,
    /// For each bucket, how many of its slots are filled.
    used: Vec<u8>,
    bucket_section: SectionWriter<'a>,
    /// Takes one value per context, in the order of their ids.
    pub context_values: SectionWriter<'a>,
}

impl<'a> LevelWriter<'a> {
    fn new(file: &'a ModelWriter, counts: &ModelCounts, length: usize, has_context_values: bool) -> Result<Self> {
        let contexts = counts.ids(length);
        let ngrams = counts.ngrams[length];
        let shape = Shape::new(bits_for(counts.symbols), contexts.into(), ngrams, length + 1 == counts.order());
        let partitions = shape.partition(ContextId(contexts - 1)) + 1;
        let values = if has_context_values { contexts as usize } else { 0 };
        let mut context_values = file.reserve(values * size_of::<u32>());
        if has_context_values {
            // That of the dead end.
            context_values.write(&[0_u32])?;
        }
        Ok(Self {
            shape,
            partitions,
            ids: IdCounters::new(counts, length + 1),
            directory: vec![0],
            ngrams: 0,
            pending: Vec::new(),
            buckets: Vec::new(),
            used: Vec::new(),
            bucket_section: file.reserve(shape.first_bucket(partitions, ngrams) as usize * size_of::<Bucket>()),
            context_values,
        })
    }

    /// Takes the next n-grams, in the order of their contexts' ids, and adds `base` to their values.
    pub fn add(&mut self, mut ngrams: &[NewNgram], base: u32) -> Result<()> {
        let shape = self.shape;
        loop {
            let open = self.directory.len() - 1;
            let (now, later) = ngrams.split_at(ngrams.partition_point(|ngram| shape.partition(ngram.context) <= open));
            self.pending.extend(now.iter().map(|ngram| {
                let entry = RawEntry { context: self.ids.take(ngram.word), value: ngram.value + base };
                (shape.key(ngram.context, ngram.word), entry)
            }));
            if later.is_empty() {
                return Ok(());
            }
            self.close_partition()?;
            ngrams = later;
        }
    }

    fn close_partition(&mut self) -> Result<()> {
        let Self { shape, directory, pending, buckets, used, .. } = self;
        self.ngrams += pending.len() as u64;
        let end = u32::try_from(shape.first_bucket(directory.len(), self.ngrams));
        let end = end.map_err(|_| Error::input("one order has too many n-grams for a table"))?;
        let count = end - directory[directory.len() - 1];
        directory.push(end);
        buckets.clear();
        buckets.resize(count as usize, Bucket::empty(*shape));
        used.clear();
        used.resize(count as usize, 0);

        // Every key gets a try at its own bucket before any moves on to a neighbour's.
        let mut insert = |at: u32, key, entry| buckets[at as usize].insert(*shape, &mut used[at as usize], key, entry);
        pending.retain(|&(key, entry)| !insert(home(key, count), key, entry));
        for (key, entry) in pending.drain(..) {
            let mut at = home(key, count);
            while !insert(at, key, entry) {
                at = if at + 1 == count { 0 } else { at + 1 };
            }
        }
        self.bucket_section.write(buckets)
    }

    fn finish(mut self, file: &ModelWriter) -> Result<SavedLevel> {
        while self.directory.len() <= self.partitions {
            self.close_partition()?;
        }
        Ok(SavedLevel {
            shape: self.shape,
            directory: file.section(&self.directory)?,
            buckets: self.bucket_section.finish()?,
            contexts: self.context_values.finish()?,
        })
    }
}
