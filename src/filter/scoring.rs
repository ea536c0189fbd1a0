//! Scores each document, and keeps those that are good enough.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use super::job::{Event, Job, Summary};
use super::layout::Results;
use super::ranking::{DocumentFigures, Ranking};
use super::run::{Place, Run, Task, Worker};
use crate::corpus::{Batch, FigureKind};
use crate::error::{Error, Result, ensure};
use crate::lm::{DifferenceScorer, LocatedToken, Model, Sample, Score};
use crate::parallel::{self, lock};
use crate::store::Limits;

/// How a [`Job`] scores. A document is kept if it passes every test.
#[derive(Clone)]
pub struct Scoring<'a> {
    /// The model that scores.
    pub model: &'a Model,
    /// Adds each document's [difference](DifferenceScorer) in cross-entropy from this one.
    pub against: Option<&'a Model>,
    /// Those that are kept.
    pub perplexities: RangeInclusive<f64>,
    /// The highest difference that is kept.
    pub max_difference: Option<f64>,
    /// Keeps this share of all documents: those with the lowest difference, or else the lowest perplexity. The input
    /// is read twice, and each document takes 32 bytes of a temporary file.
    pub keep: Option<f64>,
    /// Gives a row for each token. It goes with no test, and with no annotating.
    pub per_token: bool,
    /// Where temporary files go.
    pub limits: Limits,
}

impl<'a> Scoring<'a> {
    /// Keeps every document.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            against: None,
            perplexities: 0.0..=f64::INFINITY,
            max_difference: None,
            keep: None,
            per_token: false,
            limits: Limits::default(),
        }
    }

    /// Whether some documents may not be kept.
    pub fn filters(&self) -> bool {
        self.perplexities != (0.0..=f64::INFINITY) || self.max_difference.or(self.keep).is_some()
    }

    fn validate(&self, annotates: bool) -> Result<()> {
        ensure!(
            self.keep.is_none_or(|share| (0.0..=1.0).contains(&share)),
            Error::settings("the share to keep is from 0 to 1")
        );
        ensure!(
            self.max_difference.is_none() || self.against.is_some(),
            Error::settings("there is no difference to test").with_advice("name a second model with `against`")
        );
        ensure!(
            !self.per_token || !(annotates || self.filters() || self.against.is_some()),
            Error::settings("tokens are scored with one model, and are neither filtered nor annotated")
        );
        DifferenceScorer::new(self.model, self.against).map(drop)
    }

    fn task(&self) -> Task {
        use FigureKind::{Count, Number, Text};
        let mut figures = if self.per_token {
            vec![
                ("token", Text),
                ("start", Count),
                ("end", Count),
                ("log10", Number),
                ("length", Count),
                ("oov", Count),
            ]
        } else {
            vec![("log10", Number), ("tokens", Count), ("oov", Count), ("perplexity", Number)]
        };
        figures.extend(self.against.map(|_| ("difference", Number)));
        Task {
            figures: figures.into_iter().map(|(name, kind)| (name.into(), kind)).collect(),
            labels: None,
            models: [self.model].into_iter().chain(self.against).map(|model| model.checksum().value).collect(),
            settings: format!("{:?}", (&self.perplexities, self.max_difference, self.keep)),
            needs_all_shards: self.keep.is_some(),
        }
    }

    fn add_documents(
        &self,
        batch: &Batch,
        figures: impl IntoIterator<Item = Option<DocumentFigures>>,
        results: &mut Results,
    ) {
        for (document, figures) in batch.documents().zip(figures) {
            let Some(figures) = figures else { continue };
            let perplexity = figures.perplexity();
            let is_too_far = self.max_difference.is_some_and(|max| figures.difference > max);
            if self.filters() && (is_too_far || !self.perplexities.contains(&perplexity)) {
                continue;
            }
            results.add(batch, &document, &[], |rows| {
                rows.number(figures.log10).count(figures.tokens).count(figures.oov).number(perplexity);
                if self.against.is_some() {
                    rows.number(figures.difference);
                }
            });
        }
    }
}

