//! JSON that is not laid out a record to a line: arrays of objects, and indented objects.
//! Only the record in hand is held, however long the array or its lines.

use jiter::Peek;

use super::parser::{Parser, SyntaxError};
use super::record::{Fault, Record};
use crate::corpus::columns::ColumnNames;
use crate::corpus::decoding::lines::Lines;
use crate::corpus::{Batch, Options, Shape, Source};
use crate::error::{Error, ErrorKind, Result, Skip};

/// Whether the input opens with an array of objects, or an empty one.
pub(crate) fn is_array(lines: &mut Lines) -> bool {
    if !lines.opening().trim_ascii_start().starts_with(b"[") {
        return false;
    }
    let marks = |opening: &[u8]| -> Vec<u8> {
        opening.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(3).collect()
    };
    lines.look_ahead(|opening| !matches!(&marks(opening)[..], b"[" | b"[{"));
    matches!(&marks(lines.opening())[..], b"[{\"" | b"[]")
}

/// Whether the input opens with an object that is spread over lines.
pub(crate) fn is_indented(lines: &Lines) -> bool {
    let first_line = lines.opening().trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next();
    first_line.is_some_and(|line| line.trim_ascii_end() == b"{")
}

pub(crate) struct JsonStream {
    lines: Lines,
    names: ColumnNames,
    annotate: Option<String>,
    opens_array: bool,
    /// The text that has been taken from `lines`, and how much of it is done.
    text: String,
    done: usize,
    in_array: bool,
    records: u64,
}

impl JsonStream {
    pub fn new(lines: Lines, options: &Options) -> Self {
        let opens_array = !is_indented(&lines);
        let (names, annotate) = (ColumnNames::new(options), options.annotate.clone());
        Self { lines, names, annotate, opens_array, text: String::new(), done: 0, in_array: false, records: 0 }
    }

    /// Reads a record or the end of an array, or else changes nothing. The inner error is a bad record.
    fn step(&mut self, batch: &mut Batch) -> Result<Result<()>, SyntaxError> {
        let mut parser = Parser::new(&self.text[self.done..]);
        let is_array = self.in_array || parser.peek()? == Peek::Array;
        let has_record = !is_array || parser.next_element(!self.in_array)?;
        let mut outcome = Ok(());
        if has_record {
            let start = parser;
            let number = self.records + 1;
            match Record::parse(&mut parser, &self.names, self.annotate.as_deref()) {
                Ok(record) => {
                    let json = self.text[self.done..][start.offset..parser.offset].trim_ascii_start();
                    record.add_to(batch, number, if self.annotate.is_some() { json } else { "" });
                }
                Err(Fault::Syntax(error)) => return Err(error),
                Err(Fault::Content(content)) => {
                    parser = start;
                    parser.skip()?;
                    outcome = Err(content.into_error(|message| self.error_at(start.offset, message)));
                }
            }
            self.records = number;
        }
        self.done += parser.offset;
        self.in_array = is_array && has_record;
        Ok(outcome)
    }

    /// Returns false at the end of the input.
    fn read_more(&mut self) -> Result<bool> {
        /// A record that outgrows this is read in ever larger steps, so that it is not parsed over and over.
        const SHORT_BYTES: usize = 64 << 10;
        self.text.drain(..std::mem::take(&mut self.done));
        let held = self.text.len();
        self.lines.check_size(held)?;
        while let Some(piece) = self.lines.next_piece()? {
            self.text.push_str(piece);
            if held < SHORT_BYTES || self.text.len() >= 2 * held {
                break;
            }
        }
        Ok(self.text.len() > held)
    }

    /// An error about the text that lies this far into the record in hand.
    fn error_at(&self, offset: usize, message: &str) -> Error {
        let later_lines = memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.done + offset..]).count() as u64;
        let line = self.lines.number + 1 - later_lines;
        let name = &self.lines.name;
        let kind = ErrorKind::Input { file: Some(name.clone()), line: Some(line) };
        Error::new(kind, format_args!("{name}, line {line}, record {}: {message}", self.records + 1))
    }
}

impl Source for JsonStream {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.count_records();
        loop {
            let error = match self.step(batch) {
                Ok(outcome) => return outcome.map(|()| true),
                Err(error) => error,
            };
            if error.may_be_cut_off(&self.text[self.done..]) && self.read_more()? {
                continue;
            }
            if !self.in_array && self.text[self.done..].trim_ascii_start().is_empty() {
                return Ok(false);
            }
            return Err(self.error_at(error.offset, &error.message).skippable(Skip::Input));
        }
    }

    fn shape(&self) -> Option<Shape> {
        Some(if self.opens_array { Shape::JsonArray } else { Shape::JsonLines })
    }
}
