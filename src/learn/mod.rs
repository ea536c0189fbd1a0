//! Algorithms over plain vectors, which know nothing of text.

mod bayes;
mod best;
pub mod calibration;
pub mod counts;
mod dual;
mod forest;
pub mod kmeans;
mod lbfgs;
pub mod learner;
pub mod linear;
pub mod matrix;
pub mod multi_label;
mod neighbours;
pub mod neural;
pub mod scaling;
pub mod shortlisted;
mod softmax;

use std::ops::{AddAssign, Mul};

pub use best::TopItems;
pub use softmax::{sigmoid, softmax};

use crate::cpu::with_avx2;

/// Adds `scale` times each value to `target`, as far as the shorter of the two goes.
#[inline(always)]
fn add_scaled<T: Copy + AddAssign + Mul<Output = T>>(target: &mut [T], scale: T, values: &[T]) {
    for (target, &value) in target.iter_mut().zip(values) {
        *target += scale * value;
    }
}

/// The highest value. It is found in lanes, since with hundreds of classes one chain of comparisons shows.
#[inline(always)]
pub fn highest(values: &[f64]) -> f64 {
    let higher = |best: f64, value: f64| if value > best { value } else { best };
    let (blocks, rest) = values.as_chunks::<8>();
    let lanes =
        blocks.iter().copied().reduce(|best, block| std::array::from_fn(|lane| higher(best[lane], block[lane])));
    lanes.iter().flatten().chain(rest).copied().fold(f64::NEG_INFINITY, higher)
}

/// As [`argmax`], but quicker for many values.
#[inline]
pub fn first_highest(values: &[f64]) -> usize {
    const LANES: usize = 8;
    with_avx2(
        #[inline(always)]
        || {
            let highest = highest(values);
            let lacks_it =
                |block: &&[f64; LANES]| !block.iter().fold(false, |found, &value| found | (value == highest));
            let start = LANES * values.as_chunks().0.iter().take_while(lacks_it).count();
            values[start..].iter().position(|&value| value == highest).map_or(0, |offset| start + offset)
        },
    )
}

/// The index of the highest value; among equals, the first.
pub fn argmax<T: PartialOrd>(values: &[T]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The share of documents whose own class has the highest logit. There must be some, by document and then class.
pub fn accuracy(logits: &[f64], truth: &[u16]) -> f64 {
    let rows = logits.chunks(logits.len() / truth.len()).zip(truth);
    rows.filter(|&(logits, &class)| argmax(logits) == usize::from(class)).count() as f64 / truth.len() as f64
}

/// The value that this share of the sorted values lie below, on a line between the nearest two. It is 0 for no values.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let rank = (share * (sorted.len() + 1) as f64 - 1.0).clamp(0.0, last as f64);
    let below = sorted[rank as usize];
    below + rank.fract() * (sorted[rank.ceil() as usize] - below)
}

/// The same order on every platform, which the generator's own shuffle does not promise.
pub fn shuffle<T>(items: &mut [T], random: &mut fastrand::Rng) {
    for last in (1..items.len()).rev() {
        items.swap(last, random.u64(..=last as u64) as usize);
    }
}
