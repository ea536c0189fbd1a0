//! What scoring under all classes gives.

/// The scores of a batch of documents.
///
/// A token that no class has seen is left out, and so is a sentence end right after one. Each
/// class would give it only the mass that it keeps for novelty, which says how little text the
/// class has and nothing about the document.
#[derive(Clone, Default)]
pub(crate) struct ClassTotals {
    /// By document, then by class: the log probability, less the document's `shared` part.
    pub log10: Vec<f64>,
    /// By document, the log probability under the base distribution, if it was asked for.
    pub shared: Vec<f64>,
    /// By document, the tokens that were scored.
    pub tokens: Vec<u64>,
}

impl ClassTotals {
    pub(super) fn reset(&mut self, documents: usize, classes: usize, with_shared: bool) {
        self.log10.clear();
        self.log10.resize(documents * classes, 0.0);
        self.shared.clear();
        self.shared.resize(if with_shared { documents } else { 0 }, 0.0);
        self.tokens.clear();
        self.tokens.resize(documents, 0);
    }

    /// A document's totals, padded to a length that fits registers.
    #[inline(always)]
    pub(super) fn lanes<const LANES: usize>(&self, document: usize, classes: usize) -> [f64; LANES] {
        let totals = &self.log10[document * classes..][..classes];
        std::array::from_fn(|lane| totals.get(lane).copied().unwrap_or(0.0))
    }

    /// Lane by lane, since a copy of varying length would keep the caller's sums out of registers.
    #[inline(always)]
    pub(super) fn set_lanes<const LANES: usize>(&mut self, document: usize, classes: usize, lanes: [f64; LANES]) {
        let totals = &mut self.log10[document * classes..][..classes];
        for (lane, sum) in lanes.into_iter().enumerate() {
            if let Some(total) = totals.get_mut(lane) {
                *total = sum;
            }
        }
    }
}
