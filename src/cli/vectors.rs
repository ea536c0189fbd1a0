use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::input::Reading;
use super::output::Destination;
use crate::corpus::Options;
use crate::resources::Skipgram;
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
    output: Destination,
    #[command(flatten)]
    skipgram: Skipgram,
    #[command(flatten)]
    options: Options,
}

impl Vectors {
    pub fn run(self, guard: Guard) -> Result<()> {
        let mut corpus = Reading::new(&self.inputs, &self.options)?;
        let file = guard.create(&self.output)?;
        let vectors = self.skipgram.train(&mut corpus)?;
        ensure!(
            !vectors.words.is_empty(),
            "no word occurs {} times; give more text, or lower --min-count",
            self.skipgram.min_count
        );
        file.write_text(|mut out| vectors.write(&mut out))
    }
}
