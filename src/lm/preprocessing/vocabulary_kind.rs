//! What a vocabulary seems to be made of. This guards against scoring raw words with a model of
//! pieces or characters, which gives numbers that look plausible and mean nothing.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::lm::Model;
use crate::text::{Interner, PIECE_GAP, Preprocessing};

/// The symbols that character models use for the gap between words, likeliest first.
const GAPS: [&str; 5] = ["<sp>", "<space>", PIECE_GAP, "|", "_"];
/// A few single letters with no gap symbol are just a tiny vocabulary of words.
const MIN_ALPHABET: usize = 8;
/// In a larger alphabet, `|` and `_` are likely to be themselves.
const SMALL_ALPHABET: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VocabularyKind {
    Words,
    Pieces,
    /// With the symbol for a gap, which is empty if there is none.
    Characters(String),
}

impl VocabularyKind {
    /// Judges a vocabulary without its marks, or a large sample of it.
    pub fn of<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut survey = Survey::default();
        for word in words {
            survey.add(word);
        }
        survey.kind()
    }

    /// Whether a reader would take this preprocessing for granted, so that ARPA need not record it.
    pub fn implies(&self, preprocessing: &Preprocessing) -> bool {
        *self == Self::Words && *preprocessing == Preprocessing::default()
    }
}

/// A model, as far as it shows its vocabulary.
pub(crate) trait WordList {
    /// A quick judgement, perhaps from a sample. Nothing if the model lacks its words.
    fn kind(&self) -> Option<VocabularyKind>;

    /// Visits every word but the marks.
    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()>;

    /// Reads the whole vocabulary.
    fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        self.for_each_word(&mut |word| survey.add(word))?;
        Ok(survey)
    }
}

impl WordList for Interner {
    fn kind(&self) -> Option<VocabularyKind> {
        Some(VocabularyKind::of(self.ordinary()))
    }

    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.ordinary().filter(|word| !word.is_empty()).for_each(visit);
        Ok(())
    }
}

impl WordList for Model {
    fn kind(&self) -> Option<VocabularyKind> {
        self.saved().map(|saved| saved.vocabulary_kind.clone())
    }

    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.backend.words()?.for_each_word(visit)
    }
}

/// How many words of each shape a vocabulary has.
#[derive(Default)]
pub(crate) struct Survey {
    words: usize,
    /// Single characters, and symbols for a gap.
    characters: usize,
    /// Words with SentencePiece's gap at either end.
    pieces: usize,
    has_gap: [bool; GAPS.len()],
}

impl Survey {
    fn add(&mut self, word: &[u8]) {
        if word.is_empty() {
            return;
        }
        self.words += 1;
        if let Some(gap) = GAPS.iter().position(|gap| gap.as_bytes() == word) {
            self.has_gap[gap] = true;
            self.characters += 1;
        } else if word.starts_with(PIECE_GAP.as_bytes()) || word.ends_with(PIECE_GAP.as_bytes()) {
            self.pieces += 1;
        } else if word.len() <= 4 && str::from_utf8(word).is_ok_and(|word| word.chars().count() == 1) {
            self.characters += 1;
        }
    }

    pub fn kind(&self) -> VocabularyKind {
        let is_alphabet = self.characters * 20 >= self.words * 19;
        if self.is_of_pieces() {
            VocabularyKind::Pieces
        } else if is_alphabet && (self.words >= MIN_ALPHABET || !self.gap().is_empty()) {
            VocabularyKind::Characters(self.gap().into())
        } else {
            VocabularyKind::Words
        }
    }

    /// In a script without spaces few pieces have a gap, but then the gap is also a piece by itself.
    fn is_of_pieces(&self) -> bool {
        let words_per_piece = if self.has_piece_gap() { 500 } else { 20 };
        self.pieces * words_per_piece > self.words
    }

    fn gaps(&self) -> impl Iterator<Item = &'static str> {
        GAPS.into_iter().zip(self.has_gap).filter(|&(_, is_present)| is_present).map(|(gap, _)| gap)
    }

    /// Whether SentencePiece's gap is a word by itself.
    pub fn has_piece_gap(&self) -> bool {
        self.gaps().any(|gap| gap == PIECE_GAP)
    }

    /// The symbol for the gap between words, if text is split into characters. Empty if there is none.
    pub fn gap(&self) -> &'static str {
        self.gaps().find(|gap| gap.len() > 1 || self.words <= SMALL_ALPHABET).unwrap_or_default()
    }

    /// Whether this may be a model of characters. Those of Chinese often keep Latin words and
    /// numbers whole, and can have more of these than of characters.
    pub fn allows_characters(&self) -> bool {
        let has_few_pieces = self.pieces * 20 <= self.words;
        has_few_pieces && (self.characters * 2 > self.words || self.characters > SMALL_ALPHABET)
    }
}
