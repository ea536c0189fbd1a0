//! The labels of documents that may have several, or none.

use foldhash::HashMap;
use itertools::Itertools;

/// Each distinct set of classes once, sorted. The [reference](crate::classify::multi_label) is in none.
#[derive(Clone, Default)]
pub(super) struct LabelSets(Vec<Box<[u16]>>);

impl LabelSets {
    pub fn get(&self, set: u32) -> &[u16] {
        &self.0[set as usize]
    }

    /// The same sets under new numbers for their classes.
    pub fn renumbered(&self, number: impl Fn(u16) -> u16) -> Self {
        Self(self.0.iter().map(|set| set.iter().map(|&class| number(class)).sorted().dedup().collect()).collect())
    }
}

#[derive(Default)]
pub(super) struct LabelSetsBuilder(HashMap<Vec<u16>, u32>);

impl LabelSetsBuilder {
    pub fn number(&mut self, classes: Vec<u16>) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(classes).or_insert(next)
    }

    pub fn finish(self) -> LabelSets {
        LabelSets(self.0.into_iter().sorted_by_key(|&(_, number)| number).map(|(set, _)| set.into()).collect())
    }
}
