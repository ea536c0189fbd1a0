//! Stand-ins for KenLM's commands: their flags and output, over gramlet's own code.

mod build_binary;
mod lists;
mod lmplz;
mod query;

pub use build_binary::BuildBinary;
pub use lmplz::Lmplz;
pub use query::Query;

use std::path::Path;

use super::output::OutputPath;
use crate::corpus::{Format, Options};
use crate::store::{Limits, free_memory, parse_size};

/// Lines of any bytes, whatever the file is called.
fn raw_lines() -> Options {
    Options { format: Some(Format::Lines), any_bytes: true, ..Options::default() }
}

/// A percentage, or a size whose bare unit is KiB.
fn parse_memory(text: &str) -> crate::Result<u64> {
    match text.strip_suffix('%') {
        Some(percent) => parse_size(percent, free_memory() / 100),
        None => parse_size(text, 1024),
    }
}

/// KenLM takes a folder for temporary files, or the start of their names. Sizes below our least
/// are common in scripts, and change no result.
fn limits(memory: Option<u64>, prefix: Option<OutputPath>) -> Limits {
    let folder = |prefix: OutputPath| {
        let prefix = prefix.as_ref();
        if prefix.is_dir() { prefix.into() } else { Path::new(".").join(prefix.parent().unwrap_or(prefix)) }
    };
    Limits { memory: memory.map(|bytes| bytes.max(1 << 20)), temp_dir: prefix.map(folder) }
}
