//! Keeps users' text from driving the terminal.

use std::fmt::Display;
use std::io::Write;

pub(super) use crate::corpus::harmless;

/// Prints a message on standard error.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "gramlet: {}", harmless(message.to_string().trim_end()));
}
