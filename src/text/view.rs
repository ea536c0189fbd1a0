//! The description of how text becomes symbols, which a model carries with it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a model counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
pub struct View {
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
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Word => "word",
            Self::Char => "char",
        })
    }
}
