//! What all of KenLM's binary layouts share: the header, and the words at the end.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;

use super::format::{KenlmFormat, KenlmLayout};
use crate::error::{Error, Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::preprocessing::{VocabularyKind, WordList};
use crate::store::{Array, Mapping};
use crate::text::MARKS;

/// How every KenLM binary starts, whatever its version.
pub(crate) const FAMILY: &[u8] = b"mmap lm http://kheafield.com/code ";
const VERSION: &[u8] = b"format version 5\n";

// The numbers of the layouts. A trie's has a bit added for each way in which it is made smaller.
const PROBING: u32 = 0;
const TRIE: u32 = 2;
const QUANTISED: u32 = 1;
const COMPRESSED: u32 = 2;

/// Opening judges this many words from either end of the vocabulary.
const SAMPLE_WORDS: usize = 4096;

// Offsets in the header.
/// Three floats and two integers, by which KenLM knows a machine of its own kind.
const TEST_VALUES: usize = 56;
/// A 64-bit 1, which shows the byte order.
const ONE: usize = 80;
const ORDER: usize = 88;
const MULTIPLIER: usize = 92;
const LAYOUT: usize = 96;
const HAS_WORDS: usize = 100;
/// That of the layout: 0 for probing, and 1 for a trie.
const LAYOUT_VERSION: usize = 104;
const COUNTS: usize = 108;

#[derive(Clone)]
pub(crate) struct Header {
    pub map: Arc<Mapping>,
    /// By order.
    pub ngrams: Vec<u64>,
    /// Slots per entry in a hash table.
    pub multiplier: f32,
    /// Where the words start, if the layout is one that is read here.
    pub words_offset: Option<usize>,
    layout: u32,
}

impl Header {
    pub fn read(path: &Path) -> Result<Self> {
        let map = Arc::new(Mapping::open(path)?);
        let corrupt = |fault| Error::corrupt_model(path.display(), fault);
        let version = map.get(FAMILY.len()..).unwrap_or_default();
        ensure!(!version.starts_with(b"incomplete"), corrupt("is a KenLM binary that never finished building"));
        let order = usize::from(*map.get(ORDER).ok_or_else(|| corrupt("is cut short"))?);
        ensure!(
            version.starts_with(VERSION),
            corrupt("is a KenLM binary of another version than 5; rebuild it from its ARPA file")
        );
        let counts = map.get(COUNTS..COUNTS + 8 * order).ok_or_else(|| corrupt("is cut short"))?;
        let u32_at =
            |offset: usize| u32::from_le_bytes(*map[offset..].first_chunk().expect("the counts lie further on"));
        let layout = u32_at(LAYOUT);
        let multiplier = f32::from_bits(u32_at(MULTIPLIER));
        let is_sound = (u32_at(ONE), u32_at(ONE + 4)) == (1, 0)
            && (2..=MAX_ORDER).contains(&order)
            && layout <= TRIE + QUANTISED + COMPRESSED
            && u32_at(LAYOUT_VERSION) == u32::from(layout >= TRIE)
            && multiplier >= 1.0;
        ensure!(is_sound, corrupt("is damaged, or was built on a machine of another kind: its header makes no sense"));
        let ngrams = counts.as_chunks().0.iter().map(|&count| u64::from_le_bytes(count)).collect();
        Ok(Self { map, ngrams, multiplier, words_offset: None, layout })
    }

    /// The rest of the file.
    pub(super) fn tables(&self) -> Tables<'_> {
        Tables { map: &self.map, offset: header_bytes(self.ngrams.len()) }
    }

    pub fn is_probing(&self) -> bool {
        self.layout == PROBING
    }

    pub fn is_trie(&self) -> bool {
        self.layout >= TRIE
    }

    pub(super) fn is_quantised(&self) -> bool {
        self.is_trie() && (self.layout - TRIE) & QUANTISED != 0
    }

    pub(super) fn has_compressed_pointers(&self) -> bool {
        self.is_trie() && (self.layout - TRIE) & COMPRESSED != 0
    }

    pub(super) fn damaged(&self, how: &str) -> Error {
        Error::corrupt_model(self.map.name(), format_args!("is damaged: {how}"))
    }

    fn has_words(&self) -> bool {
        self.map[HAS_WORDS] != 0
    }

    /// The words in the order of KenLM's ids, if the file has them and their place is known.
    pub fn words(&self) -> Result<impl Iterator<Item = &[u8]>> {
        let list = self.words_offset.and_then(|offset| self.map.get(offset..)).filter(|_| self.has_words());
        let lacks_words = || Error::settings(format_args!("{} was built without its words", self.map.name()));
        Ok(list.ok_or_else(lacks_words)?.split(|&byte| byte == 0))
    }

    /// The words from the last back, each of which ends in NUL. The first is always `<unk>`.
    fn words_backwards(&self) -> impl Iterator<Item = &[u8]> {
        let count = if self.has_words() { self.ngrams[0].saturating_sub(1) } else { 0 };
        self.map.rsplit(|&byte| byte == 0).skip(1).take(count as usize).take_while(|word| !word.is_empty())
    }
}

