use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::flags::{InputFlags, choice};
use super::input::Reading;
use super::rows::{Printer, Rows, Style, Table};
use crate::classify::{Classifier, CorpusRules, Prediction, Prior, Shares};
use crate::corpus::{Id, Options, write_cell};

/// Gives each document a label, and a probability for each class
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'What a fine film' | gramlet classify reviews.gram")]
pub struct Classify {
    /// The classifier
    model: PathBuf,
    /// Files or folders [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    deciding: Deciding,
    /// Gives the K likeliest labels with their probabilities, in place of a column per class
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Answers ? if no class has this probability
    #[arg(long, default_value_t = 0.0, hide_default_value = true, value_name = "P", value_parser = parse_probability)]
    min_confidence: f64,
    /// Pools each author's documents, and gives one row per author
    #[arg(long, conflicts_with_all = ["details", "reject"])]
    by_author: bool,
    /// Adds each member's own figures, such as each class's perplexity under each model
    #[arg(long)]
    details: bool,
    /// Prints only id and label, split by a space and with no header, as the CLIN29 task asks
    #[arg(long, conflicts_with_all = ["details", "json", "top"])]
    submission: bool,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    input: InputFlags,
}

/// The flags that `classify` and `evaluate` share.
#[derive(clap::Args)]
pub struct Deciding {
    /// How likely each class is before a document is read
    #[arg(long, default_value = "training", value_parser = choice::<Prior>())]
    pub prior: Prior,
    /// Moves the threshold until the labels have these shares: even, or as in F=0.3,M=0.7
    #[arg(long, value_name = "SHARES")]
    pub expect_shares: Option<Shares>,
    /// Answers ? for text that fits no class, at the cost of this share of familiar text, such as 0.05
    #[arg(long, value_name = "R", value_parser = parse_share)]
    pub reject: Option<f64>,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("a share is from 0 to below 1, such as 0.05")
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|probability| (0.0..=1.0).contains(probability)).ok_or("a probability is from 0 to 1")
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let classifier = Classifier::open(&self.model)?;
        let labels = classifier.labels();
        let mut predictor = classifier.predictor(self.deciding.prior).with_details(self.details);
        if let Some(share) = self.deciding.reject {
            predictor = predictor.rejecting(share)?;
        }
        let rules = CorpusRules { by_author: self.by_author, shares: self.deciding.expect_shares.clone() };
        let mut columns = vec!["id".to_owned(), "label".to_owned()];
        if let Some(top) = self.top {
            columns.push("probability".to_owned());
            for rank in 2..=top.get().min(labels.len()) {
                columns.extend([format!("label_{rank}"), format!("probability_{rank}")]);
            }
        } else {
            columns.extend(labels.iter().map(|label| format!("p_{label}")));
        }
        if self.details {
            columns.extend(classifier.detail_names());
        }
        let table = Table::new(self.style, columns);
        let mut printer = if self.submission { Printer::default() } else { table.printer() };
        if rules.are_empty() {
            predictor.predict_corpus(
                Reading::streaming(&self.inputs, &self.input.options())?,
                |batch, predictions| {
                    let mut rows = table.rows();
                    for (document, prediction) in batch.documents().zip(predictions) {
                        self.write(batch.id(&document), &prediction, labels, &mut rows);
                    }
                    Ok(rows.bytes)
                },
                |rows| printer.print(&rows),
            )?;
            return Ok(printer.finish()?);
        }
        let corpus = Reading::new(&self.inputs, &Options { labelled: self.by_author, ..self.input.options() })?;
        let mut rows = table.rows();
        for decision in predictor.decide_corpus(corpus, &rules)? {
            self.write(Id::Given(&decision.id), &decision.prediction, labels, &mut rows);
        }
        Ok(printer.print(&rows.bytes)?)
    }

    fn write(&self, id: Id, prediction: &Prediction, labels: &[String], rows: &mut Rows) {
        let label = prediction.confident_class(self.min_confidence).map_or("?", |class| &labels[class]);
        if self.submission {
            write_cell(&format!("{id} {label}"), &mut rows.bytes);
            rows.bytes.push(b'\n');
            return;
        }
        rows.id(id).text(label);
        if let Some(top) = self.top {
            rows.probability(prediction.confidence());
            for (class, probability) in prediction.top(top.get()).skip(1) {
                rows.text(&labels[class]).probability(probability);
            }
        } else {
            rows.class_probabilities(&prediction.probabilities);
        }
        for &detail in prediction.details.iter() {
            rows.number(detail);
        }
    }
}
