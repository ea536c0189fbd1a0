//! Whether two classifiers differ by more than chance, on the same documents.

use super::Outcome;

/// With so many, a p-value's standard error is 0.0016 at most.
const PERMUTATIONS: usize = 100_000;

/// The documents that only the first classifier gets right, and those that only the second does.
fn disagreements(first: &Outcome, second: &Outcome) -> (usize, usize) {
    let wins = |winner: &Outcome, loser: &Outcome| {
        let pairs = winner.verdicts.iter().zip(&loser.verdicts);
        pairs.filter(|(winner, loser)| winner.is_right() && !loser.is_right()).count()
    };
    (wins(first, second), wins(second, first))
}

/// McNemar's exact two-sided test: the chance of so uneven a split of the documents on which two
/// classifiers disagree, if they are equally accurate.
pub fn paired_p_value(a: &Outcome, b: &Outcome) -> f64 {
    let (wins, losses) = disagreements(a, b);
    let total = wins + losses;
    let mut log_term = -(total as f64) * std::f64::consts::LN_2;
    let mut tail = log_term.exp();
    for taken in 1..=wins.min(losses) {
        log_term += ((total - taken + 1) as f64 / taken as f64).ln();
        tail += log_term.exp();
    }
    (2.0 * tail).min(1.0)
}

/// A two-sided paired permutation test of the unweighted mean of accuracies, given both classifiers' outcomes on each
/// test set. A document of a small set moves that mean further than one of a large set, so McNemar's test is not
/// for it.
pub(super) fn p_value_of_mean<'a>(pairs: impl Iterator<Item = (&'a Outcome, &'a Outcome)>) -> f64 {
    let difference =
        |wins: usize, total: usize, documents: usize| (2.0 * wins as f64 - total as f64) / documents as f64;
    let mut observed = 0.0;
    let mut sets = Vec::new();
    for (first, second) in pairs {
        let (wins, losses) = disagreements(first, second);
        observed += difference(wins, wins + losses, first.verdicts.len());
        sets.push((wins + losses, first.verdicts.len()));
    }
    // Ties count as extreme, and rounding must not part them.
    let threshold = observed.abs() - 1e-12;
    let mut random = fastrand::Rng::with_seed(0);
    let mut extreme = 0;
    for _ in 0..PERMUTATIONS {
        let permuted = sets.iter().map(|&(total, documents)| difference(heads(total, &mut random), total, documents));
        extreme += usize::from(permuted.sum::<f64>().abs() >= threshold);
    }
    // The observed arrangement is one of the permutations.
    (extreme + 1) as f64 / (PERMUTATIONS + 1) as f64
}

/// Tosses so many fair coins, 64 at a time.
fn heads(coins: usize, random: &mut fastrand::Rng) -> usize {
    let last = random.u64(..) & ((1 << (coins % 64)) - 1);
    (0..coins / 64).map(|_| random.u64(..)).chain([last]).map(|tosses| tosses.count_ones() as usize).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::metrics::tests::outcome;

    #[test]
    fn the_paired_test_is_a_binomial_tail() {
        let a = outcome(&[(0, 0, 9), (0, 1, 1), (0, 0, 40)]);
        let b = outcome(&[(0, 1, 9), (0, 0, 41)]);
        assert!((paired_p_value(&a, &b) - 22.0 / 1024.0).abs() < 1e-12);
        assert_eq!(paired_p_value(&a, &a), 1.0);
    }

    #[test]
    fn over_sets_of_one_size_the_test_of_the_mean_is_mcnemar_s() {
        let a = outcome(&[(0, 0, 45), (0, 1, 35)]);
        let b = outcome(&[(0, 1, 45), (0, 0, 35)]);
        let pooled = paired_p_value(&outcome(&[(0, 0, 90), (0, 1, 70)]), &outcome(&[(0, 1, 90), (0, 0, 70)]));
        assert!((p_value_of_mean([(&a, &b); 2].into_iter()) - pooled).abs() < 0.005);
    }

    #[test]
    fn a_small_set_can_cancel_a_large_one() {
        let large = [outcome(&[(0, 0, 1000)]), outcome(&[(0, 1, 100), (0, 0, 900)])];
        let small = [outcome(&[(0, 1, 1), (0, 0, 9)]), outcome(&[(0, 0, 10)])];
        assert_eq!(p_value_of_mean([(&large[0], &large[1]), (&small[0], &small[1])].into_iter()), 1.0);
    }
}
