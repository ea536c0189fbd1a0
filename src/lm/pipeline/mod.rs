//! The sorted tree of contexts that every model passes through on its way to a file.
//!
//! Estimation makes a [`Tree`](tree::Tree) from text. [`import`](import::import) makes one from any list
//! of n-grams: an ARPA file, or a [`Listing`](listing::Listing) of a stored model. Each writer takes either.

pub mod assemble;
pub mod counts;
pub mod import;
pub mod listing;
pub mod packed;
pub mod sort;
pub mod source;
pub mod tree;
pub mod trie_order;
pub mod view;
