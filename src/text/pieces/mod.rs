//! SentencePiece (Kudo and Richardson 2018): reading its models and splitting text as it does.
//!
//! A language model over pieces needs their text, even for the unknown ones, which other Rust
//! tokenisers give only as an id.

mod check;
mod normaliser;
mod proto;
mod segment;
mod trie;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use serde::{Deserialize, Serialize};

use check::VocabularyCheck;
use normaliser::Normaliser;
use segment::{Lattice, Segmenter};

use crate::error::{Context, Error, Result};

/// How SentencePiece writes the gap between words.
pub(crate) const PIECE_GAP: &str = "▁";

/// A SentencePiece model. It is cheap to clone, and a language model that uses it holds a copy.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pieces(Arc<Loaded>);

struct Loaded {
    bytes: Vec<u8>,
    normaliser: Normaliser,
    segmenter: Segmenter,
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Buffers {
    normalised: String,
    lattice: Lattice,
}

impl Pieces {
    /// Reads a `.model` file of the unigram or BPE type.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display();
        let bytes = crate::store::Mapping::open(path.as_ref())?;
        if let Some(format) = crate::store::foreign_format(&bytes) {
            return Err(Error::other(format_args!("cannot use {name} as a SentencePiece model: it is {format}")));
        }
        if bytes.len() > 1 << 28 {
            return Err(Error::other(format_args!("{name} is far too large for a SentencePiece model")));
        }
        Self::from_bytes(bytes.to_vec()).with_context(|| format!("cannot use {name} as a SentencePiece model"))
    }

    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let model = proto::Model::decode(&*bytes)?;
        Ok(Self(Arc::new(Loaded { segmenter: Segmenter::new(&model)?, normaliser: Normaliser::new(&model)?, bytes })))
    }

    /// The means to check that a vocabulary is of these pieces.
    pub(crate) fn vocabulary_check(&self) -> VocabularyCheck {
        VocabularyCheck::new(proto::Model::decode(&*self.0.bytes).expect("the model was decoded before"))
    }

    /// Appends the pieces of `text`, each followed by a space.
    pub(super) fn split(&self, text: &str, buffers: &mut Buffers, out: &mut Vec<u8>) {
        let Loaded { normaliser, segmenter, .. } = &*self.0;
        normaliser.normalise(text, &mut buffers.normalised);
        segmenter.split(&buffers.normalised, &mut buffers.lattice, out);
    }
}

impl PartialEq for Pieces {
    fn eq(&self, other: &Self) -> bool {
        self.0.bytes == other.0.bytes
    }
}

impl Eq for Pieces {}

impl fmt::Debug for Pieces {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Pieces({} bytes)", self.0.bytes.len())
    }
}

impl TryFrom<String> for Pieces {
    type Error = Error;

    fn try_from(encoded: String) -> Result<Self> {
        Self::from_bytes(BASE64_STANDARD.decode(encoded)?)
    }
}

impl From<Pieces> for String {
    fn from(pieces: Pieces) -> Self {
        BASE64_STANDARD.encode(&pieces.0.bytes)
    }
}
