use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{Reading, inputs};
use super::resources::Resources;
use super::{output, usage_error};
use crate::classify::{Dataset, Training};
use crate::corpus::Options;
use crate::recipe::Recipe;

/// Trains a classifier on labelled documents
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet train reviews.csv -o reviews.gram\n  gramlet train nl=dutch.txt de=german.txt -o languages.gram"
)]
pub struct Train {
    /// Files, folders with a folder per class, or LABEL=FILE [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// The classifier to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A built-in recipe (see `gramlet recipes`) or a .toml file
    #[arg(long, default_value = "lm")]
    recipe: String,
    #[command(flatten)]
    training: TrainingFlags,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    resources: Resources,
}

/// The flags that `train` and `evaluate` share.
#[derive(clap::Args)]
pub struct TrainingFlags {
    /// Lowercases the text, here and when the classifier is used
    #[arg(long)]
    lowercase: bool,
    /// Decides the folds, and anything else that is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl TrainingFlags {
    pub fn load(&self) -> Result<Training> {
        Ok(Training { lowercase: self.lowercase, seed: self.seed })
    }
}

impl Train {
    pub fn run(self) -> Result<()> {
        if output::is_arpa(&self.output) {
            return Err(usage_error("a classifier cannot be written as ARPA; name the output *.gram"));
        }
        let recipe = Recipe::load(&self.recipe)?;
        let mut corpus = Reading::new(&self.inputs, &Options { labelled: true, ..self.options })?;
        let mut sources = inputs(&self.inputs);
        sources.push((&self.recipe).into());
        let file = output::create(&self.output, &sources)?;
        let data = Dataset::read(&mut corpus, &self.resources.limits())?;
        recipe.plan.fit(&data, &self.training.load()?, Some(file)).map(drop)
    }
}
