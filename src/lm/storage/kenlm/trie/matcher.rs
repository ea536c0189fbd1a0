//! Finds the n-grams of a window in a trie. All searches of one order take a step together.

use std::ops::Range;

use super::Trie;
use super::level::Level;
use super::search::Search;
use crate::cpu::with_avx2;
use crate::lm::storage::{WINDOW, Window};

pub(crate) struct Buffers {
    /// KenLM's id at each position.
    ids: [u32; WINDOW],
    /// For the longest n-gram at each position, the entries that add a word in front.
    children: [Range<u64>; WINDOW],
    /// The searches that go on, and those that have found their entry, each with its position.
    searches: [(usize, Search); WINDOW],
    found: [(usize, u64); WINDOW],
}

impl Default for Buffers {
    fn default() -> Self {
        Self {
            ids: [0; WINDOW],
            children: [const { 0..0 }; WINDOW],
            searches: [Default::default(); WINDOW],
            found: [(0, 0); WINDOW],
        }
    }
}

impl Buffers {
    pub(super) fn match_longer(&mut self, trie: &Trie, window: &mut Window<Trie>) {
        for position in 0..window.end.min(WINDOW) {
            self.ids[position] = trie.numbering.theirs(window.words[position]);
            self.children[position] = trie.bigrams(self.ids[position]);
        }
        for (level, order) in trie.levels.iter().zip(2..) {
            let found = with_avx2(
                #[inline(always)]
                || {
                    let searches = self.start_searches(level, order, trie.word_count(), window);
                    self.finish_searches(level, searches)
                },
            );
            with_avx2(
                #[inline(always)]
                || self.read_entries(level, order, found, window),
            );
            window.close_order(order);
        }
    }

    /// Returns how many there are.
    #[inline(always)]
    fn start_searches(&mut self, level: &Level, order: u8, words: u32, window: &Window<Trie>) -> usize {
        let mut count = 0;
        window.candidates(order).for_each(
            #[inline(always)]
            |_, position| {
                let first_word = self.ids[(position + 1).wrapping_sub(order.into()) % WINDOW];
                let search = level.search(self.children[position].clone(), first_word, words);
                level.prefetch(search.pivot());
                self.searches[count % WINDOW] = (position, search);
                count += usize::from(!search.is_over());
            },
        );
        count
    }

    /// Returns how many have found their entry.
    #[inline(always)]
    fn finish_searches(&mut self, level: &Level, mut count: usize) -> usize {
        let mut found = 0;
        let mut steps = 0;
        while count > 0 {
            steps += 1;
            for index in 0..std::mem::take(&mut count).min(WINDOW) {
                let (position, mut search) = self.searches[index];
                let word = level.word(search.pivot());
                self.found[found % WINDOW] = (position, search.pivot());
                found += usize::from(word == search.key);
                search.narrow(word, word.cmp(&search.key), steps);
                level.prefetch(search.pivot());
                self.searches[count % WINDOW] = (position, search);
                count += usize::from(!search.is_over());
            }
        }
        found
    }

    #[inline(always)]
    fn read_entries(&mut self, level: &Level, order: u8, found: usize, window: &mut Window<Trie>) {
        let entries = &mut window.entries[usize::from(order) - 1];
        for &(position, index) in &self.found[..found] {
            entries[position % WINDOW] = level.weights(index);
            window.lengths[position % WINDOW] = order;
        }
        if usize::from(order) < window.entries.len() {
            level.find_children(&self.found[..found], &mut self.children);
        }
    }
}
