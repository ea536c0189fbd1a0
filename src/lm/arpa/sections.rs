//! The outline of an ARPA file: its preamble, its counts, and its sections in blocks of lines.

use super::lines::Block;
use super::spelling::COMMENT;
use crate::corpus::Lines;
use crate::error::{Error, Result, ensure};
use crate::lm::MAX_ORDER;
use crate::text::Preprocessing;

/// A file that has this many lines other than comments before `\data\` is something else.
const MAX_PREAMBLE_LINES: usize = 1000;

/// Reads up to `\data\`, and returns the preprocessing that the comments record.
pub(super) fn read_preamble(lines: &mut Lines) -> Result<Option<Preprocessing>> {
    let mut json = Vec::new();
    let mut other_lines = 0;
    while other_lines < MAX_PREAMBLE_LINES
        && let Some(line) = lines.next()?
    {
        let text = line.bytes.trim_ascii();
        if text.eq_ignore_ascii_case(b"\\data\\") {
            let recorded = (!json.is_empty()).then(|| serde_json::from_slice(&json)).transpose();
            return recorded.map_err(|cause| {
                let message = format!("has preprocessing in its `{COMMENT}` lines that cannot be read: {cause}");
                Error::corrupt_model(&lines.name, message)
            });
        }
        // IRSTLM's intermediate and quantised files look like ARPA, but their numbers mean other things.
        let is_irstlm = line.number == 1 && (text == b"iARPA" || text.starts_with(b"qARPA"));
        ensure!(!is_irstlm, line.bad("this is IRSTLM's own format; convert it with compile-lm --text=yes"));
        match text.strip_prefix(COMMENT.as_bytes()) {
            Some(part) => json.extend_from_slice(part),
            None => other_lines += usize::from(!text.starts_with(b"#")),
        }
    }
    Err(Error::corrupt_model(&lines.name, "is not a model: neither a .gram file, nor ARPA, nor a KenLM binary"))
}

/// An ARPA file from its first section on.
pub(super) struct Sections {
    lines: Lines,
    /// Those that the header announces, by order.
    pub counts: Vec<u64>,
    /// That of the section in hand.
    order: usize,
    /// Whether `\end\` has been seen.
    is_complete: bool,
}

impl Sections {
    /// Reads the counts that follow `\data\`.
    pub fn new(mut lines: Lines) -> Result<Self> {
        let mut counts = Vec::new();
        while let Some(line) = lines.next()? {
            let text = String::from_utf8_lossy(line.bytes.trim_ascii());
            if text.starts_with('\\') && !counts.is_empty() {
                ensure!(text.eq_ignore_ascii_case("\\1-grams:"), line.bad("the first section should be \\1-grams:"));
                return Ok(Self { lines, counts, order: 1, is_complete: false });
            }
            if !text.is_empty() {
                let order = counts.len() + 1;
                let count = parse_count(&text, order);
                counts.push(count.ok_or_else(|| line.bad(format_args!("this should read ngram {order}=COUNT")))?);
                ensure!(
                    order <= MAX_ORDER,
                    line.bad(format_args!("the order is over {MAX_ORDER}, which is the limit"))
                );
            }
        }
        Err(Error::corrupt_model(&lines.name, "is cut short in its header"))
    }

    pub fn name(&self) -> &str {
        &self.lines.name
    }

    /// The next lines of the first section.
    pub fn next_unigrams(&mut self) -> Result<Option<Block>> {
        if self.order == 1 { self.next_of_section() } else { Ok(None) }
    }

    /// The next lines of any section.
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        loop {
            let order = self.order;
            let block = self.next_of_section()?;
            if block.is_some() || self.order == order {
                return Ok(block);
            }
        }
    }

    /// At the end of a section, reads the line that opens the next and returns nothing.
    fn next_of_section(&mut self) -> Result<Option<Block>> {
        if self.is_complete {
            return Ok(None);
        }
        let first_line = self.lines.number + 1;
        if let Some(text) = self.lines.block_until(b'\\')? {
            return Ok(Some(Block { order: self.order, first_line, text }));
        }
        let Some(line) = self.lines.next()? else { return Ok(None) };
        let text = String::from_utf8_lossy(line.bytes.trim_ascii()).to_lowercase();
        self.is_complete = text == "\\end\\";
        // A line with no end is what is left of a file that was cut short.
        if !self.is_complete && line.bytes.ends_with(b"\n") {
            let orders = self.counts.len();
            let order = text.strip_prefix('\\').and_then(|text| text.strip_suffix("-grams:")?.parse().ok());
            self.order = order.filter(|order| (self.order + 1..=orders).contains(order)).ok_or_else(|| {
                line.bad(format_args!("the header announces {orders} order(s), and this is not the next section"))
            })?;
        }
        Ok(None)
    }

    pub fn check_count(&self, order: usize, found: u64) -> Result<()> {
        let expected = self.counts[order - 1];
        let cause = if self.is_complete || order < self.order { "" } else { "; the file is cut short" };
        let message = format_args!(
            "is damaged: the header announces {expected} {order}-grams, and the section \\{order}-grams: has {found}{cause}"
        );
        ensure!(found == expected, Error::corrupt_model(self.name(), message));
        Ok(())
    }

    pub fn check_complete(&self) -> Result<()> {
        let message = format_args!("is cut short: \\end\\ does not follow the section \\{}-grams:", self.order);
        ensure!(self.is_complete, Error::corrupt_model(self.name(), message));
        Ok(())
    }
}

/// Reads `ngram 2=COUNT`.
fn parse_count(text: &str, order: usize) -> Option<u64> {
    let (found_order, count) = text.strip_prefix("ngram")?.split_once('=')?;
    count.trim().parse().ok().filter(|_| found_order.trim().parse() == Ok(order))
}
