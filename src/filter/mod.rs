//! Scores or classifies a corpus of any size, and writes what is kept: as a table, or as the records that were read.
//!
//! ```
//! use gramlet::corpus::{Batch, Input, Options};
//! use gramlet::filter::{Destination, Job, Scoring};
//! use gramlet::lm::Builder;
//!
//! let model = Builder::default().build(Batch::from_texts(["Der Zug kommt heute nicht."]), None)?;
//! let folder = tempfile::tempdir()?;
//! let destination = Destination::Folder { path: folder.path().into(), split: false };
//! let options = Options { annotate: Some("gramlet".into()), ..Options::default() };
//! let job = Job::new(vec![Input::from("examples/train.tsv")], options, destination);
//! let summary = job.score(&Scoring { keep: Some(0.25), ..Scoring::new(&model) })?;
//! assert_eq!(4 * summary.kept, summary.documents);
//! assert!(folder.path().join("train.tsv").is_file());
//! # Ok::<(), gramlet::Error>(())
//! ```

mod folder;
mod job;
mod labelling;
mod layout;
mod ranking;
mod receipt;
pub(crate) mod rows;
mod run;
mod scoring;
mod split;
mod writer;

pub use job::{Destination, Event, Job, Summary};
pub use labelling::Labelling;
pub use scoring::Scoring;
