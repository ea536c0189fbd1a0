//! A language model with the methods of `kenlm.Model`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyIterator, PyList, PyTuple};

use super::state::{FullScoreReturn, State};
use super::texts::{Texts, utf8};
use super::{choice, exception, job, with_keywords};
use crate::corpus::Batch;
use crate::error::{Error, ErrorKind};
use crate::lm::{
    self, DifferenceScorer, Generation, Loader, LocatedToken, Marks, Sample, Score, Scorer, Successors, Token, WordId,
};
use crate::parallel::{self, lock};
use crate::store::{ModelFile, Output};
use crate::text::Pieces;

self_cell::self_cell!(
    struct Session {
        owner: lm::Model,
        #[not_covariant]
        dependent: Scorer,
    }
);

/// It is filled in after it is made, so that a subclass can have any `__init__`.
#[pyclass(frozen, subclass, module = "gramlet._native")]
pub struct Model {
    session: Mutex<Option<Session>>,
    /// It is made when it is first needed.
    successors: Mutex<Option<Arc<Successors>>>,
    diagnosis: Mutex<Diagnosis>,
}

/// The first batch is diagnosed, and later ones only if most of their tokens are unknown.
#[derive(Clone, Copy, Default, PartialEq)]
enum Diagnosis {
    #[default]
    NotMade,
    FoundNothing,
    Given,
}

/// What opening finds, as a dictionary.
#[derive(IntoPyObject)]
struct Opened {
    warnings: Vec<String>,
    /// Why the model should not be given raw text, if it should not.
    doubt: Option<String>,
    checksum: u64,
    checksum_is_complete: bool,
}

/// The fields of `gramlet.Token`.
type TokenRow = (String, usize, usize, f32, u8, bool);

impl Model {
    fn install(&self, model: lm::Model) {
        *lock(&self.session) = Some(Session::new(model, |model| model.scorer()));
        *lock(&self.successors) = None;
    }

    fn successors(&self) -> PyResult<Arc<Successors>> {
        let known = lock(&self.successors).clone();
        let make = || self.with(|model, _| Successors::new(model))?.map(Arc::new).map_err(exception);
        let successors = known.map_or_else(make, Ok)?;
        Ok(lock(&self.successors).insert(successors).clone())
    }

    /// `work` must not call into Python, which could hand its lock to a thread that then waits for ours.
    fn with<T>(&self, work: impl FnOnce(&lm::Model, &mut Scorer) -> T) -> PyResult<T> {
        let mut session = lock(&self.session);
        let session = session.as_mut().ok_or_else(|| PyValueError::new_err("Model.__init__ has not been called"))?;
        let outcome = session.with_dependent_mut(|model, scorer| work(model, scorer));
        session.borrow_owner().check().map_err(exception)?;
        Ok(outcome)
    }

    fn tokens<T>(
        &self,
        sentence: &Bound<PyAny>,
        begin: bool,
        end: bool,
        digest: impl FnOnce(&[Token]) -> T,
    ) -> PyResult<T> {
        let sentence = utf8(sentence)?;
        self.with(|_, scorer| digest(scorer.score_tokens([sentence], Marks { begin, end }).next().unwrap_or_default()))
    }

    /// At most one warning in the life of a model.
    fn diagnose(&self, model: &lm::Model, total: Score, sample: &Sample) -> Option<String> {
        let mut state = lock(&self.diagnosis);
        let is_due = match *state {
            Diagnosis::NotMade => total.tokens > 0,
            Diagnosis::FoundNothing => total.is_mostly_unknown(),
            Diagnosis::Given => false,
        };
        if !is_due {
            return None;
        }
        let warning = model.diagnose(total, sample).as_ref().map(with_keywords);
        *state = if warning.is_some() { Diagnosis::Given } else { Diagnosis::FoundNothing };
        warning
    }

    fn file(&self) -> PyResult<ModelFile> {
        let file = self.with(|model, _| model.file().cloned())?;
        file.ok_or_else(|| {
            Error::settings("a KenLM binary is not saved as it is; `gramlet convert` writes a trie as a .gram file")
        })
        .map_err(exception)
    }
}

