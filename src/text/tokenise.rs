//! Raw text to text that the encoder can split by looking at single bytes: at ASCII whitespace,
//! and around ASCII punctuation.

use icu_properties::props::{GeneralCategory, GeneralCategoryGroup as Group, Ideographic};
use icu_properties::{CodePointMapData, CodePointSetData};
use unicode_segmentation::UnicodeSegmentation;

use super::unicode::{BYTE_ORDER_MARK, NFC, as_text, compose, is_unicode_space, may_compose};
use super::{Preprocessing, Unit, pieces};

/// Normalises, lowercases and spaces out text, as a [`Preprocessing`] says.
pub(crate) struct Tokeniser {
    preprocessing: Preprocessing,
    /// By code point, as far as the highest one seen. Unicode's own tables are slower.
    known: Vec<Option<Properties>>,
    /// The input of the stage in hand, when there are several.
    stage: Vec<u8>,
    pieces: pieces::Buffers,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Letter,
    /// Stays in the word that it follows.
    Mark,
    Space,
    /// A token by itself, with the rest of its grapheme: punctuation, an emoji, an ideograph.
    Symbol,
}

#[derive(Clone, Copy)]
struct Properties {
    role: Role,
    /// The character in lower case, if the preprocessing wants that.
    folded: char,
    /// Whether lowercasing and NFC treat it the same whatever its neighbours, as they do most.
    is_simple: bool,
}

impl Tokeniser {
    pub fn new(preprocessing: &Preprocessing) -> Self {
        Self {
            preprocessing: preprocessing.clone(),
            known: Vec::new(),
            stage: Vec::new(),
            pieces: pieces::Buffers::default(),
        }
    }

    /// Replaces the contents of `out`.
    pub fn prepare(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let mut stage = std::mem::take(&mut self.stage);
        if let Some(style) = self.preprocessing.normalise {
            stage.clear();
            style.apply(line, &mut stage);
        }
        self.fold_and_split(if self.preprocessing.normalise.is_some() { &stage } else { line }, out);
        if let Some(pieces) = &self.preprocessing.pieces {
            std::mem::swap(&mut stage, out);
            out.clear();
            pieces.split(as_text(&stage).trim_end_matches('\r'), &mut self.pieces, out);
        }
        self.stage = stage;
    }

    fn fold_and_split(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let Preprocessing { tokenise, lowercase, .. } = self.preprocessing;
        out.clear();
        if !(tokenise || lowercase) || line.is_ascii() {
            out.extend_from_slice(line);
        } else if let text = as_text(line)
            && !self.rewrite(&text, false, out)
        {
            // Scripts with combining marks seldom have capitals, and our table says so sooner.
            let has_capitals =
                lowercase && text.chars().any(|character| self.properties(character).folded != character);
            let mut text = if has_capitals { text.to_lowercase() } else { text.into_owned() };
            if tokenise {
                text = compose(&text);
            }
            out.clear();
            self.rewrite(&text, true, out);
        }
        if lowercase {
            out.make_ascii_lowercase();
        }
    }

    /// A hash that texts share if they differ only in spacing or in what this preprocessing normalises, and
    /// the number of bytes that it covers.
    pub fn fingerprint(&mut self, text: &[u8], buffer: &mut Vec<u8>) -> (u64, usize) {
        self.prepare(text, buffer);
        buffer.retain(|&byte| !super::is_space(byte));
        (xxhash_rust::xxh3::xxh3_64(buffer), buffer.len())
    }

    /// Lowercases beyond ASCII, and puts spaces around every token there that is not a word. Unless
    /// the text `is_normalised`, it gives up at the first character that is not simple.
    fn rewrite(&mut self, text: &str, is_normalised: bool, out: &mut Vec<u8>) -> bool {
        let bytes = text.as_bytes();
        let splits = self.preprocessing.tokenise && self.preprocessing.unit == Unit::Word;
        let mut at = 0;
        let mut copied = 0;
        let mut in_word = false;
        loop {
            if bytes.get(at).is_some_and(u8::is_ascii) {
                at += encoding_rs::Encoding::ascii_valid_up_to(&bytes[at..]);
                in_word = bytes[at - 1].is_ascii_alphanumeric() || bytes[at - 1] == b'_';
            }
            let Some(character) = text[at..].chars().next() else { break };
            let Properties { role, folded, is_simple } = self.properties(character);
            if !(is_simple || is_normalised) {
                return false;
            }
            in_word = role == Role::Letter || in_word && role == Role::Mark;
            let start = at;
            let buffer = &mut [0; 4];
            at += character.len_utf8();
            let replacement: [&str; 3] = if role == Role::Space && self.preprocessing.tokenise {
                [" ", "", ""]
            } else if splits && !in_word {
                if bytes.get(at).is_some_and(|next| !next.is_ascii()) {
                    let grapheme = text[start..].graphemes(true).next().unwrap_or_default();
                    if !is_normalised && grapheme.chars().any(|part| !self.properties(part).is_simple) {
                        return false;
                    }
                    at = start + grapheme.len();
                }
                let is_one_character = at - start == character.len_utf8();
                let token = if is_one_character { folded.encode_utf8(buffer) } else { &text[start..at] };
                [" ", token, " "]
            } else if folded != character {
                [folded.encode_utf8(buffer), "", ""]
            } else {
                continue;
            };
            out.extend_from_slice(&bytes[copied..start]);
            for part in replacement.iter() {
                out.extend_from_slice(part.as_bytes());
            }
            copied = at;
        }
        out.extend_from_slice(&bytes[copied..]);
        true
    }

