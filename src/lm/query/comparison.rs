//! Several models on the same corpus.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::encoded::Encoded;
use super::quantiles::Quantiles;
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::{Model, Sample, Score, Scorer, WordId};
use crate::parallel;
use crate::text::{Encoder, MARKS, Preprocessing, Resolve};

/// How one model fares on a corpus.
#[derive(Clone, Debug, Default)]
pub struct CorpusScore {
    /// The totals of all documents.
    pub total: Score,
    /// The size of the text, with one byte for each line's end.
    pub bytes: u64,
    /// What it takes to spell the unknown tokens: a byte for each of theirs, and one to end each.
    pub spelling_bytes: u64,
    /// What scoring took, summed over threads.
    pub time: Duration,
    /// What [`Model::diagnose`] says of the corpus.
    pub warning: Option<Message>,
    perplexities: Quantiles,
    skips_repeats: bool,
}

impl CorpusScore {
    /// What the text costs under the model, which can be compared between models with any units and vocabularies. An unknown
    /// token costs what `<unk>` does, and then 8 bits for each of its [`spelling_bytes`](Self::spelling_bytes).
    ///
    /// It is not a number for a model of distinct symbols, which scores only part of a text.
    pub fn bits_per_byte(&self) -> f64 {
        let bits = -self.total.log10 * std::f64::consts::LOG2_10 + 8.0 * self.spelling_bytes as f64;
        if self.skips_repeats { f64::NAN } else { bits / self.bytes as f64 }
    }

    /// The number of documents.
    pub fn documents(&self) -> u64 {
        self.perplexities.count()
    }

    /// A perplexity that at least this percentage of the documents do not exceed, to within 0.05%.
    pub fn percentile(&self, percent: impl Into<f64>) -> f64 {
        self.perplexities.percentile(percent.into())
    }

    fn add(&mut self, batch: BatchScore) {
        self.time += batch.time;
        self.bytes += batch.bytes;
        self.spelling_bytes += batch.spelling_bytes;
        for score in batch.scores {
            self.total += score;
            self.perplexities.add(score.perplexity());
        }
    }
}

/// Scores a corpus with each model, on the threads of the current rayon pool and in flat memory. All
/// models take each batch in turn, so that a pipe is read only once.
pub fn compare(models: &[Model], corpus: impl Batches) -> Result<Vec<CorpusScore>> {
    let empty = |model: &Model| CorpusScore { skips_repeats: model.preprocessing().distinct, ..CorpusScore::default() };
    let mut results = models.iter().map(empty).collect_vec();
    let mut sample = Sample::default();
    parallel::in_order(
        sample.watch(corpus),
        &mut parallel::per_thread(|| models.iter().map(Meter::new).collect::<Vec<_>>()),
        |meters, batch| Ok(meters.iter_mut().map(|meter| meter.score(&batch)).collect::<Vec<_>>()),
        |by_model| {
            for (result, batch) in results.iter_mut().zip(by_model) {
                result.add(batch);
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

/// What to tell whoever compares the results of these models, if their perplexities cannot be compared.
pub fn comparison_warning(models: &[Model], results: &[CorpusScore]) -> Option<Message> {
    let loses = |model: &Model| {
        let Preprocessing { lowercase, normalise, distinct, .. } = *model.preprocessing();
        (lowercase, normalise, distinct)
    };
    let counts = results.iter().map(|result| (result.total.tokens, result.total.oov));
    let text = if !models.iter().map(loses).all_equal() {
        "no column compares fairly, since some of these models change the text more than others, as by lowercasing it"
    } else if !counts.clone().map(|(tokens, _)| tokens).all_equal() {
        "perplexities do not compare, since these models cut the text into different tokens; compare bits_per_byte"
    } else if !counts.clone().all_equal() {
        "perplexities do not compare, since these models know different words; compare bits_per_byte"
    } else {
        return None;
    };
    Some(Message::new(text))
}

struct BatchScore {
    scores: Vec<Score>,
    time: Duration,
    bytes: u64,
    spelling_bytes: u64,
}

/// Gives each symbol its size in place of an id, counted from past the marks.
struct Sizes<'a>(&'a Preprocessing);

impl Resolve for Sizes<'_> {
    fn id(&mut self, symbol: &[u8]) -> u32 {
        (MARKS.len() + self.0.size_of(symbol)) as u32
    }

    #[inline(always)]
    fn push_word(&mut self, text: &[u8], length: usize, ids: &mut Vec<u32>) {
        ids.push(self.id(&text[..length]));
    }
}

/// One thread's means of scoring with one model.
struct Meter<'a> {
    scorer: Scorer<'a>,
    sizer: Encoder<Sizes<'a>>,
    sizes: Encoded,
}

impl<'a> Meter<'a> {
    fn new(model: &'a Model) -> Self {
        let preprocessing = model.preprocessing();
        Self {
            scorer: model.scorer(),
            sizer: Encoder::new(preprocessing, Sizes(preprocessing)),
            sizes: Encoded::default(),
        }
    }

    fn score(&mut self, batch: &Batch) -> BatchScore {
        let start = Instant::now();
        let scores = self.scorer.score_all(batch.texts()).to_vec();
        let time = start.elapsed();
        let bytes = batch.texts().map(|text| text.len() + usize::from(!text.ends_with(b"\n"))).sum::<usize>() as u64;
        let mut spelling_bytes = 0;
        if scores.iter().any(|score| score.oov > 0) {
            self.sizes.fill(&mut self.sizer, batch.texts());
            let unknown = self.scorer.words().iter().zip(&self.sizes.ids).filter(|&(&word, _)| word == WordId::UNKNOWN);
            spelling_bytes = unknown.map(|(_, &size)| u64::from(size).saturating_sub(MARKS.len() as u64) + 1).sum();
        }
        BatchScore { scores, time, bytes, spelling_bytes }
    }
}
