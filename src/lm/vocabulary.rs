//! The words that a model is to have.

use std::collections::BTreeSet;
use std::path::Path;

use super::{WordId, arpa};
use crate::corpus::{Lines, Options};
use crate::error::{Error, Result, ensure};
use crate::text::{Interner, Preprocessing, is_space};

/// Exactly the words that a model is to know. Any other counts as `<unk>`, and each of these gets a probability.
///
/// The marks `<unk>`, `<s>` and `</s>` are in every model, whether or not they are listed.
#[derive(Clone, Debug, PartialEq)]
pub struct FixedVocabulary(BTreeSet<Vec<u8>>);

impl FixedVocabulary {
    /// Takes words in any order. None may be empty or have a space.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        let mut vocabulary = Self(BTreeSet::new());
        for word in words {
            vocabulary.add(word.as_ref()).map_err(Error::input)?;
        }
        ensure!(!vocabulary.0.is_empty(), Error::input("the vocabulary has no words"));
        Ok(vocabulary)
    }

    /// Reads a file with a word on each line. Blank lines are passed over.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
        lines.break_at_cr();
        let mut vocabulary = Self(BTreeSet::new());
        while let Some(line) = lines.next()? {
            let word = line.text()?.as_bytes().trim_ascii();
            if !word.is_empty() {
                let advice = "give a word on each line, such as the first column of a lexicon";
                vocabulary.add(word).map_err(|fault| line.bad(fault).with_advice(advice))?;
            }
        }
        ensure!(!vocabulary.0.is_empty(), Error::in_file(&lines.name, format_args!("{} has no words", lines.name)));
        Ok(vocabulary)
    }

    fn add(&mut self, word: &[u8]) -> Result<(), String> {
        if word.is_empty() || word.iter().copied().any(is_space) {
            return Err(format!("{:?} is not one word", String::from_utf8_lossy(word)));
        }
        if WordId::of_mark(word).is_none() {
            self.0.insert(arpa::unescape(word).to_vec());
        }
        Ok(())
    }

    /// The words in byte order, in the form that this preprocessing would give them in a text.
    pub(super) fn symbols(&self, preprocessing: &Preprocessing) -> Interner {
        let mut symbols = Interner::new();
        for word in BTreeSet::from_iter(self.0.iter().map(|word| preprocessing.fold(word))) {
            symbols.intern(&word);
        }
        symbols
    }
}

/// For each of some symbols, its id among the fixed ones, which for most others is that of `<unk>`.
pub(super) fn ids_among(symbols: &Interner, fixed: &Interner) -> Result<Vec<u32>> {
    let ordinary = Vec::from_iter(symbols.ordinary().map(|word| fixed.find(word).unwrap_or(WordId::UNKNOWN.0)));
    ensure!(
        ordinary.is_empty() || ordinary.iter().any(|&id| id != WordId::UNKNOWN.0),
        Error::input("none of the model's words is in the given vocabulary")
            .with_advice("check the letter case and the unit of `vocabulary`")
    );
    Ok([WordId::UNKNOWN.0, WordId::BEGIN.0, WordId::END.0].into_iter().chain(ordinary).collect())
}
