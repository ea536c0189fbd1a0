//! Finds the n-grams of a window. A look-up waits for memory five times, so all those of one order go through each step
//! together.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::CompactTable;
use super::level::{Level, Search};
use crate::cpu::with_avx2;
use crate::lm::storage::{ContextId, WINDOW, Window, previous};

#[derive(Clone, Default)]
struct Lookup {
    position: usize,
    context: u32,
    siblings: Range<u32>,
    search: Search,
}

pub(crate) struct Buffers {
    /// For the longest n-gram at each position, its rank among its siblings.
    ranks: [u32; WINDOW],
    lookups: [Lookup; WINDOW],
}

impl Default for Buffers {
    fn default() -> Self {
        Self { ranks: [0; WINDOW], lookups: std::array::from_fn(|_| Lookup::default()) }
    }
}

impl Buffers {
    pub(super) fn match_longer(&mut self, levels: &[Level], window: &mut Window<CompactTable>) {
        for (rank, word) in self.ranks.iter_mut().zip(&window.words[..window.end]) {
            *rank = word.0;
        }
        for ([shorter, level], order) in levels.array_windows().zip(2..) {
            with_avx2(
                #[inline(always)]
                || {
                    let count = self.find_siblings(shorter, order, window);
                    self.search(level, order, count, window);
                },
            );
            window.close_order(order);
        }
        read_probabilities(levels, window);
    }

    /// Returns how many look-ups have any.
    #[inline(always)]
    fn find_siblings(&mut self, shorter: &Level, order: u8, window: &Window<CompactTable>) -> usize {
        let contexts = &window.entries[usize::from(order) - 2];
        let count = window.candidates(order).for_each(
            #[inline(always)]
            |index, position| {
                let context = contexts[previous(position)].context.ngram();
                shorter.children.prefetch_block(context.into());
                self.lookups[index].position = position;
                self.lookups[index].context = context;
            },
        );
        for lookup in &self.lookups[..count] {
            shorter.children.prefetch_bits(lookup.context.into());
        }
        let mut kept = 0;
        for index in 0..count {
            let Lookup { position, context, .. } = self.lookups[index];
            let lookup = &mut self.lookups[kept % WINDOW];
            lookup.position = position;
            lookup.siblings = shorter.children_of(context);
            kept += usize::from(!lookup.siblings.is_empty() & (context < shorter.count));
        }
        kept
    }

    #[inline(always)]
    fn search(&mut self, level: &Level, order: u8, count: usize, window: &mut Window<CompactTable>) {
        let lookups = &mut self.lookups[..count];
        for lookup in &*lookups {
            level.ranks.prefetch_block(lookup.siblings.start.into());
        }
        for lookup in &*lookups {
            level.ranks.prefetch_bits(lookup.siblings.start.into());
        }
        for lookup in &mut *lookups {
            lookup.search = level.start_search(&lookup.siblings, self.ranks[lookup.position % WINDOW]);
            level.ranks.prefetch_bits(lookup.search.located);
        }
        let entries = &mut window.entries[usize::from(order) - 1];
        for Lookup { position, siblings, search, .. } in &*lookups {
            if let Some(id) = level.finish_search(siblings, *search) {
                self.ranks[position % WINDOW] = id - siblings.start;
                entries[position % WINDOW].context = ContextId::of_ngram(id);
                window.lengths[position % WINDOW] = order;
            }
        }
    }
}

/// Only the longest n-gram at each position needs one.
#[inline(never)]
fn read_probabilities(levels: &[Level], window: &mut Window<CompactTable>) {
    let Window { lengths, entries, start, end, .. } = window;
    let longest = || (*start..*end).map(|position| (usize::from(lengths[position]) - 1, position));
    for (level, position) in longest() {
        levels[level].prefetch_probability(entries[level][position].context.ngram());
    }
    for (level, position) in longest() {
        let entry = &mut entries[level][position];
        // A unigram has its own already, and may be the dead end.
        entry.value = select_unpredictable(level == 0, entry.value, levels[level].probability(entry.context.ngram()));
    }
}
