//! Rounds weights as KenLM does: to the means of equally full bins (Federico and Bertoldi 2006).

use std::sync::Arc;

use crate::error::Result;
use crate::lm::pipeline::tree::{Tree, Walk};
use crate::lm::storage::centres::Centres;
use crate::lm::storage::kenlm::BackoffBits;
use crate::lm::storage::kenlm::format::Quantisation;
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillWriter};

/// The first two codes of a back-off are for -0 and 0.
const ZEROS: [f32; 2] = [-0.0, 0.0];

/// How the weights of one order are rounded.
pub(super) struct Quantiser {
    probabilities: Centres,
    /// Empty at the top order.
    backoffs: Centres,
}

impl Quantiser {
    /// One for each order from 2 up. Each thread holds the weights of one order in memory.
    pub fn for_each_order<T: Walk>(tree: &Tree<T>, bits: Quantisation, scratch: &Arc<Scratch>) -> Result<Vec<Self>> {
        let top = tree.counts.order();
        let new_lists = || Vec::from_iter((0..=top).map(|_| [SpillWriter::new(scratch), SpillWriter::new(scratch)]));
        let by_thread = tree.survey(new_lists, |by_order, length, node| {
            let [_, backoffs] = &mut by_order[length];
            if length > 1 && node.only_backoff() != 0.0 {
                backoffs.push(node.only_backoff());
            }
            let [probabilities, _] = &mut by_order[length + 1];
            node.listed().for_each(|(_, log10)| probabilities.push(log10));
        })?;
        let mut by_order = Vec::from_iter((0..=top).map(|_| [Vec::new(), Vec::new()]));
        for lists in by_thread {
            for (buffers, list) in by_order.iter_mut().flatten().zip(lists.into_iter().flatten()) {
                buffers.push(list.finish()?);
            }
        }
        let train = |(order, [probabilities, backoffs]): (usize, [Vec<SpillBuffer>; 2])| {
            let backoff_bins = if order == top { 0 } else { (1 << bits.backoff_bits) - ZEROS.len() };
            Ok(Self {
                probabilities: means_of_bins(probabilities, 1 << bits.probability_bits)?,
                backoffs: means_of_bins(backoffs, backoff_bins)?,
            })
        };
        let orders = by_order.into_iter().enumerate().skip(2).map(Ok);
        parallel::concat_on(&mut vec![(); tree.workers], orders, |(), weights| {
            train(weights).map(|quantiser| vec![quantiser])
        })
    }

    /// What each code stands for, as the file has it.
    pub fn values(&self) -> impl Iterator<Item = &f32> {
        let zeros = ZEROS.iter().filter(|_| !self.backoffs.0.is_empty());
        self.probabilities.0.iter().chain(zeros).chain(&self.backoffs.0)
    }

    #[inline(always)]
    pub fn probability_code(&self, log10: f32) -> u32 {
        self.probabilities.nearest(log10)
    }

    #[inline(always)]
    pub fn backoff_code(&self, backoff: BackoffBits) -> u32 {
        match backoff.backoff() {
            0.0 => u32::from(backoff != BackoffBits::DEAD_END),
            value => ZEROS.len() as u32 + self.backoffs.nearest(value),
        }
    }
}

/// An empty bin repeats the centre before it.
fn means_of_bins(buffers: Vec<SpillBuffer>, bins: usize) -> Result<Centres> {
    let mut values = Vec::with_capacity(buffers.iter().map(SpillBuffer::bytes).sum::<usize>() / size_of::<f32>());
    for buffer in buffers {
        buffer.pages::<f32>().try_for_each(|page| page.map(|page| values.extend_from_slice(&page)))?;
    }
    values.sort_unstable_by(f32::total_cmp);
    let bound = |bin: usize| (values.len() as u128 * bin as u128 / bins as u128) as usize;
    let mut centre = f32::NEG_INFINITY;
    let next_centre = |bin| {
        let values = &values[bound(bin)..bound(bin + 1)];
        if !values.is_empty() {
            let sum = values.iter().fold(0.0, |sum, &value| sum + f64::from(value));
            centre = (sum / f64::from(values.len() as f32)) as f32;
        }
        centre
    };
    Ok(Centres((0..bins).map(next_centre).collect()))
}