/// A flag as `kenlm` takes it: anything that is true or false.
fn truth(value: &Bound<PyAny>) -> PyResult<bool> {
    value.is_truthy()
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (*_arguments, **_keywords))]
    fn new(_arguments: &Bound<PyTuple>, _keywords: Option<&Bound<PyDict>>) -> Self {
        Self { session: Mutex::default(), successors: Mutex::default(), diagnosis: Mutex::default() }
    }

    fn _open(
        &self,
        python: Python,
        path: PathBuf,
        unit: Option<&str>,
        pieces: Option<PathBuf>,
        normalise: Option<&str>,
    ) -> PyResult<Opened> {
        let loader = Loader {
            unit: unit.map(|name| choice("unit", name)).transpose()?,
            pieces: pieces.map(Pieces::open).transpose().map_err(exception)?,
            normalise: normalise.map(|name| choice("normalise", name)).transpose()?,
            ..Loader::default()
        };
        let opened = job::run(python, None, move || match loader.open(&path) {
            Err(doubt) if *doubt.kind() == ErrorKind::NeedsPreprocessing => {
                Ok((loader.inspect(&path)?, Some(with_keywords(doubt.message()))))
            }
            opened => Ok((opened?, None)),
        });
        let as_kenlm_has_it = |error: PyErr| match error.is_instance_of::<PyValueError>(python) {
            true => PyOSError::new_err(error.value(python).to_string()),
            false => error,
        };
        let (model, doubt) = opened.map_err(as_kenlm_has_it)?;
        let checksum = model.checksum();
        let warnings = model.warnings().iter().map(with_keywords).collect();
        self.install(model);
        Ok(Opened { warnings, doubt, checksum: checksum.value, checksum_is_complete: checksum.is_complete })
    }

    fn _read(&self, bytes: &[u8]) -> PyResult<()> {
        lm::Model::from_bytes(bytes).map(|model| self.install(model)).map_err(exception)
    }

    fn _bytes<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(python, self.file()?.as_bytes()))
    }

    fn _has_own_format(&self) -> PyResult<bool> {
        self.with(|model, _| model.file().is_some())
    }

    /// Writes the model as a `.gram` file.
    fn save(&self, python: Python, path: PathBuf) -> PyResult<()> {
        let file = self.file()?;
        python.detach(|| file.save(Output::create(path)?)).map_err(exception)
    }

    /// The length of the longest n-gram.
    #[getter]
    fn order(&self) -> PyResult<usize> {
        self.with(|model, _| model.order())
    }

    /// The words in byte order, without `<unk>`, `<s>` and `</s>`.
    #[getter]
    fn vocabulary(&self) -> PyResult<Vec<String>> {
        let words = self.with(|model, _| model.words())?.map_err(exception)?;
        Ok(words.list().iter().map(|word| String::from_utf8_lossy(word).into()).collect())
    }

    fn __contains__(&self, word: &Bound<PyAny>) -> PyResult<bool> {
        let word = utf8(word)?;
        self.with(|model, _| model.id(word) != WordId::UNKNOWN)
    }

    /// The base-10 log probability of a sentence, after `<s>` if `bos` and with `</s>` if `eos`.
    #[pyo3(signature = (sentence, bos = true, eos = true))]
    fn score(
        &self,
        sentence: &Bound<PyAny>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
    ) -> PyResult<f64> {
        self.tokens(sentence, bos, eos, |tokens| Score::of(tokens).log10)
    }

    /// The perplexity of a sentence, `</s>` included.
    fn perplexity(&self, sentence: &Bound<PyAny>) -> PyResult<f64> {
        self.tokens(sentence, true, true, |tokens| Score::of(tokens).perplexity())
    }

    /// For each token: its log probability, the length of its n-gram, and whether it is unknown.
    #[pyo3(signature = (sentence, bos = true, eos = true))]
    fn full_scores<'py>(
        &self,
        sentence: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
    ) -> PyResult<Bound<'py, PyIterator>> {
        let tokens = self.tokens(sentence, bos, eos, <[Token]>::to_vec)?;
        PyList::new(sentence.py(), tokens.iter().map(|token| (token.log10, token.length, token.is_oov())))?.try_iter()
    }

    /// Makes `state` the start of a sentence.
    #[pyo3(name = "BeginSentenceWrite")]
    fn begin_sentence(&self, state: &mut State) -> PyResult<()> {
        state.0 = self.with(|model, _| model.begin_sentence())?;
        Ok(())
    }

    /// Makes `state` an empty context.
    #[pyo3(name = "NullContextWrite")]
    fn null_context(&self, state: &mut State) {
        *state = State::default();
    }

    /// The log probability of `word` after `in_state`. The state after it goes into `out_state`.
    #[pyo3(name = "BaseScore")]
    fn base_score(&self, in_state: &Bound<State>, word: &str, out_state: &Bound<State>) -> PyResult<f32> {
        Ok(self.base_full_score(in_state, word, out_state)?.log_prob)
    }

    /// As `BaseScore`, with the length of the n-gram and whether the word is unknown.
    #[pyo3(name = "BaseFullScore")]
    fn base_full_score(
        &self,
        in_state: &Bound<State>,
        word: &str,
        out_state: &Bound<State>,
    ) -> PyResult<FullScoreReturn> {
        let before = in_state.try_borrow()?;
        let (token, after) = self.with(|model, _| model.score_word(&before.0, model.id(word)))?;
        // The two may be one object.
        drop(before);
        out_state.try_borrow_mut()?.0 = after;
        Ok(FullScoreReturn { log_prob: token.log10, ngram_length: token.length, oov: token.is_oov() })
    }

    fn _per_token(&self, text: &Bound<PyAny>) -> PyResult<Vec<TokenRow>> {
        let text = utf8(text)?;
        let row = |LocatedToken { token, spelling, span }| {
            (spelling, span.start, span.end, token.log10, token.length, token.is_oov())
        };
        self.with(|_, scorer| scorer.locate_tokens(text).into_iter().map(row).collect())
    }

    fn _next(&self, text: &Bound<PyAny>, top: usize, prefix: &str) -> PyResult<Vec<(String, f32)>> {
        let (text, successors) = (utf8(text)?, self.successors()?);
        let tokens = self.with(|_, scorer| successors.top(&scorer.state_after(text), top, prefix))?;
        let row = |token: &Token| (String::from_utf8_lossy(successors.spelling(token.id)).into(), token.log10);
        Ok(tokens.iter().map(row).collect())
    }

    fn _generate(
        &self,
        python: Python,
        count: u64,
        seed: u64,
        prompt: String,
        threads: job::Threads,
    ) -> PyResult<Vec<String>> {
        let successors = self.successors()?;
        job::run(python, threads, move || {
            let mut sentences = Vec::new();
            successors.generate(&Generation { count, seed, prompt }, |some| {
                sentences.extend(some);
                Ok(())
            })?;
            Ok(sentences)
        })
    }

    /// Also returns any warning.
    fn _bits_per_byte(&self, texts: &Bound<PyAny>, threads: job::Threads) -> PyResult<(f64, Option<String>)> {
        let model = self.with(|model, _| model.clone())?;
        let results =
            job::stream(texts.py(), threads, Texts::new(texts)?, move |corpus| lm::compare(&[model], corpus))?;
        Ok((results[0].bits_per_byte(), results[0].warning.as_ref().map(with_keywords)))
    }

    /// The fields of `gramlet.Score` but the difference.
    fn _document(&self, text: &Bound<PyAny>) -> PyResult<(f64, u64, u64, f64)> {
        let text = utf8(text)?;
        let score = self.with(|_, scorer| scorer.score(text))?;
        Ok((score.log10, score.tokens, score.oov, score.perplexity()))
    }

    /// The fields of `gramlet.Score` for each text, and perhaps a warning. Without marks, each line is a sentence.
    fn _totals<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        marks: Option<(bool, bool)>,
        against: Option<&Self>,
        threads: job::Threads,
    ) -> PyResult<(Bound<'py, PyByteArray>, Option<String>)> {
        let model = self.with(|model, _| model.clone())?;
        let against = against.map(|other| other.with(|model, _| model.clone())).transpose()?;
        let evidence = Arc::new(Mutex::new((Score::default(), Sample::default())));
        let shared_evidence = evidence.clone();
        let figures = job::figures(texts, threads, &model, move |model, corpus, workers| {
            let score = |scorer: &mut DifferenceScorer, batch: Batch| {
                let scores = match marks {
                    Some((begin, end)) => {
                        let sentences = scorer.own.score_tokens(batch.texts(), Marks { begin, end });
                        sentences.map(|tokens| (Score::of(tokens), f64::NAN)).collect()
                    }
                    None => scorer.score_all(batch.texts())?,
                };
                let batch_total = scores.iter().map(|&(score, _)| score).sum();
                lock(&shared_evidence).0 += batch_total;
                let row = |(score, difference): (Score, f64)| {
                    [score.log10, score.tokens as f64, score.oov as f64, score.perplexity(), difference]
                };
                Ok(scores.into_iter().flat_map(row).collect())
            };
            let corpus = corpus.inspect(|batch| {
                if let Ok(batch) = batch {
                    lock(&shared_evidence).1.add(batch);
                }
            });
            let new_scorer = |_| DifferenceScorer::new(model, against.as_ref());
            let mut scorers: Vec<_> = (0..workers).map(new_scorer).collect::<Result<_, _>>()?;
            let figures = parallel::concat_on(&mut scorers, corpus, score)?;
            model.check()?;
            Ok(figures)
        })?;
        let (corpus_total, sample) = &*lock(&evidence);
        Ok((figures, self.diagnose(&model, *corpus_total, sample)))
    }
}
