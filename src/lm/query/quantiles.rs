//! Quantiles of a stream of perplexities, in memory that does not grow with it.

use std::collections::BTreeMap;

/// Values that agree in all but these low bits share a bin, so a bin is at most 0.05% wide.
const DROPPED_BITS: u32 = 41;

/// Quantiles over documents, each within 0.05% of the true one.
#[derive(Clone, Debug, Default)]
pub(super) struct Quantiles {
    /// For each bin, how many values it has and the highest of them.
    bins: BTreeMap<u32, (u64, f64)>,
    count: u64,
}

impl Quantiles {
    /// Adds a value, which must be positive.
    pub fn add(&mut self, value: f64) {
        let (count, highest) = self.bins.entry((value.to_bits() >> DROPPED_BITS) as u32).or_default();
        *count += 1;
        *highest = highest.max(value);
        self.count += 1;
    }

    /// The number of values.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// A value that at least this percentage of all values do not exceed; not a number if there are none.
    pub fn percentile(&self, percent: f64) -> f64 {
        let mut seen = 0;
        for &(count, highest) in self.bins.values() {
            seen += count;
            if 100.0 * seen as f64 >= percent * self.count as f64 {
                return highest;
            }
        }
        f64::NAN
    }
}
