//! Naive Bayes, and the log-count ratios that NB-SVM scales its features by (Wang and Manning 2012).

use itertools::Itertools;

use super::linear::Linear;
use super::matrix::{Cell, Examples, Matrix};

/// The sum of each column over some examples, where it is above 0.
fn sums(examples: &Examples, chosen: impl Iterator<Item = usize>, binary: bool) -> Vec<Cell> {
    let mut sums = vec![0.0; examples.columns];
    for example in chosen {
        for &(column, value) in examples.rows[example] {
            if value > 0.0 {
                sums[column as usize] += if binary { 1.0 } else { value };
            }
        }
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
        let members = examples.truth.iter().positions(|&truth| usize::from(truth) == class);
        let mut counts = sums(examples, members, binary);
        let mut bias = f64::from(size.max(smoothing * 1e-3)).ln();
        if binary {
            let absent = |count: f32| (f64::from(size - count + smoothing) / f64::from(size + 2.0 * smoothing)).ln();
            let seen_in_class: f64 = counts.iter().map(|&(_, count)| absent(count) - absent(0.0)).sum();
            bias += f64::from(features) * absent(0.0) + seen_in_class;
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
    let weights = Matrix::from_columns(weights.iter().map(Vec::as_slice), examples.columns);
    Linear { weights, common, biases, binary }
}

/// How much likelier a feature is to occur in one class than in the rest.
pub struct LogCountRatios<'a> {
    examples: &'a Examples<'a>,
    smoothing: f32,
    groups: Vec<Group>,
}

/// The examples of a genre that is judged by itself.
struct Group {
    members: Vec<usize>,
    /// How many of them have each feature.
    counts: Vec<Cell>,
}

impl<'a> LogCountRatios<'a> {
    pub fn new(examples: &'a Examples, smoothing: f32, by_genre: bool) -> Self {
        let genre = |&example: &usize| if by_genre { examples.genres[example] } else { 0 };
        let members_by_genre = (0..examples.rows.len()).into_group_map_by(genre);
        let mut groups = Vec::new();
        for (_, members) in members_by_genre.into_iter().sorted() {
            let counts = sums(examples, members.iter().copied(), true);
            groups.push(Group { members, counts });
        }
        Self { examples, smoothing, groups }
    }

    /// By feature. With several genres, the mean of their ratios, in which a genre that lacks the
    /// feature counts as 0; so evidence that only one genre gives, or that genres dispute, shrinks.
    pub fn of(&self, class: usize) -> Vec<f32> {
        let mut ratios = vec![0.0; self.examples.columns];
        let mut own = vec![0.0; self.examples.columns];
        for Group { members, counts: all } in &self.groups {
            let in_class =
                members.iter().copied().filter(|&example| usize::from(self.examples.truth[example]) == class);
            let inside = sums(self.examples, in_class, true);
            let inside_total = total(&inside);
            let outside_total = total(all) - inside_total;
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
                let ratio = ((own + self.smoothing) / (count - own + self.smoothing)).ln() + shift;
                ratios[column as usize] += ratio / self.groups.len() as f32;
            }
        }
        ratios
    }
}
