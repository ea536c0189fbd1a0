//! Plain text: a document per line.

use crate::corpus::decoding::lines::Lines;
use crate::corpus::{Batch, Document, Source};
use crate::error::Result;

pub(super) struct PlainLines {
    pub lines: Lines,
    pub any_bytes: bool,
}

impl Source for PlainLines {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let text =
            if self.any_bytes { line.bytes.strip_suffix(b"\n").unwrap_or(line.bytes) } else { line.text()?.as_bytes() };
        batch.push(Document { text, line: line.number, ..Document::default() });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }
}
