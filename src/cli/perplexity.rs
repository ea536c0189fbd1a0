use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::flags::InputFlags;
use super::input::Reading;
use super::models::{self, Opening};
use super::rows::{Style, Table};
use crate::corpus::Batch;
use crate::lm::{Quantiles, Sample, Score, Scorer};
use crate::parallel;

const PERCENTILES: [u64; 7] = [5, 10, 25, 50, 75, 90, 95];

/// Compares language models on the same text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet perplexity small.gram large.gram --on test.txt")]
pub struct Perplexity {
    /// The language models
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Files or folders [default: standard input]
    #[arg(long, num_args = 1.., value_name = "TEXT")]
    on: Vec<OsString>,
    /// Adds each model's size, load time, and tokens per second on one thread
    #[arg(long)]
    timing: bool,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    opening: Opening,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Default)]
struct Tally {
    total: Score,
    quantiles: Quantiles,
    scoring: Duration,
}

impl Perplexity {
    pub fn run(self) -> Result<()> {
        let open = |path: &PathBuf| {
            let start = Instant::now();
            self.opening.open(path).map(|model| (model, start.elapsed()))
        };
        let models = self.models.iter().map(open).collect::<Result<Vec<_>>>()?;
        // All models take each batch in turn, so that a pipe is read only once.
        let mut tallies = vec![Tally::default(); models.len()];
        let mut sample = Sample::default();
        parallel::in_order(
            models::sampling(Reading::new(&self.on, &self.input.options())?, &mut sample),
            &mut parallel::per_thread(|| models.iter().map(|(model, _)| model.scorer()).collect::<Vec<_>>()),
            |scorers, batch| Ok(scorers.iter_mut().map(|scorer| timed(scorer, &batch)).collect::<Vec<_>>()),
            |parts| {
                for (tally, (scores, time)) in tallies.iter_mut().zip(parts) {
                    tally.scoring += time;
                    for score in scores {
                        tally.total += score;
                        tally.quantiles.add(score.perplexity());
                    }
                }
                Ok(())
            },
        )?;
        models.iter().try_for_each(|(model, _)| model.check())?;
        ensure!(tallies[0].total.tokens > 0, "there is no text to score");
        for ((path, (model, _)), tally) in self.models.iter().zip(&models).zip(&tallies) {
            models::diagnose(path, model, tally.total, &sample);
        }

        let names = ["model", "perplexity", "perplexity_excluding_oov", "tokens", "oov", "documents"]
            .map(String::from)
            .into_iter();
        let timing =
            ["bytes", "load_seconds", "tokens_per_second"].map(String::from).into_iter().filter(|_| self.timing);
        let table = Table::new(self.style, names.chain(PERCENTILES.map(|percent| format!("p{percent}"))).chain(timing));
        let mut rows = table.rows();
        for ((path, (_, loading)), Tally { total, quantiles, scoring }) in self.models.iter().zip(&models).zip(&tallies)
        {
            rows.text(&path.to_string_lossy()).number(total.perplexity()).number(total.perplexity_excluding_oov());
            rows.count(total.tokens).count(total.oov).count(quantiles.count());
            for percent in PERCENTILES {
                rows.number(quantiles.percentile(percent));
            }
            if self.timing {
                rows.count(path.metadata().map_or(0, |file| file.len()))
                    .number(loading.as_secs_f64())
                    .count((total.tokens as f64 / scoring.as_secs_f64()) as u64);
            }
        }
        Ok(rows.print()?)
    }
}

fn timed(scorer: &mut Scorer, batch: &Batch) -> (Vec<Score>, Duration) {
    let start = Instant::now();
    (scorer.score_all(batch.texts()).to_vec(), start.elapsed())
}
