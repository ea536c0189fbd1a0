//! The best share of a corpus, found exactly and in flat memory from every document's figures.

use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::run::{Piece, Place, ShardPlan};
use crate::corpus::Batch;
use crate::error::Result;
use crate::lm::perplexity;
use crate::parallel::{self, Lane, Turns, lock};
use crate::store::{Limits, Scratch, SpillBuffer, SpillWriter};

/// Figures are read seldom and in order, so more memory would gain nothing.
const MEMORY_BYTES: u64 = 4 << 20;
const DIGIT_BITS: u32 = 16;

/// A document's row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct DocumentFigures {
    pub log10: f64,
    pub tokens: u64,
    pub oov: u64,
    /// Not a number unless there is a model to score against.
    pub difference: f64,
}

impl DocumentFigures {
    pub fn perplexity(&self) -> f64 {
        perplexity(self.log10, self.tokens)
    }

    /// The lower, the better.
    fn measure(&self) -> f64 {
        if self.difference.is_nan() { self.perplexity() } else { self.difference }
    }

    /// A number that sorts as the measure does.
    fn key(&self) -> u64 {
        let bits = self.measure().to_bits();
        if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
    }
}

pub(super) struct Ranking {
    /// In the order of the input.
    figures: SpillBuffer,
    /// The index of each shard's first document, and then the number of all.
    starts: Vec<u64>,
    /// The figures and the index of the worst document that is kept. Of equals, the earlier is the better.
    last_kept: Option<(DocumentFigures, u64)>,
}

impl Ranking {
    /// Scores every shard, with one of `scorers` on each thread.
    pub fn new<S: Send>(
        plan: &ShardPlan,
        share: f64,
        limits: &Limits,
        scorers: &mut [S],
        score: impl Fn(&mut S, &Batch, Place) -> Result<Vec<DocumentFigures>> + Sync,
    ) -> Result<Self> {
        let scratch = Scratch::new(&Limits { memory: Some(MEMORY_BYTES), ..limits.clone() })?;
        let all = Mutex::new((SpillWriter::new(&scratch), vec![0]));
        let keep = |part: Option<Vec<DocumentFigures>>| {
            let (figures, starts) = &mut *lock(&all);
            match part {
                Some(part) => figures.extend(&part),
                None => starts.push(figures.len() as u64),
            }
            Ok(())
        };
        let lanes =
            (0..plan.shards.len()).map(|shard| Lane { source: Box::new(plan.read(shard)), sink: Box::new(keep) });
        parallel::in_lanes(lanes, Turns::InOrder, scorers, |scorer, piece| match piece {
            Piece::Documents(batch, place, _) => {
                Ok((Some(score(scorer, &batch, place)?), batch.len() * size_of::<DocumentFigures>()))
            }
            Piece::End(_) => Ok((None, 0)),
        })?;
        let (figures, starts) = all.into_inner().expect("no worker panicked");
        let count = (share * figures.len() as f64).round() as u64;
        let figures = figures.finish()?;
        Ok(Self { last_kept: select(&figures, count)?, figures, starts })
    }

    /// The measure of the worst document that is kept.
    pub fn threshold(&self) -> Option<f64> {
        self.last_kept.map(|(figures, _)| figures.measure())
    }

    /// The figures of a batch that is read again, for those of its documents that are kept.
    pub fn kept(&self, batch: &Batch, place: Place) -> Result<Vec<Option<DocumentFigures>>> {
        let start = self.starts[place.shard] + place.document;
        let end = start + batch.len() as u64;
        if let Some(new) = batch.documents().last().filter(|_| end > self.starts[place.shard + 1]) {
            return Err(batch.fault(&new, "the input has grown since it was scored"));
        }
        let last_kept = self.last_kept.map(|(figures, index)| (figures.key(), index));
        let mut copy = Vec::new();
        let all = self.figures.slice::<DocumentFigures>(start as usize..end as usize, &mut copy)?.iter().zip(start..);
        Ok(all.map(|(figures, index)| (Some((figures.key(), index)) <= last_kept).then_some(*figures)).collect())
    }
}

/// The document with this rank from 1, with its index. Each pass settles one more digit of its key.
fn select(figures: &SpillBuffer, mut rank: u64) -> Result<Option<(DocumentFigures, u64)>> {
    if rank == 0 {
        return Ok(None);
    }
    let for_each = |visit: &mut dyn FnMut(&DocumentFigures)| -> Result<()> {
        parallel::check_interrupt()?;
        figures.pages().try_for_each(|page| page.map(|page| page.iter().for_each(&mut *visit)))
    };
    let mut key = 0;
    for shift in (0..u64::BITS).step_by(DIGIT_BITS as usize).rev() {
        let mut counts = vec![0_u64; 1 << DIGIT_BITS];
        for_each(&mut |figures| {
            let digits = figures.key() >> shift;
            if digits >> DIGIT_BITS == key {
                counts[digits as usize % (1 << DIGIT_BITS)] += 1;
            }
        })?;
        let mut digit = 0;
        while rank > counts[digit] {
            rank -= counts[digit];
            digit += 1;
        }
        key = key << DIGIT_BITS | digit as u64;
    }
    let mut found = None;
    let mut index = 0;
    for_each(&mut |figures| {
        if rank > 0 && figures.key() == key {
            rank -= 1;
            found = Some((*figures, index));
        }
        index += 1;
    })?;
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selecting_agrees_with_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        let differences = Vec::from_iter((0..3000).map(|_| f64::from(random.i32(-300..300)) / 7.0));
        let mut writer = SpillWriter::new(&Scratch::new(&Limits::default()).unwrap());
        for &difference in &differences {
            writer.push(DocumentFigures { difference, ..DocumentFigures::zeroed() });
        }
        let figures = writer.finish().unwrap();
        let mut sorted = Vec::from_iter(0..3000_u64);
        sorted.sort_by(|&a, &b| differences[a as usize].total_cmp(&differences[b as usize]));
        for rank in [1, 2, 3, 1499, 1500, 2999, 3000] {
            assert_eq!(select(&figures, rank).unwrap().unwrap().1, sorted[rank as usize - 1]);
        }
    }
}
