//! The numbers by which a stored model knows words and contexts.

use bytemuck::{Pod, Zeroable};

use crate::text;

/// A model's number for a word. It means nothing to another model, except for the three constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct WordId(pub u32);

impl WordId {
    /// `<unk>`, which stands for every word outside the vocabulary.
    pub const UNKNOWN: Self = Self(text::UNKNOWN);
    /// `<s>`, which opens a sentence.
    pub const BEGIN: Self = Self(text::BEGIN);
    /// `</s>`, which closes a sentence.
    pub const END: Self = Self(text::END);
    /// In a text: opens a sentence that has no `<s>`, so that its first word has no context.
    pub(crate) const BREAK: Self = Self(u32::MAX);
    /// In a text: `<s>` as a word to be scored, as KenLM takes it.
    pub(crate) const SCORED_BEGIN: Self = Self(u32::MAX - 1);

    /// The id of `<unk>`, `<s>` or `</s>`, if this is how one of them is spelled.
    pub(crate) fn of_mark(spelling: &[u8]) -> Option<Self> {
        text::MARKS.iter().position(|&mark| mark == spelling).map(|id| Self(id as u32))
    }

    /// The same word, in a text where it is to be scored and not to open a sentence.
    pub(crate) fn scored(self) -> Self {
        if self == Self::BEGIN { Self::SCORED_BEGIN } else { self }
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A context's number among those of its length. In a tree, that is its rank when they are read backwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct ContextId(pub u32);

impl ContextId {
    /// Shared by all n-grams that nothing follows. Its value as a context is all zeros.
    pub const DEAD_END: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
