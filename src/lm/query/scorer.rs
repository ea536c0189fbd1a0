//! Scores documents with one language model.

use super::backend::{Encode, Weigh};
use super::encoded::Encoded;
use crate::lm::Score;
use crate::lm::storage::window::{BREAK, SCORED_BEGIN};
use crate::text::{BEGIN, END, MARKS, UNKNOWN, is_space};

/// One token's part in a sentence's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    /// The model's number for the word; 0 if it is outside the vocabulary.
    pub id: u32,
    /// The length of the longest n-gram that the model has for it.
    pub length: u8,
    /// Its base-10 log probability.
    pub log10: f32,
}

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
    weigher: Box<dyn Weigh + 'a>,
    /// Whether the symbols of a text are just its words.
    splits_only: bool,
    encoded: Encoded,
    scores: Vec<Score>,
    tokens: Vec<Token>,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(encoder: impl Encode + 'a, weigher: impl Weigh + 'a, splits_only: bool) -> Self {
        let encoder = Box::new(encoder);
        let weigher = Box::new(weigher);
        Self { encoder, weigher, splits_only, encoded: Encoded::default(), scores: Vec::new(), tokens: Vec::new() }
    }

    /// Scores one document. Each of its lines is a sentence.
    pub fn score(&mut self, document: impl AsRef<[u8]>) -> Score {
        self.score_all([document.as_ref()])[0]
    }

    /// Scores documents, and returns a score for each.
    pub fn score_all<'t, T: AsRef<[u8]> + ?Sized + 't>(
        &mut self,
        documents: impl IntoIterator<Item = &'t T>,
    ) -> &[Score] {
        let Self { encoder, encoded, weigher, scores, .. } = self;
        encoder.documents(&mut documents.into_iter().map(AsRef::as_ref), encoded);
        scores.clear();
        scores.resize(encoded.ends.len(), Score::default());
        weigher.weigh(&encoded.ids, &mut |window| {
            for (document, positions) in encoded.pieces(window.offset, 0..window.words.len()) {
                // Adding in order to the running total keeps it independent of where windows end.
                let mut score = scores[document];
                for (&word, &weight) in window.words[positions.clone()].iter().zip(&window.weights[positions]) {
                    if word == BEGIN {
                        score.sentences += 1;
                        continue;
                    }
                    score.log10 += f64::from(weight);
                    score.tokens += 1;
                    if word == UNKNOWN {
                        score.oov_log10 += f64::from(weight);
                        score.oov += 1;
                    }
                }
                scores[document] = score;
            }
        });
        scores
    }

    /// Scores sentences token by token, as KenLM does: line breaks are spaces, and in text that the
    /// model does not preprocess, `<s>` and `</s>` are the marks themselves.
    pub fn score_tokens<'t, T: AsRef<[u8]> + ?Sized + 't>(
        &mut self,
        sentences: impl IntoIterator<Item = &'t T>,
        marks: Marks,
    ) -> impl Iterator<Item = &[Token]> {
        let Encoded { ids, ends } = &mut self.encoded;
        ids.clear();
        ends.clear();
        for sentence in sentences.into_iter().map(AsRef::as_ref) {
            ids.push(if marks.begin { BEGIN } else { BREAK });
            let start = ids.len();
            self.encoder.symbols(sentence, ids);
            if self.splits_only && memchr::memchr(b'<', sentence).is_some() {
                let words = sentence.split(|&byte| is_space(byte)).filter(|word| !word.is_empty());
                for (id, word) in ids[start..].iter_mut().zip(words) {
                    *id = mark(word).unwrap_or(*id);
                }
            }
            ids.extend(marks.end.then_some(END));
            ends.push(ids.len());
        }
        self.weigh_tokens();
        let mut start = 0;
        self.encoded
            .ends
            .iter()
            .map(move |&end| std::mem::replace(&mut start, end) + 1..end)
            .map(|range| &self.tokens[range])
    }

    /// The id of one symbol, with no preprocessing; 0 if it is outside the vocabulary.
    pub fn id(&mut self, symbol: impl AsRef<[u8]>) -> u32 {
        MARKS
            .iter()
            .position(|&mark| mark == symbol.as_ref())
            .map_or_else(|| self.encoder.id(symbol.as_ref()), |id| id as u32)
    }

    /// Scores the last of some [`id`](Self::id)s, with those before it as its context.
    pub fn score_last(&mut self, context: &[u32], word: u32) -> Token {
        self.encoded.ids.clear();
        self.encoded.ids.push(BREAK);
        self.encoded.ids.extend(context.iter().chain([&word]).map(|&id| if id == BEGIN { SCORED_BEGIN } else { id }));
        self.weigh_tokens();
        self.tokens[context.len() + 1]
    }

    /// Scores one [`id`](Self::id), and moves the context past it.
    #[cfg(feature = "python")]
    pub(crate) fn step(&mut self, context: &mut crate::lm::Context, word: u32) -> Token {
        self.weigher.step(context, word)
    }

    fn weigh_tokens(&mut self) {
        self.tokens.clear();
        self.weigher.weigh(&self.encoded.ids, &mut |window| {
            let tokens = window.words.iter().zip(window.lengths).zip(window.weights);
            self.tokens.extend(tokens.map(|((&id, &length), &log10)| Token { id, length, log10 }));
        });
    }
}

fn mark(word: &[u8]) -> Option<u32> {
    [(BEGIN, SCORED_BEGIN), (END, END)].into_iter().find(|&(mark, _)| MARKS[mark as usize] == word).map(|(_, id)| id)
}
