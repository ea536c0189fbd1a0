//! What a model must know of the words so far to score the next.

use bytemuck::Pod;
use smallvec::SmallVec;

use crate::lm::storage::WordId;

/// The words before the next one, as far as they can matter to a [`Model`](crate::lm::Model). Two
/// hypotheses with equal states score alike from there on, so a decoder can merge them.
///
/// The default has no context. A state means nothing to a model other than the one that gave it.
/// It takes 56 bytes, and allocates only for a context of more than six words.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The latest first.
    words: SmallVec<[PastWord; 6]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct PastWord {
    id: WordId,
    /// The bytes by which the layout knows the context from this word to the latest.
    context: u32,
}

impl State {
    /// The words that still matter, the latest first.
    pub fn words(&self) -> impl DoubleEndedIterator<Item = WordId> + ExactSizeIterator {
        self.words.iter().map(|word| word.id)
    }

    #[inline(always)]
    pub(crate) fn history<C: Pod>(&self) -> impl Iterator<Item = (WordId, C)> + Clone {
        self.words.iter().map(|word| (word.id, bytemuck::cast(word.context)))
    }

    /// Adds a word before the earliest.
    #[inline(always)]
    pub(crate) fn extend_back(&mut self, id: WordId, context: impl Pod) {
        self.words.push(PastWord { id, context: bytemuck::cast(context) });
    }

    /// Forgets the earliest words for as long as their contexts can make no difference.
    #[inline(always)]
    pub(crate) fn trim(&mut self, dead_end: impl Pod) {
        while self.words.last().is_some_and(|word| word.context == bytemuck::cast::<_, u32>(dead_end)) {
            self.words.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_state_fits_a_cache_line() {
        assert!(size_of::<super::State>() <= 56);
    }
}
