//! The member that is a neural network. Without the feature `neural`, it can only say how to get it.

#[cfg(feature = "neural")]
mod alphabet;
#[cfg(feature = "neural")]
mod fitted;
#[cfg(feature = "neural")]
mod learner;

use std::num::NonZeroU16;

use serde::Deserialize;

use crate::error::{Error, Result, ensure};
use crate::learn::neural::{Architecture, Schedule};
use crate::resources::{Needs, View};

#[cfg(not(feature = "neural"))]
pub(super) use absent::{open, prepare};
#[cfg(feature = "neural")]
pub(super) use {fitted::open, learner::prepare};

const MAX_SIZE: usize = 2048;
const HOW_TO_GET_IT: &str = "this gramlet was built without neural networks; \
    run `cargo install --path . --features neural` in its source folder, or install the Python package";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(not(feature = "neural"), expect(dead_code, reason = "only a network reads all of it"))]
pub(crate) struct NeuralPlan {
    network: Architecture,
    view: Option<View>,
    #[serde(default)]
    lowercase: bool,
    /// Whether symbols have the resources' word vectors, which training leaves as they are.
    #[serde(default)]
    frozen_vectors: bool,
    embedding: Option<NonZeroU16>,
    hidden: Option<NonZeroU16>,
    #[serde(default)]
    training: Schedule,
}

impl NeuralPlan {
    fn view(&self) -> View {
        self.view.unwrap_or(View::Word)
    }

    /// The length of an embedding, and the hidden size.
    fn sizes(&self) -> [usize; 2] {
        let (embedding, hidden) = match self.network {
            Architecture::Cnn => (300, 128),
            Architecture::Textcat => (32, 64),
            _ => (300, 256),
        };
        let or_usual = |own: Option<NonZeroU16>, usual| own.map_or(usual, |own| own.get().into());
        [or_usual(self.embedding, embedding), or_usual(self.hidden, hidden)]
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        self.view().add_needs(needs);
        needs.vectors |= self.frozen_vectors;
    }

    pub fn check(&self) -> Result<()> {
        ensure!(cfg!(feature = "neural"), Error::settings(HOW_TO_GET_IT));
        ensure!(
            self.sizes().iter().all(|&size| size <= MAX_SIZE),
            Error::settings(format_args!("embedding and hidden may be at most {MAX_SIZE}"))
        );
        ensure!(
            !self.frozen_vectors || matches!(self.view(), View::Word | View::Tweet),
            Error::settings("frozen-vectors are vectors of words, so they need the view \"word\" or \"tweet\"")
        );
        self.training.check()
    }
}

#[cfg(not(feature = "neural"))]
mod absent {
    use std::sync::Arc;

    use super::{HOW_TO_GET_IT, NeuralPlan};
    use crate::classify::members::{FitContext, Learner, Member};
    use crate::error::{Error, Result};
    use crate::resources::Resources;
    use crate::store::{ModelFile, Section};

    pub fn prepare<'a>(_: &'a NeuralPlan, _: FitContext<'a>) -> Result<Box<dyn Learner + 'a>> {
        Err(Error::settings(HOW_TO_GET_IT))
    }

    pub fn open(_: &ModelFile, _: Section, _: Arc<Resources>, _: usize) -> Result<Box<dyn Member>> {
        Err(Error::settings(HOW_TO_GET_IT))
    }
}
