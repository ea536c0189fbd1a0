//! Recognising duplicates.

use crate::text::{Preprocessing, Tokeniser, Unit};

/// Hashes texts so that those which a model may not tell apart get the same hash: they differ at
/// most in letter case, spacing and Unicode normal form.
pub(super) struct Fingerprinter {
    tokeniser: Tokeniser,
    buffer: Vec<u8>,
}

impl Fingerprinter {
    pub fn new() -> Self {
        let preprocessing =
            Preprocessing { unit: Unit::Char, tokenise: true, lowercase: true, ..Preprocessing::default() };
        Self { tokeniser: Tokeniser::new(&preprocessing), buffer: Vec::new() }
    }

    /// The hash, and the size of the text without its spaces.
    pub fn fingerprint(&mut self, text: &[u8]) -> (u64, usize) {
        self.tokeniser.fingerprint(text, &mut self.buffer)
    }
}
