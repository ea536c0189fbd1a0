//! Look-ups in a mapped vocabulary, done in two halves so that their cache misses overlap.

use super::Resolve;

/// Words whose look-ups are under way at once.
const MAX_PENDING: usize = 128;

pub(crate) trait Lookup {
    type Search: Copy;

    /// Works out where `text[..length]` would be, and asks for that memory.
    fn start(&self, text: &[u8], length: usize) -> Self::Search;

    /// The id comes from unchecked bytes.
    fn finish(&self, search: Self::Search) -> u32;

    /// Both halves at once.
    #[inline(always)]
    fn find(&self, symbol: &[u8]) -> u32 {
        self.finish(self.start(symbol, symbol.len()))
    }
}

/// One thread's means of looking words up.
pub(crate) struct Deferred<L: Lookup> {
    lookup: L,
    /// Each search, with the place in the text that waits for its id.
    pending: Vec<(L::Search, usize)>,
}

impl<L: Lookup> Deferred<L> {
    pub fn new(lookup: L) -> Self {
        Self { lookup, pending: Vec::new() }
    }
}

impl<L: Lookup> Resolve for Deferred<L> {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.lookup.find(symbol)
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        if self.pending.len() == MAX_PENDING {
            self.settle(ids);
        }
        self.pending.push((self.lookup.start(text, length), ids.len()));
        ids.push(0);
    }

    #[inline(never)]
    fn settle(&mut self, ids: &mut [u32]) {
        for (search, place) in self.pending.drain(..) {
            ids[place] = self.lookup.finish(search);
        }
    }
}
