//! The third pass: the adjusted counts of a corpus, ready to be turned into probabilities.

use std::sync::Arc;

use super::adjust::{Adjuster, CountedShard, Task};
use super::discounts::Discounts;
use super::interpolate::Smoothing;
use super::records::Records;
use crate::error::Result;
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::pipeline::packed::{Packed, with_limbs};
use crate::lm::pipeline::sort::Sorter;
use crate::lm::pipeline::tree::Tree;
use crate::parallel;
use crate::store::SpillBuffer;

impl Records {
    pub fn count(mut self, task: Task) -> Result<Tree<Smoothing>> {
        let unsorted = std::mem::take(&mut self.buffers);
        // Each thread keeps some lists as long as the vocabulary.
        let workers = self.scratch.workers(48 * self.symbols + (1 << 20));
        let mut adjusters: Vec<_> = (0..workers).map(|_| Adjuster::new(&self, task)).collect();
        let mut shards = Vec::new();
        let mut contexts = vec![Vec::with_capacity(self.symbols); self.layout.order - 1];
        let keep = |shard: CountedShard| {
            for (all, part) in contexts.iter_mut().zip(shard.contexts) {
                all.extend(part);
            }
            shards.push((shard.first_word, shard.buffers));
            Ok(())
        };
        with_limbs!(self.layout.bits(), W => self.adjust::<W>(unsorted, &mut adjusters, keep))?;

        let totals = Adjuster::totals(adjusters)?;
        let estimate = |counts| Discounts::estimate(counts, task.settings.fallback_discounts);
        let discounts = totals.counts_of_counts.iter().map(|order| order.iter().map(estimate).collect()).collect();
        Ok(Tree {
            counts: ModelCounts::new(self.symbols, totals.listed.clone(), contexts)?,
            classes: self.classes,
            walk: Smoothing::new(totals, discounts, &task)?,
            shards,
            workers,
        })
    }

    /// Sorts each shard and sweeps it, on a thread for each adjuster. `keep` gets the shards in order.
    fn adjust<const W: usize>(
        &self,
        shards: Vec<Arc<Vec<SpillBuffer>>>,
        adjusters: &mut [Adjuster],
        keep: impl FnMut(CountedShard) -> Result<()> + Send,
    ) -> Result<()> {
        let workers = adjusters.len();
        let mut states: Vec<_> =
            adjusters.iter_mut().map(|adjuster| (Sorter::<W>::new(workers, &self.scratch), adjuster)).collect();
        parallel::in_order(
            shards.into_iter().enumerate().map(Ok),
            &mut states,
            |(sorter, adjuster), (shard, buffers)| {
                let mut previous = Packed::ZERO;
                adjuster.start_shard(&self.shards.words(shard));
                sorter.sort(&buffers, |sorted| {
                    adjuster.add(sorted, &mut previous);
                    Ok(())
                })?;
                adjuster.finish_shard()
            },
            keep,
        )
    }
}
