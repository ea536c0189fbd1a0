//! gramlet's small layout: a trie of sorted arrays, after Pibiri and Venturini (2019).
//!
//! The n-grams of each order are sorted by their words, and an n-gram's id is its place. Those that follow one context are
//! its *children*, and lie together. Words are numbered from the likeliest down.
//!
//! An n-gram's last word also follows the suffix of its context, so the n-gram stores only its suffix's *rank* among the
//! children of that shorter context. That is a small number, and a look-up has just found it at the order below.

mod backoffs;
mod level;
mod matcher;
mod memo;
mod ones;
mod quantise;
mod sequence;
mod table;
mod walk;
mod writer;

pub(crate) use table::{CompactTable, SavedCompact};
pub(crate) use writer::write;
