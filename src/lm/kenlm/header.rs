//! What all of KenLM's binary layouts share: the header, and the words at the end.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use crate::lm::MOST_ORDER;
use crate::lm::appearance::Appearance;
use crate::text::MARKS;

/// How every KenLM binary starts, whatever its version.
pub(in crate::lm) const FAMILY: &[u8] = b"mmap lm http://kheafield.com/code ";
const VERSION: &[u8] = b"format version 5\n";
const LAYOUTS: [&str; 6] = [
    "probing model",
    "probing model with rest costs",
    "trie",
    "quantised trie",
    "compressed trie",
    "quantised, compressed trie",
];

// Offsets in the header.
/// A 64-bit 1, which shows the byte order.
const ONE: usize = 80;
const ORDER: usize = 88;
const MULTIPLIER: usize = 92;
const LAYOUT: usize = 96;
const HAS_WORDS: usize = 100;
const COUNTS: usize = 108;

pub(in crate::lm) struct Header {
    pub name: String,
    pub map: Mmap,
    /// By order.
    pub ngrams: Vec<u64>,
    /// Slots per entry in a hash table.
    pub multiplier: f32,
    layout: usize,
}

impl Header {
    pub fn read(path: &Path) -> Result<Self> {
        let (name, map) = (path.display().to_string(), crate::store::map_path(path)?);
        let version = map.get(FAMILY.len()..).unwrap_or_default();
        ensure!(!version.starts_with(b"incomplete"), "{name} is a KenLM binary that never finished building");
        let order = usize::from(*map.get(ORDER).with_context(|| format!("{name} is cut short"))?);
        ensure!(
            version.starts_with(VERSION),
            "{name} is a KenLM binary of another version than 5; rebuild it from its ARPA file"
        );
        let counts = map.get(COUNTS..COUNTS + 8 * order).with_context(|| format!("{name} is cut short"))?;
        let four = |offset: usize| u32::from_le_bytes(*map[offset..].first_chunk().expect("the counts lie further on"));
        let (layout, multiplier) = (four(LAYOUT) as usize, f32::from_bits(four(MULTIPLIER)));
        let sound = (four(ONE), four(ONE + 4)) == (1, 0)
            && (2..=MOST_ORDER).contains(&order)
            && layout < LAYOUTS.len()
            && multiplier >= 1.0;
        ensure!(sound, "{name} is damaged, or was built on a machine of another kind: its header makes no sense");
        let ngrams = counts.as_chunks().0.iter().map(|&count| u64::from_le_bytes(count)).collect();
        Ok(Self { name, map, ngrams, multiplier, layout })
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

    /// Judges the last words in the file, if it has its words.
    pub fn appearance(&self) -> Option<Appearance> {
        const SAMPLE_BYTES: usize = 64 << 10;
        let tail = &self.map[self.map.len().saturating_sub(SAMPLE_BYTES)..];
        // The list opens with `<unk>`; if that is not in the sample, its first word may be cut.
        let start = memchr::memmem::find(tail, b"<unk>\0").unwrap_or(0);
        let words = tail[start..].split(|&byte| byte == 0).skip(1).filter(|word| !MARKS.contains(word));
        (self.map[HAS_WORDS] != 0).then(|| Appearance::of(words))
    }
}
