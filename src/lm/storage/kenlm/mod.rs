//! KenLM's binary files: the probing layout is read in place, and the rest through KenLM itself.

#[cfg(feature = "kenlm")]
pub mod binding;
pub mod header;
pub mod probing;

use super::WordId;
use crate::error::Error;
use crate::text::{Interner, MARKS};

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

    #[inline(always)]
    fn theirs(&self, word: WordId) -> u32 {
        let mark = self.marks[word.index().min(2)];
        std::hint::select_unpredictable(word <= WordId::END, mark, word.0.wrapping_sub(MARKS.len() as u32))
    }

    /// The words by our ids, from those by KenLM's.
    fn renumber<'a>(&self, words: impl Iterator<Item = &'a [u8]>) -> Interner {
        let mut symbols = Interner::new();
        for (word, id) in words.zip(0..) {
            symbols.append(if self.marks.contains(&id) { b"" } else { word });
        }
        symbols
    }
}

pub(crate) fn not_listable(name: &str) -> Error {
    Error::settings(format_args!(
        "{name} is a KenLM binary, whose n-grams cannot be listed; use the ARPA file that it was made from"
    ))
}
