//! A map from words that saves to the same bytes whatever order it was filled in.

use std::ops::{Deref, DerefMut};

use itertools::Itertools;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct WordMap<T>(foldhash::HashMap<String, T>);

impl<T: Serialize> Serialize for WordMap<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().sorted_unstable_by_key(|&(word, _)| word))
    }
}

impl<T> Deref for WordMap<T> {
    type Target = foldhash::HashMap<String, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for WordMap<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T, W: Into<String>> FromIterator<(W, T)> for WordMap<T> {
    fn from_iter<I: IntoIterator<Item = (W, T)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(word, value)| (word.into(), value)).collect())
    }
}

impl WordMap<u64> {
    pub fn count(&mut self, word: &str) {
        match self.get_mut(word) {
            Some(count) => *count += 1,
            None => _ = self.insert(word.into(), 1),
        }
    }

    /// The commonest first.
    pub fn ranked(&self) -> Vec<(&str, u64)> {
        self.iter()
            .map(|(word, &count)| (&**word, count))
            .sorted_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word))
            .collect()
    }
}
