//! Finds out why a model does not suit a text, by scoring a sample of it in other ways.

use super::{VocabularyKind, WordList};
use crate::corpus::{Batch, Batches};
use crate::error::Message;
use crate::lm::{Model, Score};
use crate::text::{Normalisation, PIECE_GAP, Preprocessing, Unit};

const SAMPLE_BYTES: usize = 16 << 10;
/// Fewer words than this can be unknown by chance.
const MIN_WORDS: u64 = 20;
/// Where the words average more ideographs and kana than this, they are really sentences.
const MAX_IDEOGRAPHS: usize = 3;
/// The same for other letters beyond ASCII, such as Thai.
const MAX_LETTERS: usize = 15;

/// The start of a corpus, which [`Model::diagnose`] experiments on.
#[derive(Clone, Debug, Default)]
pub struct Sample(Vec<u8>);

impl Sample {
    /// Takes documents until it has 16 KB of text.
    pub fn add(&mut self, batch: &Batch) {
        for text in batch.texts() {
            let room = SAMPLE_BYTES.saturating_sub(self.0.len());
            if room == 0 {
                return;
            }
            self.0.extend_from_slice(&text[..text.len().min(room)]);
            self.0.push(b'\n');
        }
    }

    /// Passes a corpus on, and takes its start on the way.
    pub fn watch(&mut self, corpus: impl Batches) -> impl Batches {
        corpus.inspect(|batch| {
            if let Ok(batch) = batch {
                self.add(batch);
            }
        })
    }

    /// Whether its script puts no spaces between words.
    fn is_unspaced(&self) -> bool {
        let text = String::from_utf8_lossy(&self.0);
        let ideographs = text.matches(|character| ('\u{3040}'..='\u{9FFF}').contains(&character)).count();
        let letters = text.matches(|character: char| !character.is_ascii()).count();
        let words = text.split_ascii_whitespace().count();
        ideographs > MAX_IDEOGRAPHS * words || letters > MAX_LETTERS * words
    }

    /// SentencePiece leaves its gap in every line.
    fn is_in_pieces(&self) -> bool {
        let text = String::from_utf8_lossy(&self.0);
        let lines = || text.lines().filter(|line| !line.trim().is_empty());
        2 * lines().filter(|line| line.contains(PIECE_GAP)).count() > lines().count()
    }
}

impl Model {
    /// One line for the user, if a corpus with this total and this sample seems to be prepared in
    /// another way than the model's own text was. It names the setting that would help.
    ///
    /// It scores the sample a few times. If most tokens are unknown, it may read the whole vocabulary.
    pub fn diagnose(&self, total: Score, sample: &Sample) -> Option<Message> {
        if self.splits_again(sample) {
            let message = Message::new("the text seems to be split already, and is being split again");
            return Some(message.with_advice("give `unit=word`, without `pieces` or `normalise`"));
        }
        if !total.is_mostly_unknown() {
            return None;
        }
        let advice = match self.better_case(sample) {
            Some(style) => format!("the model is in {style} case, so give `normalise={style}`"),
            None if total.symbols() >= MIN_WORDS || sample.is_unspaced() => self.advice_on_splitting(sample).into(),
            None => return None,
        };
        Some(Message::new(format_args!("{} of {} tokens are unknown", total.oov, total.symbols())).with_advice(advice))
    }

    fn score_as(&self, preprocessing: Preprocessing, sample: &Sample) -> Score {
        self.clone().with_preprocessing(Some(preprocessing)).scorer().score(&sample.0)
    }

    /// Text that is split twice gives known symbols in a senseless order, so no count shows it.
    fn splits_again(&self, sample: &Sample) -> bool {
        if self.preprocessing.pieces.is_some() {
            return sample.is_in_pieces();
        }
        let has_gaps = self.preprocessing.unit == Unit::Char && self.preprocessing.gap.as_deref() != Some("");
        if !has_gaps {
            return false;
        }
        let unsplit = self.score_as(Preprocessing::default(), sample);
        let is_known = unsplit.symbols() >= MIN_WORDS && unsplit.oov * 10 <= unsplit.symbols();
        is_known && unsplit.perplexity() < self.scorer().score(&sample.0).perplexity()
    }

    /// The change of case that halves the unknown tokens, if there is one.
    fn better_case(&self, sample: &Sample) -> Option<Normalisation> {
        if self.preprocessing.normalise.is_some() {
            return None;
        }
        let unknown = |normalise| self.score_as(Preprocessing { normalise, ..self.preprocessing.clone() }, sample).oov;
        let as_it_is = unknown(None);
        [Normalisation::Upper, Normalisation::Lower].into_iter().find(|&style| 2 * unknown(Some(style)) < as_it_is)
    }

    fn advice_on_splitting(&self, sample: &Sample) -> &'static str {
        if self.preprocessing.pieces.is_some() {
            return "check that `pieces` and `normalise` are the model's own, and that the language is";
        }
        if self.preprocessing.unit == Unit::Char {
            return "check that the model is of this script, and of characters as `unit=char` says";
        }
        // A model that records its preprocessing takes no setting for splitting.
        let takes_settings =
            Preprocessing { normalise: None, ..self.preprocessing.clone() } == Preprocessing::default();
        let survey = takes_settings.then(|| self.survey().ok()).flatten().unwrap_or_default();
        let vocabulary_kind = survey.kind();
        if vocabulary_kind == VocabularyKind::Pieces {
            "the model is of SentencePiece pieces, so give `pieces=FILE`"
        } else if matches!(vocabulary_kind, VocabularyKind::Characters(_)) {
            "the model is of single characters, so give `unit=char`"
        } else if survey.has_piece_gap() {
            "the model may be of SentencePiece pieces; if so, give `pieces=FILE`"
        } else if !sample.is_unspaced() {
            "check the language, and whether the model's own text was prepared as `pieces`, `unit=char` or `normalise` would"
        } else if survey.allows_characters() {
            "the text has few spaces, so give `unit=char` or `pieces=FILE`, or split it into words as the model's own text was"
        } else {
            "the text has few spaces, so split it into words as the model's own text was, or build a model with `unit=char`"
        }
    }
}
