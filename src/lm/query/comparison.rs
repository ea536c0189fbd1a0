//! Several models on the same corpus.

use std::time::{Duration, Instant};

use super::quantiles::Quantiles;
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::{Model, Sample, Score, Scorer};
use crate::parallel;

/// How one model fares on a corpus.
#[derive(Clone, Debug, Default)]
pub struct CorpusScore {
    /// The totals of all documents.
    pub total: Score,
    /// What scoring took, summed over threads.
    pub time: Duration,
    /// What [`Model::diagnose`] says of the corpus.
    pub warning: Option<Message>,
    perplexities: Quantiles,
}

impl CorpusScore {
    /// The number of documents.
    pub fn documents(&self) -> u64 {
        self.perplexities.count()
    }

    /// A perplexity that at least this percentage of the documents do not exceed, to within 0.05%.
    pub fn percentile(&self, percent: u64) -> f64 {
        self.perplexities.percentile(percent)
    }

    fn add(&mut self, scores: &[Score], time: Duration) {
        self.time += time;
        for &score in scores {
            self.total += score;
            self.perplexities.add(score.perplexity());
        }
    }
}

/// Scores a corpus with each model, on the threads of the current rayon pool and in flat memory. All
/// models take each batch in turn, so that a pipe is read only once.
pub fn compare(models: &[Model], corpus: impl Batches) -> Result<Vec<CorpusScore>> {
    let mut results = vec![CorpusScore::default(); models.len()];
    let mut sample = Sample::default();
    parallel::in_order(
        sample.watch(corpus),
        &mut parallel::per_thread(|| models.iter().map(Model::scorer).collect::<Vec<_>>()),
        |scorers, batch| Ok(scorers.iter_mut().map(|scorer| timed(scorer, &batch)).collect::<Vec<_>>()),
        |by_model| {
            for (result, (scores, time)) in results.iter_mut().zip(by_model) {
                result.add(&scores, time);
            }
            Ok(())
        },
    )?;
    for (model, result) in models.iter().zip(&mut results) {
        model.check()?;
        ensure!(result.total.tokens > 0, Error::input("there is no text to score"));
        result.warning = model.diagnose(result.total, &sample);
    }
    Ok(results)
}

fn timed(scorer: &mut Scorer, batch: &Batch) -> (Vec<Score>, Duration) {
    let start = Instant::now();
    let scores = scorer.score_all(batch.texts()).to_vec();
    (scores, start.elapsed())
}
