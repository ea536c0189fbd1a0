//! The member that is a whole classifier, so that any recipes can form an ensemble.

use foldhash::HashMap;
use serde::Deserialize;

use super::attribution::Attribution;
use super::{FitContext, HeldOutScores, Learner, Member, MemberScorer, SavedMember, WeightedNgram};
use crate::classify::{Classifier, Plan, Predictor, Prior, Training};
use crate::corpus::Batch;
use crate::error::{Error, Result};
use crate::store::{ModelFile, ModelWriter, Section};
use crate::text::Spans;

/// The evidence for a class that a fold's classifier never saw.
const IMPOSSIBLE: f32 = -30.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct RecipePlan {
    pub name: String,
    /// Filled in by whoever knows where recipes are found.
    pub plan: Option<Box<Plan>>,
}

impl From<String> for RecipePlan {
    fn from(name: String) -> Self {
        Self { name, plan: None }
    }
}

struct RecipeLearner<'a> {
    plan: &'a Plan,
    context: FitContext<'a>,
    /// With the member's own seed.
    training: Training,
}

impl RecipePlan {
    pub fn prepare<'a>(&'a self, context: FitContext<'a>) -> Result<Box<dyn Learner + 'a>> {
        let Some(plan) = &self.plan else {
            return Err(Error::settings(format_args!("the recipe {:?} has not been loaded", self.name)));
        };
        let training = Training { seed: context.seed, ..context.training.clone() };
        Ok(Box::new(RecipeLearner { plan, context, training }))
    }
}

fn log(probability: f64) -> f32 {
    (probability.ln() as f32).max(IMPOSSIBLE)
}

impl Learner for RecipeLearner<'_> {
    fn fold_scores(&self, fold: u16) -> Result<HeldOutScores> {
        let Self { plan, context, training } = self;
        let FitContext { data, hold_out, .. } = context;
        let classifier = plan.fit_as_member(&data.select(|index, _| hold_out.folds[index] != fold), training)?;
        let scores = context.score_fold(fold, || Box::new(classifier.predictor(Prior::Even)))?;
        let known: HashMap<_, usize> = classifier.labels().iter().zip(0..).collect();
        let places: Vec<_> = data.labels.iter().map(|label| known.get(label)).collect();
        let in_all_classes = |scores: Vec<f32>| {
            let mut evidence = Vec::new();
            for scores in scores.chunks(known.len()) {
                evidence.extend(places.iter().map(|place| place.map_or(IMPOSSIBLE, |&class| scores[class])));
            }
            evidence
        };
        Ok(HeldOutScores { documents: in_all_classes(scores.documents), excerpts: in_all_classes(scores.excerpts) })
    }

    fn fit(&self, file: &ModelWriter) -> Result<SavedMember> {
        let classifier = self.plan.fit_as_member(self.context.data, &self.training)?;
        file.section(classifier.file().as_bytes()).map(SavedMember::Recipe)
    }
}

pub(crate) struct Nested(Classifier);

impl Nested {
    pub fn open(file: &ModelFile, section: Section) -> Result<Self> {
        Classifier::from_file(ModelFile::from_bytes(file.checked(section)?)?).map(Self)
    }
}

impl Member for Nested {
    fn name(&self) -> String {
        self.0.recipe().into()
    }

    fn describe(&self) -> Vec<(String, String)> {
        self.0.describe().into_iter().skip_while(|(name, _)| name != "members").collect()
    }

    fn detail_names(&self, _labels: &[String]) -> Vec<String> {
        self.0.detail_names()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(self.0.predictor(Prior::Even))
    }

    fn top_ngrams(&self, max_ngrams: usize) -> Result<Vec<Vec<WeightedNgram>>> {
        let mut best = crate::learn::TopItems::new(self.0.labels().len(), max_ngrams);
        for feature in self.0.top_features(max_ngrams)? {
            best.offer(feature.class, feature.strength, || Some(feature.ngram));
        }
        Ok(best.finish())
    }
}

impl MemberScorer for Predictor<'_> {
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, mut details: Option<&mut Vec<f64>>) {
        self.with_details = details.is_some();
        for prediction in self.predict_batch(batch) {
            scores.extend(prediction.probabilities.into_iter().map(log));
            if let Some(details) = &mut details {
                details.extend(&prediction.details);
            }
        }
    }

    fn explain<'a>(&'a mut self, spans: &'a Spans) -> Box<dyn Attribution + 'a> {
        Box::new(self.attribute(spans))
    }
}
