//! Plain text: a document per line.

use crate::corpus::decoding::lines::Lines;
use crate::corpus::{Batch, Document, Options, Shape, Source};
use crate::error::Result;

pub(super) struct PlainLines {
    lines: Lines,
    any_bytes: bool,
    keeps_records: bool,
}

impl PlainLines {
    pub fn new(lines: Lines, options: &Options) -> Self {
        Self { lines, any_bytes: options.any_bytes, keeps_records: options.annotate.is_some() }
    }
}

impl Source for PlainLines {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let text =
            if self.any_bytes { line.bytes.strip_suffix(b"\n").unwrap_or(line.bytes) } else { line.text()?.as_bytes() };
        let record = if self.keeps_records { line.bytes } else { &[] };
        batch.push(Document { text, line: line.number, record, ..Document::default() });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }

    fn shape(&self) -> Option<Shape> {
        Some(Shape::Lines)
    }
}
