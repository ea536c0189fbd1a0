//! The errors that every format shares.

use std::{fmt, io};

use crate::error::{Error, Skip};

/// A fault in one record, after which reading can go on.
pub(super) fn bad_record(input: &str, line: u64, fault: impl fmt::Display) -> Error {
    Error::at_line(input, line, fault).skippable(Skip::Record)
}

/// A fault that ends one input, after which the next can be read. The message must name the input.
pub(super) fn bad_input(input: &str, message: impl fmt::Display) -> Error {
    Error::in_file(input, message).skippable(Skip::Input)
}

/// The system or a decompressor failed, which ends one input.
#[cold]
pub(super) fn read_failure(cause: io::Error) -> Error {
    Error::from(cause).skippable(Skip::Input)
}

/// A [`read_failure`] that says which input it is about.
pub(super) fn cannot_read(input: &str, cause: io::Error) -> Error {
    read_failure(cause).context(format_args!("cannot read {input}"))
}
