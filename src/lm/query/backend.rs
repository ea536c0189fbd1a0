//! What a [`Model`](crate::lm::Model) asks of whatever scores for it. This is where the type of a layout
//! is hidden, so a call goes through a pointer once for a text, and never inside a loop.

use std::cell::Cell;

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

    /// Nothing if it cannot give the words that follow a context.
    fn successor_lists(&self) -> Option<&dyn SuccessorLists> {
        None
    }
}

/// The contexts of a state, by their lengths from 1 up.
pub(crate) trait SuccessorLists {
    fn backoff(&self, state: &State, length: usize) -> f32;

    /// Visits the words that the context lists with a log probability of `floor` or more. `visit` returns the new floor.
    fn for_each_successor(&self, state: &State, length: usize, floor: f32, visit: &mut dyn FnMut(WordId, f32) -> f32);
}

impl<S: Storage<Value = f32>> SuccessorLists for S {
    fn backoff(&self, state: &State, length: usize) -> f32 {
        let context = state.history().take(self.order() - 1).nth(length - 1);
        context.map_or(0.0, |(_, context)| self.context_value(length, context))
    }

    fn for_each_successor(&self, state: &State, length: usize, floor: f32, visit: &mut dyn FnMut(WordId, f32) -> f32) {
        let contexts = Vec::from_iter(state.history().take(length).map(|(_, context)| context));
        let floor = Cell::new(floor);
        Storage::for_each_successor(
            self,
            &contexts,
            |log10| log10 >= floor.get(),
            |word, log10| floor.set(visit(word, log10)),
        );
    }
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

    fn successor_lists(&self) -> Option<&dyn SuccessorLists> {
        S::LISTS_SUCCESSORS.then_some(self)
    }
}
