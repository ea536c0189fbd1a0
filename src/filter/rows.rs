//! Results as TSV, CSV, JSON or Parquet, under the same names.

use crate::corpus::{Dialect, Format, Id, escape_controls, write_cell};
use crate::error::{Error, Result};
use crate::store::Output;

/// How values are written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Notation {
    Delimited(Dialect),
    Json,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Notation {
    pub const TSV: Self = Self::Delimited(Dialect { delimiter: b'\t', escape: None });

    /// That of a table of results under this output's name.
    pub fn for_table(output: &Output, wants_json: bool) -> Result<Self> {
        match Format::of_path(output.path()) {
            Some(Format::Jsonl) => Ok(Self::Json),
            None if wants_json => Ok(Self::Json),
            None | Some(Format::Tsv) if !wants_json => Ok(Self::TSV),
            _ => Err(Error::settings(format_args!("{}: results are TSV or JSON Lines", output.error_context()))
                .with_advice("name it *.tsv or *.jsonl, or keep the input's format with `annotate`")),
        }
    }

    fn write_text(self, text: &str, out: &mut Vec<u8>) {
        match self {
            Self::Delimited(Dialect { delimiter, escape: Some(escape) }) => write_quoted(text, delimiter, escape, out),
            Self::Delimited(_) => write_cell(text, out),
            Self::Json => write_json(text, out),
            #[cfg(feature = "parquet")]
            Self::Parquet => crate::corpus::write_scalar(Some(text.as_bytes()), out),
        }
    }
}

/// The columns of a result. A row ends where its last value does.
pub(crate) struct Table {
    notation: Notation,
    pub header: Vec<u8>,
    /// What goes before each value.
    prefixes: Vec<Vec<u8>>,
    /// And after the last.
    closing: &'static [u8],
}

impl Table {
    /// A table by itself, with a row on each line.
    pub fn new(notation: impl Into<Notation>, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut table = Self::within_records(notation.into(), names);
        if table.notation == Notation::Json {
            table.closing = b"}\n";
        } else {
            table.closing = b"\n";
            table.header.push(b'\n');
        }
        table
    }

    /// A table whose rows go inside other records.
    pub fn within_records(notation: Notation, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut header = Vec::new();
        let mut prefixes = Vec::new();
        for name in names {
            let is_first = prefixes.is_empty();
            let mut prefix = Vec::new();
            if let Notation::Delimited(dialect) = notation {
                if !is_first {
                    prefix.push(dialect.delimiter);
                }
                header.extend(&prefix);
                notation.write_text(name.as_ref(), &mut header);
            } else if notation == Notation::Json {
                prefix.push(if is_first { b'{' } else { b',' });
                write_json(name.as_ref(), &mut prefix);
                prefix.push(b':');
            }
            prefixes.push(prefix);
        }
        Self { notation, header, prefixes, closing: if notation == Notation::Json { b"}" } else { b"" } }
    }

    /// An empty run of rows.
    pub fn rows(&self) -> Rows<'_> {
        Rows { table: self, column: 0, bytes: Vec::new() }
    }
}

/// Takes values column by column, and ends each row when it is full.
pub(crate) struct Rows<'a> {
    pub table: &'a Table,
    column: usize,
    pub bytes: Vec<u8>,
}

