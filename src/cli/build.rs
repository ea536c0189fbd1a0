use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{Reading, inputs};
use super::models::Splitting;
use super::resources::Resources;
use super::{output, usage_error};
use crate::corpus::{Batches, Options};
use crate::lm::{Builder, Settings};
use crate::text::{Unit, View};

/// Builds a language model from text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet build corpus.txt.gz --order 5 -o corpus.gram")]
pub struct Build {
    /// Files or folders; each line of a document is a sentence [default: standard input]
    #[arg(value_name = "TEXT")]
    inputs: Vec<OsString>,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The length of the longest n-gram, from 1 to 20
    #[arg(long, default_value_t = Settings::default().order, value_name = "N")]
    order: usize,
    /// What to count
    #[arg(long, default_value = "word")]
    unit: Unit,
    /// Drops n-grams seen this often or less, by order; the last number serves higher orders
    #[arg(long, value_delimiter = ',', value_name = "COUNTS")]
    prune: Vec<u32>,
    /// Takes raw text: normalises it to NFC, and makes punctuation and emoji tokens
    #[arg(long, alias = "tokenize")]
    tokenise: bool,
    /// Lowercases the text, here and when the model scores
    #[arg(long)]
    lowercase: bool,
    #[command(flatten)]
    splitting: Splitting,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    resources: Resources,
}

impl Build {
    /// For Python, whose `build` takes the same flags.
    #[cfg(feature = "python")]
    pub fn from_arguments(arguments: Vec<OsString>) -> Result<Self> {
        use clap::{Args, FromArgMatches};

        let command = Self::augment_args(clap::Command::new("build").no_binary_name(true).override_usage(""));
        Ok(Self::from_arg_matches(&command.try_get_matches_from(arguments)?)?)
    }

    pub fn run(self) -> Result<()> {
        let builder = self.builder()?;
        self.write(&builder, Reading::new(&self.inputs, &self.options)?)
    }

    /// Builds from these documents, in place of the inputs.
    #[cfg(feature = "python")]
    pub fn run_on(self, corpus: impl Batches) -> Result<()> {
        self.write(&self.builder()?, corpus)
    }

    fn builder(&self) -> Result<Builder> {
        let builder = Builder {
            view: View {
                unit: self.unit,
                tokenise: self.tokenise,
                lowercase: self.lowercase,
                pieces: self.splitting.pieces()?,
                normalise: self.splitting.normalise,
                ..View::default()
            },
            settings: Settings { order: self.order, prune: self.prune.clone(), ..Settings::default() },
            limits: self.resources.limits(),
        };
        builder.settings.validate().and(builder.view.validate()).map_err(usage_error)?;
        Ok(builder)
    }

    fn write(&self, builder: &Builder, mut corpus: impl Batches) -> Result<()> {
        let file = output::create(&self.output, &[inputs(&self.inputs), self.splitting.inputs()].concat())?;
        if output::is_arpa(&self.output) {
            output::write_text(file, |mut out| builder.write_arpa(&mut corpus, &mut out))
        } else {
            builder.build(&mut corpus, Some(file)).map(drop)
        }
    }
}
