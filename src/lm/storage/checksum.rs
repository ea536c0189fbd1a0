//! Tells one model from another that later takes its place, without reading all of a large one.

use xxhash_rust::xxh3::Xxh3;

use crate::lm::model::{Home, Model};

/// A KenLM binary has no checksum, and above this size it is sampled.
const MAX_WHOLE_BYTES: usize = 4 << 20;
const STRETCHES: usize = 64;
const STRETCH_BYTES: usize = 4096;

/// A key for caches of a model's scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checksum {
    /// It covers the weights and the preprocessing.
    pub value: u64,
    /// Whether every byte counts. A large KenLM binary is sampled, which tells any new estimate apart, but
    /// can miss an edit by hand.
    pub is_complete: bool,
}

impl Model {
    /// Reads at most 4 MB of the model.
    pub fn checksum(&self) -> Checksum {
        let mut hasher = Xxh3::new();
        hasher.update(&serde_json::to_vec(&self.preprocessing).expect("preprocessing is plain data"));
        let mut is_complete = true;
        match &*self.home {
            Home::Gram { file, .. } => hasher.update(&file.checksum().to_le_bytes()),
            Home::Kenlm { map, .. } if map.len() <= MAX_WHOLE_BYTES => hasher.update(map),
            Home::Kenlm { map, .. } => {
                is_complete = false;
                hasher.update(&(map.len() as u64).to_le_bytes());
                for part in map.chunks(map.len().div_ceil(STRETCHES)) {
                    hasher.update(&part[..STRETCH_BYTES.min(part.len())]);
                }
            }
        }
        Checksum { value: hasher.digest(), is_complete }
    }
}
