//! Naive Bayes, and the log-count ratios that NB-SVM scales its features by (Wang and Manning 2012).

use itertools::Itertools;

use super::linear::Linear;
use super::matrix::{Cell, Examples, Matrix};

/// The sum of each column over some examples, where it is above 0.
fn sums(examples: &Examples, chosen: impl Iterator<Item = usize>, binary: bool) -> Vec<Cell> {
    let mut sums = vec![0.0; examples.columns];
    for &(column, value) in chosen.flat_map(|example| examples.rows[example]).filter(|(_, value)| *value > 0.0) {
        sums[column as usize] += if binary { 1.0 } else { value };
    }
    (0..).zip(sums).filter(|&(_, sum)| sum > 0.0).collect()
}

fn total(cells: &[Cell]) -> f32 {
    cells.iter().map(|&(_, value)| f64::from(value)).sum::<f64>() as f32
}

/// Bernoulli if `binary`, and otherwise multinomial. `smoothing` is added to every count.
pub fn fit(examples: &Examples, binary: bool, smoothing: f32) -> Linear {
    let sizes = examples.class_sizes();
    let features = sums(examples, 0..examples.rows.len(), true).len() as f32;
    let mut weights = Vec::new();
    let mut common = Vec::new();
    let mut biases = Vec::new();
    for (class, &size) in sizes.iter().enumerate() {
        let mut counts = sums(examples, examples.truth.iter().positions(|&truth| usize::from(truth) == class), binary);
        let mut bias = f64::from(size.max(smoothing * 1e-3)).ln();
        if binary {
            let absent = |count: f32| (f64::from(size - count + smoothing) / f64::from(size + 2.0 * smoothing)).ln();
            bias += f64::from(features) * absent(0.0)
                + counts.iter().map(|&(_, count)| absent(count) - absent(0.0)).sum::<f64>();
            common.push((smoothing / (size + smoothing)).ln());
            for (_, count) in counts.iter_mut() {
                *count = (*count / smoothing).ln_1p() + (absent(0.0) - absent(*count)) as f32;
            }
        } else {
            common.push((smoothing / (total(&counts) + smoothing * features.max(1.0))).ln());
            for (_, count) in counts.iter_mut() {
                *count = (*count / smoothing).ln_1p();
            }
        }
        weights.push(counts);
        biases.push(bias as f32);
    }
    Linear {
        weights: Matrix::from_columns(weights.iter().map(Vec::as_slice), examples.columns),
        common,
        biases,
        binary,
    }
}

/// How much likelier a feature is to occur in one class than in the rest.
pub struct LogCountRatios<'a> {
    examples: &'a Examples<'a>,
    smoothing: f32,
    /// For each genre that is judged by itself: its examples, and how many have each feature.
    groups: Vec<(Vec<usize>, Vec<Cell>)>,
}

impl<'a> LogCountRatios<'a> {
    pub fn new(examples: &'a Examples, smoothing: f32, by_genre: bool) -> Self {
        let groups =
            (0..examples.rows.len()).into_group_map_by(|&example| if by_genre { examples.genres[example] } else { 0 });
        let with_sums = |(_, members): (u16, Vec<usize>)| (members.clone(), sums(examples, members.into_iter(), true));
        Self { examples, smoothing, groups: groups.into_iter().sorted().map(with_sums).collect() }
    }

    /// By feature. With several genres, the mean of their ratios, in which a genre that lacks the
    /// feature counts as 0; so evidence that only one genre gives, or that genres dispute, shrinks.
    pub fn of(&self, class: usize) -> Vec<f32> {
        let mut ratios = vec![0.0; self.examples.columns];
        let mut own = vec![0.0; self.examples.columns];
        for (members, all) in &self.groups {
            let inside = sums(
                self.examples,
                members.iter().copied().filter(|&example| usize::from(self.examples.truth[example]) == class),
                true,
            );
            let inside_total = total(&inside);
            let outside_total = total(all) - total(&inside);
            if inside_total == 0.0 || outside_total <= 0.0 {
                continue;
            }
            own.fill(0.0);
            for &(column, count) in inside.iter() {
                own[column as usize] = count;
            }
            let smoothed = self.smoothing * all.len() as f32;
            let shift = ((outside_total + smoothed) / (inside_total + smoothed)).ln();
            for &(column, count) in all {
                let own = own[column as usize];
                ratios[column as usize] +=
                    (((own + self.smoothing) / (count - own + self.smoothing)).ln() + shift) / self.groups.len() as f32;
            }
        }
        ratios
    }
}
