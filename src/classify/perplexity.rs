//! The member that compares one language model per class.

use std::f64::consts::LN_10;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::member::{Judge, Learner, Lesson, Member, SavedMember};
use crate::corpus::Batch;
use crate::lm::{self, BaseKind, ClassDescription, ClassEstimator, ClassScorer, ClassTotals, Settings, Tag, Tokens};
use crate::store::{ModelFile, ModelWriter};
use crate::text::{Unit, View};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct LmPlan {
    view: Unit,
    order: usize,
    #[serde(default)]
    lowercase: bool,
    #[serde(default)]
    distinct: bool,
    #[serde(default)]
    prune: Vec<u32>,
}

impl LmPlan {
    pub fn prepare(&self, lesson: Lesson) -> Result<Box<dyn Learner>> {
        let Lesson { data, folds, training } = lesson;
        let view = View {
            unit: self.view,
            tokenise: true,
            lowercase: self.lowercase || training.lowercase,
            distinct: self.distinct,
            ..View::default()
        };
        let settings = Settings { order: self.order, prune: self.prune.clone(), ..Settings::default() };
        settings.validate()?;
        let tag = |index: u64| Tag { class: data.facts[index as usize].class, fold: folds[index as usize] };
        let tokens = Tokens::read(data.batches(), &view, tag, &data.scratch)?;
        // Over a small alphabet a uniform base is so generous that a class with little text would
        // win on any unusual string.
        let base = if self.view == Unit::Char { BaseKind::Pooled } else { BaseKind::Uniform };
        Ok(Box::new(ClassEstimator::new(tokens, &view, &settings, base)?))
    }
}

impl Learner for ClassEstimator {
    fn fit(&self, file: &ModelWriter, held_out: Option<u16>) -> Result<SavedMember> {
        Ok(SavedMember::Lm(LanguageModels { models: self.write(file, held_out)? }))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LanguageModels {
    pub models: ClassDescription,
}

impl Member for LanguageModels {
    fn name(&self) -> String {
        format!("{}{}", self.models.view.unit, self.models.ngrams().len())
    }

    fn describe(&self) -> Vec<(String, String)> {
        vec![
            ("lowercase".into(), self.models.view.lowercase.to_string()),
            ("ngrams".into(), self.models.ngrams().iter().join(",")),
            ("classes_with_fallback_discounts".into(), self.models.fallbacks.iter().join(",")),
        ]
    }

    fn detail_names(&self, labels: &[String]) -> Vec<String> {
        std::iter::once("tokens".into()).chain(labels.iter().map(|label| format!("perplexity_{label}"))).collect()
    }

    fn check(&self, file: &ModelFile, classes: usize) -> Result<()> {
        self.models.check(file, classes)
    }

    fn language_models(&self) -> Option<&ClassDescription> {
        Some(&self.models)
    }

    fn judge<'a>(&'a self, file: &'a ModelFile) -> Box<dyn Judge + 'a> {
        Box::new(ClassScorer::new(file, &self.models))
    }
}

impl Judge for ClassScorer<'_> {
    fn evidence(&mut self, batch: &Batch, scores: &mut Vec<f32>, mut details: Option<&mut Vec<f64>>) {
        self.score_all(batch.texts(), details.is_some());
        let ClassTotals { log10, shared, tokens } = &self.totals;
        for (document, (totals, &tokens)) in log10.chunks(self.classes()).zip(tokens).enumerate() {
            // Tokens are far from independent, so a long document is worth less than their sum.
            let scale = LN_10 / (tokens.max(1) as f64).sqrt();
            let best = totals.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            scores.extend(totals.iter().map(|total| ((total - best) * scale) as f32));
            if let Some(details) = &mut details {
                details.push(tokens as f64);
                details.extend(totals.iter().map(|total| lm::perplexity(total + shared[document], tokens)));
            }
        }
    }
}
