//! Numbers for labels, genres and authors, however they are spelled.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::corpus::{ColumnType, Value};
use crate::text::{label_key, tidy_label};

/// The most classes, and the most genres.
pub const MAX_CLASSES: usize = 10_000;

/// Spellings with the same [`label_key`] are one name.
#[derive(Default)]
pub(super) struct Names {
    /// For each spelling, its name's number and how often it occurred.
    spellings: HashMap<String, (u32, u64)>,
    numbers: HashMap<String, u32>,
    column: ColumnType,
    /// Whether there has been a name such as `NA`.
    has_gap: bool,
}

impl Names {
    pub fn number(&mut self, spelling: &str) -> u32 {
        if let Some((number, count)) = self.spellings.get_mut(spelling) {
            *count += 1;
            return *number;
        }
        let key = label_key(spelling);
        let value = Value::of(&key);
        self.column.add(value);
        self.has_gap |= value == Value::Gap;
        let next = self.numbers.len() as u32;
        let number = *self.numbers.entry(key).or_insert(next);
        self.spellings.insert(spelling.into(), (number, 1));
        number
    }

    /// Whether there has been a name such as `NA`, which among numbers marks a missing value.
    pub fn has_gap(&self) -> bool {
        self.has_gap
    }

    pub fn are_numbers(&self) -> bool {
        self.column.is_numeric()
    }

    /// The names in sorted order, each in its commonest spelling, and each number's place among them.
    /// A missing number has the empty name.
    pub fn finish(self) -> (Vec<String>, Vec<u16>) {
        let mut by_key = BTreeMap::<String, Vec<_>>::new();
        for (spelling, &(number, count)) in &self.spellings {
            let is_missing = self.column.is_numeric() && Value::of(&label_key(spelling)) == Value::Gap;
            let spelling = if is_missing { "" } else { spelling };
            by_key.entry(label_key(spelling)).or_default().push((tidy_label(spelling), number, count));
        }
        let mut names = Vec::new();
        let mut places = vec![0; self.numbers.len()];
        for spellings in by_key.into_values() {
            let mut counts = BTreeMap::<_, u64>::new();
            for (spelling, number, count) in spellings {
                places[number as usize] = names.len() as u16;
                *counts.entry(spelling).or_default() += count;
            }
            let commonest = counts.into_iter().min_by_key(|&(_, count)| Reverse(count));
            let (commonest, _) = commonest.expect("a name has a spelling");
            names.push(commonest.into_owned());
        }
        (names, places)
    }
}

/// Hashes stand for authors, of whom there may be too many to list.
#[derive(Default)]
pub(super) struct Authors {
    column: ColumnType,
    /// The hashes of names such as `NA`.
    gaps: HashSet<u64>,
}

impl Authors {
    /// Returns 0 for a blank name.
    pub fn hash(&mut self, name: &str) -> u64 {
        let key = label_key(name);
        if key.is_empty() {
            return 0;
        }
        let hash = xxh3_64(key.as_bytes());
        let value = Value::of(&key);
        self.column.add(value);
        if value == Value::Gap {
            self.gaps.insert(hash);
        }
        hash
    }

    /// Whether the authors are numbers, and this hash stands for a missing one.
    pub fn is_missing(&self, hash: u64) -> bool {
        self.column.is_numeric() && self.gaps.contains(&hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_take_the_commonest() {
        let mut names = Names::default();
        let numbers = ["pos", "Neg", "POS", " POS ", "Neg"].map(|spelling| names.number(spelling));
        assert_eq!(numbers, [0, 1, 0, 0, 1]);
        assert_eq!(names.finish(), (vec!["Neg".into(), "POS".into()], vec![1, 0]));
    }

    #[test]
    fn na_is_a_missing_author_only_among_numbers() {
        let mut authors = Authors::default();
        assert_eq!(authors.hash(" "), 0);
        let number = authors.hash("17");
        let gap = authors.hash("NA");
        assert!(authors.is_missing(gap) && !authors.is_missing(number));
        authors.hash("ann");
        assert!(!authors.is_missing(gap));
    }
}
