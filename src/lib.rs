//! Character and word n-gram language models, and classifiers made of them.
//!
//! Build a language model and score with it:
//!
//! ```
//! use gramlet::corpus::Batch;
//! use gramlet::lm::{Builder, Settings};
//!
//! let builder = Builder { settings: Settings { order: 2, ..Settings::default() }, ..Builder::default() };
//! let model = builder.build(Batch::from_texts(["red fox", "red hen"]), None)?;
//! let score = model.scorer().score("red owl");
//! assert_eq!((score.tokens, score.oov), (3, 1));
//! assert!((score.perplexity() - 4.8075).abs() < 1e-3);
//! # Ok::<(), gramlet::Error>(())
//! ```
//!
//! Train a classifier and use it:
//!
//! ```
//! use gramlet::classify::{Dataset, Prior, Training};
//! use gramlet::corpus::{Batch, Corpus, Options};
//! use gramlet::recipe::Recipe;
//! use gramlet::store::Limits;
//!
//! let corpus = Corpus::open(["examples/train.tsv"], Options { labelled: true, ..Options::default() })?;
//! let data = Dataset::read(corpus, &Limits::default())?;
//! let classifier = Recipe::load(Recipe::DEFAULT)?.plan.fit(&data, &Training::default(), None)?;
//! let mut predictor = classifier.predictor(Prior::Training);
//! let prediction = predictor.predict("Der Zug kommt heute nicht.");
//! assert_eq!(classifier.labels()[prediction.class], "de");
//! # Ok::<(), gramlet::Error>(())
//! ```
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) pool, and no result depends on its size.

pub mod classify;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod corpus;
mod cpu;
mod error;
pub mod evaluate;
mod features;
pub mod filter;
mod fused;
mod learn;
pub mod lm;
#[cfg(test)]
#[path = "../tests/common/outside.rs"]
mod outside;
mod parallel;
#[cfg(feature = "python")]
mod python;
pub mod recipe;
pub mod resources;
pub mod store;
pub mod text;

pub use error::{Error, ErrorKind, Message, Result};
