//! The GxG format of the CLIN29 task. It looks like XML, but its text is taken as it stands.

use crate::corpus::columns::{ID, LABEL};
use crate::corpus::decoding::lines::Lines;
use crate::corpus::fault::bad_record;
use crate::corpus::{Batch, Document, Source};
use crate::error::Result;

pub(super) const OPENING: &str = "<doc ";
const CLOSING: &str = "</doc>";

pub(super) struct Gxg {
    lines: Lines,
    /// The line in hand, and how much of it is done: a document may start or end in mid-line.
    line: String,
    done: usize,
    tag: String,
    text: String,
}

impl Gxg {
    pub fn new(lines: Lines) -> Self {
        Self { lines, line: String::new(), done: 0, tag: String::new(), text: String::new() }
    }

    fn next_line(&mut self) -> Result<bool> {
        self.line.clear();
        self.done = 0;
        let Some(line) = self.lines.next()? else { return Ok(false) };
        self.line.push_str(line.text()?);
        Ok(true)
    }

    /// Reads the text of a document, and its closing tag.
    fn read_text(&mut self, first_line: u64) -> Result<()> {
        self.text.clear();
        loop {
            let rest = &self.line[self.done..];
            if let Some(end) = rest.find(CLOSING) {
                self.text.push_str(&rest[..end]);
                self.done += end + CLOSING.len();
                return Ok(());
            }
            if self.lines.number > first_line || !rest.trim().is_empty() {
                self.text.extend([rest, "\n"]);
            }
            self.lines.check_size(self.text.len())?;
            if !self.next_line()? || self.line.starts_with("<doc id=") {
                return Err(bad_record(&self.lines.name, first_line, "this document has no </doc>"));
            }
        }
    }
}

impl Source for Gxg {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let rest = self.line[self.done..]
            .trim_start_matches(|character: char| character.is_whitespace() || character == '\u{FEFF}');
        if rest.is_empty() {
            return self.next_line();
        }
        let first_line = self.lines.number;
        let Some((tag, after)) = rest.strip_prefix(OPENING).and_then(split_tag) else {
            self.done = self.line.len();
            return Err(bad_record(
                &self.lines.name,
                first_line,
                "a document should start here, with <doc id=\"…\" …>",
            ));
        };
        tag.clone_into(&mut self.tag);
        self.done = self.line.len() - after.len();
        self.read_text(first_line)?;
        let mut document = Document {
            text: self.text.strip_suffix('\n').unwrap_or(&self.text).as_bytes(),
            line: first_line,
            ..Document::default()
        };
        let mut rest = self.tag.as_str();
        while !rest.trim().is_empty() {
            let malformed =
                || bad_record(&self.lines.name, first_line, "the attributes of <doc> should read name=\"value\"");
            let (name, value, after) = split_attribute(rest).ok_or_else(malformed)?;
            match name {
                "id" => {
                    document.id = value;
                    batch.declare(1 << ID, first_line);
                }
                "genre" => document.genre = value,
                "author" => document.author = value,
                "gender" | "label" | "class" => {
                    document.label = if value == "?" { "" } else { value };
                    batch.declare(1 << LABEL, first_line);
                }
                _ => {}
            }
            rest = after;
        }
        batch.push(document);
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }
}

/// Splits at the first `>` outside double quotes.
fn split_tag(text: &str) -> Option<(&str, &str)> {
    let mut quoted = false;
    text.split_once(|character| {
        quoted ^= character == '"';
        character == '>' && !quoted
    })
}

/// The first attribute's name and value, and what follows it.
fn split_attribute(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.split_once('=')?;
    let rest = rest.trim_start();
    let quote = rest.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    let (value, after) = rest[1..].split_once(quote)?;
    Some((name.trim(), value, after))
}
