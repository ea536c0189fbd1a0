//! KenLM's binary files, read in place and written. Only one with rest costs needs KenLM itself.

#[cfg(feature = "kenlm")]
pub mod binding;
pub mod format;
pub mod header;
pub mod probing;
pub mod trie;

use bytemuck::{Pod, Zeroable};

use super::{Entry, WordId};
use crate::error::Error;
use crate::lm::arpa;
use crate::text::{Interner, MARKS};

const SIGN: u32 = 1 << 31;

/// KenLM gives contexts no ids: it finds n-grams by their words, so a context's back-off is all that is needed of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct BackoffBits(u32);

impl BackoffBits {
    /// A back-off of -0 marks a context that nothing follows.
    const DEAD_END: Self = Self(SIGN);

    fn new(backoff: f32, is_followed: bool) -> Self {
        match backoff {
            0.0 if is_followed => Self(0),
            0.0 => Self::DEAD_END,
            _ => Self(backoff.to_bits()),
        }
    }

    #[inline(always)]
    fn backoff(self) -> f32 {
        f32::from_bits(self.0)
    }
}

type Weights = Entry<BackoffBits, f32>;

fn hash_word(word: &[u8]) -> u64 {
    murmur2::murmur64a(word, 0)
}

/// KenLM gives the sentence marks whatever numbers they get in turn, so its ids are moved up past ours.
#[derive(Clone, Copy)]
struct Numbering {
    /// KenLM's id for each of our marks.
    marks: [u32; 3],
}

impl Numbering {
    /// `id` gives KenLM's id of a word.
    fn new(id: impl Fn(&[u8]) -> u32) -> Self {
        Self { marks: [0, id(MARKS[WordId::BEGIN.index()]), id(MARKS[WordId::END.index()])] }
    }

    /// The id for a word in a text, where the spelling of a mark is no mark.
    #[inline(always)]
    fn ours(&self, id: u32) -> WordId {
        if self.marks.contains(&id) {
            return WordId::UNKNOWN;
        }
        WordId(id.saturating_add(MARKS.len() as u32).min(i32::MAX as u32))
    }

    /// The id for a word of one of the model's own n-grams.
    fn ours_or_mark(&self, id: u32) -> WordId {
        self.marks.iter().position(|&mark| mark == id).map_or(self.ours(id), |mark| WordId(mark as u32))
    }

    #[inline(always)]
    fn theirs(&self, word: WordId) -> u32 {
        let mark = self.marks[word.index().min(2)];
        std::hint::select_unpredictable(word <= WordId::END, mark, word.0.wrapping_sub(MARKS.len() as u32))
    }

    /// The words by our ids, from those by KenLM's, which are spelled as in ARPA.
    fn renumber<'a>(&self, words: impl Iterator<Item = &'a [u8]>) -> Interner {
        let mut symbols = Interner::new();
        for (word, id) in words.zip(0..) {
            symbols.append(if self.marks.contains(&id) { b"" } else { arpa::unescape(word) });
        }
        symbols
    }
}

pub(crate) fn not_listable(name: &str) -> Error {
    Error::settings(format_args!(
        "{name} is a KenLM binary whose n-grams cannot be listed; use the ARPA file that it was made from"
    ))
}
