//! `gramlet._native`, the compiled half of the Python package. The other half is in `python/gramlet`.

mod build;
mod classifier;
mod explaining;
mod job;
mod keywords;
mod model;
mod state;
mod texts;
mod training;

use std::ffi::OsString;
use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::{ErrorKind, Message};

/// Trouble with a file is an `OSError` of its kind, and all else a `ValueError`.
fn exception(error: crate::Error) -> PyErr {
    match error.kind() {
        ErrorKind::Io(kind) => std::io::Error::new(*kind, with_keywords(error.message())).into(),
        _ => PyValueError::new_err(with_keywords(error.message())),
    }
}

/// A message whose settings are spelled as Python's keywords.
fn with_keywords(message: &Message) -> String {
    message.spelled(|name, value| match value {
        Some(value) => format!("{name}={value:?}"),
        None => name.into(),
    })
}

/// One of the library's choices, by its name.
fn choice<T: strum::VariantArray + FromStr + Display>(option: &str, name: &str) -> PyResult<T> {
    name.parse().map_err(|_| {
        let names = Vec::from_iter(T::VARIANTS.iter().map(T::to_string));
        PyValueError::new_err(format!("{option} is {name:?}; it must be one of {names:?}"))
    })
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::build::{build, convert, mix, tune_weights};
    #[pymodule_export]
    use super::classifier::Classifier;
    #[pymodule_export]
    use super::model::Model;
    #[pymodule_export]
    use super::state::{FullScoreReturn, State};
    #[pymodule_export]
    use super::texts::Block;
    #[pymodule_export]
    use super::training::{Dataset, evaluate};
    use super::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const LABEL_SEPARATOR: char = crate::corpus::LABEL_SEPARATOR;

    #[pyfunction]
    fn main(python: Python, arguments: Vec<OsString>) -> u8 {
        python.detach(|| crate::cli::run(arguments))
    }
}
