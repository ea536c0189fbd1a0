//! The distribution that unigrams back off to.

use super::Settings;
use crate::text::UNKNOWN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BaseKind {
    /// Uniform over the words of all classes.
    Uniform,
    /// The unigrams of all classes together.
    Pooled,
    /// Uniform over each class's own words, as if each model were built alone.
    PerClass,
}

/// A word's probability in a class is the product of their two factors.
pub(crate) struct Base {
    pub by_word: Vec<f32>,
    pub by_class: Vec<f32>,
}

impl Base {
    /// `words` has each word that the model can predict, with its count. `class_sizes` says how
    /// many of them each class has.
    pub(super) fn new(
        kind: BaseKind,
        settings: &Settings,
        symbols: usize,
        words: &[(u32, u64)],
        class_sizes: &[u64],
    ) -> Self {
        let uniform = |words: u64| 1.0 / words.max(settings.vocab_pad) as f32;
        let mut base = Self { by_word: vec![1.0; symbols], by_class: vec![1.0; class_sizes.len()] };
        match kind {
            _ if !settings.interpolate_unigrams => base.by_word[UNKNOWN as usize + 1..].fill(0.0),
            BaseKind::Uniform => base.by_word.fill(uniform(words.len() as u64)),
            BaseKind::PerClass => base.by_class = class_sizes.iter().copied().map(uniform).collect(),
            BaseKind::Pooled => {
                let total = words.iter().map(|(_, count)| count.max(&1)).sum::<u64>() as f32;
                base.by_word.fill(1.0 / total);
                for &(word, count) in words.iter() {
                    base.by_word[word as usize] = count.max(1) as f32 / total;
                }
            }
        }
        base
    }
}
