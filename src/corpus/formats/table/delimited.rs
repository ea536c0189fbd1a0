//! CSV and TSV. Quoting is strict: a lenient reader lets one stray quote swallow the rows after it.

use super::delimiter::csv_delimiter;
use super::row::{Row, RowSource};
use crate::corpus::columns::ColumnNames;
use crate::corpus::decoding::lines::Lines;
use crate::corpus::fault::bad_record;
use crate::corpus::{Dialect, Options, Shape, split_ending};
use crate::error::{Error, Result, Skip};

pub(crate) struct Delimited {
    lines: Lines,
    delimiter: char,
    quoted: bool,
    escape: Escape,
    /// The number of cells in the last row that was not blank.
    width: usize,
    keeps_records: bool,
}

/// How a quote is written inside quotes.
#[derive(Clone, Copy, PartialEq)]
enum Escape {
    Doubled,
    /// As Spark writes it, with a backslash before a backslash too.
    Backslash,
}

impl Escape {
    /// What goes before the quote.
    fn mark(self) -> u8 {
        if self == Self::Backslash { b'\\' } else { b'"' }
    }
}

/// How an attempt to read a row with quotes ended.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Row,
    End,
    TextAfterQuote,
    Unclosed,
}

impl Delimited {
    pub fn tsv(lines: Lines, options: &Options) -> Self {
        let rows = if options.quoted { Self::with_quotes(lines, '\t') } else { Self::new(lines, '\t', false) };
        Self { keeps_records: options.annotate.is_some(), ..rows }
    }

    pub fn csv(mut lines: Lines, options: &Options) -> Self {
        lines.break_at_cr();
        let delimiter = csv_delimiter(&String::from_utf8_lossy(lines.opening()), &ColumnNames::new(options));
        Self { keeps_records: options.annotate.is_some(), ..Self::with_quotes(lines, delimiter) }
    }

    fn new(lines: Lines, delimiter: char, quoted: bool) -> Self {
        Self { lines, delimiter, quoted, escape: Escape::Doubled, width: 0, keeps_records: false }
    }

    /// Tries the opening first, as a row with `\\` may come before the one that shows the escape.
    fn with_quotes(lines: Lines, delimiter: char) -> Self {
        let mut trial = Self::new(lines.copy_of_opening(), delimiter, true);
        let mut row = Row::default();
        while trial.escape == Escape::Doubled && trial.next(&mut row).unwrap_or(false) {}
        Self { escape: trial.escape, ..Self::new(lines, delimiter, true) }
    }

    fn read_quoted(&mut self, row: &mut Row, escape: Escape) -> Result<Outcome> {
        row.start(self.lines.number + 1);
        let mut outcome = Outcome::End;
        while let Some(line) = self.lines.next()? {
            outcome = split_quoted(line.text()?, self.delimiter, escape, outcome == Outcome::Unclosed, row);
            if outcome != Outcome::Unclosed {
                break;
            }
            self.lines.check_size(row.text.len())?;
        }
        Ok(outcome)
    }

    fn fits(&self, row: &Row) -> bool {
        self.width == 0 || row.width() == self.width
    }

    /// Reads a broken row again with backslashes as escapes, and keeps to those if that mends it.
    #[cold]
    fn reread(&mut self, row: &mut Row, outcome: Outcome) -> Result<Outcome> {
        if self.escape == Escape::Backslash || memchr::memmem::find(self.lines.since_mark(), b"\\\"").is_none() {
            return Ok(outcome);
        }
        self.lines.rewind();
        if self.read_quoted(row, Escape::Backslash)? == Outcome::Row && self.fits(row) {
            self.escape = Escape::Backslash;
            return Ok(Outcome::Row);
        }
        self.lines.rewind();
        self.read_quoted(row, Escape::Doubled)
    }
}

