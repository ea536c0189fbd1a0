//! KenLM's binary files: the probing layout is read in place, and the rest through KenLM itself.

#[cfg(feature = "kenlm")]
pub(crate) mod binding;
pub(crate) mod header;
pub(crate) mod probing;

use crate::text::{BEGIN, END, MARKS, UNKNOWN};

/// KenLM gives the sentence marks whatever numbers they get in turn, so its ids are moved up past ours.
#[derive(Clone, Copy)]
pub(crate) struct Numbering {
    /// KenLM's id for each of our marks.
    marks: [u32; 3],
}

impl Numbering {
    fn new(mut id: impl FnMut(&[u8]) -> u32) -> Self {
        Self { marks: [UNKNOWN, id(MARKS[BEGIN as usize]), id(MARKS[END as usize])] }
    }

    /// The id for a word in a text, where the spelling of a mark is no mark.
    #[inline(always)]
    fn ours(&self, id: u32) -> u32 {
        if self.marks.contains(&id) { UNKNOWN } else { id.saturating_add(MARKS.len() as u32).min(i32::MAX as u32) }
    }

    #[inline(always)]
    pub fn theirs(&self, id: u32) -> u32 {
        let mark = self.marks[(id as usize).min(2)];
        std::hint::select_unpredictable(id <= END, mark, id.wrapping_sub(MARKS.len() as u32))
    }
}
