//! Bytes at rest: the model file, atomic output, and working memory that spills to disk.

mod array;
mod file;
mod foreign;
mod guard;
mod mapping;
mod name;
mod output;
mod schedule;
mod scratch;
mod size;
mod spill;
mod truncation;
mod writer;

pub(crate) use array::Array;
pub use file::ModelFile;
pub(crate) use file::Section;
pub(crate) use foreign::foreign_format;
pub use guard::Guard;
pub(crate) use mapping::{Mapping, zeroed_pages};
pub(crate) use name::Compression;
pub use output::Output;
pub(crate) use output::TextOutput;
pub use scratch::Limits;
#[cfg(feature = "cli")]
pub(crate) use scratch::free_memory;
pub(crate) use scratch::{PAGE_BYTES, Scratch};
pub use size::parse_size;
pub(crate) use spill::{SpillBuffer, SpillReader, SpillWriter};
pub(crate) use writer::{ModelWriter, SectionWriter};
