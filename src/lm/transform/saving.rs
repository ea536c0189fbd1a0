//! Writes a tree as ARPA or as a `.gram` file, pruned to a size if one is given.

use std::sync::Arc;

use super::prune::{Pruned, Threshold, prune};
use super::singletons::SingletonShares;
use crate::error::{Error, Result, ensure};
use crate::lm::pipeline::import::Imported;
use crate::lm::pipeline::tree::Tree;
use crate::lm::pipeline::view::TreeView;
use crate::lm::storage::gram::{self, Origin};
use crate::lm::{Layout, Model};
use crate::store::{Output, Scratch};
use crate::text::Interner;

/// The search ends with a file that has this share of the size, or after so many files.
const CLOSE_ENOUGH: f64 = 0.99;
const MAX_TRIALS: usize = 8;
/// No file is smaller than its estimate by more than this factor.
const MAX_OVERESTIMATE: u64 = 4;

pub(crate) struct Saving<'a> {
    pub origin: Origin,
    pub layout: Layout,
    pub max_size: Option<u64>,
    /// Without one, the model lives in a temporary file.
    pub output: Option<Output>,
    pub scratch: &'a Arc<Scratch>,
}

impl Saving<'_> {
    /// The tree must have words.
    pub fn save(self, tree: Tree<TreeView>, symbols: Interner) -> Result<Model> {
        let model = match self.max_size {
            Some(max_size) => self.fit(&tree, &symbols, max_size)?,
            None if self.arpa().is_some() => self.temporary(tree, symbols)?,
            None => {
                return Model::from_file(gram::write(
                    tree,
                    symbols,
                    self.origin,
                    self.layout,
                    self.output,
                    self.scratch,
                )?);
            }
        };
        match (self.output, model.file()) {
            (Some(output), Some(file)) if !output.is_arpa() => file.save(output)?,
            (Some(output), _) => output.write_text(|out| model.write_arpa(&self.scratch.limits(), out))?,
            (None, _) => {}
        }
        Ok(model)
    }

    fn arpa(&self) -> Option<&Output> {
        self.output.as_ref().filter(|output| output.is_arpa())
    }

    fn temporary(&self, tree: Tree<TreeView>, symbols: Interner) -> Result<Model> {
        Model::from_file(gram::write(tree, symbols, self.origin.clone(), self.layout, None, self.scratch)?)
    }

    /// A model in a temporary file, with the size that it would be saved in.
    fn trial(&self, tree: Tree<TreeView>, symbols: Interner) -> Result<(Model, u64)> {
        let model = self.temporary(tree, symbols)?;
        let size = match self.arpa() {
            Some(output) => output.measure_text(|out| model.write_arpa(&self.scratch.limits(), out))?,
            None => model.file().map_or(0, |file| file.bytes()),
        };
        Ok((model, size))
    }

    /// By order, roughly the bytes of an n-gram.
    fn costs(&self, top: usize) -> Vec<u32> {
        let cost = |order: usize| {
            let if_context = |bytes: u32| if order < top { bytes } else { 0 };
            match (self.arpa(), self.layout) {
                (Some(output), _) if output.is_compressed() => 6 + if_context(2),
                (Some(_), _) => 10 + 5 * order as u32 + if_context(8),
                (None, Layout::Hash) => 11 + if_context(9),
                (None, Layout::Compact) => 2 + if_context(1),
            }
        };
        (1..=top).map(cost).collect()
    }

    /// The largest model that it finds within the size.
    fn fit(&self, tree: &Tree<TreeView>, symbols: &Interner, max_size: u64) -> Result<Model> {
        let costs = self.costs(tree.counts.order());
        let estimate: u64 = tree.counts.ngrams.iter().zip(&costs).map(|(count, &cost)| count * u64::from(cost)).sum();
        if estimate / MAX_OVERESTIMATE <= max_size {
            let (whole, size) = self.trial(tree.view(), symbols.clone())?;
            if size <= max_size {
                return Ok(whole);
            }
        }
        let singletons = SingletonShares::estimate(tree)?;
        let try_at = |threshold| {
            let mut pruned: Pruned = prune(tree, threshold, &costs, singletons.as_ref(), self.scratch)?;
            let bytes = std::mem::take(&mut pruned.bytes);
            let Imported { tree, symbols, .. } = pruned.into_tree(tree, symbols, self.scratch)?;
            self.trial(tree.view(), symbols).map(|(model, size)| (model, size, bytes))
        };
        let (mut best, floor, mut bytes) = try_at(Threshold::MAX)?;
        let can_be_compact = self.layout == Layout::Hash && self.arpa().is_none();
        ensure!(floor <= max_size, too_small(max_size, floor, can_be_compact));

        // The highest of these is known to fit.
        let mut thresholds = 0..Threshold::MAX.0;
        let mut bytes_per_estimate = 1.0;
        let aim = (1.0 + CLOSE_ENOUGH) / 2.0 * (max_size - floor) as f64;
        for _ in 0..MAX_TRIALS {
            if thresholds.is_empty() {
                break;
            }
            let threshold = lowest_within(&bytes, aim / bytes_per_estimate).clamp(thresholds.start, thresholds.end - 1);
            let (model, size);
            (model, size, bytes) = try_at(Threshold(threshold))?;
            let estimate: u64 = bytes[threshold as usize..].iter().sum();
            bytes_per_estimate = size.saturating_sub(floor).max(1) as f64 / estimate.max(1) as f64;
            if size > max_size {
                thresholds.start = threshold + 1;
                continue;
            }
            (best, thresholds.end) = (model, threshold);
            if size as f64 >= CLOSE_ENOUGH * max_size as f64 {
                break;
            }
        }
        Ok(best)
    }
}

/// The lowest threshold that n-grams of at most so many bytes reach.
fn lowest_within(bytes_by_threshold: &[u64], mut room: f64) -> u32 {
    let fits = |&&bytes: &&u64| {
        room -= bytes as f64;
        room >= 0.0
    };
    (bytes_by_threshold.len() - bytes_by_threshold.iter().rev().take_while(fits).count()) as u32
}

fn too_small(max_size: u64, smallest: u64, can_be_compact: bool) -> Error {
    let remedies = if can_be_compact { "`compact` or a smaller `vocabulary`" } else { "a smaller `vocabulary`" };
    Error::settings(format_args!("the model cannot fit {max_size} bytes")).with_advice(format!(
        "its words alone need `max_size={}K`; they take less with {remedies}",
        smallest.div_ceil(1024)
    ))
}
