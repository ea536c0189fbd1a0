//! From documents to labels and probabilities.

use std::borrow::Cow;

use super::allowed::Allowed;
use super::classifier::{Classifier, ClassifierManifest};
use super::familiarity::{Assessment, Familiarity, FamiliarityScorer};
use super::fitting::stacking::{Rule, to_votes};
use super::members::attribution::{Undivided, WeightedSum, add_weighted};
use super::members::fusion::FusedScorer;
use super::members::{MAX_SCORES, MemberScorer, in_small_batches};
use super::{Prediction, Prior};
use crate::corpus::{Batch, Batches, Document};
use crate::error::{Error, Result, ensure};
use crate::learn::{first_highest, softmax};
use crate::parallel;
use crate::text::Spans;

/// One thread's means of classifying. It is fastest with many documents per call, and a
/// document's verdict never depends on the others.
pub struct Predictor<'a> {
    pub(super) classifier: &'a Classifier,
    pub(super) prior: Prior,
    /// The logits before any evidence.
    start: Vec<f64>,
    pub(super) allowed: Allowed<'a>,
    /// The prior that is in them, for the classes that are allowed.
    log_prior: Vec<f64>,
    pub(super) with_details: bool,
    /// Below this, a document is rejected.
    threshold: Option<f64>,
    normaliser: Option<Box<Normalise<'a>>>,
    members: Vec<MemberState<'a>>,
    fused: FusedScorer<'a>,
    familiarity: Option<FamiliarityScorer<'a>>,
    /// For the batch in hand, by document and then class, before any doubt.
    logits: Vec<f64>,
}

type Normalise<'a> = dyn FnMut(&Batch) -> Batch + Send + 'a;

/// A member's scorer, with its results for the batch in hand.
struct MemberState<'a> {
    scorer: Box<dyn MemberScorer + 'a>,
    /// 0 if the member is dropped or the fused tables give its evidence. The scorer is then asked only for details.
    weight: f64,
    /// By document, then class.
    scores: Vec<f32>,
    /// Equally many for each document.
    details: Vec<f64>,
}

impl Classifier {
    /// A predictor for one thread. It holds caches, so keep it for many calls.
    pub fn predictor(&self, prior: Prior) -> Predictor<'_> {
        Predictor::new(self, prior)
    }

    /// As [`Predictor::predict_corpus`], with a thread for each of `predictors`. With one, rayon is left alone.
    pub(crate) fn predict_on<R: Send>(
        &self,
        mut predictors: Vec<Predictor>,
        corpus: impl Batches,
        digest: impl Fn(&Batch, Vec<Prediction>) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        predictors.iter().try_for_each(Predictor::prepare)?;
        let predict = |predictor: &mut Predictor, batch: Batch| {
            let predictions = predictor.predict_batch(&batch);
            self.file().check()?;
            digest(&batch, predictions)
        };
        parallel::in_order(in_small_batches(corpus, self.manifest.labels.len()), &mut predictors, predict, consume)
    }
}

impl<'a> Predictor<'a> {
    fn new(classifier: &'a Classifier, prior: Prior) -> Self {
        let ClassifierManifest { fusion, calibration, .. } = &classifier.manifest;
        let members = classifier.members.iter().enumerate().map(|(index, member)| MemberState {
            scorer: member.scorer(),
            weight: if fusion.members.contains(&index) { 0.0 } else { calibration.weights[index] },
            scores: Vec::new(),
            details: Vec::new(),
        });
        let mut start = classifier.manifest.start(prior);
        classifier.fused.add_biases(&mut start);
        Self {
            classifier,
            prior,
            start,
            allowed: Allowed::all(classifier),
            log_prior: prior.logs(classifier),
            with_details: false,
            threshold: None,
            normaliser: classifier.resources.normaliser().map(|normaliser| Box::new(normaliser) as _),
            members: members.collect(),
            fused: classifier.fused.scorer(),
            familiarity: classifier.familiarity.as_deref().map(Familiarity::scorer),
            logits: Vec::new(),
        }
    }

