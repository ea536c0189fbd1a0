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

use crate::error::{Error, ErrorKind, Result, ensure};

/// How SentencePiece writes the gap between words.
pub(crate) const PIECE_GAP: &str = "▁";

const MAX_FILE_BYTES: usize = 1 << 28;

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
        let unusable = |fault: String| {
            let kind = ErrorKind::CorruptModel { file: name.to_string() };
            Error::new(kind, format_args!("cannot use {name} as a SentencePiece model: {fault}"))
        };
        if let Some(format) = crate::store::foreign_format(&bytes) {
            return Err(unusable(format!("it is {format}")));
        }
        ensure!(
            bytes.len() <= MAX_FILE_BYTES,
            Error::corrupt_model(&name, "is far too large for a SentencePiece model")
        );
        Self::from_bytes(bytes.to_vec()).map_err(unusable)
    }

    /// Fails with what is wrong with the model.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, String> {
        let model = proto::Model::decode(&*bytes).map_err(|error| error.to_string())?;
        let segmenter = Segmenter::new(&model)?;
        let normaliser = Normaliser::new(&model)?;
        Ok(Self(Arc::new(Loaded { bytes, normaliser, segmenter })))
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
        let bytes = BASE64_STANDARD.decode(encoded).map_err(Error::settings)?;
        Self::from_bytes(bytes).map_err(Error::settings)
    }
}

impl From<Pieces> for String {
    fn from(pieces: Pieces) -> Self {
        BASE64_STANDARD.encode(&pieces.0.bytes)
    }
}
