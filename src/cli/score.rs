use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::flags::InputFlags;
use super::job::{OutputFlags, Source};
use super::models::Opening;
use super::{note, usage_error};
use crate::filter::Scoring;
use crate::store::Guard;

/// Scores each document with a language model, and keeps the best
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet score corpus.gram documents.jsonl\n  gramlet score corpus.gram crawl.jsonl.gz --annotate --max-perplexity 500 > kept.jsonl\n  gramlet score small.gram crawl/ --against large.gram --keep 30% --annotate -o kept/"
)]
pub struct Score {
    /// The language model: .gram, ARPA or a KenLM binary
    model: PathBuf,
    /// Files or folders [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// Adds the difference in cross-entropy from this model, in bits per token; lower is more like the first
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,
    /// Keeps this share of all documents, such as 30%: those with the lowest difference, or else perplexity
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    keep: Option<f64>,
    /// Keeps only documents with at least this perplexity
    #[arg(long, value_name = "X")]
    min_perplexity: Option<f64>,
    /// Keeps only documents with at most this perplexity
    #[arg(long, value_name = "X")]
    max_perplexity: Option<f64>,
    /// Keeps only documents with at most this difference
    #[arg(long, value_name = "X", requires = "against", allow_negative_numbers = true)]
    max_difference: Option<f64>,
    /// Prints a row for each token, with its offsets in the raw text
    #[arg(long, conflicts_with_all = ["annotate", "against", "keep", "min_perplexity", "max_perplexity"])]
    per_token: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    opening: Opening,
    #[command(flatten)]
    input: InputFlags,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("a share is from 0% to 100%, such as 30% or 0.3")
}

impl Score {
    pub fn run(self, guard: Guard) -> Result<()> {
        let perplexities = self.min_perplexity.unwrap_or(0.0)..=self.max_perplexity.unwrap_or(f64::INFINITY);
        if perplexities.is_empty() {
            return Err(usage_error("no perplexity lies between --min-perplexity and --max-perplexity"));
        }
        let model = self.opening.open(&self.model)?;
        let against = self.against.as_ref().map(|path| self.opening.open(path)).transpose()?;
        let scoring = Scoring {
            model: &model,
            against: against.as_ref(),
            perplexities,
            max_difference: self.max_difference,
            keep: self.keep,
            per_token: self.per_token,
            limits: self.opening.limits.limits(),
        };
        let source = Source { model: &self.model, arguments: &self.inputs, options: self.input.options() };
        let summary = self.output.run(source, guard, false, |job| job.score(&scoring))?;
        if scoring.filters() {
            let measure = if against.is_some() { "difference" } else { "perplexity" };
            let threshold = summary.threshold.map(|threshold| format!(", up to a {measure} of {threshold:.6}"));
            note(format_args!(
                "kept {} of {} documents{}",
                summary.kept,
                summary.documents,
                threshold.unwrap_or_default()
            ));
        }
        Ok(())
    }
}
