//! The normalisations that other projects apply to text before their language models.

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;
use serde::{Deserialize, Serialize};

use super::unicode::as_text;

/// What datatrove allows between the two parts of a number.
const DECIMAL_SEPARATORS: [char; 7] = ['.', ',', '\u{060C}', '\u{066B}', '\u{2396}', '\u{2397}', '\u{2398}'];

/// A normalisation that other projects' models expect.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Normalisation {
    /// CCNet's: lower case, no accents, 0 for each digit, plain punctuation, and no line breaks
    Ccnet,
    /// That of edugp/kenlm: as ccnet, but it keeps case and accents
    Edugp,
    /// datatrove's: as ccnet, but with one 0 for each number
    Datatrove,
    /// Lower case, and nothing else
    Lower,
    /// Capitals, and nothing else
    Upper,
}

impl Normalisation {
    /// Whether it changes nothing but letter case. The others delete line breaks, among other things.
    pub(crate) fn is_case_only(self) -> bool {
        matches!(self, Self::Lower | Self::Upper)
    }

    /// Appends the normal form of `text`. Each style takes its steps in the order that its project does.
    pub(super) fn apply(self, text: &[u8], out: &mut Vec<u8>) {
        let text = as_text(text);
        match self {
            Self::Ccnet if text.is_ascii() => {
                let start = out.len();
                simplify(strip(&text), out);
                out[start..].make_ascii_lowercase();
            }
            Self::Ccnet => simplify(&without_accents(strip(&text).to_lowercase()), out),
            Self::Edugp => simplify(strip(&text), out),
            Self::Datatrove => simplify(strip(&without_accents(collapse_numbers(&text.to_lowercase()))), out),
            Self::Lower => out.extend_from_slice(text.to_lowercase().as_bytes()),
            Self::Upper => out.extend_from_slice(text.to_uppercase().as_bytes()),
        }
    }
}

/// Python's `strip`, which also takes the four separator controls.
fn strip(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || ('\x1C'..='\x1F').contains(&character))
}

fn category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

fn is_digit(character: char) -> bool {
    if character.is_ascii() {
        character.is_ascii_digit()
    } else {
        category(character) == GeneralCategory::DecimalNumber
    }
}

fn without_accents(text: String) -> String {
    if text.is_ascii() {
        return text;
    }
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&text);
    let mut bare = String::with_capacity(decomposed.len());
    let mut copied = 0;
    for (start, character) in decomposed.char_indices() {
        if !character.is_ascii() && category(character) == GeneralCategory::NonspacingMark {
            bare.push_str(&decomposed[copied..start]);
            copied = start + character.len_utf8();
        }
    }
    bare + &decomposed[copied..]
}

/// Writes one 0 for each number: digits, and perhaps one separator with more digits.
fn collapse_numbers(mut text: &str) -> String {
    let mut collapsed = String::with_capacity(text.len());
    while let Some(start) = text.find(is_digit) {
        collapsed.push_str(&text[..start]);
        collapsed.push('0');
        text = text[start..].trim_start_matches(is_digit);
        if let Some(fraction) = text.strip_prefix(DECIMAL_SEPARATORS)
            && fraction.starts_with(is_digit)
        {
            text = fraction.trim_start_matches(is_digit);
        }
    }
    collapsed + text
}

/// Turns digits into 0, makes punctuation plain, and deletes control characters. Those include
/// line breaks and tabs, which leave no space behind.
fn simplify(text: &str, out: &mut Vec<u8>) {
    if text.is_ascii() {
        let printable = text.bytes().filter(|byte| !byte.is_ascii_control());
        out.extend(printable.map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }));
        return;
    }
    for character in text.chars().filter(|character| !character.is_control()) {
        if is_digit(character) {
            out.push(b'0');
        } else if character.is_ascii() {
            out.push(character as u8);
        } else if let Some(plain) = plain_punctuation(character) {
            out.extend_from_slice(plain.as_bytes());
        } else {
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

fn plain_punctuation(character: char) -> Option<&'static str> {
    Some(match character {
        '«' | '»' | '“' | '”' | '„' | '《' | '》' | '「' | '」' => "\"",
        '´' | '’' => "'",
        '–' | '━' | '►' => "-",
        '—' => " - ",
        '…' => "...",
        '、' | '，' => ",",
        '。' => ".",
        '．' => ". ",
        '∶' | '：' => ":",
        '；' => ";",
        '！' => "!",
        '？' => "?",
        '（' => "(",
        '）' => ")",
        '\u{3008}' => "<",
        '\u{3009}' => ">",
        '【' => "[",
        '】' => "]",
        '％' => "%",
        '～' => "~",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Normalisation::{Ccnet, Datatrove, Edugp, Lower, Upper};

    #[test]
    fn each_style_follows_its_project() {
        for (style, raw, normal) in [
            (Ccnet, " In 1999,\tA\nB ", "in 0000,ab"),
            (Ccnet, "Éé «ça» ٣１—ΟΔΟΣ…\u{85}", "ee \"ca\" 00 - οδος..."),
            (Ccnet, "한。", "\u{1112}\u{1161}\u{11AB}."),
            (Ccnet, "\u{301} a", " a"),
            (Edugp, " In 1999,\tA\nB ", "In 0000,AB"),
            (Edugp, "Ée\u{301} «Ça» ٣１—한…\u{85}", "Ée\u{301} \"Ça\" 00 - 한..."),
            (Datatrove, " In 1999, 3.14 or 1,000,000.\n1\n2 ", "in 0, 0 or 0,0.00"),
            (Datatrove, "\u{301} É ٣\u{66B}１ 1\u{301}2 1，2…", "e 0 00 0,0..."),
            (Lower, " ΟΔΟΣ É1\n", " οδος é1\n"),
            (Upper, " straße é1\n", " STRASSE É1\n"),
        ] {
            let mut out = Vec::new();
            style.apply(raw.as_bytes(), &mut out);
            assert_eq!(str::from_utf8(&out).unwrap(), normal, "{style}");
        }
    }
}
