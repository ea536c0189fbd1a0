//! What a vocabulary seems to be made of. This guards against scoring raw words with a model of
//! pieces or characters, which gives numbers that look plausible and mean nothing.

use serde::{Deserialize, Serialize};

/// The symbols that character models use for the gap between words, likeliest first.
const GAPS: [&str; 5] = ["<sp>", "<space>", "▁", "|", "_"];
/// A few single letters with no gap symbol are just a tiny vocabulary of words.
const LEAST_ALPHABET: usize = 8;
/// In a larger alphabet, `|` and `_` are likely to be themselves.
const SMALL_ALPHABET: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Appearance {
    Words,
    Pieces,
    /// With the symbol for a gap, which is empty if there is none.
    Characters(String),
}

impl Appearance {
    /// Judges a vocabulary without its marks, or a large sample of it.
    pub fn of<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut count, mut single, mut pieces, mut gap) = (0, 0, 0, GAPS.len());
        for word in words.filter(|word| !word.is_empty()) {
            let as_gap = GAPS.iter().position(|gap| gap.as_bytes() == word);
            gap = gap.min(as_gap.unwrap_or(gap));
            count += 1;
            single += usize::from(
                as_gap.is_some() || word.len() <= 4 && str::from_utf8(word).is_ok_and(|word| word.chars().count() == 1),
            );
            pieces += usize::from(as_gap.is_none() && word.starts_with("▁".as_bytes()));
        }
        let gap = GAPS.get(gap).filter(|gap| gap.len() > 1 || count <= SMALL_ALPHABET);
        if pieces * 20 > count {
            Self::Pieces
        } else if single * 20 >= count * 19 && (count >= LEAST_ALPHABET || gap.is_some()) {
            Self::Characters(gap.copied().unwrap_or_default().into())
        } else {
            Self::Words
        }
    }
}
