//! The flags for what a language model that is written has, and how it lies.

use std::path::PathBuf;

use anyhow::Result;

use crate::lm::{FixedVocabulary, Layout, Loader};
use crate::store::parse_size;

#[derive(clap::Args)]
pub struct Shaping {
    /// Gives the model exactly these words, one a line; others count as `<unk>`
    #[arg(long, value_name = "FILE")]
    vocabulary: Option<PathBuf>,
    /// Prunes the n-grams that matter least until the file fits this size, such as 20M
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size(text, 1))]
    pub max_size: Option<u64>,
    /// Writes a file a seventh of the size, with 8-bit weights, which scores more slowly
    #[arg(long)]
    compact: bool,
}

impl Shaping {
    pub fn vocabulary(&self) -> Result<Option<FixedVocabulary>> {
        Ok(self.vocabulary.as_ref().map(FixedVocabulary::read).transpose()?)
    }

    pub fn layout(&self) -> Layout {
        Layout::compact_if(self.compact)
    }

    pub fn apply(&self, loader: Loader) -> Result<Loader> {
        Ok(Loader { vocabulary: self.vocabulary()?, max_size: self.max_size, layout: self.layout(), ..loader })
    }
}
