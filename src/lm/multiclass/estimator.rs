//! Estimates the models of all classes at once, or joins models that were made elsewhere.

use std::path::Path;
use std::sync::Arc;

use super::ClassDescription;
use super::writer::{self, Subject};
use crate::error::{Error, Result, ensure};
use crate::lm::arpa::import;
use crate::lm::estimate::{BaseKind, Records, Settings, Task, Tokens};
use crate::lm::{Loader, log10};
use crate::store::{ModelWriter, Scratch};
use crate::text::{Interner, Preprocessing};

/// A sorted corpus, from which the full model and a model per fold can be estimated.
pub(crate) struct ClassEstimator {
    preprocessing: Preprocessing,
    settings: Settings,
    base: BaseKind,
    symbols: Interner,
    records: Records,
    scratch: Arc<Scratch>,
}

impl ClassEstimator {
    pub fn new(mut tokens: Tokens, preprocessing: &Preprocessing, settings: &Settings, base: BaseKind) -> Result<Self> {
        // Classes are compared by differences of weights, which must be finite.
        ensure!(
            !settings.fallback_discounts.contains(&0.0),
            Error::other("a classifier's fallback discounts must be above 0")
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
    pub fn write(&self, file: &ModelWriter, held_out: Option<u16>) -> Result<ClassDescription> {
        let tree = self.records.clone().count(Task {
            settings: &self.settings,
            banned: &[],
            held_out,
            base: self.base,
            with_words: false,
        })?;
        let subject = Subject {
            preprocessing: self.preprocessing.clone(),
            symbols: &self.symbols,
            base: tree.walk.base.by_word.iter().map(|&probability| log10(probability)).collect(),
            fallbacks: tree
                .walk
                .discounts
                .iter()
                .map(|order| order.iter().filter(|class| class.fallback).count())
                .collect(),
            scores_unknown: self.base == BaseKind::PerClass,
        };
        writer::write(tree, subject, file, &self.scratch)
    }
}

impl ClassDescription {
    /// Joins one existing model per class. Also returns warnings.
    pub fn join(
        paths: &[&Path],
        loader: &Loader,
        file: &ModelWriter,
        scratch: &Arc<Scratch>,
    ) -> Result<(Self, Vec<String>)> {
        let files = paths.iter().map(|path| loader.as_arpa(path)).collect::<Result<Vec<_>>>()?;
        let preprocessings = files.iter().map(|file| {
            Ok(loader.preprocessing(&file.name, file.preprocessing.clone(), file, true)?.unwrap_or_default())
        });
        let preprocessings = preprocessings.collect::<Result<Vec<_>>>()?;
        for (other, preprocessing) in files.iter().zip(&preprocessings) {
            ensure!(
                *preprocessing == preprocessings[0],
                Error::other(format_args!(
                    "{} and {} prepare their text differently, so their scores cannot be compared",
                    files[0].name, other.name
                ))
            );
        }
        let (tree, symbols, warnings) = import(files, &loader.import, scratch)?;
        let subject = Subject {
            preprocessing: preprocessings[0].clone(),
            symbols: &symbols,
            base: Vec::new(),
            fallbacks: Vec::new(),
            scores_unknown: false,
        };
        Ok((writer::write(tree, subject, file, scratch)?, warnings))
    }
}
