use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use itertools::izip;

use super::flags::InputFlags;
use super::input::Reading;
use super::models::{Opening, warn_of_text};
use super::rows::{Style, Table};
use super::warn;
use crate::lm;

const FIGURES: [&str; 6] = ["model", "perplexity", "perplexity_excluding_oov", "tokens", "oov", "documents"];
const TIMING: [&str; 3] = ["bytes", "load_seconds", "tokens_per_second"];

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
    /// The percentiles of the documents' perplexities to give
    #[arg(long, alias = "percentile", value_name = "LIST", value_delimiter = ',', default_value = "5,10,25,50,75,90,95", value_parser = parse_percent)]
    percentiles: Vec<f64>,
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

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse().ok();
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("a percentile is from 0 to 100")
}

impl Perplexity {
    pub fn run(self) -> Result<()> {
        let mut models = Vec::new();
        let mut load_times = Vec::new();
        for path in &self.models {
            let start = Instant::now();
            models.push(self.opening.open(path)?);
            load_times.push(start.elapsed());
        }
        let results = lm::compare(&models, Reading::new(&self.on, &self.input.options())?)?;

        warn(lm::comparison_warning(&models, &results).as_slice());

        let percentiles = Vec::from_iter(self.percentiles.iter().map(|percent| format!("p{percent}")));
        let timing = if self.timing { &TIMING[..] } else { &[] };
        let names = FIGURES.into_iter().chain(percentiles.iter().map(String::as_str)).chain(timing.iter().copied());
        let names = names.chain(["bits_per_byte"]);
        let table = Table::new(self.style, names);
        let mut rows = table.rows();
        for (path, load_time, result) in izip!(&self.models, load_times, &results) {
            warn_of_text(path, result.warning.as_ref());
            let total = result.total;
            rows.text(&path.to_string_lossy()).number(total.perplexity()).number(total.perplexity_excluding_oov());
            rows.count(total.tokens).count(total.oov).count(result.documents());
            for &percent in &self.percentiles {
                rows.number(result.percentile(percent));
            }
            if self.timing {
                rows.count(path.metadata().map_or(0, |file| file.len()));
                rows.number(load_time.as_secs_f64());
                rows.count((total.tokens as f64 / result.time.as_secs_f64()) as u64);
            }
            rows.number(result.bits_per_byte());
        }
        Ok(rows.print()?)
    }
}
