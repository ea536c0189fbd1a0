//! The n-gram lines of one section: a weight, words, and perhaps a back-off.

use std::ops::Range;

use wide::u8x16;

use crate::cpu::bits_where;
use crate::error::{Error, Result};
use crate::lm::pipeline::source::Weights;

/// Whole lines from one section.
pub(super) struct Block {
    pub order: usize,
    pub first_line: u64,
    pub text: Vec<u8>,
}

pub(super) struct Line<'a> {
    /// The log probability is never above 0.
    pub weights: Weights,
    /// Where each word lies in `text`, which goes on for 32 bytes or more after the last.
    pub words: &'a [Range<usize>],
    pub text: &'a [u8],
}

#[derive(Default)]
pub(super) struct LineCounts {
    /// Those that are not blank.
    pub lines: u64,
    /// Those whose log probability was above 0.
    pub clamped: u64,
}

impl Block {
    /// Visits each line that is not blank.
    pub fn parse(mut self, name: &str, mut visit: impl FnMut(Line)) -> Result<LineCounts> {
        self.text.push(b'\n');
        let searched = self.text.len().next_multiple_of(64);
        self.text.resize(searched + 32, b' ');
        let text = &self.text[..];
        let order = self.order;
        let mut counts = LineCounts::default();
        let mut number = self.first_line;
        let mut fields = Vec::new();
        let mut start = 0;
        for (index, block) in text[..searched].as_chunks::<64>().0.iter().enumerate() {
            let mut separators = bits_where(block, are_separators);
            while separators != 0 {
                let end = 64 * index + separators.trailing_zeros() as usize;
                separators &= separators - 1;
                // One field too many is enough to refuse a line.
                if start < end && fields.len() < order + 3 {
                    fields.push(start..end);
                }
                start = end + 1;
                if text[end] != b'\n' {
                    continue;
                }
                if !fields.is_empty() {
                    let mut weights = weights(text, &fields, order).ok_or_else(|| malformed(name, number, order))?;
                    counts.lines += 1;
                    counts.clamped += u64::from(weights.log10 > 0.0);
                    weights.log10 = weights.log10.min(0.0);
                    visit(Line { weights, words: &fields[1..=order], text });
                    fields.clear();
                }
                number += 1;
            }
        }
        Ok(counts)
    }
}

/// Unlike in text, other control characters can be part of a word.
#[inline(always)]
fn are_separators(bytes: u8x16) -> u8x16 {
    b" \t\r\n".iter().fold(u8x16::splat(0), |found, &byte| found | bytes.simd_eq(u8x16::splat(byte)))
}

#[inline(always)]
fn weights(text: &[u8], fields: &[Range<usize>], order: usize) -> Option<Weights> {
    let weight = |field: &Range<usize>| {
        let weight: f32 = fast_float2::parse(&text[field.clone()]).ok()?;
        // Adding 0 turns -0 into 0, so that equal models have equal bytes.
        (weight < f32::INFINITY).then_some(weight + 0.0)
    };
    let backoff = match fields.get(order + 1..)? {
        [] => 0.0,
        [backoff] => weight(backoff)?,
        _ => return None,
    };
    Some(Weights { log10: weight(&fields[0])?, backoff })
}

fn malformed(name: &str, line: u64, order: usize) -> Error {
    Error::at_line(
        name,
        line,
        format_args!("this should be a log probability, {order} word(s), and perhaps a back-off"),
    )
}
