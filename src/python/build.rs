//! Building a language model from files or from Python's texts.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::texts::Texts;
use super::{choice, exception, job, with_keywords};
use crate::corpus::{Columns, Corpus, Input, Options};
use crate::lm::{Builder, Layout, Settings};
use crate::store::{Guard, Limits, parse_size};
use crate::text::{Pieces, Preprocessing};

/// The keywords of `gramlet.build`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Keywords {
    order: usize,
    prune: Vec<u32>,
    unit: String,
    tokenise: bool,
    lowercase: bool,
    compact: bool,
    pieces: Option<PathBuf>,
    normalise: Option<String>,
    memory: Option<String>,
    temp_dir: Option<PathBuf>,
    threads: job::Threads,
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

impl Keywords {
    fn builder(&self) -> PyResult<Builder> {
        let memory = self.memory.as_deref().map(|size| parse_size(size, 1)).transpose().map_err(exception)?;
        Ok(Builder {
            preprocessing: Preprocessing {
                unit: choice("unit", &self.unit)?,
                tokenise: self.tokenise,
                lowercase: self.lowercase,
                pieces: self.pieces.as_ref().map(Pieces::open).transpose().map_err(exception)?,
                normalise: self.normalise.as_deref().map(|name| choice("normalise", name)).transpose()?,
                ..Preprocessing::default()
            },
            settings: Settings { order: self.order, prune: self.prune.clone(), ..Settings::default() },
            layout: Layout::compact_if(self.compact),
            limits: Limits { memory, temp_dir: self.temp_dir.clone() },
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

/// Builds from `texts` if there are any, and else from `paths`. Returns warnings.
#[pyfunction]
pub fn build(
    python: Python,
    paths: Vec<PathBuf>,
    texts: Option<&Bound<PyAny>>,
    output: PathBuf,
    keywords: Keywords,
) -> PyResult<Vec<String>> {
    let builder = keywords.builder()?;
    let threads = keywords.threads;
    let mut guard = Guard::default();
    guard.protect(paths.iter().chain(&keywords.pieces));
    if let Some(texts) = texts {
        job::stream(python, threads, Texts::new(texts)?, move |corpus| builder.write(corpus, guard.create(output)?))?;
        return Ok(Vec::new());
    }
    let options = keywords.options()?;
    job::run(python, threads, move || {
        let mut corpus = Corpus::open(paths.iter().map(Input::from), options)?;
        builder.write(&mut corpus, guard.create(output)?)?;
        Ok(corpus.losses().iter().map(with_keywords).collect())
    })
}
