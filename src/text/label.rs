//! The spellings of a label, genre or author.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

use super::tokenise::{BYTE_ORDER_MARK, NFC, is_unicode_space};

/// A label in NFC, without stray spaces.
pub(crate) fn tidy_label(label: &str) -> Cow<'_, str> {
    NFC.normalize(label.trim_matches(|character| is_unicode_space(character) || character == BYTE_ORDER_MARK))
}

/// What all spellings of a label share.
pub(crate) fn label_key(label: &str) -> String {
    ComposingNormalizerBorrowed::new_nfkc().normalize(&tidy_label(label)).to_lowercase()
}
