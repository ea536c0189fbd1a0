//! The description of how text becomes symbols, which a model carries with it.

use serde::{Deserialize, Serialize};

use super::{Normalisation, Pieces};
use crate::error::{Error, Result, ensure};

/// What a model counts.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Words, which end at ASCII whitespace
    #[default]
    Word,
    /// Unicode code points, with one symbol for each gap between words
    Char,
}

/// A way to turn a document into symbols. The default takes text as KenLM does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preprocessing {
    /// Words or characters.
    pub unit: Unit,
    /// Takes the text as raw: it is put in NFC and all Unicode spaces count. For words,
    /// punctuation and emoji become tokens.
    pub tokenise: bool,
    /// Lowercases the text first.
    pub lowercase: bool,
    /// Keeps only the first occurrence of each symbol in a document, which becomes one sentence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub distinct: bool,
    /// Normalises each document before anything else. A style that deletes line breaks makes it one sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub normalise: Option<Normalisation>,
    /// Splits text into SentencePiece pieces instead of words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pieces: Option<Pieces>,
    /// With characters, the symbol for the gap between words if it is not `<sp>`. If it is empty,
    /// gaps are dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
}

impl Preprocessing {
    /// Checks that the choices go together.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.pieces.is_none() || self.unit == Unit::Word && !self.tokenise,
            Error::settings("SentencePiece splits the text itself")
                .with_advice("`pieces` goes with neither `unit=char` nor `tokenise`")
        );
        Ok(())
    }
}
