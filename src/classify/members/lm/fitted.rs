//! The language models of a saved classifier, and scoring with them.

use std::f64::consts::LN_10;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::name;
use crate::classify::members::attribution::{Attribution, add_weighted};
use crate::classify::members::{MAX_SCORES, Member, MemberScorer, SavedModels, WeightedNgram};
use crate::corpus::Batch;
use crate::error::{Error, Result};
use crate::lm::{self, ClassTotals, MulticlassModel, MulticlassScorer, PackedMulticlass};
use crate::resources::{Resources, Rewriter, View};
use crate::store::ModelFile;
use crate::text::Spans;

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
        describe(models.preprocessing.lowercase, models.ngrams(), &models.fallbacks)
    }

    fn detail_names(&self, labels: &[String]) -> Vec<String> {
        detail_names(labels)
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(LmScorer { rewriter: Rewriter::new(self.view, &self.resources), scorer: self.models.scorer() })
    }

    fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        self.models.top_ngrams(max_ngrams)
    }

    fn can_stand_alone(&self) -> bool {
        !self.view.rewrites()
    }

    fn language_models(&self) -> Result<Option<&MulticlassModel>> {
        Ok(Some(&self.models))
    }
}

fn describe(lowercase: bool, ngrams: &[u64], fallbacks: &[usize]) -> Vec<(String, String)> {
    vec![
        ("lowercase".into(), lowercase.to_string()),
        ("ngrams".into(), ngrams.iter().join(",")),
        ("classes_with_fallback_discounts".into(), fallbacks.iter().join(",")),
    ]
}

fn detail_names(labels: &[String]) -> Vec<String> {
    std::iter::once("tokens".into()).chain(labels.iter().map(|label| format!("perplexity_{label}"))).collect()
}

/// Language models that give no evidence themselves. They are unpacked when they are first asked for.
pub(crate) struct PackedModels {
    pub view: View,
    pub packed: PackedMulticlass,
    pub file: ModelFile,
    pub resources: Arc<Resources>,
    pub classes: usize,
    pub unpacked: OnceLock<Result<LanguageModels>>,
}

impl PackedModels {
    fn unpacked(&self) -> Result<&LanguageModels> {
        let unpack = || {
            let models = self.packed.unpack(&self.file, self.classes)?;
            Ok(LanguageModels { view: self.view, models, resources: self.resources.clone() })
        };
        self.unpacked.get_or_init(unpack).as_ref().map_err(Error::clone)
    }
}

impl Member for PackedModels {
    fn name(&self) -> String {
        name(self.view, self.packed.ngrams.len())
    }

    fn describe(&self) -> Vec<(String, String)> {
        describe(self.packed.preprocessing.lowercase, &self.packed.ngrams, &self.packed.fallbacks)
    }

    fn detail_names(&self, labels: &[String]) -> Vec<String> {
        detail_names(labels)
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(LazyScorer { member: self, scorer: None })
    }

    fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        self.unpacked()?.top_ngrams(max_ngrams)
    }

    fn can_stand_alone(&self) -> bool {
        !self.view.rewrites()
    }

    fn language_models(&self) -> Result<Option<&MulticlassModel>> {
        self.unpacked()?.language_models()
    }
}

struct LazyScorer<'a> {
    member: &'a PackedModels,
    scorer: Option<Box<dyn MemberScorer + 'a>>,
}

impl MemberScorer for LazyScorer<'_> {
    /// Models that cannot be unpacked give details that are not numbers.
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, details: Option<&mut Vec<f64>>) {
        match (self.member.unpacked(), details) {
            (Ok(models), details) => self.scorer.get_or_insert_with(|| models.scorer()).scores(batch, scores, details),
            (Err(_), Some(details)) => {
                details.resize(details.len() + batch.len() * (1 + self.member.classes), f64::NAN)
            }
            (Err(_), None) => {}
        }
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
