//! Documents to symbol ids. Training and scoring share this code, so they cannot split differently.

use wide::u8x16;

use super::resolve::READ_BYTES;
use super::tokenise::Tokeniser;
use super::unicode::as_text;
use super::{BEGIN, END, Preprocessing, Resolve, Unit, is_space};
use crate::cpu::bits_where;

/// Bytes searched for spaces at a time.
const BLOCK: usize = 64;
pub(super) const NOT_SEEN: u32 = u32::MAX;

pub(crate) struct Encoder<R> {
    pub(super) preprocessing: Preprocessing,
    pub resolver: R,
    tokeniser: Tokeniser,
    line: Vec<u8>,
    /// Ids by code point, as far as the highest one seen.
    characters: Vec<u32>,
    /// A hash set of the ids in a document, for preprocessing that wants each only once.
    seen: Vec<u32>,
}

impl<R: Resolve> Encoder<R> {
    pub fn new(preprocessing: &Preprocessing, resolver: R) -> Self {
        Self {
            preprocessing: preprocessing.clone(),
            resolver,
            tokeniser: Tokeniser::new(preprocessing),
            line: Vec::new(),
            characters: Vec::new(),
            seen: Vec::new(),
        }
    }

    /// Appends each line of a document as a sentence, between its marks. Some ids may be
    /// stand-ins until [`settle`](Self::settle), so that their look-ups can overlap.
    pub fn document(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        for sentence in self.preprocessing.sentences(text) {
            ids.push(BEGIN);
            let start = ids.len();
            self.split(&text[sentence], ids);
            if self.preprocessing.distinct {
                self.settle(ids);
                self.drop_repeats(ids, start);
            }
            ids.push(END);
        }
    }

    pub fn settle(&mut self, ids: &mut [u32]) {
        self.resolver.settle(ids);
    }

    /// Appends the symbols of `text`, settled and with no sentence marks.
    pub fn symbols(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        self.split(text, ids);
        self.settle(ids);
    }

    fn split(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        self.tokeniser.prepare(text, &mut self.line);
        match self.preprocessing.unit {
            Unit::Word => self.split_words(ids),
            Unit::Char => self.split_characters(ids),
        }
    }

    fn drop_repeats(&mut self, ids: &mut Vec<u32>, start: usize) {
        let bits = (2 * (ids.len() - start + 1)).next_power_of_two().ilog2().min(31);
        self.seen.clear();
        self.seen.resize(1 << bits, NOT_SEEN);
        let mut kept = start;
        for index in start..ids.len() {
            let id = ids[index];
            let mut slot = (id.wrapping_mul(0x9E37_79B9) >> (32 - bits)) as usize;
            while self.seen[slot] != NOT_SEEN && self.seen[slot] != id {
                slot = (slot + 1) % (1 << bits);
            }
            if std::mem::replace(&mut self.seen[slot], id) == NOT_SEEN {
                ids[kept] = id;
                kept += 1;
            }
        }
        ids.truncate(kept);
    }

    fn split_words(&mut self, ids: &mut Vec<u32>) {
        let searched = (self.line.len() + 1).next_multiple_of(BLOCK);
        self.line.resize(searched + READ_BYTES, b' ');
        let mut emit = |start: usize, end: usize| self.resolver.push_word(&self.line[start..], end - start, ids);
        // The start of a word that runs on into the next block.
        let mut open = None;
        let mut letter_carry = 0;
        let mut punctuation_carry = 0;
        for (index, block) in self.line[..searched].as_chunks::<BLOCK>().0.iter().enumerate() {
            let base = index * BLOCK;
            let visible = !bits_where(block, are_spaces);
            let letters = if self.preprocessing.tokenise { bits_where(block, are_word_bytes) } else { visible };
            let punctuation = visible & !letters;
            let after_letter = letters << 1 | std::mem::replace(&mut letter_carry, letters >> 63);
            let after_punctuation = punctuation << 1 | std::mem::replace(&mut punctuation_carry, punctuation >> 63);
            let mut starts = letters & !after_letter | punctuation;
            let mut ends = after_letter & !letters | after_punctuation;
            let take_lowest = |bits: &mut u64| {
                let position = base + bits.trailing_zeros() as usize;
                *bits &= *bits - 1;
                position
            };
            while ends != 0 {
                let start = open.take().unwrap_or_else(|| take_lowest(&mut starts));
                emit(start, take_lowest(&mut ends));
            }
            if starts != 0 {
                open = Some(take_lowest(&mut starts));
            }
        }
    }

