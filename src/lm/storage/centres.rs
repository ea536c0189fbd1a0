//! The few values that weights are rounded to.

/// They never fall. A weight's code is the index of its centre.
pub(super) struct Centres(pub Vec<f32>);

impl Centres {
    /// There must be a centre. A tie goes to the higher.
    #[inline(always)]
    pub fn nearest(&self, value: f32) -> u32 {
        let above = self.0.partition_point(|&centre| centre < value).min(self.0.len() - 1);
        let below = above.saturating_sub(1);
        let is_beyond = value > self.0[above];
        let is_nearer_below = value - self.0[below] < self.0[above] - value;
        std::hint::select_unpredictable(is_nearer_below & !is_beyond, below, above) as u32
    }
}
