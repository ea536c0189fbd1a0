//! Results as TSV or JSON Lines, under the same names.

use std::io::{IsTerminal, Write};

use super::terminal::harmless;
use crate::corpus::{Id, write_cell};
use crate::error::{Context, Result};

#[derive(clap::Args, Clone, Copy)]
pub struct Style {
    /// Prints JSON Lines instead of TSV
    #[arg(long)]
    pub json: bool,
}

/// The columns of a result.
pub struct Table {
    json: bool,
    header: Vec<u8>,
    /// What goes before each value.
    prefixes: Vec<Vec<u8>>,
}

impl Table {
    pub fn new(style: Style, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut header = Vec::new();
        let mut prefixes = Vec::new();
        for name in names {
            let first = prefixes.is_empty();
            let mut prefix = Vec::new();
            if style.json {
                prefix.push(if first { b'{' } else { b',' });
                write_json(name.as_ref(), &mut prefix);
                prefix.push(b':');
            } else {
                if !first {
                    prefix.push(b'\t');
                }
                header.extend(&prefix);
                write_cell(name.as_ref(), &mut header);
            }
            prefixes.push(prefix);
        }
        if !style.json {
            header.push(b'\n');
        }
        Self { json: style.json, header, prefixes }
    }

    /// An empty run of rows.
    pub fn rows(&self) -> Rows<'_> {
        Rows { table: self, column: 0, bytes: Vec::new() }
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
            self.write(harmless(&String::from_utf8_lossy(rows)).as_bytes())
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

/// Takes values column by column, and ends each row when it is full.
pub struct Rows<'a> {
    table: &'a Table,
    column: usize,
    pub bytes: Vec<u8>,
}

impl Rows<'_> {
    #[inline]
    fn value(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        match &self.table.prefixes[self.column][..] {
            &[tab] => self.bytes.push(tab),
            prefix => self.bytes.extend_from_slice(prefix),
        }
        write(&mut self.bytes);
        self.column += 1;
        if self.column == self.table.prefixes.len() {
            self.column = 0;
            self.bytes.extend_from_slice(if self.table.json { b"}\n" } else { b"\n" });
        }
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let write = if self.table.json { write_json } else { write_cell };
        self.value(|bytes| write(text, bytes))
    }

    pub fn id(&mut self, id: Id) -> &mut Self {
        match id {
            Id::Given(id) => self.text(id),
            Id::Line(line) if !self.table.json => self.count(line),
            Id::Line(line) => self.text(itoa::Buffer::new().format(line)),
            Id::Place(..) => self.text(&id.to_string()),
        }
    }

    pub fn count(&mut self, count: impl itoa::Integer) -> &mut Self {
        self.value(|bytes| bytes.extend_from_slice(itoa::Buffer::new().format(count).as_bytes()))
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.digits(if flag { "true" } else { "false" })
    }

    /// A number to six decimals. One that is not finite is missing.
    pub fn number(&mut self, number: f64) -> &mut Self {
        let rounded = if number.abs() < 1e9 { (number * 1e6).round_ties_even() / 1e6 } else { number };
        if number.is_finite() { self.digits(zmij::Buffer::new().format_finite(rounded)) } else { self.missing() }
    }

    /// A number to about seven significant digits, however small.
    pub fn probability(&mut self, probability: f64) -> &mut Self {
        if probability.is_finite() {
            self.digits(zmij::Buffer::new().format_finite(probability as f32))
        } else {
            self.missing()
        }
    }

    /// Each class's probability. With many classes most are too small to mean anything, and
    /// printing their digits would take longer than working them out.
    pub fn class_probabilities(&mut self, probabilities: &[f64]) {
        for &probability in probabilities {
            if probability < 1e-9 {
                self.value(|bytes| bytes.push(b'0'))
            } else {
                self.probability(probability)
            };
        }
    }

    pub fn missing(&mut self) -> &mut Self {
        self.digits(if self.table.json { "null" } else { "" })
    }

    fn digits(&mut self, digits: &str) -> &mut Self {
        self.value(|bytes| bytes.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes()))
    }

    /// Prints a whole table.
    pub fn print(&self) -> Result<()> {
        self.table.printer().print(&self.bytes)
    }
}

fn write_json(text: &str, out: &mut Vec<u8>) {
    const INFALLIBLE: &str = "a string can be written to memory";
    if text.bytes().all(|byte| byte < 0x7F) {
        return serde_json::to_writer(out, text).expect(INFALLIBLE);
    }
    // JSON itself asks for no escape from U+007F up.
    let json = serde_json::to_string(text).expect(INFALLIBLE);
    out.extend_from_slice(harmless(&json).as_bytes());
}
