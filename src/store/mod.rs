//! Bytes at rest: the model file, atomic output, and working memory that spills to disk.

mod file;
mod foreign;
mod output;
mod scratch;
mod tape;
mod writer;

pub use file::ModelFile;
pub(crate) use file::{Section, map_path};
pub(crate) use foreign::foreign_format;
pub use output::Output;
pub use scratch::Limits;
pub(crate) use scratch::{PAGE_BYTES, Scratch, free_memory};
pub(crate) use tape::{Tape, TapeReader, TapeWriter};
pub(crate) use writer::{ModelWriter, SectionWriter};
