//! Fits the members on everything and writes the classifier, within a size if one is given.
//!
//! To fit a size it gives up, in turn: what only describes the members, what is familiar, and the weights of the fused
//! tables that matter least.

use std::borrow::Borrow;

use itertools::Itertools;

use super::stacking::Rule;
use super::weighing::{Learners, Weighing};
use crate::classify::Dataset;
use crate::classify::classifier::{Classifier, ClassifierManifest, KIND};
use crate::classify::familiarity::SavedFamiliarity;
use crate::classify::members::fusion::Fusion;
use crate::classify::members::{FitContext, Learner, SavedMember};
use crate::error::{Error, Result, ensure};
use crate::fused::{Aim, Draft, Price, Terms, Usage};
use crate::store::{ModelWriter, Output};

/// No table has more in the manifest, nor more sections.
const MAX_TABLE_DESCRIPTION_BYTES: u64 = 640;
const SECTIONS_PER_TABLE: usize = 4;

/// What a file is to have.
#[derive(Clone, Copy)]
struct Contents<'a> {
    has_extras: bool,
    /// The labelled documents from which to learn what is familiar.
    familiar: Option<FitContext<'a>>,
    /// Without it, the tables are as the plan has them.
    max_size: Option<u64>,
}

impl Weighing<'_> {
    /// The members and their weights alone, in a temporary file.
    pub fn temporary_classifier(&self, learners: Learners, context: FitContext) -> Result<Classifier> {
        let contents = Contents { has_extras: true, familiar: None, max_size: None };
        self.write(learners, context, contents, None)
    }

    /// The learners have the documents of `context`, of which those of `labelled` have true labels.
    pub fn save(
        &self,
        learners: Learners,
        context: FitContext,
        labelled: FitContext,
        output: Option<Output>,
    ) -> Result<Classifier> {
        let familiar = (self.manifest.calibrated_on > 0 && self.manifest.multi_label.is_none()).then_some(labelled);
        let everything = Contents { has_extras: true, familiar, max_size: None };
        let Some(max_size) = context.training.max_size else {
            return self.write(learners, context, everything, output);
        };
        let whole = self.write(&learners, context, everything, None)?;
        if whole.file().bytes() <= max_size {
            output.map_or(Ok(()), |output| whole.file().save(output))?;
            return Ok(whole);
        }
        let extra_bytes: u64 = whole.manifest.members.iter().map(SavedMember::extra_bytes).sum();
        let familiar = familiar.filter(|_| whole.file().bytes() - extra_bytes + self.slack(&whole) <= max_size);
        drop(whole);
        self.write(&learners, context, Contents { has_extras: false, familiar, max_size: Some(max_size) }, output)
    }

    /// How far the size that is reckoned with while writing can lie above that of the file.
    fn slack(&self, whole: &Classifier) -> u64 {
        (1 + whole.manifest.fusion.tables.len() as u64) * 2 * MAX_TABLE_DESCRIPTION_BYTES
    }

    fn write<'l>(
        &self,
        learners: impl IntoIterator<Item: Borrow<Box<dyn Learner + 'l>>>,
        context: FitContext,
        contents: Contents,
        output: Option<Output>,
    ) -> Result<Classifier> {
        let file = ModelWriter::new(output, &context.data.scratch)?;
        let mut manifest = ClassifierManifest { max_size: contents.max_size, ..self.manifest.clone() };
        manifest.resources = file.value(&**context.resources)?;
        let mut fusion = Fusion::new(context.data, contents.has_extras);
        for (index, (learner, &weight)) in learners.into_iter().zip(&manifest.calibration.weights).enumerate() {
            let learner: &dyn Learner = &**learner.borrow();
            manifest.members.push(match (manifest.rule.is_linear(), weight != 0.0) {
                (true, true) => learner.fit_fused(&file, fusion.for_member(index, weight))?,
                (true, false) => learner.fit_for_details(&file, contents.has_extras)?,
                (false, _) => learner.fit(&file)?,
            });
        }
        if manifest.rule == Rule::Stack && manifest.calibrated_on == 0 && manifest.multi_label.is_none() {
            // Stacking adds the prior itself, and has nothing by which to take it out of the members' biases.
            fusion.drop_biases();
        }
        let terms;
        (manifest.fusion, terms) = fusion.finish()?;
        if let Some(FitContext { data, hold_out, .. }) = contents.familiar {
            let readings = terms.iter().map(|terms| terms.preprocessing.clone()).collect_vec();
            manifest.familiarity = Some(SavedFamiliarity::learn(data, hold_out, &self.evidence, &readings, &file)?);
        }

        let is_pruned = self.drop_weights > 0.0 || contents.max_size.is_some();
        let tables = Tables::new(&terms, is_pruned.then_some(context.data))?;
        let price = tables.price_for(self.drop_weights)?;
        let mut drafts = tables.drafts(price, Aim::Speed)?;
        if let Some(max_size) = contents.max_size {
            let rest = file.bytes_with(&manifest, SECTIONS_PER_TABLE * terms.len())
                + MAX_TABLE_DESCRIPTION_BYTES * (1 + terms.len() as u64);
            if rest + bytes(&drafts) > max_size {
                drafts = tables.shrink(price, rest, max_size)?;
                // It was measured with all the weights.
                manifest.held_out = None;
            }
        }
        manifest.fusion.tables = drafts.into_iter().map(|draft| draft.write(&file)).try_collect()?;
        Classifier::from_file(file.finish(KIND, &manifest)?)
    }
}

/// The terms of all tables, and if they are to be pruned, how much each is used.
struct Tables<'a> {
    terms: &'a [Terms],
    usages: Vec<Usage>,
}

impl<'a> Tables<'a> {
    fn new(terms: &'a [Terms], text: Option<&Dataset>) -> Result<Self> {
        let usages = text.iter().flat_map(|data| terms.iter().map(|terms| Usage::measure(terms, data.batches())));
        Ok(Self { terms, usages: usages.try_collect()? })
    }

    fn price_for(&self, loss: f64) -> Result<Price> {
        Price::for_loss(loss, self.terms.iter().zip(&self.usages))
    }

    fn drafts(&self, price: Price, aim: Aim) -> Result<Vec<Draft<'a>>> {
        let pruning = |index: usize| self.usages.get(index).map(|usage| (usage, price));
        self.terms.iter().enumerate().map(|(index, terms)| terms.draft(pruning(index), aim)).collect()
    }

    /// The tables at the lowest price, from `lowest` up, at which they fit beside the `rest` of the file.
    fn shrink(&self, lowest: Price, rest: u64, max_size: u64) -> Result<Vec<Draft<'a>>> {
        let mut best = self.drafts(Price::MAX, Aim::Size)?;
        let smallest = (rest + bytes(&best)).div_ceil(1024);
        ensure!(
            rest + bytes(&best) <= max_size,
            Error::settings(format_args!("the classifier cannot fit {max_size} bytes"))
                .with_advice(format!("the smallest size for this recipe and data is `max_size={smallest}K`"))
        );
        let mut prices = lowest.0..Price::MAX.0;
        while !prices.is_empty() {
            let middle = prices.start.midpoint(prices.end);
            let drafts = self.drafts(Price(middle), Aim::Size)?;
            if rest + bytes(&drafts) <= max_size {
                (best, prices.end) = (drafts, middle);
            } else {
                prices.start = middle + 1;
            }
        }
        Ok(best)
    }
}

fn bytes(drafts: &[Draft]) -> u64 {
    drafts.iter().map(Draft::bytes).sum()
}
