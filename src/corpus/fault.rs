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

/// Decompressors report damaged data as I/O errors too, but only the system's own have a code.
#[cold]
pub(super) fn read_failure(input: &str, cause: io::Error) -> Error {
    let is_system = cause.raw_os_error().is_some();
    let error = if is_system { Error::from(cause) } else { Error::in_file(input, cause) };
    error.skippable(Skip::Input)
}

/// A [`read_failure`] that says which input it is about.
pub(super) fn cannot_read(input: &str, cause: io::Error) -> Error {
    read_failure(input, cause).context(format_args!("cannot read {input}"))
}
