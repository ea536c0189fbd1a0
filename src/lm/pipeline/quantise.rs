//! Rounds weights as KenLM's quantised tries do, so that `build_binary -q` gives the same scores.

use rayon::slice::ParallelSliceMut;

/// How the weights of one order are rounded. The default leaves them as they are.
#[derive(Clone, Default)]
pub(super) struct Quantiser {
    pub probabilities: Centres,
    pub backoffs: Centres,
}

/// The values that weights are rounded to, rising.
#[derive(Clone, Default)]
pub(super) struct Centres(Vec<f32>);

impl Centres {
    /// The means of so many equally full bins.
    pub fn new(mut values: Vec<f32>, bins: usize) -> Self {
        values.par_sort_unstable_by(f32::total_cmp);
        let bound = |bin: usize| (values.len() as u128 * bin as u128 / bins as u128) as usize;
        let bins = (0..bins).map(|bin| &values[bound(bin)..bound(bin + 1)]).filter(|bin| !bin.is_empty());
        Self(bins.map(|bin| (bin.iter().copied().map(f64::from).sum::<f64>() / bin.len() as f64) as f32).collect())
    }

    /// The nearest centre, or the value itself if there are none.
    #[inline(always)]
    pub fn round(&self, value: f32) -> f32 {
        if self.0.is_empty() {
            return value;
        }
        let (below, above) = self.0.split_at(self.0.partition_point(|&centre| centre < value));
        match (below.last(), above.first()) {
            (Some(&below), Some(&above)) if value - below < above - value => below,
            (_, Some(&centre)) | (Some(&centre), None) => centre,
            (None, None) => value,
        }
    }
}
