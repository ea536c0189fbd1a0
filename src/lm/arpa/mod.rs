//! ARPA, the text format that all n-gram toolkits share.

mod assemble;
mod export;
mod file;
mod import;
mod lines;
mod quantise;
mod spelling;
mod text;

pub(super) use export::{Listing, write_table, write_tree};
pub(super) use file::ArpaFile;
pub use import::ImportSettings;
pub(super) use import::import;
pub(super) use spelling::comment;
