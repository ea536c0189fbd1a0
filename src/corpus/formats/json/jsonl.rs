//! JSON Lines: an object per line.

use super::parser::Parser;
use super::record::{Fault, Record};
use crate::corpus::columns::ColumnNames;
use crate::corpus::decoding::lines::Lines;
use crate::corpus::{Batch, Options, Shape, Source};
use crate::error::Result;

pub(crate) struct JsonLines {
    lines: Lines,
    names: ColumnNames,
    annotate: Option<String>,
}

impl JsonLines {
    pub fn new(lines: Lines, options: &Options) -> Self {
        Self { lines, names: ColumnNames::new(options), annotate: options.annotate.clone() }
    }
}

/// Whether a line is an object with a key, or the start of one.
pub(crate) fn recognises(line: &str) -> bool {
    if !line.starts_with('{') || !line.contains(':') {
        return false;
    }
    let mut parser = Parser::new(line);
    match parser.skip() {
        Ok(_) => parser.finish().is_ok(),
        Err(error) => error.may_be_cut_off(line) && line.starts_with("{\""),
    }
}

impl Source for JsonLines {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let json = line.whole()?.trim_start_matches('\u{FEFF}');
        if json.trim_ascii_start().is_empty() {
            return Ok(true);
        }
        let mut parser = Parser::new(json.trim_ascii_end());
        let complain = |fault| match fault {
            Fault::Content(content) => content.into_error(|message| line.bad(message)),
            Fault::Syntax(error) => line.bad(format_args!(
                "{} at column {}; JSON Lines has one whole object on each line",
                error.message,
                error.offset + 1
            )),
        };
        let record = Record::parse(&mut parser, &self.names, self.annotate.as_deref()).map_err(complain)?;
        parser.finish().map_err(|error| complain(error.into()))?;
        record.add_to(batch, line.number, if self.annotate.is_some() { json } else { "" });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }

    fn shape(&self) -> Option<Shape> {
        Some(Shape::JsonLines)
    }
}
