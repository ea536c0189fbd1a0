//! Finds the n-grams of a window. A look-up waits for memory five times, so all those of one order go through each step
//! together.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::CompactTable;
use super::level::{Level, Search};
use super::memo::{Answer, Key, Memo};
use crate::cpu::with_avx2;
use crate::lm::storage::{ContextId, WINDOW, Window, previous};

/// How many look-ups ahead memory is asked for.
const DISTANCE: usize = 6;

#[derive(Clone, Default)]
struct Lookup {
    position: usize,
    key: Key,
    siblings: Range<u32>,
    search: Search,
}

pub(crate) struct Buffers {
    /// By position, for the order in hand. A rank is kept until the next order has used it.
    answers: [Answer; WINDOW],
    lookups: [Lookup; WINDOW],
    /// From order 2 up.
    memos: Vec<Memo>,
}

impl Default for Buffers {
    fn default() -> Self {
        let lookups = std::array::from_fn(|_| Lookup::default());
        Self { answers: [Answer::default(); WINDOW], lookups, memos: Vec::new() }
    }
}

impl Buffers {
    pub(super) fn match_longer(&mut self, levels: &[Level], window: &mut Window<CompactTable>) {
        let Self { answers, lookups, memos } = self;
        memos.resize_with(levels.len() - 1, Memo::new);
        for (answer, word) in answers.iter_mut().zip(&window.words[..window.end]) {
            answer.rank = word.0;
        }
        for (([shorter, level], memo), order) in levels.array_windows().zip(memos).zip(2..) {
            let candidates = window.candidates(order);
            let [.., contexts, entries] = &mut window.entries[..usize::from(order)] else { return };
            let count = candidates.for_each(|index, position| {
                let key = Key { context: contexts[previous(position)].context, suffix_rank: answers[position].rank };
                memo.prefetch(key);
                lookups[index].position = position;
                lookups[index].key = key;
            });
            let lookups = recall(memo, &mut lookups[..count], answers);
            memo.reserve(lookups.len());
            with_avx2(
                #[inline(always)]
                || search(shorter, level, lookups, memo, answers),
            );
            candidates.for_each(|_, position| {
                entries[position].context = answers[position].context;
                window.lengths[position] = order - u8::from(answers[position].context == ContextId::DEAD_END);
            });
            window.close_order(order);
        }
        read_probabilities(levels, window);
    }
}

/// Returns the look-ups that the memo cannot answer.
#[inline(never)]
fn recall<'a>(memo: &Memo, lookups: &'a mut [Lookup], answers: &mut [Answer; WINDOW]) -> &'a mut [Lookup] {
    let mut kept = 0;
    for index in 0..lookups.len() {
        let Lookup { position, key, .. } = lookups[index];
        let is_known;
        (is_known, answers[position % WINDOW]) = memo.get(key);
        lookups[kept].position = position;
        lookups[kept].key = key;
        kept += usize::from(!is_known);
    }
    &mut lookups[..kept]
}

#[inline(always)]
fn search(shorter: &Level, level: &Level, lookups: &mut [Lookup], memo: &mut Memo, answers: &mut [Answer; WINDOW]) {
    // Each step asks for the memory that it will need a few look-ups on, so that waiting overlaps with work.
    let ahead = |lookups: &[Lookup], index: usize, steps: usize| (index + steps * DISTANCE).min(lookups.len() - 1);
    for index in 0..lookups.len() {
        shorter.children.prefetch_block(lookups[ahead(lookups, index, 2)].key.context.ngram().into());
        shorter.children.prefetch_bits(lookups[ahead(lookups, index, 1)].key.context.ngram().into());
        let lookup = &mut lookups[index];
        lookup.siblings = shorter.children_of(lookup.key.context.ngram());
    }
    for index in 0..lookups.len() {
        level.ranks.prefetch_block(lookups[ahead(lookups, index, 2)].siblings.start.into());
        level.ranks.prefetch_bits(lookups[ahead(lookups, index, 1)].siblings.start.into());
        let lookup = &mut lookups[index];
        lookup.search = level.start_search(&lookup.siblings, lookup.key.suffix_rank);
    }
    for (index, Lookup { position, key, siblings, search }) in lookups.iter().enumerate() {
        level.ranks.prefetch_bits(lookups[ahead(lookups, index, 1)].search.located);
        let answer = match level.finish_search(siblings, *search) {
            Some(id) => Answer { context: ContextId::of_ngram(id), rank: id - siblings.start },
            None => Answer::default(),
        };
        memo.insert(*key, answer);
        answers[position % WINDOW] = answer;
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
