use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::input::Reading;
use super::rows::{Printer, Style, Table, write_cell};
use crate::classify::{Classifier, Prior};
use crate::corpus::Options;

/// Gives each document a label, and a probability for each class
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'What a fine film' | gramlet classify reviews.gram")]
pub struct Classify {
    /// The classifier
    model: PathBuf,
    /// Files or folders [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// How likely each class is before a document is read
    #[arg(long, default_value = "training")]
    prior: Prior,
    /// Adds each member's own figures, such as each class's perplexity under each model
    #[arg(long)]
    details: bool,
    /// Prints only id and label, split by a space and with no header, as the CLIN29 task asks
    #[arg(long, conflicts_with_all = ["details", "json"])]
    submission: bool,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    options: Options,
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let classifier = Classifier::open(&self.model)?;
        let labels = classifier.labels();
        let names = ["id".into(), "label".into()].into_iter().chain(labels.iter().map(|label| format!("p_{label}")));
        let table =
            Table::new(self.style, names.chain(if self.details { classifier.detail_names() } else { Vec::new() }));
        let mut printer = if self.submission { Printer::default() } else { table.printer() };
        classifier.predictor(self.prior).with_details(self.details).predict_corpus(
            Reading::streaming(&self.inputs, &self.options)?,
            |batch, predictions| {
                let mut rows = table.rows();
                for (document, prediction) in batch.documents().zip(predictions) {
                    let (id, label) = (batch.id(&document), &labels[prediction.class]);
                    if self.submission {
                        write_cell(&format!("{id} {label}"), &mut rows.bytes);
                        rows.bytes.push(b'\n');
                        continue;
                    }
                    rows.id(id).text(label);
                    prediction.probabilities.iter().for_each(|&probability| _ = rows.probability(probability));
                    prediction.details.iter().for_each(|&detail| _ = rows.number(detail));
                }
                Ok(rows.bytes)
            },
            |rows| printer.print(&rows),
        )?;
        printer.finish()
    }
}
