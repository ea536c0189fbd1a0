use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{Reading, inputs};
use super::models::Preparation;
use super::resources::Resources;
use super::{note, output, usage_error};
use crate::classify::{Classifier, Dataset, Training};
use crate::corpus::{Input, Options};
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
    /// Makes the classifier of one existing language model per class instead
    #[arg(long, num_args = 1.., value_name = "LABEL=MODEL", conflicts_with_all = ["inputs", "recipe", "TrainingFlags"])]
    from_models: Vec<OsString>,
    #[command(flatten)]
    preparation: Preparation,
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
        if !self.from_models.is_empty() {
            return self.join_models();
        } else if self.preparation.is_given() {
            return Err(usage_error(
                "--unit, --pieces and --normalise go with --from-models; otherwise the recipe says how text is prepared",
            ));
        }
        let recipe = Recipe::load(&self.recipe)?;
        let mut corpus = Reading::new(&self.inputs, &Options { labelled: true, ..self.options })?;
        let mut sources = inputs(&self.inputs);
        sources.push((&self.recipe).into());
        let file = output::create(&self.output, &sources)?;
        let data = Dataset::read(&mut corpus, &self.resources.limits())?;
        recipe.plan.fit(&data, &self.training.load()?, Some(file)).map(drop)
    }

    fn join_models(&self) -> Result<()> {
        let sources = inputs(&self.from_models);
        let labelled = |input: &Input| Some((input.label.clone()?, input.path.clone()));
        let models: Vec<_> = sources
            .iter()
            .map(labelled)
            .collect::<Option<_>>()
            .ok_or_else(|| usage_error("--from-models takes LABEL=MODEL for each class"))?;
        let (loader, file) =
            (self.preparation.loader(self.resources.limits())?, output::create(&self.output, &sources)?);
        Classifier::from_models(&models, &loader, Some(file))?.1.into_iter().for_each(note);
        Ok(())
    }
}
