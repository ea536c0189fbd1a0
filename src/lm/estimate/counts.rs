//! The third pass: the adjusted counts of a corpus, ready to be turned into probabilities.

use super::adjust::{Adjuster, Task};
use super::discounts::Discounts;
use super::interpolate::Smoothing;
use super::records::Records;
use crate::error::Result;
use crate::lm::pipeline::counts::NgramCounts;
use crate::lm::pipeline::packed::{Packed, with_limbs};
use crate::lm::pipeline::sort::Sorter;
use crate::lm::pipeline::tree::Tree;
use crate::parallel;

impl Records {
    pub fn count(mut self, task: Task) -> Result<Tree<Smoothing>> {
        let buffers = std::mem::take(&mut self.buffers);
        // Each thread keeps some lists as long as the vocabulary.
        let workers = self.scratch.workers(48 * self.symbols + (1 << 20));
        let mut shards = Vec::new();
        let mut contexts = vec![Vec::with_capacity(self.symbols); self.layout.order - 1];
        let adjusters: Vec<_> = with_limbs!(self.layout.bits(), W => {
                    let new = |_| (Sorter::<W>::new(workers, &self.scratch), Adjuster::new(&self, task));
                    let mut states: Vec<_> = (0..workers).map(new).collect();
                    parallel::in_order(
                        buffers.into_iter().enumerate().map(Ok),
                        &mut states,
                        |(sorter, adjuster), (shard, buffers)| {
        let words = self.shards.words(shard);
        let mut previous = Packed::ZERO;
                            adjuster.start_shard(&words);
                            sorter.sort(&buffers, |sorted| {
                                adjuster.add(sorted, &mut previous);
                                Ok(())
                            })?;
                            adjuster.finish_shard()
                        },
                        |shard| {
                            for (all, part) in contexts.iter_mut().zip(shard.contexts) {
        all.extend(part);
        }
                            shards.push((shard.first_word, shard.buffers));
                            Ok(())
                        },
                    )?;
                    states.into_iter().map(|(_, adjuster)| adjuster).collect()
                });
        let totals = Adjuster::totals(adjusters)?;
        let estimate = |counts| Discounts::estimate(counts, task.settings.fallback_discounts);
        let discounts = totals.counts_of_counts.iter().map(|order| order.iter().map(estimate).collect()).collect();
        let counts = NgramCounts::new(self.symbols, totals.listed.clone(), contexts)?;
        Ok(Tree {
            counts,
            classes: self.classes,
            walk: Smoothing::new(totals, discounts, task.with_words)?,
            shards,
            workers,
        })
    }
}