/// What a diagnosis goes by: the start of the first shard that is scored, and the totals of all.
struct DiagnosisInput {
    first_shard: usize,
    seen: Mutex<(Score, Sample)>,
}

impl DiagnosisInput {
    fn add(&self, batch: &Batch, place: Place, total: Score) {
        let (all, sample) = &mut *lock(&self.seen);
        *all += total;
        if place.shard == self.first_shard {
            sample.add(batch);
        }
    }
}

/// One thread's means of scoring.
struct Scorers<'a> {
    scoring: &'a Scoring<'a>,
    diagnosis_input: &'a DiagnosisInput,
    /// A short corpus never reaches most threads, so each makes it when it needs one.
    scorer: Option<DifferenceScorer<'a>>,
}

impl<'a> Scorers<'a> {
    fn scorer(&mut self) -> Result<&mut DifferenceScorer<'a>> {
        let create = || DifferenceScorer::new(self.scoring.model, self.scoring.against);
        if self.scorer.is_none() {
            self.scorer = Some(create()?);
        }
        Ok(self.scorer.as_mut().expect("it was just made"))
    }

    fn figures(&mut self, batch: &Batch, place: Place) -> Result<Vec<DocumentFigures>> {
        let scores = self.scorer()?.score_all(batch.texts())?;
        self.diagnosis_input.add(batch, place, scores.iter().map(|&(score, _)| score).sum());
        let figures =
            |(Score { log10, tokens, oov, .. }, difference)| DocumentFigures { log10, tokens, oov, difference };
        Ok(scores.into_iter().map(figures).collect())
    }

    fn add_tokens(&mut self, batch: &Batch, place: Place, results: &mut Results) -> Result<()> {
        let mut total = Score::default();
        for document in batch.documents() {
            for LocatedToken { token, spelling, span } in self.scorer()?.own.locate_tokens(document.text) {
                results.add(batch, &document, &[], |rows| {
                    rows.text(&spelling).count(span.start).count(span.end);
                    rows.number(token.log10.into()).count(token.length).count(token.is_oov());
                });
                total += Score::of(&[token]);
            }
        }
        self.diagnosis_input.add(batch, place, total);
        self.scoring.model.check()
    }
}

impl Job<'_> {
    /// Gives each document its `log10`, `tokens`, `oov` and `perplexity`, and perhaps its `difference`.
    pub fn score(self, scoring: &Scoring) -> Result<Summary> {
        scoring.validate(self.options.annotate.is_some())?;
        let observer = self.observer;
        let run = Run::new(self, scoring.task())?;
        let first_shard = run.pending.first().copied().unwrap_or(0);
        let diagnosis_input = DiagnosisInput { first_shard, seen: Mutex::default() };
        let outcome = score(run, scoring, &diagnosis_input);
        // Also when `head` has closed the output, which is how people take a first look.
        let (total, sample) = &*lock(&diagnosis_input.seen);
        if let Some(diagnosis) = scoring.model.check().ok().and_then(|()| scoring.model.diagnose(*total, sample)) {
            observer(Event::Diagnosis(&diagnosis));
        }
        outcome
    }
}

fn score(run: Run, scoring: &Scoring, diagnosis_input: &DiagnosisInput) -> Result<Summary> {
    let new_scorers = || Scorers { scoring, diagnosis_input, scorer: None };
    let Some(share) = scoring.keep.filter(|_| !run.pending.is_empty()) else {
        return run.finish(|| -> Worker {
            let mut scorers = new_scorers();
            Box::new(move |batch, place, results| {
                if scoring.per_token {
                    return scorers.add_tokens(&batch, place, results);
                }
                scoring.add_documents(&batch, scorers.figures(&batch, place)?.into_iter().map(Some), results);
                Ok(())
            })
        });
    };
    let ranking =
        &Ranking::new(&run.plan, share, &scoring.limits, &mut parallel::per_thread(new_scorers), Scorers::figures)?;
    let summary = run.finish(|| -> Worker {
        Box::new(move |batch, place, results| {
            scoring.add_documents(&batch, ranking.kept(&batch, place)?, results);
            Ok(())
        })
    })?;
    Ok(Summary { threshold: ranking.threshold(), ..summary })
}
