//! The models of all classes in about a tenth of the room, for those that are seldom used. Weights are rounded to within
//! 0.004%, and the models must be unpacked into memory.
//!
//! The tree of contexts is written depth first, as columns of small numbers that are then compressed.

mod pack;
mod unpack;

use serde::{Deserialize, Serialize};

use crate::store::Section;
use crate::text::Preprocessing;

const STEPS_PER_UNIT: f32 = 32_768.0;

/// The packed models' part of a manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PackedMulticlass {
    pub preprocessing: Preprocessing,
    /// By order, in all classes together.
    pub ngrams: Vec<u64>,
    /// By order, how many classes fell back on fixed discounts.
    pub fallbacks: Vec<usize>,
    scores_unknown: bool,
    symbols: usize,
    columns: [Section; COLUMNS],
}

impl PackedMulticlass {
    pub fn bytes(&self) -> u64 {
        self.columns.iter().map(Section::bytes).sum()
    }
}

/// Rising lists are given by their steps.
#[derive(Clone, Copy)]
enum Column {
    /// For each symbol, how many bytes it shares with the last, and how many more it has.
    SharedBytes,
    OwnBytes,
    Spellings,
    Base,
    /// For each context: its length, its word if that is 1, and how many classes and words it has.
    Contexts,
    ContextClasses,
    Backoffs,
    Words,
    /// For each word after a context, how many classes have it there; and their places among the context's.
    ClassCounts,
    ClassPlaces,
    Weights,
}

const COLUMNS: usize = Column::Weights as usize + 1;

/// Most n-grams occur once, which within a class gives many the same weight. This guesses it by the majority vote of Boyer
/// and Moore, so that it can be written as 0.
#[derive(Clone, Copy, Default)]
struct Usual {
    steps: i32,
    lead: u32,
}

impl Usual {
    /// By length of context and by class, one for back-offs and one for weights.
    fn for_tree(order: usize, classes: usize) -> Vec<Vec<[Self; 2]>> {
        vec![vec![Default::default(); classes]; order]
    }

    fn encode(&mut self, weight: f32) -> i32 {
        let steps = (weight * STEPS_PER_UNIT).round() as i32;
        let difference = steps.wrapping_sub(self.steps);
        self.vote(steps);
        difference
    }

    fn decode(&mut self, difference: i32) -> f32 {
        let steps = self.steps.wrapping_add(difference);
        self.vote(steps);
        steps as f32 / STEPS_PER_UNIT
    }

    fn vote(&mut self, steps: i32) {
        if self.lead == 0 {
            self.steps = steps;
        }
        self.lead = if self.steps == steps { self.lead.saturating_add(1) } else { self.lead - 1 };
    }
}
