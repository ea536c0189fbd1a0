//! Documents as sparse vectors: n-grams over any view, lexicon counts, and mean word vectors.

mod block;
mod dictionary;
mod ngram_counts;
mod ngrams;
mod space;

pub(crate) use block::FeaturePlan;
pub(crate) use ngram_counts::{NgramCounts, NgramKind};
pub(crate) use space::{Counted, Extractor, Space};
