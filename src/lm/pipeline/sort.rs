//! Sorting more records than fit in memory: split by first word into shards, then sort each.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::packed::Packed;
use crate::error::Result;
use crate::store::{PAGE_BYTES, Scratch, SpillBuffer, SpillWriter};

/// Records per shard that a core's cache holds.
const SHARD_RECORDS: u64 = 1 << 15;

/// Consecutive ranges of word ids, about equally frequent. How they are cut changes no output.
pub(crate) struct Shards {
    of_word: Vec<u16>,
    bounds: Vec<u32>,
}

impl Shards {
    /// `writers` is how many pages will be open for each shard at once.
    pub fn new(frequencies: &[u64], max_shards: usize, writers: usize, scratch: &Scratch) -> Self {
        let total: u64 = frequencies.iter().sum();
        let max_shards = (scratch.working_bytes() / PAGE_BYTES / writers).clamp(1, max_shards);
        let share = SHARD_RECORDS.max(total.div_ceil(max_shards as u64));
        let mut bounds = vec![0];
        let mut of_word = Vec::with_capacity(frequencies.len());
        let mut filled = 0;
        for (word, frequency) in frequencies.iter().enumerate() {
            if filled >= share && bounds.len() < max_shards {
                bounds.push(word as u32);
                filled = 0;
            }
            filled += frequency;
            of_word.push(bounds.len() as u16 - 1);
        }
        bounds.push(frequencies.len() as u32);
        Self { of_word, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn words(&self, shard: usize) -> Range<u32> {
        self.bounds[shard]..self.bounds[shard + 1]
    }
}

/// One thread's records, dealt out to shards.
pub(crate) struct Scatter<'a, const W: usize> {
    shards: &'a Shards,
    bits: u32,
    buffers: Vec<SpillWriter<Packed<W>>>,
}

impl<'a, const W: usize> Scatter<'a, W> {
    pub fn new(shards: &'a Shards, bits: u32, scratch: &Arc<Scratch>) -> Self {
        Self { shards, bits, buffers: (0..shards.len()).map(|_| SpillWriter::new(scratch)).collect() }
    }

    #[inline(always)]
    pub fn push(&mut self, record: Packed<W>) {
        // A record with no context has other data on top, and any one shard will do for it.
        let shard = self.shards.of_word.get(record.word(0, self.bits) as usize).copied().unwrap_or(0);
        self.buffers[usize::from(shard)].push(record);
    }

    /// The buffers of all threads, by shard.
    pub fn gather(scatters: impl IntoIterator<Item = Self>) -> Result<Vec<Vec<SpillBuffer>>> {
        let mut shards: Vec<Vec<SpillBuffer>> = Vec::new();
        for scatter in scatters {
            shards.resize_with(scatter.buffers.len(), Vec::new);
            for (shard, buffer) in shards.iter_mut().zip(scatter.buffers) {
                shard.push(buffer.finish()?);
            }
        }
        Ok(shards)
    }
}

/// Sorts shards, one after another, in a buffer of bounded size.
pub(crate) struct Sorter<const W: usize> {
    records: Vec<Packed<W>>,
    max_records: usize,
    scratch: Arc<Scratch>,
}

impl<const W: usize> Sorter<W> {
    /// `workers` sorters share half of the working memory.
    pub fn new(workers: usize, scratch: &Arc<Scratch>) -> Self {
        let bytes = (scratch.working_bytes() / 2 / workers).max(4 * PAGE_BYTES);
        Self { records: Vec::new(), max_records: bytes / size_of::<Packed<W>>(), scratch: scratch.clone() }
    }

    /// Gives the records of `buffers` to `consume` in rising order, a slice at a time.
    pub fn sort(&mut self, buffers: &[SpillBuffer], mut consume: impl FnMut(&[Packed<W>]) -> Result<()>) -> Result<()> {
        let records = buffers.iter().map(SpillBuffer::bytes).sum::<usize>() / size_of::<Packed<W>>();
        let mut runs = Vec::new();
        self.records.clear();
        self.records.reserve_exact(records.min(self.max_records));
        for page in buffers.iter().flat_map(SpillBuffer::pages::<Packed<W>>) {
            let page = page?;
            if self.records.len() + page.len() > self.max_records {
                runs.push(self.sorted_run()?);
            }
            self.records.extend_from_slice(&page);
        }
        if runs.is_empty() {
            self.records.sort_unstable();
            return consume(&self.records);
        }
        runs.push(self.sorted_run()?);
        let readers = runs.iter().map(|run| {
            let mut reader = run.reader::<Packed<W>>();
            std::iter::from_fn(move || (!reader.at_end()).then(|| reader.read()))
        });
        // An error sorts first, so it ends the merge at once.
        for record in readers.kmerge_by(|a, b| a.as_ref().ok() < b.as_ref().ok()) {
            self.records.push(record?);
            if self.records.len() == 1024 {
                consume(&self.records)?;
                self.records.clear();
            }
        }
        consume(&self.records)
    }

    pub fn sort_to_buffer(&mut self, buffers: &[SpillBuffer]) -> Result<SpillBuffer> {
        let mut sorted = SpillWriter::new(&self.scratch);
        self.sort(buffers, |records| {
            sorted.extend(records);
            Ok(())
        })?;
        sorted.finish()
    }

    fn sorted_run(&mut self) -> Result<SpillBuffer> {
        self.records.sort_unstable();
        let mut run = SpillWriter::new(&self.scratch);
        run.extend(&self.records);
        self.records.clear();
        run.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Limits;

    #[test]
    fn records_come_out_sorted_within_any_memory() {
        let mut random = fastrand::Rng::with_seed(1);
        let records = (0..200_000).map(|_| Packed([random.u64(..)])).collect_vec();
        for memory in [1 << 20, 1 << 28] {
            let scratch = Scratch::new(&Limits { memory: Some(memory), temp_dir: None }).unwrap();
            let shards = Shards::new(&[50_000; 4], 3, 1, &scratch);
            let mut scatter = Scatter::new(&shards, 2, &scratch);
            for &record in &records {
                scatter.push(record);
            }
            let mut sorter = Sorter::<1>::new(1, &scratch);
            let mut sorted = Vec::new();
            for shard in Scatter::gather([scatter]).unwrap() {
                let buffer = sorter.sort_to_buffer(&shard).unwrap();
                sorted.extend(buffer.pages::<Packed<1>>().flat_map(|page| page.unwrap().into_owned()));
            }
            assert!(sorted == records.iter().copied().sorted().collect_vec());
        }
    }
}
