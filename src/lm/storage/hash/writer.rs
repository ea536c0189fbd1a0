//! Lays out a table in one sweep over its n-grams, holding only a partition at a time.

use bytemuck::{Pod, Zeroable};

use super::bucket::{Bucket, Shape, home};
use super::reader::{Description, LevelDescription};
use super::{ABSENT, DEAD_END, Found};
use crate::error::Result;
use crate::lm::pipeline::counts::NgramCounts;
use crate::lm::pipeline::packed::bits_for;
use crate::store::{ModelWriter, Section, SectionWriter};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub context: u32,
    pub word: u32,
    pub value: u32,
}

pub(crate) struct TableWriter<'a> {
    file: &'a ModelWriter,
    unigrams: Section,
    ngrams: Vec<u64>,
    /// Index 0 is for contexts of one word and the bigrams that follow them.
    pub levels: Vec<LevelWriter<'a>>,
}

impl<'a> TableWriter<'a> {
    /// `unigrams` gives word and value. A model that can find a context's data from its id alone
    /// needs no context values.
    pub fn new(
        file: &'a ModelWriter,
        counts: &NgramCounts,
        unigrams: impl Iterator<Item = (u32, u32)>,
        context_values: bool,
    ) -> Result<Self> {
        let ids = counts.cursors(1);
        let mut by_word = vec![Found { id: ABSENT, value: 0 }; counts.symbols];
        for (word, value) in unigrams {
            by_word[word as usize] = Found { id: ids.get(word as usize).copied().unwrap_or(DEAD_END), value };
        }
        let unigrams = file.section(&by_word)?;
        let levels = (1..counts.order()).map(|length| LevelWriter::new(file, counts, length, context_values));
        Ok(Self { file, unigrams, ngrams: counts.ngrams.clone(), levels: levels.collect::<Result<_>>()? })
    }

    pub fn finish(self) -> Result<Description> {
        let levels = self.levels.into_iter().map(|level| level.finish(self.file)).collect::<Result<_>>()?;
        Ok(Description { ngrams: self.ngrams, unigrams: self.unigrams, levels })
    }
}

pub(crate) struct LevelWriter<'a> {
    shape: Shape,
    partitions: usize,
    /// The id for the next n-gram that ends in each word. N-grams arrive sorted by context, so
    /// those that end in one word arrive in the order of their own ids.
    cursors: Vec<u32>,
    /// The first bucket of each partition so far, including the open one.
    directory: Vec<u32>,
    entries: u64,
    pending: Vec<(u32, Found)>,
    buckets: Vec<Bucket>,
    used: Vec<u8>,
    bucket_section: SectionWriter<'a>,
    /// Takes one value per context, in the order of their ids.
    pub contexts: SectionWriter<'a>,
}

impl<'a> LevelWriter<'a> {
    fn new(file: &'a ModelWriter, counts: &NgramCounts, length: usize, context_values: bool) -> Result<Self> {
        let ids = counts.ids(length);
        let entries = counts.ngrams[length];
        let shape = Shape::new(bits_for(counts.symbols), ids.into(), entries, length + 1 == counts.order());
        let partitions = shape.partition(ids - 1) + 1;
        let mut contexts = file.reserve(if context_values { ids as usize * size_of::<u32>() } else { 0 });
        if context_values {
            contexts.write(&[0_u32])?;
        }
        Ok(Self {
            shape,
            partitions,
            cursors: counts.cursors(length + 1),
            directory: vec![0],
            entries: 0,
            pending: Vec::new(),
            buckets: Vec::new(),
            used: Vec::new(),
            bucket_section: file.reserve(shape.first_bucket(partitions, entries) as usize * size_of::<Bucket>()),
            contexts,
        })
    }

    /// Takes the next n-grams, in the order of their contexts' ids, and adds `base` to their values.
    pub fn add(&mut self, mut entries: &[Entry], base: u32) -> Result<()> {
        loop {
            let shape = self.shape;
            let open = self.directory.len() - 1;
            let (now, later) =
                entries.split_at(entries.partition_point(|entry| shape.partition(entry.context) <= open));
            self.pending.extend(now.iter().map(|entry| {
                let cursor = self.cursors.get_mut(entry.word as usize);
                let id = cursor.map_or(DEAD_END, |next| std::mem::replace(next, *next + u32::from(*next != DEAD_END)));
                (shape.key(entry.context, entry.word), Found { id, value: entry.value + base })
            }));
            if later.is_empty() {
                return Ok(());
            }
            self.close_partition()?;
            entries = later;
        }
    }

    fn close_partition(&mut self) -> Result<()> {
        let Self { shape, directory, pending, buckets, used, .. } = self;
        self.entries += pending.len() as u64;
        let end = u32::try_from(shape.first_bucket(directory.len(), self.entries))?;
        let count = end - directory[directory.len() - 1];
        directory.push(end);
        buckets.clear();
        buckets.resize(count as usize, Bucket::empty(*shape));
        used.clear();
        used.resize(count as usize, 0);
        // Every key gets a try at its own bucket before any moves on to a neighbour's.
        let mut insert = |at: u32, key, found| buckets[at as usize].insert(*shape, &mut used[at as usize], key, found);
        pending.retain(|&(key, found)| !insert(home(key, count), key, found));
        for (key, found) in pending.drain(..) {
            let mut at = home(key, count);
            while !insert(at, key, found) {
                at = if at + 1 == count { 0 } else { at + 1 };
            }
        }
        self.bucket_section.write(buckets)
    }

    fn finish(mut self, file: &ModelWriter) -> Result<LevelDescription> {
        while self.directory.len() <= self.partitions {
            self.close_partition()?;
        }
        Ok(LevelDescription {
            shape: self.shape,
            directory: file.section(&self.directory)?,
            buckets: self.bucket_section.finish()?,
            contexts: self.contexts.finish()?,
        })
    }
}
