//! What all of KenLM's binary layouts share: the header, and the words at the end.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::preprocessing::{VocabularyKind, WordList};
use crate::store::Mapping;
use crate::text::MARKS;

/// How every KenLM binary starts, whatever its version.
pub(crate) const FAMILY: &[u8] = b"mmap lm http://kheafield.com/code ";
const VERSION: &[u8] = b"format version 5\n";
const LAYOUTS: [&str; 6] = [
    "probing model",
    "probing model with rest costs",
    "trie",
    "quantised trie",
    "compressed trie",
    "quantised, compressed trie",
];

/// Opening judges this many words from either end of the vocabulary.
const SAMPLE_WORDS: usize = 4096;

// Offsets in the header.
/// A 64-bit 1, which shows the byte order.
const ONE: usize = 80;
const ORDER: usize = 88;
const MULTIPLIER: usize = 92;
const LAYOUT: usize = 96;
const HAS_WORDS: usize = 100;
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
    layout: usize,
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
        let layout = u32_at(LAYOUT) as usize;
        let multiplier = f32::from_bits(u32_at(MULTIPLIER));
        let is_sound = (u32_at(ONE), u32_at(ONE + 4)) == (1, 0)
            && (2..=MAX_ORDER).contains(&order)
            && layout < LAYOUTS.len()
            && multiplier >= 1.0;
        ensure!(is_sound, corrupt("is damaged, or was built on a machine of another kind: its header makes no sense"));
        let ngrams = counts.as_chunks().0.iter().map(|&count| u64::from_le_bytes(count)).collect();
        Ok(Self { map, ngrams, multiplier, words_offset: None, layout })
    }

    pub fn bytes(&self) -> usize {
        (COUNTS + 8 * self.ngrams.len()).next_multiple_of(8)
    }

    pub fn is_probing(&self) -> bool {
        self.layout == 0
    }

    pub fn layout(&self) -> &'static str {
        LAYOUTS[self.layout]
    }

    fn has_words(&self) -> bool {
        self.map[HAS_WORDS] != 0
    }

    /// The words in the order of KenLM's ids, if the file has them and their place is known.
    pub fn words(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let list = self.map.get(self.words_offset?..).filter(|_| self.has_words())?;
        Some(list.split(|&byte| byte == 0))
    }

    /// The words from the last back, each of which ends in NUL. The first is always `<unk>`.
    fn words_backwards(&self) -> impl Iterator<Item = &[u8]> {
        let count = if self.has_words() { self.ngrams[0].saturating_sub(1) } else { 0 };
        self.map.rsplit(|&byte| byte == 0).skip(1).take(count as usize).take_while(|word| !word.is_empty())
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
