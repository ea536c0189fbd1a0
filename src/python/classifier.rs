//! Classifying, for the scikit-learn estimator and for Spark.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use super::explaining::{self, Explained};
use super::training::{Dataset, Settings};
use super::{choice, exception, job, with_keywords};
use crate::classify::{self, Prediction, Predictor, Prior, Segment};
use crate::corpus::Batch;
use crate::parallel::lock;
use crate::store::Output;

self_cell::self_cell!(
    struct Session {
        owner: classify::Classifier,
        #[not_covariant]
        dependent: Predictor,
    }
);

#[pyclass(frozen, module = "gramlet._native")]
pub struct Classifier {
    pub(super) model: classify::Classifier,
    /// That of the last call for one text. A new predictor costs as much as a sentence does.
    last_session: Mutex<Option<(Choices, Session)>>,
}

type SpanRow = (Option<usize>, usize, usize, f64);

#[pymethods]
impl Classifier {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        classify::Classifier::from_bytes(bytes).map(Self::of).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, python: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(python, self.model.file().as_bytes()),)
    }

    #[staticmethod]
    fn open(python: Python, path: PathBuf) -> PyResult<Self> {
        python.detach(|| classify::Classifier::open(path)).map(Self::of).map_err(exception)
    }

    #[staticmethod]
    fn train(python: Python, data: &Dataset, settings: Settings) -> PyResult<Self> {
        let (data, threads) = (data.0.clone(), settings.threads);
        let (plan, training) = settings.load().map_err(exception)?;
        job::run(python, threads, move || plan.fit(&data, &training, None)).map(Self::of)
    }

    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        python.detach(|| self.model.file().save(Output::create(path)?)).map_err(exception)
    }

    #[getter]
    fn recipe(&self) -> &str {
        self.model.recipe()
    }

    #[getter]
    fn labels(&self) -> &[String] {
        self.model.labels()
    }

    #[getter]
    fn is_multi_label(&self) -> bool {
        self.model.is_multi_label()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.model.calibration_warning().iter().chain(&self.model.adaptation_warning()).map(with_keywords).collect()
    }

    fn explain(&self, python: Python, text: &str, choices: Choices) -> PyResult<Explained> {
        self.with_predictor(python, choices, |predictor| explaining::explain(predictor, text))
    }

    fn coloured(&self, python: Python, text: &str, choices: Choices) -> PyResult<String> {
        self.with_predictor(python, choices, |predictor| explaining::coloured(predictor, text))
    }

    /// Each with its class, member, n-gram and strength.
    fn top_features(&self, python: Python, count: usize) -> PyResult<Vec<(usize, String, String, f32)>> {
        let features = python.detach(|| self.model.top_features(count)).map_err(exception)?;
        Ok(features.into_iter().map(|top| (top.class, top.member, top.ngram, top.strength)).collect())
    }

    /// Each with its class unless it is rejected, its start and end, and its probability.
    fn spans(&self, python: Python, text: &str, choices: Choices) -> PyResult<Vec<SpanRow>> {
        let segments = self.with_predictor(python, choices, |predictor| predictor.segments(text))?;
        let row = |Segment { characters, prediction, .. }| {
            (prediction.confident_class(0.0), characters.start, characters.end, prediction.confidence())
        };
        Ok(segments.into_iter().map(row).collect())
    }

    /// For each text: 0, and then for each class 1 if a multi-label classifier gives it.
    fn label_sets<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        choices: Choices,
        threads: job::Threads,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        self.figures(texts, choices, threads, |prediction, figures| {
            let start = figures.len();
            figures.resize(start + prediction.probabilities.len(), 0.0);
            prediction.given(0.0).for_each(|class| figures[start + class] = 1.0);
        })
    }

    /// The class of each label, however it is spelled.
    fn classes(&self, labels: Vec<String>) -> PyResult<Vec<usize>> {
        self.model.classes(labels.iter().map(String::as_str)).map_err(exception)
    }

    #[getter]
    fn class_count(&self) -> usize {
        self.model.labels().len()
    }

    /// The classes that a predictor chooses among. Those in predictions are indices into them.
    fn allowed(&self, python: Python, choices: Choices) -> PyResult<Vec<usize>> {
        self.classes(self.with_predictor(python, choices, |predictor| Ok(predictor.labels().to_vec()))?)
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
#[derive(FromPyObject, PartialEq)]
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
    fn of(model: classify::Classifier) -> Self {
        Self { model, last_session: Mutex::default() }
    }

    /// The session is taken out while it works, so another thread makes its own and never waits.
    fn with_predictor<T: Send>(
        &self,
        python: Python,
        choices: Choices,
        work: impl FnOnce(&mut Predictor) -> crate::Result<T> + Send,
    ) -> PyResult<T> {
        let prior = choices.prior()?;
        let last = lock(&self.last_session).take();
        let mut session = match last {
            Some((last_choices, session)) if last_choices == choices => session,
            _ => Session::try_new(self.model.clone(), |model| choices.apply(model.predictor(prior)))
                .map_err(exception)?,
        };
        let outcome = python.detach(|| session.with_dependent_mut(|_, predictor| work(predictor)));
        *lock(&self.last_session) = Some((choices, session));
        self.model.file().check().and(outcome).map_err(exception)
    }

    /// Classifies the texts, and gives all the figures that `write` adds for them, each time after whether it is rejected.
    fn figures<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        choices: Choices,
        threads: job::Threads,
        write: impl Fn(&Prediction, &mut Vec<f64>) + Send + Sync + 'static,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let prior = choices.prior()?;
        job::figures(texts, threads, &self.model, move |classifier, corpus, workers| {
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
