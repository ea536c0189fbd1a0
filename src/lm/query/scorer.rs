//! Scores documents with one language model.

use itertools::Itertools;

use super::backend::{Backend, ScoreText};
use super::encoded::{Encode, Encoded};
use super::score::{LocatedToken, Score, Token};
use super::state::State;
use crate::lm::MAX_ORDER;
use crate::lm::storage::WordId;
use crate::text::{Located, Locator, Preprocessing, Unit, is_space};

/// Which marks are put around a sentence.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Marks {
    /// Whether `<s>` is the first word's context. Otherwise it has none.
    pub begin: bool,
    /// Whether `</s>` is scored after the last word.
    pub end: bool,
}

/// One thread's means of scoring with a [`Model`](crate::lm::Model). It is fastest with some thousands
/// of tokens per call, and a document's score never depends on the others.
pub struct Scorer<'a> {
    encoder: Box<dyn Encode + 'a>,
    text_scorer: Box<dyn ScoreText + 'a>,
    /// Whether the symbols of a text are just its words.
    splits_only: bool,
    encoded: Encoded,
    scores: Vec<Score>,
    tokens: Vec<Token>,
    backend: &'a dyn Backend,
    preprocessing: &'a Preprocessing,
    /// It is made when it is first needed.
    locator: Option<Box<Locator>>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(backend: &'a dyn Backend, preprocessing: &'a Preprocessing) -> Self {
        Self {
            encoder: backend.encoder(preprocessing),
            text_scorer: backend.text_scorer(),
            splits_only: *preprocessing == Preprocessing::default(),
            encoded: Encoded::default(),
            scores: Vec::new(),
            tokens: Vec::new(),
            backend,
            preprocessing,
            locator: None,
        }
    }

    /// Scores one document. Each of its lines is a sentence.
    pub fn score(&mut self, document: impl AsRef<[u8]>) -> Score {
        self.score_all([document])[0]
    }

    /// Scores documents, and returns a score for each.
    pub fn score_all(&mut self, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &[Score] {
        self.encoded.fill(&mut *self.encoder, documents);
        self.add_up_documents();
        &self.scores
    }

    fn add_up_documents(&mut self) {
        let Self { encoded, text_scorer, scores, .. } = self;
        scores.clear();
        scores.resize(encoded.ends.len(), Score::default());
        text_scorer.score(encoded.words(), &mut |stretch| {
            for (document, positions) in encoded.pieces(stretch.offset, 0..stretch.words.len()) {
                // Adding in order to the running total keeps it independent of where windows end.
                let mut score = scores[document];
                for (&word, &log10) in stretch.words[positions.clone()].iter().zip(&stretch.log10[positions]) {
                    if word != WordId::BEGIN {
                        score.add_token(word, log10);
                    }
                }
                scores[document] = score;
            }
        });
    }

    /// The tokens of documents, end to end, as [`score_all`](Self::score_all) scores them.
    pub(crate) fn tokens_of_all(&mut self, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &[Token] {
        self.encoded.fill(&mut *self.encoder, documents);
        self.tokens.clear();
        self.text_scorer.score(self.encoded.words(), &mut |stretch| {
            self.tokens.extend(stretch.tokens().filter(|token| token.id != WordId::BEGIN));
        });
        &self.tokens
    }

    /// The same for each document, with an `<s>` before each sentence.
    pub(super) fn tokens_by_document<I: IntoIterator<Item: AsRef<[u8]>>>(
        &mut self,
        documents: I,
    ) -> impl Iterator<Item = &[Token]> + use<'_, 'a, I> {
        self.encoded.fill(&mut *self.encoder, documents);
        self.score_each_position();
        self.encoded.documents().map(|positions| &self.tokens[positions])
    }

    fn score_each_position(&mut self) {
        self.tokens.clear();
        self.text_scorer.score(self.encoded.words(), &mut |stretch| self.tokens.extend(stretch.tokens()));
    }

    /// The ids of the documents that were last scored, with their sentence marks.
    pub(crate) fn words(&self) -> &[WordId] {
        self.encoded.words()
    }

    /// Scores a document token by token, each with its place in the raw text. They add up to its [`score`](Self::score).
    pub fn locate_tokens(&mut self, document: impl AsRef<[u8]>) -> Vec<LocatedToken> {
        let locator = self.locator.get_or_insert_with(|| Box::new(Locator::new(self.preprocessing)));
        let mut located = locator.locate(document.as_ref());
        if self.preprocessing.distinct {
            let end = located.pop();
            located = located
                .into_iter()
                .unique_by(|symbol| self.backend.id(symbol.spelling.as_bytes()))
                .chain(end)
                .collect();
        }
        let tokens = self.tokens_of_all([document]).iter().zip(located);
        tokens.map(|(&token, Located { spelling, span })| LocatedToken { token, spelling, span }).collect()
    }

    /// The state at the end of raw text whose last line is the start of a sentence. In a model of characters, a space at
    /// its end counts.
    pub fn state_after(&mut self, text: impl AsRef<[u8]>) -> State {
        let text = text.as_ref();
        let mut ids = Vec::new();
        // A line break at the very end opens a sentence too.
        self.encoder.document(if text.ends_with(b"\n") { &[] } else { text }, &mut ids);
        self.encoder.settle(&mut ids);
        ids.pop();
        let gap = Some(self.preprocessing.gap_symbol())
            .filter(|gap| self.preprocessing.unit == Unit::Char && !gap.is_empty());
        let has_gap = ids.last() != Some(&WordId::BEGIN.0) && text.last().is_some_and(|&last| is_space(last));
        ids.extend(gap.filter(|_| has_gap).map(|gap| self.backend.id(gap).0));
        let start =
            ids.iter().rposition(|&id| id == WordId::BEGIN.0).unwrap_or(0).max(ids.len().saturating_sub(MAX_ORDER));
        ids[start..].iter().fold(State::default(), |state, &id| self.backend.score_word(&state, WordId(id)).1)
    }

    /// Scores sentences token by token, as KenLM does: line breaks are spaces, and in text that the
    /// model does not preprocess, `<s>` and `</s>` are the marks themselves.
    pub fn score_tokens<I: IntoIterator<Item: AsRef<[u8]>>>(
        &mut self,
        sentences: I,
        marks: Marks,
    ) -> impl Iterator<Item = &[Token]> + use<'_, 'a, I> {
        self.encoded.clear();
        for sentence in sentences {
            self.encode_sentence(sentence.as_ref(), marks);
        }
        self.score_each_position();
        // What opens a sentence is no token.
        self.encoded.documents().map(|positions| &self.tokens[positions][1..])
    }

    fn encode_sentence(&mut self, sentence: &[u8], marks: Marks) {
        self.encoded.push(if marks.begin { WordId::BEGIN } else { WordId::BREAK });
        let start = self.encoded.ids.len();
        self.encoder.symbols(sentence, &mut self.encoded.ids);
        if self.splits_only && memchr::memchr(b'<', sentence).is_some() {
            let words = sentence.split(|&byte| is_space(byte)).filter(|word| !word.is_empty());
            for (id, word) in self.encoded.ids[start..].iter_mut().zip(words) {
                if let Some(mark) = WordId::of_mark(word) {
                    *id = mark.scored().0;
                }
            }
        }
        if marks.end {
            self.encoded.push(WordId::END);
        }
        self.encoded.end_document();
    }
}
