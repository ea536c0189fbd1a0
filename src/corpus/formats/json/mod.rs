//! Documents as JSON objects: one on each line, or in an array.

pub(super) mod jsonl;
mod parser;
mod record;
pub(super) mod stream;
