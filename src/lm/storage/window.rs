//! The n-grams of a text, found a few thousand positions and one order at a time.
//!
//! The look-ups of one order do not depend on each other, so their cache misses overlap.

use super::positions::{Positions, WINDOW};
use super::{EntryOf, Storage, WordId};

/// How many look-ups ahead memory is asked for.
pub(crate) const PREFETCH_DISTANCE: usize = 32;

/// One thread's means of matching text against a layout.
pub(crate) struct Matcher<'a, S: Storage> {
    storage: &'a S,
    window: Box<Window<S>>,
    buffers: Box<S::Buffers>,
}

impl<'a, S: Storage> Matcher<'a, S> {
    pub fn new(storage: &'a S) -> Self {
        Self { storage, window: Window::new(storage.order()), buffers: Box::default() }
    }

    /// Visits the windows of `text` in order. Each sentence opens with `<s>` or [`WordId::BREAK`].
    #[inline(always)]
    pub fn for_each_window(&mut self, text: &[WordId], mut visit: impl FnMut(&Window<S>)) {
        // Even a unigram model shows the word before a window.
        let overlap = (self.storage.order() - 1).max(1);
        let mut done = 0;
        while done < text.len() {
            let offset = done.saturating_sub(overlap);
            let words = &text[offset..text.len().min(offset + WINDOW)];
            self.window.offset = offset;
            self.window.start = done - offset;
            self.window.end = words.len();
            self.window.match_unigrams(self.storage, words);
            self.storage.match_longer(&mut self.window, &mut self.buffers);
            visit(&self.window);
            done = offset + words.len();
        }
    }
}

/// The n-grams that end at each position of a stretch of text.
pub(crate) struct Window<S: Storage> {
    /// Where position 0 lies in the whole text.
    pub offset: usize,
    /// Positions before this one repeat the end of the last window, as context.
    pub start: usize,
    pub end: usize,
    /// With `<unk>` for words that the model lacks.
    pub words: [WordId; WINDOW],
    /// The length of the longest n-gram.
    pub lengths: [u8; WINDOW],
    /// By length less one, then by position. Meaningful up to each position's length.
    pub entries: Vec<[EntryOf<S>; WINDOW]>,
    /// The positions that do not open a sentence.
    tokens: Positions,
    /// By length less one, the positions at which an n-gram of that length ends.
    matched: Vec<Positions>,
}

impl<S: Storage> Window<S> {
    fn new(order: usize) -> Box<Self> {
        Box::new(Self {
            offset: 0,
            start: 0,
            end: 0,
            words: [WordId::UNKNOWN; WINDOW],
            lengths: [0; WINDOW],
            entries: vec![[EntryOf::<S>::default(); WINDOW]; order],
            tokens: Positions::default(),
            matched: vec![Positions::default(); order],
        })
    }

    #[inline(never)]
    fn match_unigrams(&mut self, storage: &S, words: &[WordId]) {
        let mark = |mark: WordId| (mark, storage.unigram(mark).unwrap_or_default());
        let unigrams = &mut self.entries[0];
        for (position, &word) in words.iter().enumerate().take(WINDOW) {
            storage.prefetch_unigram(words.get(position + PREFETCH_DISTANCE).copied().unwrap_or_default());
            (self.words[position], unigrams[position]) = match (storage.unigram(word), word) {
                (Some(unigram), _) => (word, unigram),
                (None, WordId::BREAK) => (word, EntryOf::<S>::default()),
                (None, WordId::SCORED_BEGIN) => mark(WordId::BEGIN),
                (None, _) => mark(WordId::UNKNOWN),
            };
            // For the moment, this says which positions are tokens.
            self.lengths[position] = u8::from((word != WordId::BEGIN) & (word != WordId::BREAK));
        }
        self.tokens = Positions::equal_to(&self.lengths, self.end, 1);
        self.lengths[..self.end].fill(1);
        self.close_order(1);
    }

    /// Where an n-gram of this order can end: only where its context and its suffix both exist.
    #[inline(always)]
    pub fn candidates(&self, order: u8) -> Positions {
        let shorter = &self.matched[usize::from(order) - 2];
        shorter.shifted().and(shorter).and(&self.tokens)
    }

    /// Ends the matching of an order, once `lengths` shows where it succeeded.
    #[inline(always)]
    pub fn close_order(&mut self, order: u8) {
        self.matched[usize::from(order) - 1] = Positions::equal_to(&self.lengths, self.end, order);
    }

    /// The tokens that have a context of this length, and that the model does not list after it.
    #[inline(always)]
    pub fn backing_off(&self, length: usize) -> Positions {
        self.matched[length - 1].shifted().and(&self.tokens).without(&self.matched[length])
    }
}
