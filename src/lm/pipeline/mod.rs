//! The sorted tree of contexts that every model passes through on its way to a file.

pub mod assemble;
pub mod counts;
pub mod packed;
pub mod quantise;
pub mod sort;
pub mod tree;
