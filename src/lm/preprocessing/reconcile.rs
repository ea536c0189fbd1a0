//! Reconciles what a model records, what its vocabulary holds, and what the user says.

use super::{VocabularyKind, WordList};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::lm::Loader;
use crate::text::{PIECE_GAP, Pieces, Preprocessing, Unit};

/// Why a model is opened. Only scoring needs to know its preprocessing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Scoring,
    Inspecting,
}

impl Loader {
    /// Nothing if neither the model nor the user says how text is prepared.
    pub(crate) fn reconcile(
        &self,
        name: &str,
        recorded: Option<Preprocessing>,
        words: &dyn WordList,
        purpose: Purpose,
    ) -> Result<Option<Preprocessing>> {
        let Self { unit, pieces, normalise, .. } = self;
        let is_stated = unit.is_some() || pieces.is_some() || recorded.is_some();
        if let Some(recorded) = recorded.filter(|recorded| *recorded != Preprocessing::default()) {
            return self.adjust(name, recorded).map(Some);
        }
        let mut given = Preprocessing {
            unit: unit.unwrap_or_default(),
            pieces: pieces.clone(),
            normalise: *normalise,
            ..Preprocessing::default()
        };
        given.validate()?;
        if let Some(kind) = words.kind() {
            if let Some(pieces) = pieces {
                check_pieces(name, pieces, words)?;
            } else if given.unit == Unit::Char {
                given.gap = Some(character_gap(name, words)?.into());
            } else if !is_stated && (purpose == Purpose::Scoring || normalise.is_some()) {
                check_takes_words(name, &kind)?;
            }
        }
        Ok((is_stated || normalise.is_some()).then_some(given))
    }

    /// The user may repeat what a model records, say that text is already split, or change its case first.
    fn adjust(&self, name: &str, mut recorded: Preprocessing) -> Result<Preprocessing> {
        let Self { unit, pieces, normalise, .. } = self;
        let splits = recorded.unit == Unit::Char || recorded.pieces.is_some();
        if splits && *unit == Some(Unit::Word) && pieces.is_none() && normalise.is_none() {
            return Ok(Preprocessing::default());
        }
        recorded.normalise = recorded.normalise.or(normalise.filter(|style| style.is_case_only()));
        let agrees = unit.is_none_or(|unit| unit == recorded.unit)
            && (pieces.is_none() || *pieces == recorded.pieces)
            && (normalise.is_none() || *normalise == recorded.normalise);
        ensure!(
            agrees,
            Error::settings(format_args!("{name} records its own preprocessing, which differs"))
                .with_advice("leave out `unit`, `pieces` and `normalise`")
        );
        Ok(recorded)
    }
}

fn check_pieces(name: &str, pieces: &Pieces, words: &dyn WordList) -> Result<()> {
    let mut check = pieces.vocabulary_check();
    words.for_each_word(&mut |word| check.add(word))?;
    let Some(objection) = check.objection() else { return Ok(()) };
    let error = Error::settings(format_args!("the SentencePiece model does not suit {name}: {objection}"));
    Err(error.with_advice("`pieces` is wrong for it"))
}

fn character_gap(name: &str, words: &dyn WordList) -> Result<&'static str> {
    let survey = words.survey()?;
    ensure!(
        survey.allows_characters(),
        Error::settings(format_args!("the vocabulary of {name} is not of single characters"))
            .with_advice("`unit=char` is wrong for it")
    );
    Ok(survey.gap())
}

fn check_takes_words(name: &str, kind: &VocabularyKind) -> Result<()> {
    let (symbols, settings) = match kind {
        VocabularyKind::Words => return Ok(()),
        VocabularyKind::Pieces => (
            "SentencePiece pieces",
            "`pieces=FILE` (with `normalise=ccnet`, edugp or datatrove for those projects' models)",
        ),
        VocabularyKind::Characters(gap) if gap == PIECE_GAP => ("single characters", "`unit=char` or `pieces=FILE`"),
        VocabularyKind::Characters(_) => ("single characters", "`unit=char`"),
    };
    let error = Error::new(ErrorKind::NeedsPreprocessing, format_args!("the vocabulary of {name} is of {symbols}"));
    Err(error.with_advice(format!("give {settings}, or `unit=word` if the text is already split")))
}
