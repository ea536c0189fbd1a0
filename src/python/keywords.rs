//! The keywords that `build`, `convert` and `mix` share, which stand for the flags of those commands.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::texts::Texts;
use super::{choice, exception, job, with_keywords};
use crate::corpus::{Batches, Columns, Corpus, Input, Options};
use crate::lm::{FixedVocabulary, Layout, Loader};
use crate::store::{Guard, Limits, parse_size};
use crate::text::Pieces;

#[derive(FromPyObject)]
enum Vocabulary {
    File(PathBuf),
    Words(Vec<String>),
}

/// Those for the model that is written.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Writing {
    unit: Option<String>,
    pieces: Option<PathBuf>,
    normalise: Option<String>,
    vocabulary: Option<Vocabulary>,
    max_size: Option<String>,
    compact: bool,
    memory: Option<String>,
    temp_dir: Option<PathBuf>,
    pub threads: job::Threads,
}

impl Writing {
    pub fn loader(&self) -> PyResult<Loader> {
        let bytes =
            |size: &Option<String>| size.as_deref().map(|size| parse_size(size, 1)).transpose().map_err(exception);
        let vocabulary = self.vocabulary.as_ref().map(|vocabulary| match vocabulary {
            Vocabulary::File(path) => FixedVocabulary::read(path),
            Vocabulary::Words(words) => FixedVocabulary::new(words),
        });
        Ok(Loader {
            unit: self.unit.as_deref().map(|name| choice("unit", name)).transpose()?,
            pieces: self.pieces.as_ref().map(Pieces::open).transpose().map_err(exception)?,
            normalise: self.normalise.as_deref().map(|name| choice("normalise", name)).transpose()?,
            vocabulary: vocabulary.transpose().map_err(exception)?,
            max_size: bytes(&self.max_size)?,
            layout: Layout::compact_if(self.compact),
            limits: Limits { memory: bytes(&self.memory)?, temp_dir: self.temp_dir.clone() },
            ..Loader::default()
        })
    }

    /// It keeps the output away from these files, and from those that the keywords name.
    pub fn guard(&self, inputs: &[PathBuf]) -> Guard {
        let mut guard = Guard::default();
        guard.protect(inputs.iter().chain(&self.pieces));
        if let Some(Vocabulary::File(path)) = &self.vocabulary {
            guard.protect([path]);
        }
        guard
    }
}

/// Those for the text that is read.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading<'py> {
    /// The text is in these files, unless there are `texts`.
    pub paths: Vec<PathBuf>,
    texts: Option<Bound<'py, PyAny>>,
    format: Option<String>,
    text: Option<String>,
    label: Option<String>,
    id: Option<String>,
    genre: Option<String>,
    author: Option<String>,
    sheet: Option<String>,
    encoding: Option<String>,
    header: bool,
    no_header: bool,
    quoted: bool,
    per_file: bool,
    skip_bad: bool,
}

impl Reading<'_> {
    /// Gives the text to a job. Also returns warnings of what was skipped.
    pub fn feed<T: Send + 'static>(
        self,
        python: Python,
        threads: job::Threads,
        work: impl FnOnce(&mut dyn Batches) -> crate::Result<T> + Send + 'static,
    ) -> PyResult<(T, Vec<String>)> {
        if let Some(texts) = &self.texts {
            let outcome = job::stream(python, threads, Texts::new(texts)?, move |mut corpus| work(&mut corpus))?;
            return Ok((outcome, Vec::new()));
        }
        let (paths, options) = (self.paths.clone(), self.options()?);
        job::run(python, threads, move || {
            let mut corpus = Corpus::open(paths.iter().map(Input::from), options)?;
            Ok((work(&mut corpus)?, corpus.losses().iter().map(with_keywords).collect()))
        })
    }

    fn options(self) -> PyResult<Options> {
        let Self {
            text, label, id, genre, author, sheet, encoding, header, no_header, quoted, per_file, skip_bad, ..
        } = self;
        let format = self.format.map(|name| choice("format", &name)).transpose()?;
        let columns = Columns { text, label, id, genre, author };
        Ok(Options {
            format,
            columns,
            sheet,
            encoding,
            header,
            no_header,
            quoted,
            per_file,
            skip_bad,
            ..Options::default()
        })
    }
}
