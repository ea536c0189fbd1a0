//! The n-gram lines of one section: a weight, words, and perhaps a back-off.

use std::ops::Range;

use wide::u8x16;

use crate::cpu::bits_where;
use crate::error::{Error, Result};

/// Whole lines from one section.
pub(super) struct Block {
    pub order: usize,
    pub first_line: u64,
    pub text: Vec<u8>,
}

pub(super) struct Line<'a> {
    /// Never above 0.
    pub probability: f32,
    pub backoff: f32,
    /// Where each word lies in `text`, which goes on for 32 bytes or more after the last.
    pub words: &'a [Range<usize>],
    pub text: &'a [u8],
}

impl Block {
    /// Visits each line that is not blank. Returns how many there were, and how many of their log
    /// probabilities were above 0.
    pub fn parse(mut self, name: &str, mut visit: impl FnMut(Line)) -> Result<(u64, u64)> {
        self.text.push(b'\n');
        let searched = self.text.len().next_multiple_of(64);
        self.text.resize(searched + 32, b' ');
        let text = &self.text[..];
        let mut fields = Vec::new();
        let mut number = self.first_line;
        let mut start = 0;
        let mut lines = 0;
        let mut clamped = 0;
        for (index, block) in text[..searched].as_chunks::<64>().0.iter().enumerate() {
            // Unlike in text, other control characters can be part of a word.
            let mut separators = bits_where(block, |bytes| {
                b" \t\r\n".iter().fold(u8x16::splat(0), |found, &byte| found | bytes.simd_eq(u8x16::splat(byte)))
            });
            while separators != 0 {
                let end = 64 * index + separators.trailing_zeros() as usize;
                separators &= separators - 1;
                if start < end && fields.len() < self.order + 3 {
                    fields.push(start..end);
                }
                start = end + 1;
                if text[end] != b'\n' {
                    continue;
                }
                if !fields.is_empty() {
                    let (probability, backoff) = weights(text, &fields, self.order).ok_or_else(|| {
                        Error::other(format_args!("{name}, line {number}: this should be a log probability, {} word(s), and perhaps a back-off", self.order))
                    })?;
                    (lines, clamped) = (lines + 1, clamped + u64::from(probability > 0.0));
                    visit(Line { probability: probability.min(0.0), backoff, words: &fields[1..=self.order], text });
                    fields.clear();
                }
                number += 1;
            }
        }
        Ok((lines, clamped))
    }
}

#[inline(always)]
fn weights(text: &[u8], fields: &[Range<usize>], order: usize) -> Option<(f32, f32)> {
    // Adding 0 turns -0 into 0, so that equal models have equal bytes.
    let weight = |field: &Range<usize>| {
        fast_float2::parse::<f32, _>(&text[field.clone()])
            .ok()
            .filter(|&weight| weight < f32::INFINITY)
            .map(|weight| weight + 0.0)
    };
    match fields.get(order + 1..)? {
        [] => Some((weight(&fields[0])?, 0.0)),
        [backoff] => Some((weight(&fields[0])?, weight(backoff)?)),
        _ => None,
    }
}