    #[inline(always)]
    fn properties(&mut self, character: char) -> Properties {
        self.known.get(character as usize).copied().flatten().unwrap_or_else(|| self.look_up(character))
    }

    #[cold]
    fn look_up(&mut self, character: char) -> Properties {
        let category = CodePointMapData::<GeneralCategory>::new().get(character);
        let role = if Group::Letter.union(Group::Number).contains(category) {
            if CodePointSetData::new::<Ideographic>().contains(character) { Role::Symbol } else { Role::Letter }
        } else if is_unicode_space(character) {
            Role::Space
        } else if Group::Mark.union(Group::Format).contains(category) {
            Role::Mark
        } else {
            Role::Symbol
        };
        let mut lowercase = character.to_lowercase();
        let folds_alone = lowercase.len() == 1 && character != 'Σ';
        let folded = if self.preprocessing.lowercase { lowercase.next().unwrap_or(character) } else { character };
        let is_simple = folds_alone
            && !may_compose(character)
            && character != BYTE_ORDER_MARK
            && NFC.is_normalized(folded.encode_utf8(&mut [0; 4]));
        self.known.resize(self.known.len().max(character as usize + 1), None);
        *self.known[character as usize].insert(Properties { role, folded, is_simple })
    }
}

#[cfg(test)]
mod tests {
    use icu_normalizer::DecomposingNormalizerBorrowed;

    use super::*;
    use crate::text::{Encoder, Interner};

    fn tokens(unit: Unit, text: &str) -> String {
        let mut encoder =
            Encoder::new(&Preprocessing { unit, tokenise: true, ..Preprocessing::default() }, Interner::new().cached());
        let mut ids = Vec::new();
        encoder.symbols(text.as_bytes(), &mut ids);
        let symbols = ids.iter().map(|&id| str::from_utf8(encoder.resolver.interner.symbol(id)).unwrap());
        symbols.collect::<Vec<_>>().join(if unit == Unit::Word { "|" } else { "" }).replace("<sp>", "|")
    }

    #[test]
    fn punctuation_and_emoji_are_tokens() {
        assert_eq!(tokens(Unit::Word, "Ja, echt?! a_b"), "Ja|,|echt|?|!|a_b");
        assert_eq!(tokens(Unit::Word, "zó😂😂👩🏽‍🚀🇳🇱🇧🇪ok…"), "zó|😂|😂|👩🏽‍🚀|🇳🇱|🇧🇪|ok|…");
        assert_eq!(tokens(Unit::Word, "人权。"), "人|权|。");
    }

    #[test]
    fn marks_stay_in_their_words() {
        assert_eq!(tokens(Unit::Word, "cafe\u{301}s हिन्दी می‌خواهم"), "cafés|हिन्दी|می‌خواهم");
        assert_eq!(tokens(Unit::Word, "\u{FEFF}een\u{FEFF}tje"), "eentje");
    }

    #[test]
    fn every_unicode_space_separates() {
        for space in ('\0'..=char::MAX).filter(|&character| is_unicode_space(character)) {
            for unit in [Unit::Word, Unit::Char] {
                assert_eq!(tokens(unit, &format!("é{space}{space}b")), "é|b", "{space:?}");
            }
        }
    }

    #[test]
    fn the_quick_path_agrees_with_unicode_for_every_character() {
        let mut tokeniser = Tokeniser::new(&Preprocessing {
            unit: Unit::Char,
            tokenise: true,
            lowercase: true,
            ..Preprocessing::default()
        });
        let mut out = Vec::new();
        for character in
            ('\0'..'\u{30000}').filter(|&character| !is_unicode_space(character) && character != BYTE_ORDER_MARK)
        {
            let composed = format!("a{character}");
            for text in [&*composed, &DecomposingNormalizerBorrowed::new_nfd().normalize(&composed)] {
                tokeniser.prepare(text.as_bytes(), &mut out);
                assert_eq!(as_text(&out), NFC.normalize(&text.to_lowercase()), "{character:?}");
            }
        }
    }
}