impl RowSource for Delimited {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        if !self.quoted {
            let Some(line) = self.lines.next()? else { return Ok(false) };
            row.start(line.number);
            for cell in line.text()?.split(self.delimiter) {
                row.end_cell(cell);
            }
            if self.keeps_records {
                row.record.extend_from_slice(line.bytes);
            }
            return Ok(true);
        }
        self.lines.mark();
        let mut outcome = self.read_quoted(row, self.escape)?;
        if outcome != Outcome::Row || !self.fits(row) {
            outcome = self.reread(row, outcome)?;
        }
        match outcome {
            Outcome::End => Ok(false),
            Outcome::Row => {
                if !row.text.is_empty() {
                    self.width = row.width();
                }
                if self.keeps_records {
                    row.record.extend_from_slice(self.lines.since_mark());
                }
                Ok(true)
            }
            Outcome::TextAfterQuote => {
                let fault = format!("text follows the closing quote of a cell that starts on line {}", row.line);
                Err(bad_record(&self.lines.name, self.lines.number, fault)
                    .with_advice("a quote inside a cell is written twice"))
            }
            Outcome::Unclosed => Err(Error::at_line(&self.lines.name, row.line, "a quote opens here and never closes")
                .skippable(Skip::Input)),
        }
    }

    fn ragged_row_advice(&self) -> Option<&'static str> {
        if self.quoted {
            Some("a cell that contains the delimiter must be in quotes")
        } else {
            Some("if cells with tabs or line breaks are in quotes, give `quoted`")
        }
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }

    fn shape(&self, header: Option<&Row>, width: usize) -> Option<Shape> {
        let escape = self.escape.mark();
        Some(Shape::Delimited {
            dialect: Dialect { delimiter: self.delimiter as u8, escape: self.quoted.then_some(escape) },
            header: header.map(|header| header.record.clone()),
            names: (0..width).map(|column| header.map_or("", |header| header.cell(column)).trim().into()).collect(),
        })
    }

    fn even_out(&self, row: &mut Row, width: usize) {
        let delimiter = self.delimiter as u8;
        let (cells, _) = split_ending(&row.record);
        let surplus = row.width().saturating_sub(width);
        let kept = cells.rsplitn(surplus + 1, |&byte| byte == delimiter).last().unwrap_or_default();
        let blanks = std::iter::repeat_n(delimiter, width.saturating_sub(row.width()));
        row.record.splice(kept.len()..cells.len(), blanks);
    }
}

/// Adds a line's cells to `row`.
fn split_quoted(mut rest: &str, delimiter: char, escape: Escape, mut in_quotes: bool, row: &mut Row) -> Outcome {
    loop {
        if !in_quotes && let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
            rest = inside;
            in_quotes = true;
        }
        if in_quotes {
            let Some(after) = unquote(rest, escape, &mut row.text) else { return Outcome::Unclosed };
            rest = after;
        }
        let (cell, after) = rest.split_once(delimiter).map_or((rest, None), |(cell, after)| (cell, Some(after)));
        if in_quotes && !cell.trim().is_empty() {
            return Outcome::TextAfterQuote;
        }
        row.end_cell(if in_quotes { "" } else { cell });
        let Some(after) = after else { return Outcome::Row };
        rest = after;
        in_quotes = false;
    }
}

/// Adds a line's text up to the closing quote, and returns what follows that, if there is one.
fn unquote<'a>(mut rest: &'a str, escape: Escape, text: &mut String) -> Option<&'a str> {
    while let Some(at) = memchr::memchr2(b'"', escape.mark(), rest.as_bytes()) {
        text.push_str(&rest[..at]);
        let (character, length) = match rest.as_bytes()[at..] {
            [b'"' | b'\\', b'"', ..] => ('"', 2),
            [b'"', ..] => return Some(&rest[at + 1..]),
            [_, b'\\', ..] => ('\\', 2),
            _ => ('\\', 1),
        };
        text.push(character);
        rest = &rest[at + length..];
    }
    text.extend([rest, "\n"]);
    None
}
