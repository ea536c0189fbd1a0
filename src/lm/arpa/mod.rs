//! ARPA, the text format that all n-gram toolkits share.

mod export;
mod file;
mod import;
mod lines;
mod spelling;
mod text;

pub(crate) use export::{Listing, write_table, write_tree};
pub(crate) use file::ArpaFile;
pub use import::ImportSettings;
pub(crate) use import::import;
pub(crate) use spelling::comment;
