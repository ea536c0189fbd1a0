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
    /// Each with its start and end.
    tokens: Vec<(String, usize, usize)>,
    /// The bytes of a row for each token and then one for the baseline, with a score for each class.
    scores: Vec<u8>,
}

pub fn explain(predictor: &mut Predictor, text: &str) -> Result<Explained> {
    let mut explainer = predictor.explainer(text);
    let (mut tokens, mut scores) = (Vec::new(), Vec::new());
    let baseline = explainer.for_each_span(|span| {
        tokens.push((span.text.into(), span.characters.start, span.characters.end));
        scores.extend_from_slice(bytemuck::cast_slice(span.scores));
    });
    scores.extend_from_slice(bytemuck::cast_slice(&baseline));
    let prediction = explainer.prediction().clone();
    Ok(Explained { best: prediction.class, probabilities: prediction.probabilities, tokens, scores })
}

pub fn coloured(predictor: &mut Predictor, text: &str) -> Result<String> {
    let labels = predictor.labels().to_vec();
    let explainer = predictor.explainer(text);
    let (heading, [winner, rival]) = html::heading(explainer.prediction(), &labels);
    let mut body = Vec::new();
    html::write_contrast(&explainer.contrast(winner, rival), [winner, rival], &labels, &mut body)?;
    let page = html! {
        div.gramlet { (html::scoped_style()) b { (heading) } (PreEscaped(String::from_utf8_lossy(&body))) }
    };
    Ok(page.0)
}
