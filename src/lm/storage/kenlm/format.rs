//! Which of KenLM's binary layouts a file has.

use crate::error::{Error, Result, ensure};

/// The most bits of a quantised weight.
const MAX_BITS: u8 = 25;

/// What kind of KenLM binary to write. The default is that of KenLM's `build_binary`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KenlmFormat {
    /// The data structure.
    pub layout: KenlmLayout,
    /// Slots per entry in a probing table, above 1.
    pub multiplier: f32,
    /// Whether the file ends with its words, which some decoders ask for.
    pub has_words: bool,
}

/// KenLM's data structures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KenlmLayout {
    /// Hash tables: the quickest, and the largest.
    Probing,
    /// Sorted arrays of packed bits.
    Trie(TrieFormat),
}

/// How a KenLM trie is made smaller. The default does neither.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TrieFormat {
    /// Rounds the weights above the unigrams.
    pub quantisation: Option<Quantisation>,
    /// Moves at most so many high bits of each pointer into a table.
    pub pointer_bits: Option<u8>,
}

/// The bits that a KenLM trie gives a weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantisation {
    /// From 1 to 25.
    pub probability_bits: u8,
    /// From 2 to 25.
    pub backoff_bits: u8,
}

impl Default for KenlmFormat {
    fn default() -> Self {
        Self { layout: KenlmLayout::Probing, multiplier: 1.5, has_words: true }
    }
}

impl KenlmFormat {
    /// Checks the numbers, so that a mistake is reported before a model is read.
    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.multiplier > 1.0 && self.multiplier.is_finite(),
            Error::settings(format_args!("the probing multiplier is {}; it must be above 1", self.multiplier))
        );
        if let KenlmLayout::Trie(TrieFormat { quantisation: Some(bits), .. }) = self.layout {
            // Two codes are set aside for a back-off of 0.
            ensure!(
                bits.is_readable() && bits.backoff_bits >= 2,
                Error::settings(format_args!("a probability takes from 1 to {MAX_BITS} bits, and a back-off from 2"))
            );
        }
        Ok(())
    }
}

impl Quantisation {
    pub(super) fn is_readable(self) -> bool {
        [self.probability_bits, self.backoff_bits].iter().all(|bits| (1..=MAX_BITS).contains(bits))
    }
}
