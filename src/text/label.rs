//! The spellings of a label, genre or author.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::unicode::{BYTE_ORDER_MARK, NFC, is_unicode_space};

/// What spreadsheets, pandas and databases write in place of a value, and nobody chooses as a name.
const NO_VALUE: [&str; 11] =
    ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?", "#NULL!", "#SPILL!", "#CALC!", "<NA>", "\\N"];

/// The label in a cell: in NFC, without stray spaces, `1` for `1.0`, and empty if there is none.
pub(crate) fn tidy_label(cell: &str) -> Cow<'_, str> {
    let cell = trim(cell);
    if NO_VALUE.contains(&cell) {
        return "".into();
    }
    whole_number(cell).unwrap_or_else(|| NFC.normalize(cell))
}

/// What all spellings of a label share.
pub(crate) fn label_key(label: &str) -> String {
    word_key(&tidy_label(label))
}

/// What the spellings of a word share that differ in letter case, width or stray spaces.
pub(crate) fn word_key(word: &str) -> String {
    ComposingNormalizerBorrowed::new_nfkc().normalize(trim(word)).to_lowercase()
}

fn trim(cell: &str) -> &str {
    cell.trim_matches(|character| is_unicode_space(character) || character == BYTE_ORDER_MARK)
}

/// The integer that was written as a float. Other numbers keep their digits: `3.10` may be a version.
fn whole_number(cell: &str) -> Option<Cow<'_, str>> {
    let (integer, fraction) = cell.split_once('.')?;
    let digits = integer.strip_prefix(['-', '+']).unwrap_or(integer);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if !fraction.is_empty() && fraction.bytes().all(|byte| byte == b'0') {
        return Some(if digits == "0" { digits } else { integer }.into());
    }
    // NumPy's `savetxt` writes 1.000000000000000000e+00.
    if !fraction.contains("e+") {
        return None;
    }
    let number: f64 = cell.parse().ok()?;
    let is_exact_integer = number.fract() == 0.0 && number.abs() < 1e15;
    is_exact_integer.then(|| (number as i64).to_string().into())
}
