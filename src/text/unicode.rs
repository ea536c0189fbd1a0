//! What every step of preprocessing needs of Unicode.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

pub(super) const BYTE_ORDER_MARK: char = '\u{FEFF}';
pub(super) const NFC: ComposingNormalizerBorrowed = ComposingNormalizerBorrowed::new_nfc();

/// NFC. Joined files leave byte order marks in mid-text, where they could keep an accent from composing.
pub(super) fn compose(text: &str) -> String {
    NFC.normalize(&text.replace(BYTE_ORDER_MARK, "")).into_owned()
}

/// Besides marks, only Hangul jamo and a few letters beyond the first plane compose with what comes before them.
pub(super) fn may_compose(character: char) -> bool {
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    GeneralCategoryGroup::Mark.contains(category)
        || ('\u{1100}'..='\u{11FF}').contains(&character)
        || character > '\u{FFFF}' && GeneralCategoryGroup::Letter.contains(category)
}

/// Readers have checked their text already; a caller's stray bytes become U+FFFD.
pub(super) fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The zero-width space counts: Khmer and Thai separate words with it.
pub(super) fn is_unicode_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{200B}'
}
