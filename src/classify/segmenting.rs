//! Cuts a document into stretches with a label each.
//!
//! Each token gives each class some evidence, as in an explanation. Viterbi's algorithm finds the labelling with the most
//! evidence, less a price for each change of label. Each stretch is then classified as a document of its own.

use std::ops::Range;

use itertools::Itertools;

use super::members::attribution::{Attribution, stretches};
use super::{Prediction, Predictor};
use crate::error::{Error, Result, ensure};
use crate::learn::first_highest;
use crate::text::Spans;

/// What a change of label costs: at the start of a sentence, of a word, and anywhere else. They are logits times the root of
/// a length in characters, and were chosen on pairs of held-out training sentences in 205 languages.
const SENTENCE_PRICE: f64 = 25.0;
const WORD_PRICE: f64 = 50.0;
const OTHER_PRICE: f64 = 75.0;
const SENTENCE_ENDS: [char; 12] = ['.', '!', '?', '…', '。', '！', '？', '।', '۔', '؟', '።', '။'];

/// A stretch of a document that has one label.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// Its bytes in the raw text.
    pub bytes: Range<usize>,
    /// The same in characters.
    pub characters: Range<usize>,
    /// That of the stretch by itself.
    pub prediction: Prediction,
}

/// The best labelling of the tokens so far that ends in each class.
struct Paths {
    /// By class, its evidence less that of the best, and the token at which its last stretch starts.
    scores: Vec<f64>,
    starts: Vec<usize>,
    /// By token, where the last stretch starts in the best labelling that ends there.
    best_starts: Vec<usize>,
}

impl Paths {
    fn add(&mut self, evidence: &[f64], price: f64) {
        let token = self.best_starts.len();
        for ((score, start), evidence) in self.scores.iter_mut().zip(&mut self.starts).zip(evidence) {
            *start = if *score < -price { token } else { *start };
            *score = score.max(-price) + evidence;
        }
        let best = first_highest(&self.scores);
        let highest = self.scores[best];
        self.scores.iter_mut().for_each(|score| *score -= highest);
        self.best_starts.push(self.starts[best]);
    }

    /// The tokens that start a stretch, but for the first.
    fn cuts(&self) -> Vec<usize> {
        let earlier = |&cut: &usize| cut.checked_sub(1).map(|last| self.best_starts[last]).filter(|&cut| cut > 0);
        let mut cuts = std::iter::successors(Some(self.best_starts.len()), earlier).skip(1).collect_vec();
        cuts.reverse();
        cuts
    }
}

fn price_before(token: usize, Spans { text, tokens }: &Spans) -> f64 {
    let Some(previous) = token.checked_sub(1).map(|previous| &tokens[previous]) else { return 0.0 };
    let gap = &text[previous.end..tokens[token].start];
    let last = text[previous.clone()].chars().next_back().unwrap_or_default();
    // A full stop with no space after it is more often inside a number or an address.
    let ends_sentence = SENTENCE_ENDS.contains(&last) && !(last.is_ascii() && gap.is_empty());
    if ends_sentence || gap.contains('\n') {
        SENTENCE_PRICE
    } else if gap.is_empty() {
        OTHER_PRICE
    } else {
        WORD_PRICE
    }
}

impl Predictor<'_> {
    /// Fails unless the classifier gives one label, and has evidence for each token.
    pub(crate) fn check_segmenting(&self) -> Result<()> {
        self.classifier.check_single_label("spans")?;
        ensure!(
            self.classifier.has_evidence_by_token(),
            Error::settings("the classifier judges only whole documents")
                .with_advice("`spans` needs language models or linear members")
        );
        Ok(())
    }

    /// The stretches of a document, end to end. Neighbours have different labels, and time is linear in the length.
    pub fn segments(&mut self, text: &str) -> Result<Vec<Segment>> {
        self.check_segmenting()?;
        let spans = Spans::new(text.as_bytes());
        let cuts = self.cuts(&spans);
        let bounds = [0].into_iter().chain(spans.raw_starts(text, &cuts)).chain([text.len()]);
        let parts = bounds.tuple_windows().map(|(start, end)| start..end).collect_vec();
        let predictions = self.predict_all(parts.iter().map(|part| &text[part.clone()]));

        let label = |prediction: &Prediction| prediction.confident_class(0.0);
        let mut segments = Vec::new();
        let mut characters = 0;
        for run in Vec::from_iter(parts.into_iter().zip(predictions)).chunk_by(|a, b| label(&a.1) == label(&b.1)) {
            let bytes = run[0].0.start..run[run.len() - 1].0.end;
            // Joined stretches keep the label that each had, and the verdict of the longest.
            let (_, prediction) = run.iter().max_by_key(|(part, _)| part.len()).expect("a run has a stretch");
            let start = characters;
            characters += text[bytes.clone()].chars().count();
            segments.push(Segment { bytes, characters: start..characters, prediction: prediction.clone() });
        }
        Ok(segments)
    }

    fn cuts(&mut self, spans: &Spans) -> Vec<usize> {
        let (classes, choices) = (self.classes(), self.labels().len());
        let allowed = self.allowed.clone();
        // A document's evidence is divided by the root of its length, and a token's must not be.
        let weight = (spans.text.chars().count() as f64).sqrt();
        let mut paths = Paths { scores: vec![0.0; choices], starts: vec![0; choices], best_starts: Vec::new() };
        let mut attribution = self.attribute(spans);
        let mut rows = Vec::new();
        for stretch in stretches(spans, classes) {
            rows.clear();
            rows.resize(stretch.len() * classes, 0.0);
            attribution.add_tokens(stretch.clone(), weight, &mut rows);
            for (token, evidence) in stretch.zip(rows.chunks_mut(classes)) {
                paths.add(allowed.narrow(evidence), price_before(token, spans));
            }
        }
        paths.cuts()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_changes_only_where_that_gains_more_than_its_price() {
        let cuts = |leads: &[f64]| {
            let mut paths = Paths { scores: vec![0.0; 2], starts: vec![0; 2], best_starts: Vec::new() };
            leads.iter().for_each(|&lead| paths.add(&[lead, 0.0], 3.0));
            paths.cuts()
        };
        assert_eq!(cuts(&[2.0, 2.0, -2.0, -2.0]), [2]);
        assert_eq!(cuts(&[2.0, 2.0, -5.0, 2.0, 2.0]), [0; 0]);
        assert_eq!(cuts(&[2.0, 2.0, -7.0, 2.0, 2.0]), [2, 3]);
        assert_eq!(cuts(&[]), [0; 0]);
    }
}
