//! A model's words, by id.

use itertools::Itertools;

use crate::lm::storage::WordId;
use crate::text::Interner;

/// The vocabulary of a [`Model`](crate::lm::Model), in memory. Words are bytes, which in a model from
/// another toolkit need not be UTF-8.
pub struct Words(Interner);

impl Words {
    pub(crate) fn new(symbols: Interner) -> Self {
        Self(symbols)
    }

    /// The word with this id, if there is one.
    pub fn get(&self, id: WordId) -> Option<&[u8]> {
        (id.index() < self.0.len()).then(|| self.0.symbol(id.0)).filter(|word| !word.is_empty())
    }

    /// The words in byte order, without the marks, as a [`FixedVocabulary`](crate::lm::FixedVocabulary) takes them. So an
    /// ordinary word that looks like a mark has a backslash in front.
    pub fn list(&self) -> Vec<Vec<u8>> {
        let ordinary = self.iter().filter(|&(id, _)| id > WordId::END);
        ordinary.map(|(id, _)| crate::lm::arpa::spell(&self.0, id.0)).sorted_unstable().collect()
    }

    /// Every word with its id, from `<unk>`, `<s>` and `</s>` on.
    pub fn iter(&self) -> impl Iterator<Item = (WordId, &[u8])> {
        (0..self.0.len() as u32).map(WordId).filter_map(|id| Some((id, self.get(id)?)))
    }
}