fn header_bytes(order: usize) -> usize {
    (COUNTS + 8 * order).next_multiple_of(8)
}

/// Returns the number of bytes.
pub(super) fn write(format: &KenlmFormat, ngrams: &[u64], out: &mut dyn Write) -> Result<usize> {
    let layout = match format.layout {
        KenlmLayout::Probing => PROBING,
        KenlmLayout::Trie(trie) => {
            TRIE + trie.quantisation.map_or(0, |_| QUANTISED) + trie.pointer_bits.map_or(0, |_| COMPRESSED)
        }
    };
    let test_values = [0.0_f32.to_bits(), 1.0_f32.to_bits(), (-0.5_f32).to_bits(), 1, u32::MAX];
    let mut header = vec![0; header_bytes(ngrams.len())];
    let mut put = |offset: usize, bytes: &[u8]| header[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0, &[FAMILY, VERSION].concat());
    put(TEST_VALUES, test_values.map(u32::to_le_bytes).as_flattened());
    put(ONE, &[1]);
    put(ORDER, &[ngrams.len() as u8]);
    put(MULTIPLIER, &format.multiplier.to_le_bytes());
    put(LAYOUT, &layout.to_le_bytes());
    put(HAS_WORDS, &[format.has_words.into()]);
    put(LAYOUT_VERSION, &[u8::from(layout >= TRIE)]);
    put(COUNTS, &Vec::from_iter(ngrams.iter().flat_map(|count| count.to_le_bytes())));
    out.write_all(&header)?;
    Ok(header.len())
}

/// Ends a file with its words, in the order of their ids.
pub(super) fn write_words(format: &KenlmFormat, words: &[Vec<u8>], out: &mut dyn Write) -> Result<()> {
    for word in words.iter().filter(|_| format.has_words) {
        out.write_all(word)?;
        out.write_all(&[0])?;
    }
    Ok(())
}

/// Takes the tables of a file one after the other.
#[derive(Clone)]
pub(super) struct Tables<'a> {
    map: &'a Arc<Mapping>,
    pub offset: usize,
}

impl Tables<'_> {
    pub fn array<T: Pod>(&mut self, items: u64) -> Result<Array<T>> {
        let start = self.offset;
        let bytes = usize::try_from(items).unwrap_or(usize::MAX).saturating_mul(size_of::<T>());
        self.offset = start.saturating_add(bytes);
        Array::new(self.map, start..self.offset).ok_or_else(|| Error::corrupt_model(self.map.name(), "is cut short"))
    }

    pub fn bytes<const COUNT: usize>(&mut self) -> Result<[u8; COUNT]> {
        let bytes = self.array::<u8>(COUNT as u64)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }
}

impl WordList for Header {
    /// A trie has its words in the order of their hashes, so its last are a fair sample. A probing
    /// model has the order of its ARPA file, where the last are the rarest.
    fn kind(&self) -> Option<VocabularyKind> {
        let first_count = self.ngrams[0].saturating_sub(SAMPLE_WORDS as u64 + 1).min(SAMPLE_WORDS as u64);
        let first = self.words().into_iter().flatten().skip(1).take(first_count as usize);
        let sample = first.chain(self.words_backwards().take(SAMPLE_WORDS));
        self.has_words().then(|| VocabularyKind::of(sample.filter(|word| !MARKS.contains(word))))
    }

    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.words_backwards().filter(|word| !MARKS.contains(word)).for_each(visit);
        Ok(())
    }
}
