//! Why a document got its label.

use std::ops::Range;

use anyhow::Result;

use super::{Classifier, Prediction, Predictor};
use crate::corpus::Batch;
use crate::text::Spans;

/// A document's scores, taken apart. A class's *score* is its log probability less the mean over
/// all classes, and equals its `baseline` plus its contribution from each span.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The verdict that is explained.
    pub prediction: Prediction,
    /// The text as the classifier read it: in NFC, and lexically normalised if its recipe does that.
    pub text: String,
    /// Each token's bytes in `text`, with what it adds to each class's score.
    pub spans: Vec<(Range<usize>, Vec<f64>)>,
    /// By class: the prior, the biases, and the evidence of members that is no sum over tokens.
    pub baseline: Vec<f64>,
}

impl Explanation {
    /// The likeliest class after the predicted one.
    pub fn runner_up(&self) -> usize {
        let mut probabilities = self.prediction.probabilities.clone();
        probabilities[self.prediction.class] = -1.0;
        crate::learn::argmax(&probabilities)
    }

    /// The whole text in pieces, each with how far it pushes towards the predicted class and away
    /// from the runner-up, on a scale where the strongest push is 1 or -1.
    pub fn pushes(&self) -> Vec<(&str, f64)> {
        let (winner, rival, mut end) = (self.prediction.class, self.runner_up(), 0);
        let strongest =
            self.spans.iter().map(|(_, parts)| (parts[winner] - parts[rival]).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let mut pieces = Vec::new();
        for (span, parts) in &self.spans {
            pieces.extend([
                (&self.text[end..span.start], 0.0),
                (&self.text[span.clone()], (parts[winner] - parts[rival]) / strongest),
            ]);
            end = span.end;
        }
        pieces.push((&self.text[end..], 0.0));
        pieces
    }
}

impl Predictor<'_> {
    /// Classifies one document, and says how much each token had to do with it.
    pub fn explain(&mut self, text: impl AsRef<[u8]>) -> Explanation {
        let (prediction, batch) = (self.predict(&text), Batch::of_text(text.as_ref()));
        let spans = Spans::new(self.normalised(&batch).texts().next().unwrap_or_default());
        let (classes, mut parts) = (prediction.probabilities.len(), self.parts(&spans));
        for row in parts.chunks_mut(classes) {
            let mean = row.iter().sum::<f64>() / classes as f64;
            row.iter_mut().for_each(|part| *part -= mean);
        }
        let baseline = parts.split_off(parts.len() - classes);
        Explanation {
            prediction,
            spans: spans.tokens.into_iter().zip(parts.chunks(classes).map(<[f64]>::to_vec)).collect(),
            text: spans.text,
            baseline,
        }
    }
}

/// An n-gram that speaks for a class.
#[derive(Clone, Debug)]
pub struct Telling {
    /// An index into [`Classifier::labels`].
    pub class: usize,
    /// The member that it is from.
    pub member: String,
    /// Its symbols, with `␣` for a gap between characters.
    pub ngram: String,
    /// Comparable within one member.
    pub strength: f32,
}

impl Classifier {
    /// At most so many n-grams for each class and member: by class, then member, then strength.
    pub fn telling_ngrams(&self, most: usize) -> Result<Vec<Telling>> {
        let mut all = Vec::new();
        for (member, name) in self.members.iter().zip(self.member_names()) {
            for (class, clues) in member.clues(most)?.into_iter().enumerate() {
                all.extend(clues.into_iter().map(|(ngram, strength)| Telling {
                    class,
                    member: name.clone(),
                    ngram,
                    strength,
                }));
            }
        }
        all.sort_by_key(|telling| telling.class);
        Ok(all)
    }
}
