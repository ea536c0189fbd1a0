//! From logits to probabilities. With hundreds of classes, the system's `exp` would take as long as scoring does.

use std::f64::consts::LOG2_E;

use super::highest;
use crate::cpu::with_avx2;

/// Turns logits into probabilities, and returns the logarithm of what it divided by.
pub fn softmax(logits: &mut [f64]) -> f64 {
    with_avx2(
        #[inline(always)]
        || {
            let highest = highest(logits);
            for logit in logits.iter_mut() {
                *logit = exp(*logit - highest);
            }
            let total = sum(logits);
            let share = total.recip();
            for weight in logits.iter_mut() {
                *weight *= share;
            }
            highest + total.ln()
        },
    )
}

/// Turns each logit into a probability of its own.
pub fn sigmoid(logits: &mut [f64]) {
    with_avx2(
        #[inline(always)]
        || {
            for logit in logits {
                let odds = exp(-logit.abs());
                *logit = if *logit < 0.0 { odds } else { 1.0 } / (1.0 + odds);
            }
        },
    );
}

/// In lanes, so that one addition need not wait for the last.
#[inline(always)]
fn sum(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<4>();
    let lanes = blocks.iter().fold([0.0; 4], |sums, block| std::array::from_fn(|lane| sums[lane] + block[lane]));
    lanes.iter().chain(rest).sum()
}

/// For a number up to 0. It has no branch and no fused operation, so it vectorises and is the same on every machine.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// Below this the result is no normal number.
    const LOWEST: f64 = -708.0;
    /// Adding this rounds to a whole number, which is left in the lowest bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    /// `ln 2` in two parts, of which the first has few enough bits to be multiplied exactly.
    const LN_2: [f64; 2] = [0.693_359_375, -2.121_944_400_546_905_8e-4];
    /// 1 / n!, for n from 11 down to 0.
    const TAYLOR: [f64; 12] = {
        let mut terms = [1.0; 12];
        let mut n = 1;
        while n < 12 {
            terms[11 - n] = terms[12 - n] / n as f64;
            n += 1;
        }
        terms
    };
    let rounded = x * LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = x - twos * LN_2[0] - twos * LN_2[1];
    let power_of_two = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    let result = TAYLOR.iter().fold(0.0, |sum, term| sum * rest + term) * power_of_two;
    if x < LOWEST { 0.0 } else { result }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_the_system_s_to_thirteen_digits() {
        for x in (0..70_000).map(|step| f64::from(step) / -99.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-13, "{x}");
        }
        assert_eq!([0.0, -709.0, -1e300, f64::NEG_INFINITY].map(exp), [1.0, 0.0, 0.0, 0.0]);
    }
}
