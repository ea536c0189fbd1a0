//! The three discounts of an order, from its counts of counts (Chen and Goodman 1998).

use serde::{Deserialize, Serialize};

/// How many n-grams have each adjusted count from 0 to 4, and how many have more.
pub(super) type CountsOfCounts = [u64; 6];

/// What is taken from counts of 1, 2, and 3 or more at one order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discounts {
    /// The three amounts.
    pub amounts: [f32; 3],
    /// Whether the counts gave no valid discounts, so that the fallback was used.
    pub fallback: bool,
}

impl Discounts {
    pub(super) fn estimate(counts: &CountsOfCounts, fallback: [f32; 3]) -> Self {
        let t = counts.map(|count| count as f64);
        let y = t[1] / (t[1] + 2.0 * t[2]);
        let amounts = [1, 2, 3].map(|k| (k as f64 - (k + 1) as f64 * y * t[k + 1] / t[k]) as f32);
        // Zero is refused too: it could leave a context nothing to back off with.
        let valid = (1..=3).all(|k| counts[k] > 0 && amounts[k - 1] > 0.0 && amounts[k - 1] <= k as f32);
        Self { amounts: if valid { amounts } else { fallback }, fallback: !valid }
    }

    /// The discount for each count from 0 to 3.
    pub(super) fn by_count(&self) -> [f32; 4] {
        [0.0, self.amounts[0], self.amounts[1], self.amounts[2]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FALLBACK: [f32; 3] = [0.5, 1.0, 1.5];

    #[test]
    fn discounts_follow_chen_and_goodman() {
        // Y is 100 / (100 + 2 * 50).
        let discounts = Discounts::estimate(&[0, 100, 50, 20, 10, 99], [0.1; 3]);
        assert_eq!(discounts, Discounts { amounts: [0.5, 1.4, 2.0], fallback: false });
    }

    #[test]
    fn counts_that_give_no_valid_discount_fall_back() {
        for counts in [[0, 100, 0, 20, 10, 0], [0, 100, 1, 50, 1, 0], [0; 6]] {
            assert_eq!(Discounts::estimate(&counts, FALLBACK), Discounts { amounts: FALLBACK, fallback: true });
        }
    }
}
