//! The member that compares the frequencies of the commonest words, by cosine Delta (Smith and Aldridge 2011).
//!
//! Pieces of a class's only book share its topic, so they cannot show which evidence carries over to another book.
//! That of common words does, once a text is long enough to measure them. So this member's evidence grows with the
//! length itself, and in a long document it outweighs the others, whose evidence grows with the root.

use std::cmp::Reverse;
use std::num::NonZeroU16;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::{SharedWork, cannot_vote, score_fold};
use crate::classify::members::fusion::{FusedSummary, Fusion};
use crate::classify::members::kinds::Occasion;
use crate::classify::members::{FitContext, HeldOutScores, Learner, SavedMember};
use crate::error::Result;
use crate::features::{NgramCounts, NgramKind};
use crate::fused::Growth;
use crate::learn::learner::Positive;
use crate::learn::linear::Linear;
use crate::learn::matrix::Matrix;
use crate::resources::View;
use crate::store::ModelWriter;

/// So many words with a class's own frequencies give it one unit of evidence.
const WORDS_PER_UNIT: f64 = 50.0;
/// A word's frequency is taken to vary by at least this share of itself. A few classes can agree by chance.
const MIN_VARIATION: f64 = 0.15;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct DeltaPlan {
    words: NonZeroU16,
    pub only_if: Option<Occasion>,
    pub say: Option<Positive>,
}

impl DeltaPlan {
    pub fn prepare<'a>(&self, context: FitContext<'a>, shared: &SharedWork) -> Result<Box<dyn Learner + 'a>> {
        let kind = NgramKind { preprocessing: View::Word.preprocessing(true), lengths: vec![1] };
        Ok(Box::new(DeltaLearner { words: self.words.get().into(), context, counts: shared.counts(kind, context)? }))
    }
}

struct DeltaLearner<'a> {
    words: usize,
    context: FitContext<'a>,
    counts: Arc<NgramCounts>,
}

impl DeltaLearner<'_> {
    /// Visits each class, word and count in the documents.
    fn for_each_count(&self, documents: &[usize], mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        let mut buffer = Vec::new();
        for &document in documents {
            let class = self.context.data.metadata[document].class.into();
            let row = self.counts.matrix.row(document, &mut buffer)?.unscaled();
            row.for_each(|word, count| visit(class, word, count.into()));
        }
        Ok(())
    }

    /// The commonest words, and by class, the share of its tokens that each has.
    fn frequencies(&self, documents: &[usize]) -> Result<(Vec<usize>, Vec<Vec<f64>>)> {
        let classes = self.context.data.labels.len();
        let mut totals = vec![0_u64; self.counts.matrix.columns];
        let mut sizes = vec![1.0; classes];
        self.for_each_count(documents, |class, word, count| {
            totals[word] += count as u64;
            sizes[class] += count;
        })?;
        let seen = (0..totals.len()).filter(|&word| totals[word] > 0);
        let words = seen.k_smallest_by_key(self.words, |&word| (Reverse(totals[word]), word)).sorted().collect_vec();
        let mut frequencies = vec![vec![0.0; words.len()]; classes];
        self.for_each_count(documents, |class, word, count| {
            if let Ok(rank) = words.binary_search(&word) {
                frequencies[class][rank] += count / sizes[class];
            }
        })?;
        Ok((words, frequencies))
    }

    /// A document's standard scores, projected on each class's, are a sum over its tokens.
    fn fit_on(&self, documents: &[usize]) -> Result<Linear> {
        let (words, mut profiles) = self.frequencies(documents)?;
        let classes = profiles.len() as f64;
        let mut norms = Vec::new();
        for rank in 0..words.len() {
            let mean = profiles.iter().map(|profile| profile[rank]).sum::<f64>() / classes;
            let variance = profiles.iter().map(|profile| (profile[rank] - mean).powi(2)).sum::<f64>() / classes;
            let spread = variance.sqrt().hypot(MIN_VARIATION * mean);
            for profile in &mut profiles {
                profile[rank] = (profile[rank] - mean) / spread;
            }
            norms.push((mean, spread));
        }

        let length = |profile: &[f64]| profile.iter().map(|score| score * score).sum::<f64>().sqrt().max(1.0);
        let usual_length = profiles.iter().map(|profile| length(profile)).sum::<f64>() / classes;
        let mut columns = Vec::new();
        let mut common = Vec::new();
        for profile in &profiles {
            let scale = (length(profile) * usual_length * WORDS_PER_UNIT).recip();
            let weights = profile.iter().zip(&norms).map(|(score, (_, spread))| scale * score / spread).collect_vec();
            common.push(-weights.iter().zip(&norms).map(|(weight, (mean, _))| weight * mean).sum::<f64>() as f32);
            columns.push(words.iter().zip(weights).map(|(&word, weight)| (word as u32, weight as f32)).collect_vec());
        }
        let weights = Matrix::from_columns(columns.iter().map(Vec::as_slice), self.counts.matrix.columns);
        Ok(Linear { weights, biases: vec![0.0; common.len()], common, binary: false })
    }
}

impl Learner for DeltaLearner<'_> {
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let linear = self.fit_on(&self.context.divide(Some(fold)).0)?;
        score_fold(&linear, &self.counts.matrix, Growth::Linear, self.context, fold)
    }

    fn fit(&self, _file: &ModelWriter) -> Result<SavedMember> {
        Err(cannot_vote())
    }

    fn fit_fused(&self, file: &ModelWriter, fusion: &mut Fusion) -> Result<SavedMember> {
        let linear = self.fit_on(&self.context.divide(None).0)?;
        super::add_to_fusion(&linear, &self.counts, Growth::Linear, fusion)?;
        let symbols = &self.counts.symbols.interner;
        let spell = |word| Some(symbols.spell(&[word as u32], false));
        let description = vec![("words".into(), self.words.to_string())];
        FusedSummary::save("delta".into(), description, &super::top_ngrams(&linear, spell, fusion), file)
    }
}
