//! The results of scoring text: by token, and in total.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use crate::lm::storage::WordId;

/// One token's part in a sentence's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    /// The model's number for the word.
    pub id: WordId,
    /// The length of the longest n-gram that the model has for it.
    pub length: u8,
    /// Its base-10 log probability.
    pub log10: f32,
}

impl Token {
    /// Whether the word is outside the vocabulary.
    pub fn is_oov(&self) -> bool {
        self.id == WordId::UNKNOWN
    }
}

/// A token with its place in a document.
#[derive(Clone, Debug, PartialEq)]
pub struct LocatedToken {
    /// Its score.
    pub token: Token,
    /// The symbol as preprocessing made it, even if the model lacks it.
    pub spelling: String,
    /// The characters of the raw text that it came from. That of `</s>` is empty, and the symbols of one character share it.
    pub span: Range<usize>,
}

/// The totals of a document or a corpus.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    /// The base-10 log probability of all tokens.
    pub log10: f64,
    /// The part of `log10` that is due to tokens outside the vocabulary.
    pub oov_log10: f64,
    /// Symbols, and one `</s>` per sentence.
    pub tokens: u64,
    /// Tokens outside the vocabulary.
    pub oov: u64,
    /// The tokens that end a sentence.
    pub sentences: u64,
}

impl Score {
    /// The totals of these tokens.
    pub fn of(tokens: &[Token]) -> Self {
        let mut score = Self::default();
        for token in tokens {
            score.add_token(token.id, token.log10);
        }
        score
    }

    #[inline(always)]
    pub(super) fn add_token(&mut self, word: WordId, log10: f32) {
        self.log10 += f64::from(log10);
        self.tokens += 1;
        self.sentences += u64::from(word == WordId::END);
        if word == WordId::UNKNOWN {
            self.oov_log10 += f64::from(log10);
            self.oov += 1;
        }
    }

    /// The perplexity of all tokens; not a number if there are none.
    pub fn perplexity(&self) -> f64 {
        perplexity(self.log10, self.tokens)
    }

    /// The perplexity of the tokens in the vocabulary.
    pub fn perplexity_excluding_oov(&self) -> f64 {
        perplexity(self.log10 - self.oov_log10, self.tokens - self.oov)
    }

    /// The tokens that come from the text itself.
    pub(crate) fn symbols(&self) -> u64 {
        self.tokens.saturating_sub(self.sentences)
    }

    /// Ends of sentences are always known, and are half of the tokens of a text with no spaces, so
    /// they are left out.
    pub(crate) fn is_mostly_unknown(&self) -> bool {
        2 * self.oov > self.symbols()
    }
}

pub(crate) fn perplexity(log10: f64, tokens: u64) -> f64 {
    10_f64.powf(-log10 / tokens as f64)
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.log10 += other.log10;
        self.oov_log10 += other.oov_log10;
        self.tokens += other.tokens;
        self.oov += other.oov;
        self.sentences += other.sentences;
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        let mut total = Self::default();
        for score in scores {
            total += score;
        }
        total
    }
}
