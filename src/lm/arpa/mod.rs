//! ARPA, the text format that all n-gram toolkits share.

mod export;
mod spelling;
mod text;

pub(super) use export::{write_counts, write_table};
