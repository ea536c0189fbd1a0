//! Finding the pieces or rules that a text starts with.

use yada::builder::DoubleArrayBuilder;

/// A double-array trie, in the layout that SentencePiece's own files use.
pub(super) struct Trie(yada::DoubleArray<Vec<u8>>);

impl Trie {
    pub fn from_units(units: Vec<u8>) -> Result<Self, String> {
        yada::DoubleArray::new(units).map(Self).map_err(|error| error.to_string())
    }

    /// Nothing if there are no keys.
    pub fn build(mut keys: Vec<(&str, u32)>) -> Result<Option<Self>, String> {
        keys.retain(|(key, _)| !key.is_empty() && !key.contains('\0'));
        keys.sort_unstable();
        keys.dedup_by_key(|(key, _)| *key);
        if keys.is_empty() {
            return Ok(None);
        }
        let units = DoubleArrayBuilder::build(&keys).map_err(|error| error.to_string())?;
        Self::from_units(units).map(Some)
    }

    #[inline]
    pub fn find(&self, key: &str) -> Option<u32> {
        self.0.exact_match_search(key)
    }

    /// The value and length of each key that `text` starts with, shortest first.
    #[inline(always)]
    pub fn prefixes<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (u32, usize)> {
        self.0.common_prefix_search(text.as_bytes()).filter(|&(_, length)| length > 0 && text.is_char_boundary(length))
    }
}