    pub(super) fn normalised<'b>(&mut self, batch: &'b Batch) -> Cow<'b, Batch> {
        match &mut self.normaliser {
            Some(normalise) => Cow::Owned(normalise(batch)),
            None => Cow::Borrowed(batch),
        }
    }

    /// The logits of one document, taken apart.
    pub(super) fn attribute<'b>(&'b mut self, spans: &'b Spans) -> WeightedSum<'b> {
        let manifest = &self.classifier.manifest;
        let mut members: Vec<_> = self.fused.explain(spans).map(|table| (table, 1.0)).collect();
        for MemberState { scorer, weight, .. } in self.members.iter_mut().filter(|member| member.weight != 0.0) {
            let attribution = if manifest.rule == Rule::Vote {
                let mut whole = Undivided::new(&mut **scorer, spans);
                to_votes(&mut whole.scores, self.start.len());
                Box::new(whole)
            } else {
                scorer.explain(spans)
            };
            members.push((attribution, *weight));
        }
        WeightedSum { members, start: &self.start }
    }

    /// Whether predictions carry each member's own figures, such as perplexities. The first such prediction
    /// unpacks the classifier's language models into memory.
    pub fn with_details(self, with_details: bool) -> Self {
        Self { with_details, ..self }
    }

    /// Makes the predictor [reject](Prediction::is_rejected) documents that fit no class, at a threshold that loses
    /// this share of those that are like the training documents.
    pub fn rejecting(self, share: f64) -> Result<Self> {
        ensure!((0.0..1.0).contains(&share), Error::settings("the share to reject is from 0 to below 1"));
        self.classifier.check_single_label("reject")?;
        let Classifier { familiarity, manifest, .. } = self.classifier;
        let Some(familiarity) = familiarity else {
            let advice = if manifest.max_size.is_some() && manifest.calibrated_on > 0 {
                "it was left out to fit `max_size`, so train it again with a larger one to use `reject`"
            } else if manifest.calibrated_on > 0 {
                "it was saved by an earlier version, so train it again to use `reject`"
            } else {
                "`reject` needs held-out documents, so train it again with more documents or the default recipe"
            };
            return Err(Error::settings("the classifier has no threshold for unfamiliar text").with_advice(advice));
        };
        Ok(Self { threshold: Some(familiarity.threshold(share)), ..self })
    }

    /// Makes the predictor choose among these labels alone, so that their probabilities sum to 1. A label is found however it is
    /// spelled, and one that the classifier lacks may be several with commas between.
    pub fn only(self, labels: &[impl AsRef<str>]) -> Result<Self> {
        let allowed = Allowed::some(self.classifier, labels)?;
        let mut log_prior = self.prior.logs(self.classifier);
        allowed.narrow_vec(&mut log_prior);
        Ok(Self { allowed, log_prior, ..self })
    }

    /// The labels that it chooses among, in the classifier's order.
    pub fn labels(&self) -> &[String] {
        self.allowed.labels().unwrap_or(self.classifier.labels())
    }

    /// The prior that is in its probabilities, as a [`Pool`](super::Pool) needs it.
    pub fn log_prior(&self) -> &[f64] {
        &self.log_prior
    }

    /// The classifier that it uses.
    pub fn classifier(&self) -> &'a Classifier {
        self.classifier
    }

    pub(crate) fn detail_names(&self) -> Vec<String> {
        if self.with_details { self.classifier.detail_names() } else { Vec::new() }
    }

    /// All that decides its predictions besides the classifier, to tell it from another.
    pub(crate) fn settings(&self) -> String {
        format!("{:?}", (self.prior, self.with_details, self.threshold, self.labels()))
    }

    /// Does what can fail, before threads share the classifier.
    pub(crate) fn prepare(&self) -> Result<()> {
        if self.prior != Prior::Training {
            self.classifier.check_single_label("prior")?;
        }
        let mut members = self.classifier.members.iter().filter(|_| self.with_details);
        members.try_for_each(|member| member.language_models().map(drop))
    }

    /// How many scores the members give a document.
    pub(super) fn classes(&self) -> usize {
        self.start.len()
    }

    /// The most documents whose scores take little memory.
    pub(crate) fn max_batch(&self) -> usize {
        MAX_SCORES / self.start.len()
    }

    /// Classifies one document.
    pub fn predict(&mut self, text: impl AsRef<[u8]>) -> Prediction {
        self.predict_batch(&Batch::of_text(text.as_ref())).remove(0)
    }

    /// Classifies each of several documents, on this thread. It is quicker than a call for each.
    pub fn predict_all(&mut self, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Prediction> {
        let mut predictions = Vec::new();
        let mut documents = documents.into_iter().peekable();
        while documents.peek().is_some() {
            let mut batch = Batch::default();
            while !batch.is_full()
                && batch.len() < self.max_batch()
                && let Some(text) = documents.next()
            {
                batch.push(Document { text: text.as_ref(), ..Document::default() });
            }
            predictions.extend(self.predict_batch(&batch));
        }
        predictions
    }

    /// Classifies each document of a batch.
    pub fn predict_batch(&mut self, batch: &Batch) -> Vec<Prediction> {
        let batch = &*self.normalised(batch);
        self.weigh(batch);
        let predict = |document: usize| {
            let mut details = Vec::new();
            for member in self.members.iter().filter(|member| !member.details.is_empty()) {
                let count = member.details.len() / batch.len();
                details.extend(&member.details[document * count..][..count]);
            }
            let (mut scores, assessment) = self.assess(document);
            let Some(Assessment { winner, is_rejected, .. }) = assessment else {
                return match &self.classifier.manifest.multi_label {
                    Some(multi_label) => multi_label.predict(scores, |index| self.allowed.class(index), details),
                    None => Prediction::from_logits(scores, details),
                };
            };
            softmax(&mut scores);
            Prediction { class: winner, probabilities: scores, labels: None, details, is_rejected }
        };
        (0..batch.len()).map(predict).collect()
    }

    /// Makes this normalised batch the one in hand. Returns its logits before any doubt, by document and then class.
    pub(super) fn weigh(&mut self, batch: &Batch) -> &[f64] {
        let classes = self.start.len();
        let manifest = &self.classifier.manifest;
        let logits = &mut self.logits;
        logits.clear();
        for _ in 0..batch.len() {
            logits.extend(&self.start);
        }
        self.fused.add(batch, logits);
        for MemberState { scorer, weight, scores, details } in &mut self.members {
            scores.clear();
            details.clear();
            if self.with_details || *weight != 0.0 {
                scorer.scores(batch, scores, self.with_details.then_some(details));
            }
            if manifest.rule == Rule::Vote {
                to_votes(scores, classes);
            }
            if *weight != 0.0 {
                add_weighted(logits, *weight, scores);
            }
        }
        if let Some(familiarity) = &mut self.familiarity {
            familiarity.read(batch);
        }
        logits
    }

    /// For the classes that are allowed.
    fn raw_logits(&self, document: usize) -> Vec<f64> {
        let mut logits = self.logits[document * self.start.len()..][..self.start.len()].to_vec();
        self.allowed.narrow_vec(&mut logits);
        logits
    }

    /// The final logits of a document of the batch in hand, and if the classifier knows what is familiar, why.
    pub(super) fn assess(&self, document: usize) -> (Vec<f64>, Option<Assessment>) {
        let mut scores = self.raw_logits(document);
        let Some(familiarity) = &self.familiarity else { return (scores, None) };
        let winner = first_highest(&scores);
        scores.iter_mut().zip(&self.log_prior).for_each(|(logit, prior)| *logit -= prior);
        let favoured = self.allowed.class(first_highest(&scores));
        let assessment = familiarity.assess(&self.fused, document, [winner, favoured], &scores, self.threshold);
        assessment.doubt.apply(assessment.winner, &mut scores, &self.log_prior);
        (scores, Some(assessment))
    }

    /// How the logits of the document that was last [predicted](Self::predict) follow from its members' evidence: they
    /// are this multiple of it, plus a remainder for each class.
    pub(super) fn last_adjustment(&self) -> (f64, Vec<f64>) {
        let (mut remainder, assessment) = self.assess(0);
        let trust = assessment.map_or(1.0, |assessment| assessment.doubt.trust);
        add_weighted(&mut remainder, -trust, &self.raw_logits(0));
        (trust, remainder)
    }

    /// Classifies a corpus on the threads of the current rayon pool, in flat memory. `digest` runs
    /// in parallel on each batch and its predictions; `consume` gets its results in input order.
    pub fn predict_corpus<R: Send>(
        &self,
        corpus: impl Batches,
        digest: impl Fn(&Batch, Vec<Prediction>) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        self.classifier.predict_on(parallel::per_thread(|| self.for_another_thread()), corpus, digest, consume)
    }

    pub(crate) fn for_another_thread(&self) -> Self {
        let (allowed, log_prior) = (self.allowed.clone(), self.log_prior.clone());
        Self {
            allowed,
            log_prior,
            with_details: self.with_details,
            threshold: self.threshold,
            ..Self::new(self.classifier, self.prior)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classify::{Dataset, Training};
    use crate::recipe::Recipe;
    use crate::store::Limits;

    #[test]
    fn many_texts_get_the_predictions_of_one_at_a_time() {
        let data = Dataset::from_pairs([("red fox", "a"), ("blue hen", "b")], &Limits::default()).unwrap();
        let classifier = Recipe::load("lm").unwrap().plan.fit(&data, &Training::default(), None).unwrap();
        let mut predictor = classifier.predictor(Prior::Training);
        // Enough for several batches.
        let texts = ["red fox", "", "blue hen"].repeat(1500);
        let singly: Vec<_> = texts[..3].iter().map(|text| predictor.predict(text)).collect();
        assert_eq!([singly[0].class, singly[2].class], [0, 1]);
        let all = predictor.predict_all(&texts);
        assert_eq!(all.len(), texts.len());
        assert!(all.chunks(3).all(|three| three == singly));
    }
}
