//! Whether a language model's words came from a given SentencePiece model.

use std::collections::HashSet;

use super::PIECE_GAP;
use super::proto::{Model, NORMAL, USER_DEFINED};

/// Takes the words of a vocabulary one by one.
///
/// SentencePiece writes only its own pieces and runs of characters that it lacks. Any other word
/// was split in some other way. The runs are no evidence, however many there are.
pub(crate) struct VocabularyCheck {
    pieces: HashSet<String>,
    /// The characters that are pieces.
    alphabet: HashSet<char>,
    /// Whether every sentence gets a gap, and no word so far has had one.
    lacks_gap: bool,
    own_words: usize,
    other_words: usize,
}

impl VocabularyCheck {
    pub(super) fn new(model: Model) -> Self {
        let usable = model.keys(&[NORMAL, USER_DEFINED]);
        Self {
            alphabet: usable.iter().filter_map(|(piece, _)| piece.parse().ok()).collect(),
            pieces: model.pieces.iter().map(|piece| piece.text.clone()).collect(),
            lacks_gap: model.normalising.adds_gap() && model.normalising.shows_spaces(),
            own_words: 0,
            other_words: 0,
        }
    }

    pub fn add(&mut self, word: &[u8]) {
        let word = String::from_utf8_lossy(word);
        self.lacks_gap &= !word.contains(PIECE_GAP);
        if self.pieces.contains(&*word) {
            self.own_words += 1;
        } else if word.chars().any(|character| self.alphabet.contains(&character)) {
            self.other_words += 1;
        }
    }

    /// Why the vocabulary is of something else, if it is. One word in ten may have been added by hand.
    pub fn objection(&self) -> Option<String> {
        if self.own_words == 0 {
            Some("none of its words is among those pieces".into())
        } else if self.other_words * 10 > self.own_words + self.other_words {
            Some(format!("{} of its words are among those pieces and {} are not", self.own_words, self.other_words))
        } else if self.lacks_gap {
            Some(format!("none of its words has the {PIECE_GAP} that those pieces give every sentence"))
        } else {
            None
        }
    }
}
