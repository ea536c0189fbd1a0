//! What decoders pass to a model and get from it, word by word, as in the `kenlm` module.

use std::hash::BuildHasher;

use pyo3::prelude::*;

use crate::lm;

/// The words before the next one, as far as they can matter to a model.
#[pyclass(eq, ord, module = "gramlet")]
#[derive(Clone, Default, PartialEq, PartialOrd)]
pub struct State(pub lm::State);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __hash__(&self) -> u64 {
        foldhash::fast::FixedState::default().hash_one(&self.0)
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.clone()
    }
}

/// A word's base-10 log probability, the length of its n-gram, and whether it is unknown.
#[pyclass(frozen, get_all, module = "gramlet")]
pub struct FullScoreReturn {
    pub log_prob: f32,
    pub ngram_length: u8,
    pub oov: bool,
}

#[pymethods]
impl FullScoreReturn {
    fn __repr__(&self) -> String {
        format!(
            "FullScoreReturn({}, {}, {})",
            self.log_prob,
            self.ngram_length,
            if self.oov { "True" } else { "False" }
        )
    }
}
