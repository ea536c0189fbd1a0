//! The n-grams of a text, found a few thousand positions and one order at a time.
//!
//! The look-ups of one order do not depend on each other, so their cache misses overlap.

use bytemuck::{Pod, Zeroable};

use super::positions::{Positions, WINDOW};
use crate::text::{BEGIN, UNKNOWN};

/// How many look-ups ahead memory is asked for.
pub(crate) const PREFETCH_DISTANCE: usize = 32;
/// In a text: opens a sentence that has no `<s>`, so that its first word has no context.
pub(crate) const BREAK: u32 = u32::MAX;
/// In a text: `<s>` as a word to be scored, as KenLM takes it.
pub(crate) const SCORED_BEGIN: u32 = u32::MAX - 1;

/// What a table holds for an n-gram. All zeros is a context that nothing follows, with no back-off.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Found {
    pub id: u32,
    pub value: u32,
}

/// The n-grams that end at each position of a window.
pub(crate) struct Matches {
    /// Positions before this one repeat the end of the last window, as context.
    pub start: usize,
    pub end: usize,
    /// Where position 0 lies in the whole text.
    pub offset: usize,
    /// With [`UNKNOWN`] for words that the table lacks.
    pub words: [u32; WINDOW],
    /// The length of the longest n-gram.
    pub lengths: [u8; WINDOW],
    /// The positions that do not open a sentence.
    pub tokens: Positions,
    /// By order, the positions at which an n-gram of that order ends.
    pub matched: Vec<Positions>,
    /// By order, then by position. Meaningful up to each position's length.
    pub found: Vec<[Found; WINDOW]>,
}

impl Matches {
    pub fn new(order: usize) -> Box<Self> {
        let tokens = Positions::default();
        let found = vec![[Found::default(); WINDOW]; order];
        Box::new(Self {
            start: 0,
            end: 0,
            offset: 0,
            words: [0; WINDOW],
            lengths: [0; WINDOW],
            tokens,
            matched: vec![tokens; order],
            found,
        })
    }

    /// Gives `work` each window of `text`, to match.
    #[inline(always)]
    pub fn for_each_window(&mut self, text: &[u32], mut work: impl FnMut(&mut Self, &[u32])) {
        // Even a unigram model shows the word before a window.
        let overlap = (self.found.len() - 1).max(1);
        let mut done = 0;
        while done < text.len() {
            self.offset = done.saturating_sub(overlap);
            let window = &text[self.offset..text.len().min(self.offset + WINDOW)];
            (self.start, self.end) = (done - self.offset, window.len());
            work(self, window);
            done = self.offset + window.len();
        }
    }

    /// `find` must know [`UNKNOWN`] and [`BEGIN`]. `announce` is told of words ahead of their turn.
    #[inline(never)]
    pub fn match_unigrams(&mut self, window: &[u32], announce: impl Fn(u32), find: impl Fn(u32) -> Option<Found>) {
        let found = &mut self.found[0];
        for (position, &word) in window.iter().enumerate().take(WINDOW) {
            announce(window.get(position + PREFETCH_DISTANCE).copied().unwrap_or(0));
            (self.words[position], found[position]) = match (find(word), word) {
                (Some(unigram), _) => (word, unigram),
                (None, BREAK) => (BREAK, Found::default()),
                (None, SCORED_BEGIN) => (BEGIN, find(BEGIN).unwrap_or_default()),
                (None, _) => (UNKNOWN, find(UNKNOWN).unwrap_or_default()),
            };
            self.lengths[position] = u8::from((word != BEGIN) & (word != BREAK));
        }
        self.tokens = Positions::equal_to(&self.lengths, self.end, 1);
        self.lengths[..self.end].fill(1);
        self.close(1);
    }

    /// An n-gram can exist only where its context and its suffix both do.
    #[inline(always)]
    pub fn candidates(&self, order: u8) -> Positions {
        let shorter = &self.matched[usize::from(order) - 2];
        shorter.successors().and(shorter).and(&self.tokens)
    }

    /// Ends an order, once `lengths` shows where it matched.
    #[inline(always)]
    pub fn close(&mut self, order: u8) {
        self.matched[usize::from(order) - 1] = Positions::equal_to(&self.lengths, self.end, order);
    }
}
