use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::flags::InputFlags;
use super::input::Reading;
use super::models::{Opening, warn_of_text};
use super::rows::{Rows, Style, Table};
use super::{note, usage_error};
use crate::corpus::{Batch, Options};
use crate::{lm, parallel};

const FIGURES: [&str; 4] = ["log10", "tokens", "oov", "perplexity"];

/// Scores each document with a language model
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet score corpus.gram documents.jsonl\n  gramlet score corpus.gram crawl.jsonl.gz --annotate --max-perplexity 500 > kept.jsonl"
)]
pub struct Score {
    /// The language model: .gram, ARPA or a KenLM binary
    model: PathBuf,
    /// Files or folders [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// Passes JSON Lines records through, with the scores added under one new key
    #[arg(long)]
    annotate: bool,
    /// Prints a row for each token, with its offsets in the raw text
    #[arg(long, conflicts_with_all = ["annotate", "min_perplexity", "max_perplexity"])]
    per_token: bool,
    /// The key for --annotate
    #[arg(long, default_value = "gramlet", value_name = "NAME", requires = "annotate")]
    field: String,
    /// Keeps only documents with at least this perplexity
    #[arg(long, value_name = "X")]
    min_perplexity: Option<f64>,
    /// Keeps only documents with at most this perplexity
    #[arg(long, value_name = "X")]
    max_perplexity: Option<f64>,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    opening: Opening,
    #[command(flatten)]
    input: InputFlags,
}

impl Score {
    pub fn run(self) -> Result<()> {
        let range = self.min_perplexity.unwrap_or(0.0)..=self.max_perplexity.unwrap_or(f64::INFINITY);
        let filters = self.min_perplexity.or(self.max_perplexity).is_some();
        if range.is_empty() {
            return Err(usage_error("no perplexity lies between --min-perplexity and --max-perplexity"));
        }
        let model = self.opening.open(&self.model)?;
        if self.per_token {
            return self.print_tokens(&model);
        }
        let options = Options { annotate: self.annotate.then(|| self.field.clone()), ..self.input.options() };
        let key = format!(",{}:", serde_json::to_string(&self.field)?);
        let table = if self.annotate {
            Table::new(Style { json: true }, FIGURES)
        } else {
            Table::new(self.style, ["id"].into_iter().chain(FIGURES))
        };
        let mut printer = table.printer();
        let mut sample = lm::Sample::default();
        let mut tally = Tally::default();
        let print_batch = |batch: &Batch, scores: &[lm::Score]| {
            let mut rows = table.rows();
            let mut tally = Tally { documents: batch.len(), kept: 0, total: scores.iter().copied().sum() };
            for (document, score) in batch.documents().zip(scores) {
                if filters && !range.contains(&score.perplexity()) {
                    continue;
                }
                tally.kept += 1;
                if self.annotate {
                    annotate(document.record, &key, score, &mut rows);
                } else {
                    figures(score, rows.id(batch.id(&document)));
                }
            }
            Ok((rows.bytes, tally))
        };
        let corpus = sample.watch(Reading::streaming(&self.inputs, &options)?);
        let outcome = model.score_corpus(corpus, print_batch, |(rows, part)| {
            tally.documents += part.documents;
            tally.kept += part.kept;
            tally.total += part.total;
            printer.print(&rows)
        });
        // Also when `head` has closed the output, which is how people take a first look.
        if model.check().is_ok() {
            warn_of_text(&self.model, model.diagnose(tally.total, &sample).as_ref());
        }
        outcome?;
        if filters {
            note(format_args!("kept {} of {} documents", tally.kept, tally.documents));
        }
        Ok(printer.finish()?)
    }

    fn print_tokens(&self, model: &lm::Model) -> Result<()> {
        let table = Table::new(self.style, ["id", "token", "start", "end", "log10", "length", "oov"]);
        let mut printer = table.printer();
        let mut sample = lm::Sample::default();
        let mut total = lm::Score::default();
        let score = |scorer: &mut lm::Scorer, batch: Batch| {
            let mut rows = table.rows();
            let mut total = lm::Score::default();
            for document in batch.documents() {
                for lm::LocatedToken { token, spelling, span } in scorer.locate_tokens(document.text) {
                    rows.id(batch.id(&document)).text(&spelling).count(span.start).count(span.end);
                    rows.number(token.log10.into()).count(token.length).count(u8::from(token.is_oov()));
                    total += lm::Score::of(&[token]);
                }
            }
            model.check().map(|()| (rows.bytes, total))
        };
        let corpus = sample.watch(Reading::streaming(&self.inputs, &self.input.options())?);
        parallel::in_order(corpus, &mut parallel::per_thread(|| model.scorer()), score, |(rows, part)| {
            total += part;
            printer.print(&rows)
        })?;
        warn_of_text(&self.model, model.diagnose(total, &sample).as_ref());
        Ok(printer.finish()?)
    }
}

#[derive(Default)]
struct Tally {
    documents: usize,
    kept: usize,
    total: lm::Score,
}

fn figures(score: &lm::Score, rows: &mut Rows) {
    rows.number(score.log10).count(score.tokens).count(score.oov).number(score.perplexity());
}

/// Puts the scores before the record's closing brace, and keeps every other byte.
fn annotate(record: &str, key: &str, score: &lm::Score, rows: &mut Rows) {
    let (members, closing) = record.split_at(record.rfind('}').unwrap_or(0));
    rows.bytes.extend_from_slice(members.as_bytes());
    rows.bytes.extend_from_slice(key.as_bytes());
    figures(score, rows);
    rows.bytes.pop();
    rows.bytes.extend_from_slice(closing.as_bytes());
    if !closing.ends_with('\n') {
        rows.bytes.push(b'\n');
    }
}
