//! What a recipe says about a network.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    Cnn,
    Rnn,
    Lstm,
    LstmAttention,
    SelfAttention,
    Rcnn,
    Textcat,
}

#[cfg(feature = "neural")]
impl Architecture {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cnn => "cnn",
            Self::Rnn => "rnn",
            Self::Lstm => "lstm",
            Self::LstmAttention => "lstm-attention",
            Self::SelfAttention => "self-attention",
            Self::Rcnn => "rcnn",
            Self::Textcat => "textcat",
        }
    }
}

/// How a network is trained.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Schedule {
    pub batch: NonZeroU16,
    pub learning_rate: f32,
    /// The bound on each element of the gradient.
    pub clip: f32,
    /// The share of the last layer's inputs that is blanked.
    pub dropout: f32,
    /// Training stops after so many epochs with no gain on the validation documents.
    pub patience: NonZeroU16,
    #[serde(rename = "most-epochs")]
    pub max_epochs: NonZeroU16,
}

impl Default for Schedule {
    fn default() -> Self {
        let count = |number| NonZeroU16::new(number).expect("it is not 0");
        Self {
            batch: count(32),
            learning_rate: 1e-3,
            clip: 0.1,
            dropout: 0.5,
            patience: count(5),
            max_epochs: count(30),
        }
    }
}

impl Schedule {
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.learning_rate > 0.0 && self.learning_rate <= 1.0,
            Error::settings("learning-rate must be in (0, 1]")
        );
        ensure!(self.clip > 0.0, Error::settings("clip must be above 0"));
        ensure!((0.0..1.0).contains(&self.dropout), Error::settings("dropout must be in [0, 1)"));
        Ok(())
    }
}
