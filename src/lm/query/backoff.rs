//! The back-off rule: a word's log probability is that of its longest n-gram, plus the back-off of each
//! context that is at least as long as that n-gram, shortest first.
//!
//! It is applied to a window of text, where cache misses can overlap, and to one word after a state.
//! Both add in the same order, so they agree to the last bit.

use super::backend::{ScoreText, TokenScores};
use super::score::Token;
use super::state::State;
use crate::lm::storage::{Matcher, Storage, WINDOW, Window, WordId, previous};

pub(super) struct Backoff<'a, S: Storage> {
    storage: &'a S,
    matcher: Matcher<'a, S>,
    sums: Sums<S>,
}

struct Sums<S: Storage> {
    /// By position.
    log10: [f32; WINDOW],
    /// The positions that back off from one length, each with its context.
    waiting: [(u32, S::Context); WINDOW],
}

impl<'a, S: Storage<Value = f32>> Backoff<'a, S> {
    pub fn new(storage: &'a S) -> Self {
        let sums = Sums { log10: [0.0; WINDOW], waiting: [Default::default(); WINDOW] };
        Self { storage, matcher: Matcher::new(storage), sums }
    }
}

impl<S: Storage<Value = f32>> ScoreText for Backoff<'_, S> {
    fn score(&mut self, text: &[WordId], visit: &mut dyn FnMut(TokenScores)) {
        self.matcher.for_each_window(text, |window| {
            self.sums.add_up(self.storage, window);
            let new = window.start..window.end;
            visit(TokenScores {
                offset: window.offset + window.start,
                words: &window.words[new.clone()],
                log10: &self.sums.log10[new.clone()],
                lengths: &window.lengths[new],
            });
        });
    }
}

impl<S: Storage<Value = f32>> Sums<S> {
    #[inline(never)]
    fn add_up(&mut self, storage: &S, window: &Window<S>) {
        for position in window.start..window.end.min(WINDOW) {
            let longest = usize::from(window.lengths[position]);
            self.log10[position] = window.entries[longest - 1][position].value;
        }
        for length in 1..storage.order() {
            let contexts = &window.entries[length - 1];
            let count = window.backing_off(length).for_each(|rank, position| {
                let context = contexts[previous(position)].context;
                storage.prefetch_context(length, context);
                self.waiting[rank] = (position as u32, context);
            });
            for &(position, context) in &self.waiting[..count] {
                self.log10[position as usize % WINDOW] += storage.context_value(length, context);
            }
        }
    }
}

pub(super) fn score_word<S: Storage<Value = f32>>(storage: &S, state: &State, word: WordId) -> (Token, State) {
    let max_context = storage.order() - 1;
    let history = state.history::<S::Context>().take(max_context);
    let (id, unigram) = match storage.unigram(word) {
        Some(unigram) => (word, unigram),
        None => (WordId::UNKNOWN, storage.unigram(WordId::UNKNOWN).unwrap_or_default()),
    };

    let mut token = Token { id, length: 0, log10: 0.0 };
    let mut next = State::default();
    let ngrams = std::iter::once(unigram).chain(storage.find_longer(history.clone(), id));
    let first_words = std::iter::once(id).chain(history.clone().map(|(word, _)| word));
    for (ngram, first_word) in ngrams.zip(first_words) {
        token.length += 1;
        token.log10 = ngram.value;
        if usize::from(token.length) <= max_context {
            next.extend_back(first_word, ngram.context);
        }
    }
    next.trim(S::DEAD_END);

    for (length, (_, context)) in (1..).zip(history).skip(usize::from(token.length) - 1) {
        token.log10 += storage.context_value(length, context);
    }
    // The next word may need these, and they can come while the caller chooses it.
    for (length, (_, context)) in (1..).zip(next.history()) {
        storage.prefetch_context(length, context);
    }
    (token, next)
}
