//! fastText's format: a document per line, with a word `__label__NAME` for each of its labels.

use memchr::memmem::Finder;

use super::table::delimiter::DELIMITERS;
use crate::corpus::columns::{LABEL, SEVERAL_LABELS};
use crate::corpus::decoding::lines::Lines;
use crate::corpus::document::join_label;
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
    needs_one_label: bool,
    /// Those of the line in hand, and its text around them.
    labels: String,
    rest: String,
}

impl FastText {
    pub fn new(lines: Lines, options: &Options) -> Self {
        Self {
            lines,
            prefix: Finder::new(PREFIX),
            keeps_records: options.annotate.is_some(),
            needs_one_label: options.labelled && !options.multi_label,
            labels: String::new(),
            rest: String::new(),
        }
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
        let record = if self.keeps_records { line.bytes } else { &[] };
        batch.declare(1 << LABEL, 0);
        if text.is_empty() {
            return Ok(true);
        }
        let Self { labels, rest, .. } = self;
        labels.clear();
        rest.clear();
        let mut done = 0;
        let starts_word = |&at: &usize| at == 0 || text[..at].ends_with(char::is_whitespace);
        for at in self.prefix.find_iter(text.as_bytes()).filter(starts_word) {
            let tail = &text[at + PREFIX.len()..];
            let (label, after) = tail.split_once(char::is_whitespace).unwrap_or((tail, ""));
            if runs_into_text(label) {
                let advice = "put a space between label and text, or read a table with `format=csv` `label=1` `text=2`";
                return Err(line.bad(format_args!("the label {label:?} runs on past a delimiter")).with_advice(advice));
            }
            if done > 0 && self.needs_one_label {
                return Err(line
                    .bad("there are several labels, and a document has one class")
                    .with_advice(SEVERAL_LABELS));
            }
            join_label(labels, label);
            rest.push_str(&text[done..at]);
            done = text.len() - after.len();
        }
        // Labels mostly come first, and the text then needs no copy.
        let text = if rest.is_empty() {
            &text[done..]
        } else {
            rest.push_str(&text[done..]);
            rest.trim_end()
        };
        batch.push(Document { text: text.as_bytes(), label: labels, line: line.number, record, ..Document::default() });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }

    fn shape(&self) -> Option<Shape> {
        Some(Shape::Lines)
    }
}
