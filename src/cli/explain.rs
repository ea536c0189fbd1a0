use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use maud::html;

use super::input::{Reading, inputs};
use super::output;
use super::rows::{Printer, Style, Table};
use crate::classify::{Classifier, Explanation, Predictor, Prior};
use crate::corpus::{Batch, Options};
use crate::evaluate::html::{explained, page, visible};
use crate::parallel;

/// Shows which spans decided each document's label; with no documents, each class's most telling n-grams
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  echo 'What a fine film' | gramlet explain reviews.gram -\n  gramlet explain reviews.gram --top 10"
)]
pub struct Explain {
    /// The classifier
    model: PathBuf,
    /// Files or folders, or - for standard input
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// Writes the coloured documents as an HTML page
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "colour"])]
    html: Option<PathBuf>,
    /// Colours the documents even if the output is no terminal; otherwise that gets a row per span
    #[arg(long, alias = "color", conflicts_with = "json")]
    colour: bool,
    /// With no documents, how many n-grams to list for each class and member
    #[arg(long, default_value_t = 20, value_name = "N", conflicts_with = "inputs")]
    top: usize,
    /// How likely each class is before a document is read
    #[arg(long, default_value = "training")]
    prior: Prior,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    options: Options,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let classifier = Classifier::open(&self.model)?;
        let labels = classifier.labels();
        let corpus = Reading::streaming(&self.inputs, &self.options)?;
        // Documents that are piped in count as given. An empty or typed standard input does not.
        let mut corpus = corpus
            .take(if self.inputs.is_empty() && std::io::stdin().is_terminal() { 0 } else { usize::MAX })
            .peekable();
        if self.inputs.is_empty() && self.html.is_none() && corpus.peek().is_none() {
            return self.list_telling(&classifier);
        }
        let explain = |predictor: &mut Predictor, batch: &Batch| {
            batch
                .documents()
                .map(|document| (batch.id(&document).to_string(), predictor.explain(document.text)))
                .collect_vec()
        };
        let predictor = || classifier.predictor(self.prior);
        if let Some(path) = &self.html {
            let file = output::create(path, &[inputs(&self.inputs), vec![(&self.model).into()]].concat())?;
            let section = |(id, explanation): (String, Explanation)| {
                html! { h3 { (heading(&id, &explanation, labels)) } (explained(&explanation, [explanation.prediction.class, explanation.runner_up()].map(|class| &*labels[class]))) }
            };
            let sections = parallel::concat(corpus, predictor, |predictor, batch| {
                Ok(explain(predictor, &batch).into_iter().map(section).collect())
            })?;
            return output::write_text(file, |out| {
                Ok(out.write_all(page("Explanations", &html! { @for section in sections { (section) } }).as_bytes())?)
            });
        }
        let is_coloured = self.colour
            || !self.style.json && std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let names = ["id", "label", "start", "end", "span"]
            .map(String::from)
            .into_iter()
            .chain(labels.iter().map(|label| format!("score_{label}")));
        let table = Table::new(self.style, names);
        let mut printer = if is_coloured { Printer::default() } else { table.printer() };
        let render = |(id, explanation): (String, Explanation)| {
            if is_coloured {
                coloured(&id, &explanation, labels).into_bytes()
            } else {
                tabulate(&table, &id, &explanation, labels)
            }
        };
        parallel::in_order(
            corpus,
            &mut parallel::per_thread(predictor),
            |predictor, batch| Ok(explain(predictor, &batch).into_iter().map(render).concat()),
            |text| printer.print(&text),
        )?;
        printer.finish()
    }

    fn list_telling(&self, classifier: &Classifier) -> Result<()> {
        let (table, telling) =
            (Table::new(self.style, ["label", "member", "ngram", "strength"]), classifier.telling_ngrams(self.top)?);
        anyhow::ensure!(
            !telling.is_empty() || self.top == 0,
            "this classifier has no n-grams to list; only language models and linear learners do"
        );
        let mut rows = table.rows();
        for telling in telling {
            rows.text(&classifier.labels()[telling.class])
                .text(&telling.member)
                .text(&telling.ngram)
                .number(telling.strength.into());
        }
        rows.print()
    }
}

fn heading(id: &str, explanation: &Explanation, labels: &[String]) -> String {
    let chance =
        |class: usize| format!("{} {:.1}%", labels[class], 100.0 * explanation.prediction.probabilities[class]);
    format!("{id}: {}, then {}", chance(explanation.prediction.class), chance(explanation.runner_up()))
}

/// A row per span, with offsets in characters, and a last row with no span for the baseline.
fn tabulate(table: &Table, id: &str, explanation: &Explanation, labels: &[String]) -> Vec<u8> {
    let (mut rows, text, label) = (table.rows(), &explanation.text, &labels[explanation.prediction.class]);
    let (mut bytes, mut characters) = (0, 0);
    let mut offset = |to: usize| {
        characters += text[std::mem::replace(&mut bytes, to)..to].chars().count();
        characters
    };
    for (span, parts) in &explanation.spans {
        rows.text(id).text(label).count(offset(span.start)).count(offset(span.end)).text(&text[span.clone()]);
        parts.iter().for_each(|&part| _ = rows.number(part));
    }
    rows.text(id).text(label).missing().missing().missing();
    explanation.baseline.iter().for_each(|&part| _ = rows.number(part));
    rows.bytes
}

/// Blue pushes towards the label, and orange towards the runner-up.
fn coloured(id: &str, explanation: &Explanation, labels: &[String]) -> String {
    let paint = |text: &str, push: f64| {
        let shades = if push > 0.0 { [195, 153, 111] } else { [230, 223, 215] };
        match shades.get(((push.abs() * 3.0 + 0.6) as usize).wrapping_sub(1)) {
            Some(shade) => format!("\x1B[38;5;16;48;5;{shade}m{}\x1B[0m", visible(text)),
            None => visible(text),
        }
    };
    let legend = [(explanation.prediction.class, 1.0), (explanation.runner_up(), -1.0)]
        .map(|(class, push)| paint(&labels[class], push));
    let text = explanation.pushes().into_iter().map(|(text, push)| paint(text, push)).join("");
    format!("{} ({})\n{}\n\n", visible(&heading(id, explanation, labels)), legend.join(" / "), text.trim_end())
}
