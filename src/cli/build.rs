use std::ffi::OsString;
use std::io::IsTerminal;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};

use super::flags::{InputFlags, choice};
use super::input::Reading;
use super::limits::LimitFlags;
use super::models::Splitting;
use super::output::OutputPath;
use super::shaping::Shaping;
use super::{note, wrong_usage};
use crate::lm::{Builder, Settings};
use crate::store::Guard;
use crate::text::{Preprocessing, Unit};

/// Builds a language model from text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet build corpus.txt.gz --order 5 -o corpus.gram")]
pub struct Build {
    /// Files or folders; each line of a document is a sentence [default: standard input]
    #[arg(value_name = "TEXT")]
    inputs: Vec<OsString>,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    /// The length of the longest n-gram, from 1 to 20
    #[arg(long, default_value_t = Settings::default().order, value_name = "N")]
    order: usize,
    /// What to count
    #[arg(long, default_value = "word", value_parser = choice::<Unit>())]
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
    shaping: Shaping,
    #[command(flatten)]
    splitting: Splitting,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Build {
    pub fn run(self, guard: Guard) -> Result<()> {
        let builder = self.builder()?;
        let mut documents = 0;
        let corpus = Reading::new(&self.inputs, &self.input.options())?;
        let corpus = corpus.inspect(|batch| documents += batch.as_ref().map_or(0, |batch| batch.len() as u64));
        let estimate = builder.write(corpus, guard.create(&self.output)?)?;
        if std::io::stderr().is_terminal() {
            self.summarise(documents, &estimate.ngrams);
        }
        Ok(())
    }

    fn builder(&self) -> Result<Builder> {
        let builder = Builder {
            preprocessing: Preprocessing {
                unit: self.unit,
                tokenise: self.tokenise,
                lowercase: self.lowercase,
                pieces: self.splitting.pieces()?,
                normalise: self.splitting.normalise,
                ..Preprocessing::default()
            },
            settings: Settings { order: self.order, prune: self.prune.clone(), ..Settings::default() },
            vocabulary: self.shaping.vocabulary()?,
            max_size: self.shaping.max_size,
            layout: self.shaping.layout(),
            limits: self.limits.limits(),
        };
        builder.validate().map_err(wrong_usage)?;
        Ok(builder)
    }

    fn summarise(&self, documents: u64, ngrams: &[u64]) {
        let total = HumanCount(ngrams.iter().sum());
        note(format_args!(
            "{} documents; {} unigrams, and {total} n-grams up to order {}",
            HumanCount(documents),
            HumanCount(ngrams[0]),
            ngrams.len()
        ));
        let path = self.output.as_ref();
        if let Some(file) = path.metadata().ok().filter(|file| file.is_file()) {
            note(format_args!("wrote {}, {}", path.display(), HumanBytes(file.len())));
        }
    }
}
