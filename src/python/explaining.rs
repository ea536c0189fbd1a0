//! An explanation as Python's values, and as HTML for a notebook.

use maud::{PreEscaped, html};
use pyo3::prelude::*;

use crate::classify::Predictor;
use crate::error::Result;
use crate::evaluate::html;

/// As a dictionary. Classes are among those that the predictor allows.
#[derive(IntoPyObject)]
pub struct Explained {
    best: usize,
    probabilities: Vec<f64>,
    /// Each token with its start and end, and with a score for each class.
    tokens: Vec<(String, usize, usize)>,
    scores: Vec<f64>,
    baseline: Vec<f64>,
    html: String,
}

pub fn explain(predictor: &mut Predictor, text: &str) -> Result<Explained> {
    let (labels, file) = (predictor.labels().to_vec(), predictor.classifier().file());
    let mut explainer = predictor.explainer(text);
    let prediction = explainer.prediction().clone();
    let (mut tokens, mut scores) = (Vec::new(), Vec::new());
    let baseline = explainer.for_each_span(|span| {
        tokens.push((span.text.into(), span.characters.start, span.characters.end));
        scores.extend(span.scores);
    });
    let (heading, [winner, rival]) = html::heading(&prediction, &labels);
    let mut coloured = Vec::new();
    html::write_contrast(&explainer.contrast(winner, rival), [winner, rival], &labels, &mut coloured)?;
    file.check()?;
    let page = html! {
        div.gramlet { (html::scoped_style()) b { (heading) } (PreEscaped(String::from_utf8_lossy(&coloured))) }
    };
    let (best, probabilities) = (prediction.class, prediction.probabilities);
    Ok(Explained { best, probabilities, tokens, scores, baseline, html: page.0 })
}