impl Rows<'_> {
    #[inline]
    fn value(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        match &self.table.prefixes[self.column][..] {
            &[delimiter] => self.bytes.push(delimiter),
            prefix => self.bytes.extend_from_slice(prefix),
        }
        write(&mut self.bytes);
        self.column += 1;
        if self.column == self.table.prefixes.len() {
            self.column = 0;
            self.bytes.extend_from_slice(self.table.closing);
        }
        self
    }

    /// A number or none. `as_digits` adds it to text, and Parquet takes its bytes.
    #[inline]
    fn scalar(&mut self, number: Option<[u8; 8]>, as_digits: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        match (self.table.notation, number) {
            #[cfg(feature = "parquet")]
            (Notation::Parquet, _) => {
                self.value(|out| crate::corpus::write_scalar(number.as_ref().map(|bytes| &bytes[..]), out))
            }
            (_, Some(_)) => self.value(as_digits),
            (Notation::Json, None) => self.value(|out| out.extend_from_slice(b"null")),
            (Notation::Delimited(_), None) => self.value(|_| {}),
        }
    }

    /// One that is not finite is missing.
    #[inline]
    fn float(&mut self, number: f64, rounded: impl zmij::Float) -> &mut Self {
        self.scalar(number.is_finite().then_some(number.to_ne_bytes()), |out| {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format_finite(rounded);
            out.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
        })
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        let notation = self.table.notation;
        self.value(|out| notation.write_text(text, out))
    }

    /// A list. In a table its items share a cell, with commas between.
    pub fn texts(&mut self, texts: &[&str]) -> &mut Self {
        match self.table.notation {
            Notation::Delimited(_) => self.text(&texts.join(",")),
            Notation::Json => self.value(|out| {
                out.push(b'[');
                for (index, text) in texts.iter().enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    write_json(text, out);
                }
                out.push(b']');
            }),
            #[cfg(feature = "parquet")]
            Notation::Parquet => self.value(|out| crate::corpus::write_list(texts, out)),
        }
    }

    pub fn id(&mut self, id: Id) -> &mut Self {
        match id {
            Id::Given(id) => self.text(id),
            Id::Line(line) if self.table.notation != Notation::Json => self.count(line),
            Id::Line(line) => self.text(itoa::Buffer::new().format(line)),
            Id::Place(..) => self.text(&id.to_string()),
        }
    }

    pub fn count(&mut self, count: impl TryInto<u64>) -> &mut Self {
        let count = count.try_into().ok();
        let as_digits =
            |out: &mut Vec<u8>| out.extend_from_slice(itoa::Buffer::new().format(count.unwrap_or(0)).as_bytes());
        self.scalar(count.map(u64::to_ne_bytes), as_digits)
    }

    #[cfg(feature = "cli")]
    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.value(|out| out.extend_from_slice(if flag { b"true" } else { b"false" }))
    }

    /// A number to six decimals.
    pub fn number(&mut self, number: f64) -> &mut Self {
        self.float(number, if number.abs() < 1e9 { (number * 1e6).round_ties_even() / 1e6 } else { number })
    }

    /// A number to about seven significant digits, however small.
    pub fn probability(&mut self, probability: f64) -> &mut Self {
        self.float(probability, probability as f32)
    }

    /// Each class's probability. With many classes most are too small to mean anything, and
    /// printing their digits would take longer than working them out.
    pub fn class_probabilities(&mut self, probabilities: &[f64]) {
        for &probability in probabilities {
            if probability < 1e-9 {
                self.scalar(Some(0_f64.to_ne_bytes()), |out| out.push(b'0'))
            } else {
                self.probability(probability)
            };
        }
    }

    #[cfg(feature = "cli")]
    pub fn missing(&mut self) -> &mut Self {
        self.scalar(None, |_| {})
    }
}

pub(super) fn write_json(text: &str, out: &mut Vec<u8>) {
    const INFALLIBLE: &str = "a string can be written to memory";
    if text.bytes().all(|byte| byte < 0x7F) {
        return serde_json::to_writer(out, text).expect(INFALLIBLE);
    }
    // JSON itself asks for no escape from U+007F up.
    let json = serde_json::to_string(text).expect(INFALLIBLE);
    out.extend_from_slice(escape_controls(&json).as_bytes());
}

/// A cell as in TSV, so that it stays text in a spreadsheet, and in quotes if it needs them.
fn write_quoted(text: &str, delimiter: u8, escape: u8, out: &mut Vec<u8>) {
    let start = out.len();
    write_cell(text, out);
    if memchr::memchr2(delimiter, b'"', &out[start..]).is_none() {
        return;
    }
    let cell = out.split_off(start);
    out.push(b'"');
    for byte in cell {
        if byte == b'"' || byte == escape {
            out.push(escape);
        }
        out.push(byte);
    }
    out.push(b'"');
}
