//! Tells one model from another that later takes its place, without reading all of a large one.

use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use crate::error::Result;
use crate::lm::Model;
use crate::store::Mapping;

/// The header of a `.gram` file has the checksum of its manifest, which has that of each section.
const HEADER_BYTES: usize = 64;
/// A KenLM binary has no checksum, and above this size it is sampled.
const MAX_WHOLE_BYTES: usize = 4 << 20;
const STRETCHES: usize = 64;
const STRETCH_BYTES: usize = 4096;

pub(crate) struct Checksum {
    pub value: u64,
    /// Whether every byte counts. A sample differs after any new estimate, but can miss an edit by hand.
    pub is_complete: bool,
}

impl Model {
    /// A checksum of the weights and the preprocessing of a model that was just opened from `path`.
    pub(crate) fn checksum(&self, path: &Path) -> Result<Checksum> {
        let mut hasher = Xxh3::new();
        hasher.update(&serde_json::to_vec(&self.preprocessing)?);
        // ARPA has been converted to such a file.
        if let Some(file) = self.file() {
            hasher.update(file.as_bytes().chunks(HEADER_BYTES).next().unwrap_or_default());
            return Ok(Checksum { value: hasher.digest(), is_complete: true });
        }
        let map = Mapping::open(path)?;
        let is_complete = map.len() <= MAX_WHOLE_BYTES;
        if is_complete {
            hasher.update(&map);
        } else {
            hasher.update(&(map.len() as u64).to_le_bytes());
            for part in map.chunks(map.len().div_ceil(STRETCHES)) {
                hasher.update(&part[..STRETCH_BYTES.min(part.len())]);
            }
        }
        Ok(Checksum { value: hasher.digest(), is_complete })
    }
}
