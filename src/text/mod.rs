//! Text to symbols: preprocessing, the tokeniser, and vocabularies.

mod encoder;
mod hashed;
mod interner;
mod label;
mod located;
mod lookup;
mod normalisation;
mod pieces;
mod preprocessing;
mod resolve;
mod spans;
mod spelling;
mod tokenise;
mod transducer;
mod unicode;
mod vocabulary;
mod word_cache;
mod word_index;
mod words;

pub(crate) use encoder::Encoder;
pub(crate) use hashed::Hashed;
pub(crate) use interner::{Interner, Symbols};
pub(crate) use label::{label_key, tidy_label, word_key};
pub(crate) use located::{Located, Locator};
pub(crate) use lookup::{Deferred, Lookup};
pub use normalisation::Normalisation;
pub(crate) use pieces::PIECE_GAP;
pub use pieces::Pieces;
pub use preprocessing::{Preprocessing, Unit};
pub(crate) use resolve::Resolve;
pub(crate) use spans::Spans;
pub(crate) use tokenise::Tokeniser;
pub(crate) use transducer::Transducer;
pub(crate) use vocabulary::{MappedVocabulary, SavedVocabulary};
pub(crate) use word_cache::CachedInterner;
pub(crate) use word_index::WordIndex;
pub(crate) use words::Words;

/// The id of `<unk>`, the unknown symbol.
pub(crate) const UNKNOWN: u32 = 0;
/// The id of `<s>`, which opens a sentence.
pub(crate) const BEGIN: u32 = 1;
/// The id of `</s>`, which closes a sentence.
pub(crate) const END: u32 = 2;
/// How the three reserved ids are written. Ordinary symbols follow them, in byte order.
pub(crate) const MARKS: [&[u8]; 3] = [b"<unk>", b"<s>", b"</s>"];
/// The symbol for the gap between two words in a character model.
pub(crate) const SPACE: &[u8] = b"<sp>";

/// Whether a byte ends a word: ASCII whitespace, or NUL.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, 0 | 9..=13 | b' ')
}
