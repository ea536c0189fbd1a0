use std::path::PathBuf;

use anyhow::Result;

use super::models::Opening;
use super::rows::Printer;
use crate::lm::{Generation, Successors};

/// Draws sentences from a language model, one a line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet generate corpus.gram --count 5 --prompt \"the red\"")]
pub struct Generate {
    /// The language model: .gram, ARPA or a KenLM binary
    model: PathBuf,
    /// How many sentences to draw
    #[arg(long, default_value_t = 1, value_name = "N")]
    count: u64,
    /// Decides the draws
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// The start of each sentence
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    #[command(flatten)]
    opening: Opening,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let Self { model, count, seed, prompt, opening } = self;
        let mut printer = Printer::default();
        let print = |sentences: Vec<String>| printer.print((sentences.join("\n") + "\n").as_bytes());
        Ok(Successors::new(&opening.open(&model)?)?.generate(&Generation { count, seed, prompt }, print)?)
    }
}
