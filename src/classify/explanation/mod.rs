//! Why a document got its label.

mod corpus;

use std::convert::Infallible;
use std::ops::Range;

use crate::classify::members::attribution::{Attribution, stretches};
use crate::classify::{Classifier, Prediction, Predictor};
use crate::corpus::Batch;
use crate::error::Result;
use crate::text::Spans;

/// A document's scores, taken apart. A class's *score* is its log probability less the mean over
/// all classes, and equals its `baseline` plus its contribution from each span. For a multi-label classifier it is the log odds.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The verdict that is explained.
    pub prediction: Prediction,
    /// The text as the classifier read it: in NFC, and lexically normalised if its recipe does that.
    pub text: String,
    /// Each token's bytes in `text`, with what it adds to each class's score.
    pub spans: Vec<(Range<usize>, Vec<f64>)>,
    /// By class: the prior, the biases, the evidence of members that is no sum over tokens, and doubt about the text.
    pub baseline: Vec<f64>,
}

impl Explanation {
    /// The likeliest class after the predicted one.
    pub fn runner_up(&self) -> usize {
        self.prediction.runner_up()
    }

    /// The [pieces](Contrast::pieces) of the contrast between the predicted class and the runner-up.
    pub fn pushes(&self) -> Vec<(&str, f64)> {
        let winner = self.prediction.class;
        let rival = self.runner_up();
        let pushes = self.spans.iter().map(|(span, scores)| (span.clone(), scores[winner] - scores[rival]));
        pieces(&self.text, pushes).collect()
    }
}

/// One token of an explanation.
#[derive(Clone, Debug)]
pub struct Span<'a> {
    /// The token.
    pub text: &'a str,
    /// Its bytes in the text as the classifier read it.
    pub bytes: Range<usize>,
    /// The same in characters.
    pub characters: Range<usize>,
    /// What it adds to each class's score.
    pub scores: &'a [f64],
}

/// Gives the parts of an [`Explanation`] one by one, and never holds the scores of more than a stretch of tokens.
pub struct Explainer<'p, 'a> {
    predictor: &'p mut Predictor<'a>,
    prediction: Prediction,
    spans: Spans,
    /// What the members' evidence is multiplied by, and by class, what is then added.
    trust: f64,
    remainder: Vec<f64>,
}

impl<'a> Predictor<'a> {
    /// Classifies one document, and says how much each token had to do with it. The result has a number for each
    /// token and class, so for long documents and many classes use [`explainer`](Self::explainer).
    pub fn explain(&mut self, text: impl AsRef<[u8]>) -> Explanation {
        let mut explainer = self.explainer(text);
        let mut spans = Vec::new();
        let baseline = explainer.for_each_span(|span| spans.push((span.bytes, span.scores.to_vec())));
        Explanation { prediction: explainer.prediction, text: explainer.spans.text, spans, baseline }
    }

    /// Classifies one document, and makes ready to explain it.
    pub fn explainer(&mut self, text: impl AsRef<[u8]>) -> Explainer<'_, 'a> {
        let prediction = self.predict(&text);
        let (trust, remainder) = self.last_adjustment();
        let batch = Batch::of_text(text.as_ref());
        let spans = Spans::new(self.normalised(&batch).texts().next().unwrap_or_default());
        Explainer { predictor: self, prediction, spans, trust, remainder }
    }
}

impl Explainer<'_, '_> {
    /// The verdict that is explained.
    pub fn prediction(&self) -> &Prediction {
        &self.prediction
    }

