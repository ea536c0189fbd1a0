use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::flags::{InputFlags, SkipgramFlags};
use super::input::Reading;
use super::output::OutputPath;
use crate::store::Guard;

/// Trains fastText word vectors on raw text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet vectors novels/ tweets.jsonl --lowercase -o words.vec")]
pub struct Vectors {
    /// Files or folders [default: standard input]
    #[arg(value_name = "TEXT")]
    inputs: Vec<OsString>,
    /// The .vec file to write
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    #[command(flatten)]
    skipgram: SkipgramFlags,
    #[command(flatten)]
    input: InputFlags,
}

impl Vectors {
    pub fn run(self, guard: Guard) -> Result<()> {
        let mut corpus = Reading::new(&self.inputs, &self.input.options())?;
        let file = guard.create(&self.output)?;
        let skipgram = self.skipgram.skipgram();
        let vectors = skipgram.train(&mut corpus)?;
        ensure!(
            !vectors.words.is_empty(),
            "no word occurs {} times; give more text, or lower --min-count",
            skipgram.min_count
        );
        Ok(file.write_text(|mut out| vectors.write(&mut out))?)
    }
}
