//! Keeps users' text from driving the terminal.

use std::fmt::Display;
use std::io::Write;

pub(super) use crate::corpus::escape_controls;

/// Prints a message on standard error.
pub fn note(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "gramlet: {}", escape_controls(message.to_string().trim_end()));
}
