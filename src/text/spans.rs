//! Where the tokens of a document lie, and which symbols came from each.

use std::ops::Range;

use itertools::Itertools;

use super::unicode::{as_text, compose};
use super::{BEGIN, END, Encoder, Locator, Preprocessing, Resolve, SPACE, UNKNOWN, Unit, Words};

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

    /// The bytes at which some tokens start in the document as it was given. They must be in rising order.
    pub fn raw_starts(&self, raw: &str, tokens: &[usize]) -> Vec<usize> {
        if tokens.is_empty() || raw == self.text {
            return tokens.iter().map(|&token| self.tokens[token].start).collect();
        }
        let located =
            Locator::new(&Preprocessing { tokenise: true, ..Preprocessing::default() }).locate(raw.as_bytes());
        // The end of a sentence takes no room.
        let starts =
            located.iter().filter(|symbol| !symbol.span.is_empty()).map(|symbol| symbol.span.start).collect_vec();
        let mut characters = raw.char_indices().enumerate();
        let byte_of = |&start: &usize| characters.find(|&(index, _)| index == start).map(|(_, (byte, _))| byte);
        tokens.iter().filter_map(|&token| starts.get(token)).dedup().filter_map(byte_of).collect()
    }
}

impl<R: Resolve> Encoder<R> {
    /// For each id that [`document`](Self::document) gives, the token that it belongs to. Gaps and
    /// sentence ends go with the token before them, and what has none gets the number of tokens.
    /// The text must have the tokens of `spans`, or one word in place of each.
    pub fn owners(&mut self, text: &[u8], spans: &Spans) -> Vec<usize> {
        let distinct = std::mem::take(&mut self.preprocessing.distinct);
        let mut ids = Vec::new();
        self.document(text, &mut ids);
        self.settle(&mut ids);
        self.preprocessing.distinct = distinct;

        let no_token = spans.tokens.len();
        let mut tokens = self.token_of_each_symbol(spans).into_iter();
        let gap = self.resolver.id(SPACE);
        let has_gaps = gap != UNKNOWN && self.preprocessing.unit == Unit::Char;
        let mut owners = Vec::new();
        let mut owner = no_token;
        for &id in &ids {
            let follows_token = id == END || has_gaps && id == gap;
            if id == BEGIN {
                owner = no_token;
            } else if !follows_token {
                owner = tokens.next().unwrap_or(owner);
            }
            owners.push(owner);
        }
        if !distinct {
            return owners;
        }
        let symbols = ids.into_iter().zip(owners).filter(|&(id, _)| id != BEGIN && id != END);
        let firsts = symbols.unique_by(|&(id, _)| id).map(|(_, owner)| owner);
        [no_token].into_iter().chain(firsts).chain([no_token]).collect()
    }

    /// The index of each token, once for each of its symbols.
    fn token_of_each_symbol(&mut self, spans: &Spans) -> Vec<usize> {
        let mut tokens = Vec::new();
        let mut characters = Vec::new();
        for (token, span) in spans.tokens.iter().enumerate() {
            characters.clear();
            if self.preprocessing.unit == Unit::Char {
                self.symbols(spans.text[span.clone()].as_bytes(), &mut characters);
            }
            tokens.extend(std::iter::repeat_n(token, characters.len().max(1)));
        }
        tokens
    }
}
