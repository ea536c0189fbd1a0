//! What an encoder asks of a vocabulary.

/// How many bytes a look-up reads from the start of a word, whatever its length.
pub(super) const READ_BYTES: usize = 32;

/// Gives each symbol an id, which must never change.
pub(crate) trait Resolve {
    fn id(&mut self, symbol: &[u8]) -> u32;

    /// Appends the id of `text[..length]`, or a stand-in until [`settle`](Self::settle). The text
    /// goes on for at least 32 bytes, and the word has no NUL.
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>);

    fn settle(&mut self, _ids: &mut [u32]) {}
}
