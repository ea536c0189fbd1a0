//! Training and classifying, for the scikit-learn estimator and for Spark.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use super::texts::Texts;
use super::{choice, exception, job, with_keywords};
use crate::classify::{self, Plan, Prediction, Predictor, Prior, Training};
use crate::corpus::Batch;
use crate::recipe::Recipe;
use crate::resources::Files;
use crate::store::{Limits, Output, parse_size};

#[pyclass(frozen, module = "gramlet._native")]
pub struct Dataset(classify::Dataset);

#[pymethods]
impl Dataset {
    /// `columns` are labels, genres and authors. Each may be empty.
    #[new]
    fn new(texts: &Bound<PyAny>, columns: [Vec<String>; 3], threads: job::Threads) -> PyResult<Self> {
        let read = if columns[0].is_empty() { classify::Dataset::read_unlabelled } else { classify::Dataset::read };
        let mut batches = Texts::new(texts)?;
        batches.columns = columns;
        job::stream(texts.py(), threads, batches, move |corpus| read(corpus, &Limits::default())).map(Self)
    }

    #[getter]
    fn labels(&self) -> &[String] {
        self.0.labels()
    }
}

#[pyclass(frozen, module = "gramlet._native")]
pub struct Classifier(classify::Classifier);

/// The attributes of the estimator that decide a classifier.
#[derive(FromPyObject)]
struct Settings {
    recipe: PathBuf,
    lowercase: bool,
    seed: u64,
    max_size: Option<String>,
    threads: job::Threads,
    vectors: Option<PathBuf>,
    clusters: Option<PathBuf>,
    lexicon: Vec<PathBuf>,
    pairs: Option<PathBuf>,
}

#[pymethods]
impl Classifier {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        classify::Classifier::from_bytes(bytes).map(Self).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, python: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(python, self.0.file().as_bytes()),)
    }

    #[staticmethod]
    fn open(python: Python, path: PathBuf) -> PyResult<Self> {
        python.detach(|| classify::Classifier::open(path)).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn train(python: Python, data: &Dataset, unlabelled: Option<&Dataset>, settings: Settings) -> PyResult<Self> {
        let Settings { recipe, lowercase, seed, max_size, threads, vectors, clusters, lexicon, pairs } = settings;
        let plan = Recipe::load(&recipe.to_string_lossy()).map_err(exception)?.plan;
        let unlabelled = unlabelled.iter().map(|text| text.0.clone()).collect();
        let files = Files { vectors, clusters, lexicon, pairs };
        let data = data.0.clone();
        let max_size = max_size.map(|size| parse_size(&size, 1)).transpose().map_err(exception)?;
        let training = Training { lowercase, seed, max_size, unlabelled, files, ..Training::default() };
        Plan::check_all_used(std::slice::from_ref(&plan), &training).map_err(exception)?;
        job::run(python, threads, move || plan.fit(&data, &training, None)).map(Self)
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        python.detach(|| self.0.file().save(Output::create(path)?)).map_err(exception)
    }

    #[getter]
    fn recipe(&self) -> &str {
        self.0.recipe()
    }

    #[getter]
    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    #[getter]
    fn calibration_warning(&self) -> Option<String> {
        self.0.calibration_warning().as_ref().map(with_keywords)
    }

    /// The class of each label, however it is spelled.
    fn classes(&self, labels: Vec<String>) -> PyResult<Vec<usize>> {
        self.0.classes(labels.iter().map(String::as_str)).map_err(exception)
    }

    #[getter]
    fn class_count(&self) -> usize {
        self.0.labels().len()
    }

    /// The classes that a predictor chooses among. Those in predictions are indices into them.
    fn allowed(&self, choices: Choices) -> PyResult<Vec<usize>> {
        let predictor = choices.apply(self.0.predictor(choices.prior()?)).map_err(exception)?;
        self.classes(predictor.labels().to_vec())
    }

    /// For each text: 1 if it is rejected, its class, and then the probability of each class.
    fn predictions<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        choices: Choices,
        threads: job::Threads,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        self.figures(texts, choices, threads, |prediction, figures| {
            figures.push(prediction.class as f64);
            figures.extend(&prediction.probabilities);
        })
    }

    /// For each text: 1 if it is rejected, and then at most `count` pairs of a class and its probability, the likeliest first.
    fn top<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        count: usize,
        choices: Choices,
        threads: job::Threads,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        self.figures(texts, choices, threads, move |prediction, figures| {
            figures.extend(prediction.top(count).flat_map(|(class, probability)| [class as f64, probability]));
        })
    }
}

/// The flags of `gramlet classify` that decide a prediction, as attributes.
#[derive(FromPyObject)]
struct Choices {
    prior: String,
    only: Option<Vec<String>>,
    reject: Option<f64>,
}

impl Choices {
    fn prior(&self) -> PyResult<Prior> {
        choice("prior", &self.prior)
    }

    fn apply<'a>(&self, mut predictor: Predictor<'a>) -> crate::Result<Predictor<'a>> {
        if let Some(labels) = &self.only {
            predictor = predictor.only(labels)?;
        }
        match self.reject {
            Some(share) => predictor.rejecting(share),
            None => Ok(predictor),
        }
    }
}

impl Classifier {
    /// Classifies the texts, and gives all the figures that `write` adds for them, each time after whether it is rejected.
    fn figures<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        choices: Choices,
        threads: job::Threads,
        write: impl Fn(&Prediction, &mut Vec<f64>) + Send + Sync + 'static,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let prior = choices.prior()?;
        job::figures(texts, threads, &self.0, move |classifier, corpus, workers| {
            let predictors =
                (0..workers).map(|_| choices.apply(classifier.predictor(prior))).collect::<crate::Result<_>>()?;
            let flatten = |_: &Batch, predictions: Vec<Prediction>| {
                let mut part = Vec::new();
                for prediction in &predictions {
                    part.push(prediction.is_rejected.into());
                    write(prediction, &mut part);
                }
                Ok(part)
            };
            let mut figures = Vec::new();
            let append = |part: Vec<f64>| {
                figures.extend(part);
                Ok(())
            };
            classifier.predict_on(predictors, corpus, flatten, append)?;
            Ok(figures)
        })
    }
}
