//! Algorithms over plain vectors, which know nothing of text.

pub mod calibration;
pub mod lbfgs;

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
