//! Writing a language model: from text, or from other models. Each function returns warnings.

use std::path::PathBuf;

use itertools::Itertools;
use pyo3::prelude::*;

use super::keywords::{Reading, Writing};
use super::{job, with_keywords};
use crate::lm::{self, Builder, Loader, Settings};
use crate::text::Preprocessing;

/// The keywords that only `gramlet.build` has.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Estimation {
    order: usize,
    prune: Vec<u32>,
    tokenise: bool,
    lowercase: bool,
}

#[pyfunction]
pub fn build(
    python: Python,
    output: PathBuf,
    reading: Reading,
    estimation: Estimation,
    writing: Writing,
) -> PyResult<Vec<String>> {
    let Estimation { order, prune, tokenise, lowercase } = estimation;
    let Loader { unit, pieces, normalise, vocabulary, max_size, layout, limits, .. } = writing.loader()?;
    let unit = unit.unwrap_or_default();
    let builder = Builder {
        preprocessing: Preprocessing { unit, tokenise, lowercase, pieces, normalise, ..Preprocessing::default() },
        settings: Settings { order, prune, ..Settings::default() },
        vocabulary,
        max_size,
        layout,
        limits,
    };
    let guard = writing.guard(&reading.paths);
    let (_, warnings) =
        reading.feed(python, writing.threads, move |corpus| builder.write(corpus, guard.create(output)?))?;
    Ok(warnings)
}

#[pyfunction]
pub fn convert(python: Python, model: PathBuf, output: PathBuf, writing: Writing) -> PyResult<Vec<String>> {
    let (loader, guard) = (writing.loader()?, writing.guard(std::slice::from_ref(&model)));
    let model = job::run(python, writing.threads, move || loader.convert(model, guard.create(output)?))?;
    Ok(model.warnings().iter().map(with_keywords).collect())
}

/// `protected` has the files that the weights were tuned on.
#[pyfunction]
pub fn mix(
    python: Python,
    models: Vec<PathBuf>,
    weights: Vec<f64>,
    output: PathBuf,
    protected: Vec<PathBuf>,
    writing: Writing,
) -> PyResult<Vec<String>> {
    let (loader, guard) = (writing.loader()?, writing.guard(&[&models[..], &protected].concat()));
    let model = job::run(python, writing.threads, move || loader.mix(&models, &weights, guard.create(output)?))?;
    Ok(model.warnings().iter().map(with_keywords).collect())
}

#[pyfunction]
pub fn tune_weights(
    python: Python,
    models: Vec<PathBuf>,
    reading: Reading,
    writing: Writing,
) -> PyResult<(Vec<f64>, Vec<String>)> {
    let loader = writing.loader()?;
    reading.feed(python, writing.threads, move |corpus| {
        let models: Vec<_> = models.iter().map(|path| loader.open(path)).try_collect()?;
        lm::tune_weights(&models, corpus, &loader.limits)
    })
}
