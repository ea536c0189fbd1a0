use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::flags::InputFlags;
use super::input::Reading;
use super::models::Opening;
use super::rows::{Style, Table};
use crate::corpus::Batch;
use crate::lm::{Scorer, Successors};
use crate::parallel;

const MAX_ROWS: usize = 4096;

/// Gives the likeliest next tokens after each line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo \"the red\" | gramlet next corpus.gram --top 5")]
pub struct Next {
    /// The language model: .gram, ARPA or a KenLM binary
    model: PathBuf,
    /// Files or folders; each document is the start of a sentence [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// How many tokens to give
    #[arg(long, default_value = "10", value_name = "K")]
    top: NonZeroUsize,
    /// Gives only tokens that start with this
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", allow_hyphen_values = true)]
    prefix: String,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    opening: Opening,
    #[command(flatten)]
    input: InputFlags,
}

impl Next {
    pub fn run(self) -> Result<()> {
        let model = self.opening.open(&self.model)?;
        let successors = Successors::new(&model)?;
        let table = Table::new(self.style, ["id", "rank", "token", "log10"]);
        let mut printer = table.printer();
        let answer = |scorer: &mut Scorer, batch: Batch| {
            let mut rows = table.rows();
            for document in batch.documents() {
                let tokens = successors.top(&scorer.state_after(document.text), self.top.get(), &self.prefix);
                for (token, rank) in tokens.iter().zip(1_usize..) {
                    let spelling = String::from_utf8_lossy(successors.spelling(token.id));
                    rows.id(batch.id(&document)).count(rank).text(&spelling).number(token.log10.into());
                }
            }
            model.check().map(|()| rows.bytes)
        };
        // So that the rows of a batch take little memory, however many are asked for.
        let max_documents = (MAX_ROWS / self.top).max(1);
        let corpus = Reading::streaming(&self.inputs, &self.input.options())?;
        let batches = corpus.map_ok(|batch| batch.split(max_documents)).flatten_ok();
        parallel::in_order(batches, &mut parallel::per_thread(|| model.scorer()), answer, |rows| printer.print(&rows))?;
        Ok(printer.finish()?)
    }
}
