//! Labelled texts, the estimator's parameters, and evaluating.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;

use super::classifier::Classifier;
use super::texts::Texts;
use super::{choice, exception, job};
use crate::classify::{self, Adaptation, Plan, Training};
use crate::cli::results::{Extras, summary};
use crate::cli::rows::Style;
use crate::error::{Error, Result};
use crate::evaluate::{Experiment, Finding, Protocols, Testing};
use crate::recipe::Recipe;
use crate::resources::Files;
use crate::store::{Limits, parse_size};

#[pyclass(frozen, from_py_object, module = "gramlet._native")]
#[derive(Clone)]
pub struct Dataset(pub(super) classify::Dataset);

#[pymethods]
impl Dataset {
    /// `columns` are labels, genres and authors. Each may be empty. Several labels have `LABEL_SEPARATOR` between them.
    #[new]
    fn new(
        texts: &Bound<PyAny>,
        columns: [Vec<String>; 3],
        multi_label: bool,
        threads: job::Threads,
    ) -> PyResult<Self> {
        let read = if columns[0].is_empty() { classify::Dataset::read_unlabelled } else { classify::Dataset::read };
        let mut batches = Texts::new(texts)?;
        (batches.columns, batches.is_multi_label) = (columns, multi_label);
        job::stream(texts.py(), threads, batches, move |corpus| read(corpus, &Limits::default())).map(Self)
    }

    #[getter]
    fn labels(&self) -> &[String] {
        &self.0.labels()[self.0.is_multi_label().into()..]
    }
}

/// The attributes of the estimator, and the keywords of `fit`, that decide a classifier.
#[derive(FromPyObject)]
pub struct Settings {
    recipe: PathBuf,
    /// A dictionary in place of that.
    recipe_json: Option<String>,
    lowercase: bool,
    seed: u64,
    max_size: Option<String>,
    pub threads: job::Threads,
    vectors: Option<PathBuf>,
    clusters: Option<PathBuf>,
    lexicon: Vec<PathBuf>,
    pairs: Option<PathBuf>,
    unlabelled: Option<Dataset>,
    adapt_to: Option<Dataset>,
    expect_shares: Option<String>,
}

impl Settings {
    pub fn load(self) -> Result<(Plan, Training)> {
        let Self { recipe, lowercase, seed, vectors, clusters, lexicon, pairs, .. } = self;
        let name = recipe.to_string_lossy();
        let recipe = match self.recipe_json {
            Some(json) => {
                let table: toml::Table = serde_json::from_str(&json)
                    .map_err(|cause| Error::settings(format_args!("in the recipe: {cause}")))?;
                Recipe::parse(&name, &table.to_string())?
            }
            None => Recipe::load(&name)?,
        };
        let shares = self.expect_shares.map(|shares| shares.parse()).transpose()?;
        let training = Training {
            lowercase,
            seed,
            max_size: self.max_size.map(|size| parse_size(&size, 1)).transpose()?,
            unlabelled: self.unlabelled.into_iter().map(|text| text.0).collect(),
            adaptation: self.adapt_to.map(|sample| Adaptation { sample: sample.0, shares }),
            files: Files { vectors, clusters, lexicon, pairs },
            on_progress: None,
        };
        Plan::check_all_used(std::slice::from_ref(&recipe.plan), &training)?;
        Ok((recipe.plan, training))
    }
}

/// The keywords of `evaluate`, as attributes.
#[derive(FromPyObject)]
pub struct Evaluation {
    folds: Option<usize>,
    in_genre: bool,
    cross_genre: bool,
    adapt: bool,
    prior: String,
    expect_shares: Option<String>,
    reject: Option<f64>,
    min_confidence: f64,
    by_author: bool,
    top: Option<NonZeroUsize>,
}

/// Tests a classifier, or without one the settings. Returns the rows of `gramlet evaluate --json`, and warnings.
#[pyfunction]
pub fn evaluate(
    python: Python,
    model: Option<&Classifier>,
    data: Dataset,
    settings: Settings,
    asked: Evaluation,
) -> PyResult<(String, Vec<String>)> {
    let Evaluation { folds, in_genre, cross_genre, reject, min_confidence, by_author, top, .. } = asked;
    let shares = asked.expect_shares.map(|shares| shares.parse()).transpose().map_err(exception)?;
    let prior = choice("prior", &asked.prior)?;
    let testing =
        Testing { prior, shares, adapts: asked.adapt, reject, min_confidence, by_author, ..Testing::default() };
    let protocols = Protocols { folds, in_genre, cross_genre, ..Protocols::default() }.list();
    let model = model.map(|model| model.model.clone());
    job::run(python, settings.threads, move || {
        let (mut findings, mut warnings) = (Vec::new(), Vec::new());
        if let Some(classifier) = model {
            let (finding, warning) = Finding::of_model(&classifier, &data.0, &testing)?;
            findings.push(finding);
            warnings.extend(warning);
        } else {
            let (plan, training) = settings.load()?;
            let experiment = Experiment { main: data.0.metadata.len(), test: 0, data: data.0 };
            for protocol in protocols {
                for trial in experiment.trials(protocol, training.seed)? {
                    findings.push(trial.run(&plan, &training, &testing)?);
                    warnings.extend(trial.warnings);
                }
            }
        }
        let extras = Extras { coverage: testing.can_abstain(), top };
        Ok((String::from_utf8_lossy(&summary(&findings, extras, Style { json: true })).into(), warnings))
    })
}
