//! fastText's format: a document per line, with a word `__label__NAME` somewhere in it.

use memchr::memmem::Finder;

use super::table::delimiter::DELIMITERS;
use crate::corpus::columns::LABEL;
use crate::corpus::decoding::lines::Lines;
use crate::corpus::{Batch, Document, Options, Shape, Source};
use crate::error::Result;

const PREFIX: &str = "__label__";

/// Whether a line starts or ends with a label.
pub(super) fn recognises(line: &str) -> bool {
    let mut words = line.split_whitespace();
    [words.next(), words.next_back()].into_iter().flatten().any(|word| word.starts_with(PREFIX))
}

pub(super) struct FastText {
    lines: Lines,
    prefix: Finder<'static>,
    keeps_records: bool,
}

impl FastText {
    pub fn new(lines: Lines, options: &Options) -> Self {
        Self { lines, prefix: Finder::new(PREFIX), keeps_records: options.annotate.is_some() }
    }
}

/// As in `__label__a,text`, where each line would be a class of its own.
fn runs_into_text(label: &str) -> bool {
    label.trim_end_matches(DELIMITERS).contains(DELIMITERS)
}

impl Source for FastText {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(line) = self.lines.next()? else { return Ok(false) };
        let text = line.text()?.trim_ascii();
        let mut labels =
            self.prefix.find_iter(text.as_bytes()).filter(|&at| at == 0 || text[..at].ends_with(char::is_whitespace));
        let record = if self.keeps_records { line.bytes } else { &[] };
        let document = Document { line: line.number, record, ..Document::default() };
        batch.declare(1 << LABEL, 0);
        match (labels.next(), labels.next()) {
            (None, _) if text.is_empty() => {}
            (None, _) => batch.push(Document { text: text.as_bytes(), ..document }),
            (Some(at), None) => {
                let before = &text[..at];
                let rest = &text[at + PREFIX.len()..];
                let (label, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                if runs_into_text(label) {
                    let advice =
                        "put a space between label and text, or read a table with `format=csv` `label=1` `text=2`";
                    return Err(line
                        .bad(format_args!("the label {label:?} runs on past a delimiter"))
                        .with_advice(advice));
                }
                let joined = (at > 0).then(|| [before, after].concat());
                let text = joined.as_deref().map_or(after, str::trim_end);
                batch.push(Document { text: text.as_bytes(), label, ..document });
            }
            (Some(_), Some(_)) => {
                let error = line.bad("there are several labels, and a document has one class");
                return Err(error.with_advice("keep one label per line, or join them, as in __label__a+b"));
            }
        }
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }

    fn shape(&self) -> Option<Shape> {
        Some(Shape::Lines)
    }
}
