//! What a [`Model`](crate::lm::Model) asks of whatever scores for it. This is where the type of a layout
//! is hidden, so a call goes through a pointer once for a text, and never inside a loop.

use super::backoff::{self, Backoff};
use super::ngram::Ngram;
use super::score::Token;
use super::state::State;
use crate::error::Result;
use crate::lm::storage::{Storage, Vocabulary, WordId};

/// Every layout of log probabilities is one, and so is KenLM itself.
pub(crate) trait Backend: Vocabulary {
    /// One thread's means of scoring whole texts.
    fn text_scorer(&self) -> Box<dyn ScoreText + '_>;

    /// Scores one word, and gives the state after it.
    fn score_word(&self, state: &State, word: WordId) -> (Token, State);

    /// Every n-gram, lower orders first.
    fn ngrams(&self) -> Result<Box<dyn Iterator<Item = Ngram> + Send + '_>>;
}

pub(crate) trait ScoreText: Send {
    /// Visits all of `text`, in order. Each sentence opens with `<s>` or [`WordId::BREAK`].
    fn score(&mut self, text: &[WordId], visit: &mut dyn FnMut(TokenScores));
}

/// The scores of a stretch of text. Those at the opening of a sentence mean nothing.
pub(crate) struct TokenScores<'a> {
    /// Where the stretch starts in the whole text.
    pub offset: usize,
    /// With `<unk>` for words that the model lacks.
    pub words: &'a [WordId],
    pub log10: &'a [f32],
    /// The length of the longest n-gram at each position.
    pub lengths: &'a [u8],
}

impl TokenScores<'_> {
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        let columns = self.words.iter().zip(self.lengths).zip(self.log10);
        columns.map(|((&id, &length), &log10)| Token { id, length, log10 })
    }
}

impl<S: Storage<Value = f32>> Backend for S {
    fn text_scorer(&self) -> Box<dyn ScoreText + '_> {
        Box::new(Backoff::new(self))
    }

    fn score_word(&self, state: &State, word: WordId) -> (Token, State) {
        backoff::score_word(self, state, word)
    }

    fn ngrams(&self) -> Result<Box<dyn Iterator<Item = Ngram> + Send + '_>> {
        Ok(Box::new(self.walk()?.map(|(words, entry)| {
            let is_context = words.len() < self.order();
            let backoff = if is_context { self.context_value(words.len(), entry.context) } else { 0.0 };
            Ngram { words, log10: entry.value, backoff }
        })))
    }
}
