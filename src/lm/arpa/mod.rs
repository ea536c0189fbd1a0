//! ARPA, the text format that all n-gram toolkits share.

mod export;
mod import;
mod lines;
mod sections;
mod spelling;
mod text;

pub(crate) use export::{write_listing, write_tree};
pub(crate) use import::open;
pub(crate) use spelling::{spell, unescape};
