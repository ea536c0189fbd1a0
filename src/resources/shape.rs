//! The shape of a word, whatever its letters.

use itertools::Itertools;

/// A token with each run of capitals as `X`, of other letters as `x`, and of digits as `0`.
pub(crate) fn outline(token: &str) -> impl Iterator<Item = char> {
    let kind = |character: char| match character {
        _ if character.is_uppercase() => 'X',
        _ if character.is_numeric() => '0',
        _ if character.is_alphabetic() => 'x',
        other => other,
    };
    token.chars().map(kind).dedup().take(4)
}
