use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;

use maud::html;

use super::flags::{InputFlags, choice};
use super::input::Reading;
use super::output::OutputPath;
use super::rows::{Printer, Style, Table};
use crate::classify::{Classifier, Explainer, Prior};
use crate::corpus::Batches;
use crate::evaluate::html::{self, visible};
use crate::store::Guard;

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
    html: Option<OutputPath>,
    /// Colours the documents even if the output is no terminal; otherwise that gets a row per span
    #[arg(long, alias = "color", conflicts_with = "json")]
    colour: bool,
    /// With no documents, how many n-grams to list for each class and member
    #[arg(long, default_value_t = 20, value_name = "N", conflicts_with = "inputs")]
    top: usize,
    /// How likely each class is before a document is read
    #[arg(long, default_value = "training", value_parser = choice::<Prior>())]
    prior: Prior,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    input: InputFlags,
}

impl Explain {
    pub fn run(self, guard: Guard) -> Result<()> {
        let classifier = Classifier::open(&self.model)?;
        let labels = classifier.labels();
        let corpus = Reading::streaming(&self.inputs, &self.input.options())?;
        // Documents that are piped in count as given. An empty or typed standard input does not.
        let is_typed = self.inputs.is_empty() && std::io::stdin().is_terminal();
        let max_batches = if is_typed { 0 } else { usize::MAX };
        let mut corpus = corpus.take(max_batches).peekable();
        if self.inputs.is_empty() && self.html.is_none() && corpus.peek().is_none() {
            return self.list_top_features(&classifier);
        }
        if let Some(path) = &self.html {
            let file = guard.create(path)?;
            return Ok(file.write_text(|out| {
                html::write(&html::page_start("Explanations"), out)?;
                self.explain_all(&classifier, corpus, &Form::Html, out)?;
                Ok(out.write_all(html::PAGE_END.as_bytes())?)
            })?);
        }
        let shows_colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let is_coloured = self.colour || (shows_colour && !self.style.json);
        let mut columns = Vec::from(["id", "label", "start", "end", "span"].map(String::from));
        columns.extend(labels.iter().map(|label| format!("score_{label}")));
        let table = Table::new(self.style, columns);
        let (form, printer) =
            if is_coloured { (Form::Colour, Printer::coloured()) } else { (Form::Rows(&table), table.printer()) };
        let mut out = Stdout(printer);
        self.explain_all(&classifier, corpus, &form, &mut out)?;
        Ok(out.0.finish()?)
    }

    fn explain_all(
        &self,
        classifier: &Classifier,
        corpus: impl Batches,
        form: &Form,
        out: &mut (dyn Write + Send),
    ) -> crate::Result<()> {
        let labels = classifier.labels();
        let write = |id: &str, explainer: Explainer, out: &mut dyn Write| form.write(id, explainer, labels, out);
        classifier.predictor(self.prior).explain_corpus(corpus, form.expansion(labels.len()), write, out)
    }

    fn list_top_features(&self, classifier: &Classifier) -> Result<()> {
        let table = Table::new(self.style, ["label", "member", "ngram", "strength"]);
        let features = classifier.top_features(self.top)?;
        anyhow::ensure!(
            !features.is_empty() || self.top == 0,
            "this classifier has no n-grams to list; only language models and linear learners do"
        );
        let mut rows = table.rows();
        for feature in features {
            rows.text(&classifier.labels()[feature.class])
                .text(&feature.member)
                .text(&feature.ngram)
                .number(feature.strength.into());
        }
        Ok(rows.print()?)
    }
}

/// Standard output, with a table's header before the first bytes.
struct Stdout(Printer);

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.print(bytes).map(|()| bytes.len()).map_err(|error| {
            // The kind tells a reader that has gone, which is no failure.
            let kind = if let crate::ErrorKind::Io(kind) = *error.kind() { kind } else { std::io::ErrorKind::Other };
            std::io::Error::new(kind, format!("{error:#}"))
        })
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

enum Form<'a> {
    Rows(&'a Table),
    Colour,
    Html,
}

impl Form<'_> {
    /// About how many bytes of output a byte of text makes.
    fn expansion(&self, classes: usize) -> usize {
        match self {
            Self::Rows(_) => 8 + 2 * classes,
            Self::Colour | Self::Html => 16,
        }
    }

    fn write(&self, id: &str, explainer: Explainer, labels: &[String], out: &mut dyn Write) -> std::io::Result<()> {
        match self {
            Self::Rows(table) => write_rows(table, id, explainer, labels, out),
            Self::Colour => write_coloured(id, explainer, labels, out),
            Self::Html => write_html(id, explainer, labels, out),
        }
    }
}

/// A row per span, with offsets in characters, and a last row with no span for the baseline.
fn write_rows(
    table: &Table,
    id: &str,
    mut explainer: Explainer,
    labels: &[String],
    out: &mut dyn Write,
) -> std::io::Result<()> {
    let label = &labels[explainer.prediction().class];
    let mut row = table.rows();
    let baseline = explainer.try_for_each_span(|span| {
        row.text(id).text(label).count(span.characters.start).count(span.characters.end).text(span.text);
        for &score in span.scores {
            row.number(score);
        }
        out.write_all(row.bytes.drain(..).as_slice())
    })?;
    row.text(id).text(label).missing().missing().missing();
    for score in baseline {
        row.number(score);
    }
    out.write_all(&row.bytes)
}

fn write_html(id: &str, explainer: Explainer, labels: &[String], out: &mut dyn Write) -> std::io::Result<()> {
    let (heading, [winner, rival]) = html::heading(explainer.prediction(), labels);
    html::write(&html! { h3 { (id) ": " (heading) } }, out)?;
    html::write_contrast(&explainer.contrast(winner, rival), [winner, rival], labels, out)
}

/// Blue pushes towards the label, and orange towards the runner-up.
fn write_coloured(id: &str, explainer: Explainer, labels: &[String], out: &mut dyn Write) -> std::io::Result<()> {
    let paint = |text: &str, push: f64| {
        let shades = if push > 0.0 { [195, 153, 111] } else { [230, 223, 215] };
        // Level 0 is too faint to show.
        let level = (push.abs() * 3.0 + 0.6) as usize;
        match level.checked_sub(1).and_then(|index| shades.get(index)) {
            Some(shade) => format!("\x1B[38;5;16;48;5;{shade}m{}\x1B[0m", visible(text)),
            None => visible(text),
        }
    };
    let (heading, [winner, rival]) = html::heading(explainer.prediction(), labels);
    let heading = format!("{id}: {heading}");
    writeln!(out, "{} ({} / {})", visible(&heading), paint(&labels[winner], 1.0), paint(&labels[rival], -1.0))?;
    // Spaces are held back until a token follows, so that those at the end are dropped.
    let mut spaces = String::new();
    for (text, push) in explainer.contrast(winner, rival).pieces() {
        if text.trim().is_empty() {
            spaces += &visible(text);
        } else {
            write!(out, "{}{}", std::mem::take(&mut spaces), paint(text, push))?;
        }
    }
    out.write_all(b"\n\n")
}
