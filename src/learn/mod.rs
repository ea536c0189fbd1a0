//! Algorithms over plain vectors, which know nothing of text.

mod bayes;
mod best;
pub mod calibration;
mod dual;
mod forest;
pub mod kmeans;
mod lbfgs;
pub mod learner;
mod linear;
pub mod matrix;
mod neighbours;
pub mod neural;

pub use best::Best;

/// Turns logits into probabilities, and returns the logarithm of what it divided by.
pub fn softmax(logits: &mut [f64]) -> f64 {
    let highest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - highest).exp());
    let total: f64 = logits.iter().sum();
    logits.iter_mut().for_each(|weight| *weight /= total);
    highest + total.ln()
}

/// The index of the highest value; among equals, the first.
pub fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The same order on every platform, which the generator's own shuffle does not promise.
pub fn shuffle<T>(items: &mut [T], random: &mut fastrand::Rng) {
    (1..items.len()).rev().for_each(|last| items.swap(last, random.u64(..=last as u64) as usize));
}
