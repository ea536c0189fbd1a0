//! Printing results as TSV or JSON Lines.

use std::io::{IsTerminal, Write};

use super::terminal::escape_controls;
use crate::error::{Context, Result};
use crate::filter::rows::Notation;
pub(crate) use crate::filter::rows::{Rows, Table};

#[derive(clap::Args, Clone, Copy)]
pub struct Style {
    /// Prints JSON Lines instead of TSV
    #[arg(long)]
    pub json: bool,
}

impl From<Style> for Notation {
    fn from(style: Style) -> Self {
        if style.json { Self::Json } else { Self::TSV }
    }
}

impl Table {
    pub fn rows_after_header(&self) -> Rows<'_> {
        let mut rows = self.rows();
        rows.bytes.extend(&self.header);
        rows
    }

    /// Prints the header with the first rows, so that a failure before those prints nothing.
    pub fn printer(&self) -> Printer {
        Printer { header: self.header.clone(), ..Printer::default() }
    }
}

/// Writes to standard output.
pub struct Printer {
    header: Vec<u8>,
    /// Text that is passed through as it came must not drive a terminal either.
    escapes_controls: bool,
}

impl Default for Printer {
    fn default() -> Self {
        Self { header: Vec::new(), escapes_controls: std::io::stdout().is_terminal() }
    }
}

impl Printer {
    /// For text that has its own colours, and nothing else that drives a terminal.
    pub fn coloured() -> Self {
        Self { header: Vec::new(), escapes_controls: false }
    }

    pub fn print(&mut self, rows: &[u8]) -> Result<()> {
        if self.escapes_controls {
            self.write(escape_controls(&String::from_utf8_lossy(rows)).as_bytes())
        } else {
            self.write(rows)
        }
    }

    fn write(&mut self, rows: &[u8]) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        let header = std::mem::take(&mut self.header);
        stdout
            .write_all(&header)
            .and_then(|()| stdout.write_all(rows))
            .and_then(|()| stdout.flush())
            .with_context(|| "cannot write to standard output")
    }

    /// Prints the header if no row has come.
    pub fn finish(mut self) -> Result<()> {
        self.print(&[])
    }
}

impl Rows<'_> {
    /// Prints a whole table.
    pub fn print(&self) -> Result<()> {
        self.table.printer().print(&self.bytes)
    }
}
