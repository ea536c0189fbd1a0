//! From a path to checked lines of UTF-8: decompression, decoding, and refusing what is not text.

mod gzip;
pub(super) mod lines;
pub(super) mod stream;
mod unreadable;