    /// Visits the tokens in order, until `visit` fails. Returns the [baseline](Explanation::baseline).
    pub fn try_for_each_span<E>(&mut self, mut visit: impl FnMut(Span) -> Result<(), E>) -> Result<Vec<f64>, E> {
        let (classes, allowed) = (self.predictor.classes(), self.predictor.allowed.clone());
        // Each label of a multi-label classifier stands by itself.
        let centre = if self.prediction.labels.is_some() { |_: &mut [f64]| {} } else { centre };
        let Spans { text, tokens } = &self.spans;
        let mut attribution = self.predictor.attribute(&self.spans);
        let mut rows = Vec::new();
        let mut last_byte = 0;
        let mut last_character = 0;
        for stretch in stretches(&self.spans, classes) {
            rows.clear();
            rows.resize(stretch.len() * classes, 0.0);
            attribution.add_tokens(stretch.clone(), self.trust, &mut rows);
            for (bytes, scores) in tokens[stretch].iter().zip(rows.chunks_mut(classes)) {
                let scores = allowed.narrow(scores);
                centre(scores);
                let token = &text[bytes.clone()];
                let start = last_character + text[last_byte..bytes.start].chars().count();
                last_character = start + token.chars().count();
                last_byte = bytes.end;
                visit(Span { text: token, bytes: bytes.clone(), characters: start..last_character, scores })?;
            }
        }
        let mut baseline = vec![0.0; classes];
        attribution.add_rest(self.trust, &mut baseline);
        allowed.narrow_vec(&mut baseline);
        baseline.iter_mut().zip(&self.remainder).for_each(|(rest, remainder)| *rest += remainder);
        centre(&mut baseline);
        Ok(baseline)
    }

    pub(crate) fn for_each_span(&mut self, mut visit: impl FnMut(Span)) -> Vec<f64> {
        let Ok(baseline) = self.try_for_each_span(|span| {
            visit(span);
            Ok::<_, Infallible>(())
        });
        baseline
    }

    /// How far each token pushes towards one class and away from another.
    pub fn contrast(mut self, towards: usize, away_from: usize) -> Contrast {
        let mut pushes = Vec::with_capacity(self.spans.tokens.len());
        self.for_each_span(|span| pushes.push((span.bytes, span.scores[towards] - span.scores[away_from])));
        Contrast { text: self.spans.text, pushes }
    }
}

fn centre(scores: &mut [f64]) {
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    for score in scores {
        *score -= mean;
    }
}

/// A document, with how far each token pushes towards one class and away from another.
#[derive(Clone, Debug)]
pub struct Contrast {
    text: String,
    pushes: Vec<(Range<usize>, f64)>,
}

impl Contrast {
    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.pushes.len()
    }

    /// The whole text in pieces, each with its push, on a scale where the strongest is 1 or -1.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, f64)> {
        pieces(&self.text, self.pushes.iter().cloned())
    }

    /// The run of so many tokens that pushes hardest towards the first class, or all if there are no more.
    pub fn strongest_passage(self, tokens: usize) -> Self {
        if self.pushes.len() <= tokens {
            return self;
        }
        // Each run's push, less that of the first run.
        let mut gains = vec![0.0];
        for ((_, leaving), (_, entering)) in self.pushes.iter().zip(&self.pushes[tokens..]) {
            gains.push(gains[gains.len() - 1] + entering - leaving);
        }
        let passage = &self.pushes[crate::learn::argmax(&gains)..][..tokens];
        let start = passage.first().map_or(0, |(span, _)| span.start);
        let end = passage.last().map_or(0, |(span, _)| span.end);
        Self {
            text: self.text[start..end].into(),
            pushes: passage.iter().map(|(span, push)| (span.start - start..span.end - start, *push)).collect(),
        }
    }
}

fn pieces(text: &str, pushes: impl Iterator<Item = (Range<usize>, f64)> + Clone) -> impl Iterator<Item = (&str, f64)> {
    let strongest = pushes.clone().map(|(_, push)| push.abs()).fold(f64::MIN_POSITIVE, f64::max);
    let mut end = 0;
    // An empty token at the very end brings out the text after the last one.
    pushes.chain([(text.len()..text.len(), 0.0)]).flat_map(move |(span, push)| {
        let gap = &text[end..span.start];
        end = span.end;
        [(gap, 0.0), (&text[span], push / strongest)]
    })
}

/// An n-gram that speaks for a class.
#[derive(Clone, Debug)]
pub struct TopFeature {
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
    pub fn top_features(&self, max_ngrams: usize) -> Result<Vec<TopFeature>> {
        let mut all = Vec::new();
        for (member, name) in self.members.iter().zip(self.member_names()) {
            for (class, ngrams) in member.top_ngrams(max_ngrams)?.into_iter().skip(self.references()).enumerate() {
                for (ngram, strength) in ngrams {
                    all.push(TopFeature { class, member: name.clone(), ngram, strength });
                }
            }
        }
        all.sort_by_key(|feature| feature.class);
        Ok(all)
    }
}
