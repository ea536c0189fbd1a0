//! Ids that are hashes of the symbols, which need no vocabulary. Of a million words, some hundred share one with another.

use xxhash_rust::xxh3::xxh3_64;

use super::{MARKS, Resolve};

const SHORT_BYTES: usize = 16;

/// Gives every symbol its hash.
pub(crate) struct Hashed;

impl Hashed {
    /// Never the id of a mark. It is part of the file format.
    pub fn of(symbol: &[u8]) -> u32 {
        if symbol.len() > SHORT_BYTES {
            return as_id(xxh3_64(symbol));
        }
        let mut padded = [0; SHORT_BYTES];
        padded[..symbol.len()].copy_from_slice(symbol);
        hash_short(u128::from_le_bytes(padded))
    }
}

impl Resolve for Hashed {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        Self::of(symbol)
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        // Without a copy of varying length.
        ids.push(match text.first_chunk() {
            Some(&bytes) if (1..=SHORT_BYTES).contains(&length) => {
                hash_short(u128::from_le_bytes(bytes) & u128::MAX >> (8 * (SHORT_BYTES - length)))
            }
            _ => Self::of(&text[..length]),
        });
    }
}

#[inline(always)]
fn hash_short(bytes: u128) -> u32 {
    as_id(mix(bytes as u64, (bytes >> 64) as u64))
}

/// A folded product. It is part of the file format.
#[inline(always)]
pub(super) fn mix(low: u64, high: u64) -> u64 {
    let product = u128::from(low ^ 0x2D35_8DCC_AA6C_78A5) * u128::from(high ^ 0x8BB8_4B93_962E_ACC9);
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// The highest numbers are kept free too, as in any vocabulary.
#[inline(always)]
fn as_id(hash: u64) -> u32 {
    ((hash >> 32) as u32).clamp(MARKS.len() as u32, u32::MAX - 2)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_word_has_one_id_whatever_follows_it_and_few_words_share_one() {
        let text = "abcdefghijklmnopqrstuvwxyz and what follows".as_bytes();
        for length in 1..=26 {
            let mut ids = Vec::new();
            Hashed.push_word(text, length, &mut ids);
            assert_eq!(ids, [Hashed::of(&text[..length])]);
        }
        let words = (0..100_000).flat_map(|number| [format!("{number}"), format!("a-long-word{number}")]);
        assert!(words.map(|word| Hashed::of(word.as_bytes())).duplicates().count() < 15);
    }
}
