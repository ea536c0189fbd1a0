//! Results sorted by label, and the folder that each label gets.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::layout::Kept;
use super::writer::Writer;
use crate::error::Result;
use crate::store::{Limits, Scratch, SpillBuffer, SpillWriter};

const MAX_HELD_BYTES: usize = 16 << 20;
/// File systems allow 255.
const MAX_NAME_BYTES: usize = 200;

/// A label as one plain name. What a file system or a reader of folders would give a meaning to is written as in a URL.
pub(super) fn folder_name(label: &str) -> String {
    let mut name = String::new();
    for (at, character) in label.char_indices() {
        let is_last = at + character.len_utf8() == label.len();
        let is_special = character.is_control()
            || r#"/\:*?"<>|%=~"#.contains(character)
            || at == 0 && "._".contains(character)
            || is_last && ". ".contains(character);
        if is_special {
            name.extend(character.to_string().bytes().map(percent_encoding::percent_encode_byte));
        } else {
            name.push(character);
        }
    }
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        name += &format!("~{:016x}", xxh3_64(label.as_bytes()));
    }
    name
}

/// One shard's results. The latest are in memory, and the others in one nameless file.
pub(super) struct ByLabel {
    labels: BTreeMap<usize, Pile>,
    held_bytes: usize,
    spill: Option<SpillWriter<u8>>,
    temp_dir: PathBuf,
}

#[derive(Default)]
struct Pile {
    spilled: Vec<Range<usize>>,
    held: Vec<u8>,
}

impl ByLabel {
    pub fn new(temp_dir: PathBuf) -> Self {
        Self { labels: BTreeMap::new(), held_bytes: 0, spill: None, temp_dir }
    }

    pub fn add(&mut self, kept: &Kept) -> Result<()> {
        for (label, bytes) in kept.by_label.iter().cloned() {
            self.held_bytes += bytes.len();
            self.labels.entry(label).or_default().held.extend_from_slice(&kept.bytes[bytes]);
        }
        if self.held_bytes > MAX_HELD_BYTES { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let limits = Limits { memory: Some(1 << 20), temp_dir: Some(self.temp_dir.clone()) };
        let spill =
            self.spill.take().map_or_else(|| Scratch::new(&limits).map(|scratch| SpillWriter::new(&scratch)), Ok)?;
        let spill = self.spill.insert(spill);
        for pile in self.labels.values_mut().filter(|pile| !pile.held.is_empty()) {
            pile.spilled.push(spill.len()..spill.len() + pile.held.len());
            spill.extend(&std::mem::take(&mut pile.held));
        }
        self.held_bytes = 0;
        Ok(())
    }

    /// Ends the adding.
    pub fn finish(&mut self) -> Result<Sorted> {
        let spill = self.spill.take().map(SpillWriter::finish).transpose()?;
        Ok(Sorted { labels: std::mem::take(&mut self.labels), spill })
    }
}

pub(super) struct Sorted {
    labels: BTreeMap<usize, Pile>,
    spill: Option<SpillBuffer>,
}

impl Sorted {
    /// Those that have results.
    pub fn labels(&self) -> impl Iterator<Item = usize> {
        self.labels.keys().copied()
    }

    pub fn write(&self, label: usize, writer: &mut Writer) -> Result<()> {
        let Pile { spilled, held } = &self.labels[&label];
        if let Some(spill) = &self.spill {
            let mut copy = Vec::new();
            spilled.iter().try_for_each(|range| writer.write(spill.slice(range.clone(), &mut copy)?))?;
        }
        writer.write(held)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_never_a_path() {
        for (label, name) in [
            ("nld_Latn", "nld_Latn"),
            ("één twee", "één twee"),
            ("..", "%2E%2E"),
            ("/etc/x", "%2Fetc%2Fx"),
            ("a%2Fb", "a%252Fb"),
            ("_SUCCESS", "%5FSUCCESS"),
            ("?", "%3F"),
            ("a=b\n", "a%3Db%0A"),
        ] {
            assert_eq!(folder_name(label), name);
        }
        let [long, longer] = [300, 301].map(|length| folder_name(&"é".repeat(length)));
        assert!(long != longer && long.len() < 255);
    }
}
