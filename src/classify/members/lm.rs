//! The member that compares one language model per class.

use std::f64::consts::LN_10;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::attribution::{Attribution, add_weighted};
use super::fusion::{Fusion, Summary};
use super::{
    FitContext, HeldOutScores, Learner, MAX_SCORES, Member, MemberScorer, SavedMember, SavedModels, WeightedNgram,
};
use crate::corpus::Batch;
use crate::error::Result;
use crate::fused::{self, Growth};
use crate::lm::{
    self, BaseKind, ClassTotals, MulticlassEstimator, MulticlassModel, MulticlassScorer, Order, Settings, Tag, Tokens,
};
use crate::resources::{Resources, Rewriter, View};
use crate::store::{ModelFile, ModelWriter};
use crate::text::{Preprocessing, Spans};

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
        let saved = (plan.save != Save::UnlessFused).then(|| self.write(file, None)).transpose()?;
        let vocabulary = saved.as_ref().map(|saved| saved.models.vocabulary);
        fusion.add_terms(preprocessing, Growth::Root, estimator.symbols(), vocabulary, file, |add| {
            estimator.for_each_term(|ngram, class, log10| add(ngram, class, log10 * LN_10 as f32))
        })?;
        if let Some(saved) = saved {
            return Ok(SavedMember::Lm(Box::new(saved)));
        }
        let description = vec![("lowercase".into(), preprocessing.lowercase.to_string())];
        Summary::save(name(plan.view, plan.order.get()), description, &[], file)
    }
}

pub(crate) struct LanguageModels {
    view: View,
    models: MulticlassModel,
    resources: Arc<Resources>,
}

impl LanguageModels {
    pub fn open(saved: &SavedModels, file: &ModelFile, resources: Arc<Resources>, classes: usize) -> Result<Self> {
        Ok(Self { view: saved.view, models: MulticlassModel::open(file, saved.models.clone(), classes)?, resources })
    }
}

impl Member for LanguageModels {
    fn name(&self) -> String {
        name(self.view, self.models.saved.ngrams().len())
    }

    fn describe(&self) -> Vec<(String, String)> {
        let models = &self.models.saved;
        vec![
            ("lowercase".into(), models.preprocessing.lowercase.to_string()),
            ("ngrams".into(), models.ngrams().iter().join(",")),
            ("classes_with_fallback_discounts".into(), models.fallbacks.iter().join(",")),
        ]
    }

    fn detail_names(&self, labels: &[String]) -> Vec<String> {
        std::iter::once("tokens".into()).chain(labels.iter().map(|label| format!("perplexity_{label}"))).collect()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(LmScorer { rewriter: Rewriter::new(self.view, &self.resources), scorer: self.models.scorer() })
    }

    fn top_ngrams(&self, most: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        self.models.top_ngrams(most)
    }

    fn language_models(&self) -> Option<&MulticlassModel> {
        (!self.view.rewrites()).then_some(&self.models)
    }
}

struct LmScorer<'a> {
    rewriter: Rewriter<'a>,
    scorer: MulticlassScorer<'a>,
}

/// Tokens are far from independent, so a long document is worth less than their sum.
fn scale(tokens: u64) -> f64 {
    LN_10 / (tokens.max(1) as f64).sqrt()
}

/// Measuring from the best keeps the differences exact in single precision.
fn relative(totals: &[f64], scale: f64) -> impl Iterator<Item = f32> {
    let best = crate::learn::highest(totals);
    totals.iter().map(move |total| ((total - best) * scale) as f32)
}

impl MemberScorer for LmScorer<'_> {
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, mut details: Option<&mut Vec<f64>>) {
        let classes = self.scorer.classes();
        let ClassTotals { log10, shared, tokens } =
            self.scorer.score_all(self.rewriter.batch(batch).texts(), details.is_some());
        for (document, (totals, &tokens)) in log10.chunks(classes).zip(tokens).enumerate() {
            scores.extend(relative(totals, scale(tokens)));
            if let Some(details) = &mut details {
                details.push(tokens as f64);
                details.extend(totals.iter().map(|total| lm::perplexity(total + shared[document], tokens)));
            }
        }
    }

    fn explain<'a>(&'a mut self, spans: &'a Spans) -> Box<dyn Attribution + 'a> {
        let text = self.rewriter.text(spans.text.as_bytes());
        // Every part is scaled by the length of the whole.
        let scale = scale(self.scorer.score_all([&text], false).tokens[0]);
        let (symbols, owners) = self.scorer.symbols(&text, spans);
        let mut owners = self.rewriter.align(spans, owners);
        owners.resize(symbols.len(), spans.tokens.len());
        Box::new(BySymbol {
            owners,
            no_token: spans.tokens.len(),
            rest: vec![0.0; self.scorer.classes()],
            scorer: &mut self.scorer,
            symbols,
            scale,
            done: 0,
        })
    }
}

/// Gives each symbol's score to the token that it belongs to.
struct BySymbol<'a, 'm> {
    scorer: &'a mut MulticlassScorer<'m>,
    symbols: Vec<u32>,
    /// For each symbol, its token or `no_token`. The tokens come in order.
    owners: Vec<usize>,
    no_token: usize,
    scale: f64,
    /// How many symbols have been scored.
    done: usize,
    /// The sum for those that belong to no token.
    rest: Vec<f64>,
}

impl Attribution for BySymbol<'_, '_> {
    fn add_tokens(&mut self, tokens: Range<usize>, weight: f64, rows: &mut [f64]) {
        let classes = self.rest.len();
        let is_due = |&&owner: &&usize| owner < tokens.end || owner == self.no_token;
        let end = self.done + self.owners[self.done..].iter().take_while(is_due).count();
        // One token can be a whole page of characters.
        while self.done < end {
            let range = self.done..end.min(self.done + MAX_SCORES / classes);
            self.done = range.end;
            for (scores, &owner) in self.scorer.score_symbols(&self.symbols, range.clone()).zip(&self.owners[range]) {
                if owner == self.no_token {
                    add_weighted(&mut self.rest, self.scale, scores);
                } else {
                    add_weighted(&mut rows[(owner - tokens.start) * classes..], weight * self.scale, scores);
                }
            }
        }
    }

    fn add_rest(&mut self, weight: f64, row: &mut [f64]) {
        // A document with no tokens has no stretches, but its sentence marks are scored.
        self.add_tokens(self.no_token..self.no_token, weight, &mut []);
        add_weighted(row, weight, &self.rest);
    }
}
