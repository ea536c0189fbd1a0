//! The member that compares one language model per class.

mod fitted;

pub(super) use fitted::{LanguageModels, PackedModels};

use std::f64::consts::LN_10;

use itertools::Itertools;
use serde::Deserialize;

use super::fusion::{FusedSummary, Fusion};
use super::{FitContext, HeldOutScores, Learner, Member, SavedMember, SavedModels};
use crate::error::Result;
use crate::fused::{self, Growth};
use crate::lm::{BaseKind, MulticlassEstimator, Order, Settings, Tag, Tokens};
use crate::resources::{Rewriter, View};
use crate::store::ModelWriter;
use crate::text::Preprocessing;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LmPlan {
    pub view: View,
    order: Order,
    #[serde(default)]
    lowercase: bool,
    #[serde(default)]
    distinct: bool,
    #[serde(default)]
    prune: Vec<u32>,
    fallback_discounts: Option<[f32; 3]>,
    /// Whether each class has a vocabulary of its own, and unknown words count, as with KenLM.
    #[serde(default)]
    separate: bool,
    #[serde(default)]
    pub save: Save,
    pub drop_below: Option<f64>,
    #[serde(rename = "most-classes")]
    pub max_classes: Option<usize>,
}

/// When a member's language models are saved as such, for details and to stand alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Save {
    /// Even if the member is dropped from the evidence.
    Always,
    #[default]
    UnlessDropped,
    /// Only if no fused table can give their evidence.
    UnlessFused,
}

pub(super) struct LmLearner<'a> {
    plan: LmPlan,
    context: FitContext<'a>,
    preprocessing: Preprocessing,
    estimator: MulticlassEstimator,
}

impl LmPlan {
    pub(super) fn character_trigrams() -> Self {
        toml::from_str("view = 'char'\norder = 3\nlowercase = true").expect("the plan is valid")
    }

    /// Whether a fused table can give the same evidence.
    fn can_be_fused(&self) -> bool {
        let max_order = if self.distinct { 1 } else { fused::max_length(self.view.preprocessing(false).unit) };
        let knows_all_symbols = !self.separate && self.prune.first().is_none_or(|&threshold| threshold == 0);
        !self.view.rewrites() && self.order.get() <= max_order && knows_all_symbols
    }

    pub(super) fn learner<'a>(&self, context: FitContext<'a>) -> Result<LmLearner<'a>> {
        let FitContext { data, hold_out, training, resources, .. } = context;
        let preprocessing =
            Preprocessing { distinct: self.distinct, ..self.view.preprocessing(self.lowercase || training.lowercase) };
        let mut settings = Settings { order: self.order.get(), prune: self.prune.clone(), ..Settings::default() };
        if let Some(discounts) = self.fallback_discounts {
            settings.fallback_discounts = discounts;
        }
        settings.validate()?;
        let tag = |index: u64| {
            let index = index as usize;
            Tag { class: data.metadata[index].class, fold: hold_out.folds[index] }
        };
        let mut rewriter = Rewriter::new(self.view, resources);
        let batches = data
            .batches()
            .map_ok(|batch| if self.view.rewrites() { rewriter.batch(&batch).into_owned() } else { batch });
        let base = match self.view {
            _ if self.separate => BaseKind::PerClass,
            // Over a small alphabet a uniform base is so generous that a class with little text
            // would win on any unusual string.
            View::Char => BaseKind::Pooled,
            _ => BaseKind::Uniform,
        };
        let tokens = Tokens::read(batches, &preprocessing, tag, &data.scratch)?;
        let estimator = MulticlassEstimator::new(tokens, &preprocessing, &settings, base)?;
        Ok(LmLearner { plan: self.clone(), context, preprocessing, estimator })
    }
}

fn name(view: View, order: usize) -> String {
    format!("{}{order}", view.name())
}

impl LmLearner<'_> {
    /// The models in a temporary file of their own.
    pub fn fit_alone(&self, held_out: Option<u16>) -> Result<LanguageModels> {
        let FitContext { data, resources, .. } = self.context;
        let file = ModelWriter::new(None, &data.scratch)?;
        let saved = self.write(&file, held_out)?;
        LanguageModels::open(&saved, &file.finish("fold", &())?, resources.clone(), data.labels.len())
    }

    fn write(&self, file: &ModelWriter, held_out: Option<u16>) -> Result<SavedModels> {
        Ok(SavedModels { view: self.plan.view, models: self.estimator.write(file, held_out)? })
    }
}

impl Learner for LmLearner<'_> {
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let member = self.fit_alone(Some(fold))?;
        self.context.score_fold(fold, || member.scorer())
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        Ok(SavedMember::Lm(Box::new(self.write(file, None)?)))
    }

    fn fit_fused(&self, file: &ModelWriter, fusion: &mut Fusion) -> Result<SavedMember> {
        let Self { plan, preprocessing, estimator, .. } = self;
        if !plan.can_be_fused() {
            return self.fit(file);
        }
        fusion.add_terms(preprocessing, Growth::Root, estimator.symbols(), |add| {
            estimator.for_each_term(|ngram, class, log10| add(ngram, class, log10 * LN_10 as f32))
        })?;
        self.fit_for_details(file, fusion.has_extras && plan.save != Save::UnlessFused)
    }

    fn fit_for_details(&self, file: &ModelWriter, has_extras: bool) -> Result<SavedMember> {
        let Self { plan, preprocessing, estimator, .. } = self;
        if has_extras {
            return Ok(SavedMember::PackedLm(plan.view, Box::new(estimator.pack(file)?)));
        }
        let description = vec![("lowercase".into(), preprocessing.lowercase.to_string())];
        FusedSummary::save(name(plan.view, plan.order.get()), description, &[], file)
    }
}
