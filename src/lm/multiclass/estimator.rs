//! Estimates the models of all classes at once, or joins models that were made elsewhere.

use std::path::Path;
use std::sync::Arc;

use super::SavedMulticlass;
use super::writer::{self, Extras};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::estimate::{BaseKind, Records, Settings, Smoothing, Task, Tokens};
use crate::lm::pipeline::import::Imported;
use crate::lm::pipeline::tree::Tree;
use crate::lm::preprocessing::Purpose;
use crate::lm::{Discounts, Loader, log10};
use crate::store::{ModelWriter, Scratch};
use crate::text::{Interner, Preprocessing};

/// A sorted corpus, from which the full model and a model per fold can be estimated.
pub(crate) struct MulticlassEstimator {
    preprocessing: Preprocessing,
    settings: Settings,
    base: BaseKind,
    symbols: Interner,
    records: Records,
    scratch: Arc<Scratch>,
}

impl MulticlassEstimator {
    pub fn new(mut tokens: Tokens, preprocessing: &Preprocessing, settings: &Settings, base: BaseKind) -> Result<Self> {
        // Classes are compared by differences of weights, which must be finite.
        ensure!(
            !settings.fallback_discounts.contains(&0.0),
            Error::settings("a classifier's fallback discounts must be above 0")
        );
        let mut records = Records::gather(&mut tokens, settings.order)?;
        records.presort()?;
        Ok(Self {
            preprocessing: preprocessing.clone(),
            settings: settings.clone(),
            base,
            symbols: tokens.symbols,
            records,
            scratch: tokens.scratch,
        })
    }

    /// Writes the models into `file`. If a fold is held out, they know nothing of its text, and
    /// list only the n-grams that are needed to score it.
    pub fn write(&self, file: &ModelWriter, held_out: Option<u16>) -> Result<SavedMulticlass> {
        let tree = self.count(held_out, false)?;
        let extras = self.extras(&tree);
        writer::write(tree, extras, file, &self.scratch)
    }

    pub(super) fn extras(&self, tree: &Tree<Smoothing>) -> Extras<'_> {
        let fallbacks = |by_class: &Vec<Discounts>| by_class.iter().filter(|discounts| discounts.fallback).count();
        Extras {
            preprocessing: self.preprocessing.clone(),
            symbols: &self.symbols,
            base: tree.walk.base.by_word.iter().copied().map(log10).collect(),
            fallbacks: tree.walk.discounts.iter().map(fallbacks).collect(),
            scores_unknown: self.base == BaseKind::PerClass,
        }
    }

    pub(super) fn count(&self, held_out: Option<u16>, with_words: bool) -> Result<Tree<Smoothing>> {
        self.records.clone().count(Task {
            settings: &self.settings,
            banned: &[],
            lists_all_symbols: false,
            held_out,
            base: self.base,
            with_words,
            with_counts: false,
        })
    }

    /// The symbols of the corpus, in byte order.
    pub fn symbols(&self) -> &Interner {
        &self.symbols
    }

    pub fn into_symbols(self) -> Interner {
        self.symbols
    }
}

impl SavedMulticlass {
    /// Joins one existing model per class. Also returns warnings.
    pub fn join(
        paths: &[&Path],
        loader: &Loader,
        file: &ModelWriter,
        scratch: &Arc<Scratch>,
    ) -> Result<(Self, Vec<Message>)> {
        let (preprocessing, Imported { tree, symbols, warnings }) =
            loader.import_classes(paths, Purpose::Scoring, scratch)?;
        let preprocessing = preprocessing.unwrap_or_default();
        let extras =
            Extras { preprocessing, symbols: &symbols, base: Vec::new(), fallbacks: Vec::new(), scores_unknown: false };
        Ok((writer::write(tree, extras, file, scratch)?, warnings))
    }
}
