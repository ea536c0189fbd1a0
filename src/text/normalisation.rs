//! The text normalisation that CCNet (Wenzek et al. 2020) applies before its language models.

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;

use super::tokenise::as_text;

/// Trims, lowercases, drops accents, turns digits into 0, simplifies punctuation, and deletes
/// control characters. Those include line breaks and tabs, which leave no space behind.
pub(super) fn normalise(text: &[u8], out: &mut Vec<u8>) {
    let text = as_text(text);
    // Python's `strip` also takes the four separator controls.
    let text = text.trim_matches(|character: char| character.is_whitespace() || ('\x1C'..='\x1F').contains(&character));
    let simplify = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte.to_ascii_lowercase() };
    if text.is_ascii() {
        return out.extend(text.bytes().filter(|byte| !byte.is_ascii_control()).map(simplify));
    }
    for character in DecomposingNormalizerBorrowed::new_nfd().normalize(&text.to_lowercase()).chars() {
        match CodePointMapData::<GeneralCategory>::new().get(character) {
            GeneralCategory::NonspacingMark | GeneralCategory::Control => {}
            GeneralCategory::DecimalNumber => out.push(b'0'),
            _ if character.is_ascii() => out.push(character as u8),
            _ => out.extend_from_slice(
                plain_punctuation(character).unwrap_or(character.encode_utf8(&mut [0; 4])).as_bytes(),
            ),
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
    #[test]
    fn follows_ccnet() {
        for (raw, normal) in [
            (" In 1999,\tA\nB ", "in 0000,ab"),
            ("Éé «ça» ٣１—ΟΔΟΣ…\u{85}", "ee \"ca\" 00 - οδος..."),
            ("한。", "\u{1112}\u{1161}\u{11AB}."),
        ] {
            let mut out = Vec::new();
            super::normalise(raw.as_bytes(), &mut out);
            assert_eq!(str::from_utf8(&out).unwrap(), normal);
        }
    }
}
