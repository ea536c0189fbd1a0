//! Where the tokens of a document lie, and which symbols came from each.

use std::ops::Range;

use itertools::Itertools;

use super::unicode::{as_text, compose};
use super::{BEGIN, END, Encoder, Resolve, SPACE, UNKNOWN, Unit, Words};

/// A document in NFC, with the place of each token. Explanations are given in these.
pub(crate) struct Spans {
    pub text: String,
    pub tokens: Vec<Range<usize>>,
}

impl Spans {
    pub fn new(document: &[u8]) -> Self {
        let text = compose(&as_text(document));
        let mut tokens = Vec::new();
        let mut end = 0;
        Words::new(false).for_each_line(text.as_bytes(), |line| {
            for token in line {
                let start = text[end..].find(token).map_or(end, |skipped| end + skipped);
                end = text.ceil_char_boundary(start + token.len());
                tokens.push(start..end);
            }
        });
        Self { text, tokens }
    }
}

impl<R: Resolve> Encoder<R> {
    /// For each id that [`document`](Self::document) gives, the token that it belongs to. Gaps and
    /// sentence ends go with the token before them, and what has none gets the number of tokens.
    /// The text must have the tokens of `spans`, or one word in place of each.
    pub fn owners(&mut self, text: &[u8], spans: &Spans) -> Vec<usize> {
        let distinct = std::mem::take(&mut self.preprocessing.distinct);
        let mut ids = Vec::new();
        let mut own = Vec::new();
        self.document(text, &mut ids);
        self.settle(&mut ids);
        self.preprocessing.distinct = distinct;
        let mut owners = Vec::new();
        let count = spans.tokens.len();
        for (token, span) in spans.tokens.iter().enumerate() {
            own.clear();
            if self.preprocessing.unit == Unit::Char {
                self.symbols(spans.text[span.clone()].as_bytes(), &mut own);
            }
            owners.extend(std::iter::repeat_n(token, own.len().max(1)));
        }
        let gap = Some(self.resolver.id(SPACE)).filter(|&gap| gap != UNKNOWN && self.preprocessing.unit == Unit::Char);
        let mut next = owners.into_iter();
        let mut last = count;
        let owner = |&id: &u32| {
            last = if id == BEGIN {
                count
            } else if id == END || Some(id) == gap {
                last
            } else {
                next.next().unwrap_or(last)
            };
            (id, last)
        };
        let owned = ids.iter().map(owner);
        if !distinct {
            return owned.map(|(_, token)| token).collect();
        }
        let firsts = owned.filter(|&(id, _)| id != BEGIN && id != END).unique_by(|&(id, _)| id).map(|(_, token)| token);
        [count].into_iter().chain(firsts).chain([count]).collect()
    }
}
