//! The third pass: the adjusted counts of a corpus, ready to be turned into probabilities.

use std::sync::Arc;

use anyhow::Result;

use super::adjust::{Adjuster, CountedShard, Task};
use super::discounts::Discounts;
use super::interpolate::{Smoothing, Walk, Walker};
use super::records::Records;
use crate::lm::packed::{Packed, with_limbs};
use crate::lm::sort::Sorter;
use crate::lm::table::Census;
use crate::parallel;
use crate::store::Scratch;

pub(in crate::lm) struct Counts {
    pub census: Census,
    /// By order, then by class.
    pub discounts: Vec<Vec<Discounts>>,
    pub smoothing: Smoothing,
    pub shards: CountedShards,
}

pub(in crate::lm) struct CountedShards {
    shards: Vec<CountedShard>,
    /// How many threads may walk the shards at once.
    pub workers: usize,
}

impl Counts {
    pub fn new(mut records: Records, task: Task) -> Result<Self> {
        let (scratch, order, symbols) = (records.scratch.clone(), records.layout.order, records.symbols);
        let tapes = std::mem::take(&mut records.tapes);
        let workers = workers(&scratch, symbols);
        let mut shards = Vec::new();
        let mut contexts = vec![Vec::with_capacity(symbols); order - 1];
        let adjusters: Vec<_> = with_limbs!(records.layout.bits(), W => {
            let new = |_| (Sorter::<W>::new(workers, &scratch), Adjuster::new(&records, task));
            let mut states: Vec<_> = (0..workers).map(new).collect();
            parallel::in_order(
                tapes.into_iter().enumerate().map(Ok),
                &mut states,
                |(sorter, adjuster), (shard, tapes)| {
                    let (words, mut previous) = (records.shards.words(shard), Packed::ZERO);
                    adjuster.start_shard(&words);
                    sorter.sort(&tapes, |sorted| {
                        adjuster.add(sorted, &mut previous);
                        Ok(())
                    })?;
                    adjuster.finish_shard(words)
                },
                |mut shard| {
                    contexts.iter_mut().zip(shard.contexts.drain(..)).for_each(|(all, part)| all.extend(part));
                    shards.push(shard);
                    Ok(())
                },
            )?;
            states.into_iter().map(|(_, adjuster)| adjuster).collect()
        });
        let totals = Adjuster::totals(adjusters)?;
        let estimate = |counts| Discounts::estimate(counts, task.settings.fallback_discounts);
        let discounts: Vec<Vec<_>> =
            totals.counts_of_counts.iter().map(|order| order.iter().map(estimate).collect()).collect();
        Ok(Self {
            smoothing: Smoothing::new(&totals, &discounts, symbols, task.with_words)?,
            census: Census::new(symbols, totals.listed, contexts)?,
            discounts,
            shards: CountedShards { shards, workers },
        })
    }
}

/// Each thread keeps some lists as long as the vocabulary.
fn workers(scratch: &Arc<Scratch>, symbols: usize) -> usize {
    scratch.workers(48 * symbols + (1 << 20))
}

impl CountedShards {
    /// The last pass. `work` walks one shard, on one thread per state; `consume` gets what it
    /// returns in the order of the shards.
    pub fn walk<S: Send, R: Send>(
        self,
        smoothing: &Smoothing,
        states: &mut [S],
        work: impl Fn(&mut S, Walk) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        parallel::in_order(
            self.shards.into_iter().map(Ok),
            &mut states.iter_mut().map(|state| (state, Walker::new(smoothing))).collect::<Vec<_>>(),
            |(state, walker), shard| work(state, walker.walk(&shard)),
            consume,
        )
    }
}
