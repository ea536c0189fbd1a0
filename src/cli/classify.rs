use std::ffi::OsString;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::flags::{InputFlags, choice};
use super::input::Reading;
use super::job::{OutputFlags, Source};
use super::rows::Table;
use crate::classify::{Classifier, CorpusRules, Decision, Prediction, Prior, Shares};
use crate::corpus::{Batch, Options, write_cell};
use crate::filter::Labelling;
use crate::filter::rows::Notation;
use crate::store::{Guard, Output};

/// Gives each document a label, and a probability for each class
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("whole_or_streamed").args(["annotate", "expect_shares"])))]
#[command(
    after_help = "Examples:\n  echo 'What a fine film' | gramlet classify reviews.gram\n  gramlet classify reviews.gram crawl/ --annotate --split -o by-label/"
)]
pub struct Classify {
    /// The classifier
    model: PathBuf,
    /// Files or folders [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// Gives the K likeliest labels with their probabilities, in place of a column per class
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Chooses among these labels alone, as in nl,af
    #[arg(long, value_name = "LABELS")]
    only: Vec<String>,
    /// Cuts each document into stretches with a label each, and gives their offsets
    #[arg(long, conflicts_with_all = ["top", "by_author", "expect_shares", "details", "submission", "annotate", "split"])]
    spans: bool,
    #[command(flatten)]
    deciding: Deciding,
    /// Pools each author's documents, and gives one row per author
    #[arg(long, conflicts_with_all = ["details", "reject", "annotate", "split"])]
    by_author: bool,
    /// Adds each member's own figures, such as each class's perplexity under each model
    #[arg(long)]
    details: bool,
    /// Prints only id and label, split by a space and with no header, as the CLIN29 task asks
    #[arg(long, conflicts_with_all = ["details", "json", "top", "annotate", "split"])]
    submission: bool,
    #[command(flatten)]
    output: OutputFlags,
    /// Makes a folder for each label inside the output folder
    #[arg(long, requires = "output", conflicts_with = "expect_shares")]
    split: bool,
    #[command(flatten)]
    input: InputFlags,
}

/// The flags that `classify` and `evaluate` share.
#[derive(clap::Args)]
pub struct Deciding {
    /// Answers ? for text that fits no class, at the cost of this share of familiar text, such as 0.05
    #[arg(long, value_name = "R", value_parser = parse_share)]
    pub reject: Option<f64>,
    /// Answers ? if no class has this probability
    #[arg(long, default_value_t = 0.0, hide_default_value = true, value_name = "P", value_parser = parse_probability)]
    pub min_confidence: f64,
    /// How likely each class is before a document is read
    #[arg(long, default_value = "training", value_parser = choice::<Prior>())]
    pub prior: Prior,
    /// Moves the threshold until the labels have these shares: even, or as in F=0.3,M=0.7
    #[arg(long, value_name = "SHARES")]
    pub expect_shares: Option<Shares>,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("a share is from 0 to below 1, such as 0.05")
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|probability| (0.0..=1.0).contains(probability)).ok_or("a probability is from 0 to 1")
}

fn add_submission_line(id: impl Display, label: &str, lines: &mut Vec<u8>) {
    write_cell(&format!("{id} {label}"), lines);
    lines.push(b'\n');
}

impl Classify {
    pub fn run(self, guard: Guard) -> Result<()> {
        let classifier = Classifier::open(&self.model)?;
        let mut predictor = classifier.predictor(self.deciding.prior).with_details(self.details);
        if let Some(share) = self.deciding.reject {
            predictor = predictor.rejecting(share)?;
        }
        if !self.only.is_empty() {
            predictor = predictor.only(&self.only)?;
        }
        let labelling =
            Labelling { predictor, top: self.top, min_confidence: self.deciding.min_confidence, spans: self.spans };
        let rules = CorpusRules { by_author: self.by_author, shares: self.deciding.expect_shares.clone() };
        if !rules.are_empty() {
            return self.write_decisions(&labelling, &rules, self.output.create(&guard)?);
        }
        if self.submission {
            classifier.check_single_label("submission")?;
            return self.write_submission(&labelling, self.output.create(&guard)?);
        }
        let source = Source { model: &self.model, arguments: &self.inputs, options: self.input.options() };
        self.output.run(source, guard, self.split, |job| job.classify(&labelling)).map(drop)
    }

    fn write_submission(&self, labelling: &Labelling, output: Output) -> Result<()> {
        let corpus = Reading::streaming(&self.inputs, &self.input.options())?;
        let (labels, min_confidence) = (labelling.predictor.labels(), labelling.min_confidence);
        let lines = |batch: &Batch, predictions: Vec<Prediction>| {
            let mut lines = Vec::new();
            for (document, prediction) in batch.documents().zip(predictions) {
                add_submission_line(batch.id(&document), prediction.label(labels, min_confidence), &mut lines);
            }
            Ok(lines)
        };
        let mut text = output.into_text()?;
        labelling.predictor.predict_corpus(corpus, lines, |lines| text.write(&lines))?;
        Ok(text.commit()?)
    }

    /// For results that are written when all documents have been read.
    fn write_decisions(&self, labelling: &Labelling, rules: &CorpusRules, output: Output) -> Result<()> {
        let names = ["id".to_owned()].into_iter().chain(labelling.figures().into_iter().map(|(name, _)| name));
        let table = Table::new(Notation::for_table(&output, self.output.style.json)?, names);
        let labels = labelling.predictor.labels();
        let mut rows = if self.submission { table.rows() } else { table.rows_after_header() };
        let corpus = Reading::new(&self.inputs, &Options { labelled: self.by_author, ..self.input.options() })?;
        for Decision { id, prediction } in labelling.predictor.decide_corpus(corpus, rules)? {
            if self.submission {
                add_submission_line(&id, prediction.label(labels, labelling.min_confidence), &mut rows.bytes);
            } else {
                labelling.write(&prediction, rows.text(&id));
            }
        }
        Ok(output.write_text(|out| Ok(out.write_all(&rows.bytes)?))?)
    }
}
