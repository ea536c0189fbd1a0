//! Training and classifying, for the scikit-learn estimator and for Spark.

use std::collections::HashMap;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use super::texts::Texts;
use super::{choice, exception, job};
use crate::classify::{self, Predictor, Training};
use crate::corpus::Batch;
use crate::parallel;
use crate::recipe::Recipe;
use crate::resources::Files;
use crate::store::{Limits, ModelFile, Output};
use crate::text::label_key;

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
        ModelFile::from_bytes(bytes).and_then(classify::Classifier::from_file).map(Self).map_err(exception)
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
        let Settings { recipe, lowercase, seed, threads, vectors, clusters, lexicon, pairs } = settings;
        let plan = Recipe::load(&recipe.to_string_lossy()).map_err(exception)?.plan;
        let unlabelled = unlabelled.iter().map(|text| text.0.clone()).collect();
        let files = Files { vectors, clusters, lexicon, pairs };
        let data = data.0.clone();
        let training = Training { lowercase, seed, unlabelled, files, on_progress: None };
        if let Some(flag) = plan.unused(&training).first() {
            return Err(PyValueError::new_err(format!("the recipe {} makes no use of {}", plan.name, &flag[2..])));
        }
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

    /// The class of each label, however it is spelled.
    fn classes(&self, labels: Vec<String>) -> PyResult<Vec<usize>> {
        let known = self.0.labels();
        // Exact spellings come last and win, since a saved model may have both `1` and `1.0`.
        let mut classes: HashMap<_, _> = known.iter().map(|label| label_key(label)).zip(0..).collect();
        classes.extend(known.iter().cloned().zip(0..));
        let class = |label: &String| {
            let class = classes.get(label).or_else(|| classes.get(&label_key(label)));
            class.copied().ok_or_else(|| PyValueError::new_err(format!("the classifier has no label {label:?}")))
        };
        labels.iter().map(class).collect()
    }

    /// By text, then by class.
    fn probabilities<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        prior: &str,
        threads: job::Threads,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let prior = choice("prior", prior)?;
        job::figures(texts, threads, &self.0, move |classifier, corpus, workers| {
            let predict = |predictor: &mut Predictor, batch: Batch| {
                Ok(predictor
                    .predict_batch(&batch)
                    .into_iter()
                    .flat_map(|prediction| prediction.probabilities)
                    .collect())
            };
            let probabilities = parallel::concat_on(workers, corpus, || classifier.predictor(prior), predict)?;
            classifier.file().check()?;
            Ok(probabilities)
        })
    }
}
