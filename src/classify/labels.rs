//! Numbers for labels, genres and authors, however they are spelled.

use foldhash::HashMap;
use itertools::Itertools;

use crate::text::{label_key, tidy_label};

/// The most classes, and the most genres.
pub const MOST_CLASSES: usize = 10_000;

/// Names that differ only in letter case or stray spaces are one name.
#[derive(Default)]
pub(super) struct Names {
    /// For each spelling, its name's number and how often it occurred.
    spellings: HashMap<String, (u32, u64)>,
    numbers: HashMap<String, u32>,
}

impl Names {
    pub fn number(&mut self, spelling: &str) -> u32 {
        if let Some((number, count)) = self.spellings.get_mut(spelling) {
            *count += 1;
            return *number;
        }
        let next = self.numbers.len() as u32;
        let number = *self.numbers.entry(label_key(spelling)).or_insert(next);
        self.spellings.insert(spelling.into(), (number, 1));
        number
    }

    /// The names in sorted order, each in its commonest spelling, and each number's place among them.
    pub fn finish(self) -> (Vec<String>, Vec<u16>) {
        let tidied = self
            .spellings
            .iter()
            .map(|(spelling, &(number, count))| ((number, tidy_label(spelling).into_owned()), count));
        let counts = tidied.into_grouping_map().sum().into_iter();
        let commonest =
            counts.sorted_by_key(|((number, spelling), count)| (*number, std::cmp::Reverse(*count), spelling.clone()));
        let names = commonest
            .map(|(name, _)| name)
            .dedup_by(|a, b| a.0 == b.0)
            .sorted_by_cached_key(|(_, spelling)| label_key(spelling));
        let mut places = vec![0; self.numbers.len()];
        let place = |(place, (number, spelling)): (usize, (u32, String))| {
            places[number as usize] = place as u16;
            spelling
        };
        (names.enumerate().map(place).collect(), places)
    }
}