    fn split_characters(&mut self, ids: &mut Vec<u32>) {
        let gap = self.preprocessing.gap_symbol();
        if gap.is_empty() {
            self.line.retain(|&byte| !is_space(byte));
        } else if may_have_run_of_spaces(&self.line) {
            self.line.dedup_by(|a, b| is_space(*a) && is_space(*b));
        }
        let line = trim(&self.line);
        let characters = &mut self.characters;
        let resolver = &mut self.resolver;
        let start = ids.len();
        let id = |character: char| match characters.get(character as usize) {
            Some(&id) if id != NOT_SEEN => id,
            _ => learn_character(character, gap, characters, resolver),
        };
        if line.is_ascii() {
            ids.extend(line.iter().map(|&byte| char::from(byte)).map(id));
        } else {
            ids.resize(start + line.len(), 0);
            let mut count = 0;
            for (slot, id) in ids[start..].iter_mut().zip(as_text(line).chars().map(id)) {
                *slot = id;
                count += 1;
            }
            ids.truncate(start + count);
        }
    }
}

/// A run is one symbol. They are rare, so this scan has no branch.
fn may_have_run_of_spaces(line: &[u8]) -> bool {
    line.iter().zip(line.iter().skip(1)).fold(false, |found, (&a, &b)| found | (a <= b' ') & (b <= b' '))
}

#[cold]
fn learn_character(character: char, gap: &[u8], characters: &mut Vec<u32>, resolver: &mut impl Resolve) -> u32 {
    let id = match u8::try_from(character) {
        Ok(byte) if is_space(byte) => resolver.id(gap),
        _ => resolver.id(character.encode_utf8(&mut [0; 4]).as_bytes()),
    };
    characters.resize(characters.len().max(character as usize + 1), NOT_SEEN);
    characters[character as usize] = id;
    id
}

pub(super) fn trim(line: &[u8]) -> &[u8] {
    let start = line.iter().position(|&byte| !is_space(byte)).unwrap_or(0);
    &line[start..line.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1)]
}

#[inline(always)]
fn are_between(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let offsets = bytes - u8x16::splat(first);
    offsets.min(u8x16::splat(last - first)).simd_eq(offsets)
}

/// [`is_space`] for sixteen bytes.
#[inline(always)]
fn are_spaces(bytes: u8x16) -> u8x16 {
    bytes.simd_eq(u8x16::splat(0)) | bytes.simd_eq(u8x16::splat(b' ')) | are_between(bytes, 9, 13)
}

/// Bytes beyond ASCII count, because the tokeniser has already set apart those that are no letters.
#[inline(always)]
fn are_word_bytes(bytes: u8x16) -> u8x16 {
    let letters = are_between(bytes | u8x16::splat(0x20), b'a', b'z');
    letters | are_between(bytes, b'0', b'9') | bytes.simd_eq(u8x16::splat(b'_')) | are_between(bytes, 0x80, 0xFF)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::Interner;

    fn words(text: &[u8]) -> Vec<Vec<u8>> {
        let mut encoder = Encoder::new(&Preprocessing::default(), Interner::new().cached());
        let mut ids = Vec::new();
        encoder.symbols(text, &mut ids);
        ids.iter().map(|&id| encoder.resolver.interner.symbol(id).to_vec()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn words_are_what_a_plain_split_gives(text in "([ab]{1,40}|é|[\\x00-\\x21]){0,60}") {
            let expected = text.as_bytes().split(|&byte| is_space(byte)).filter(|word| !word.is_empty());
            prop_assert_eq!(words(text.as_bytes()), Vec::from_iter(expected));
        }
    }
}
