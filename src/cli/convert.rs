use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::limits::LimitFlags;
use super::models::Preparation;
use super::output::OutputPath;
use super::shaping::Shaping;
use super::warn;
use crate::classify::{self, Classifier};
use crate::lm::Loader;
use crate::store::Guard;

/// Converts a language model from ARPA, .gram or a KenLM trie to ARPA or .gram, or takes one out of a classifier
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet convert corpus.arpa.gz -o corpus.gram\n  gramlet convert reviews.gram --class pos --member word2 -o pos.arpa"
)]
pub struct Convert {
    /// The model to read
    input: PathBuf,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    /// The class whose model is taken out of a classifier
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["unit", "pieces", "normalise"])]
    class: Option<String>,
    /// Which of the class's models, by the name that `info` gives
    #[arg(long, value_name = "NAME", requires = "class")]
    member: Option<String>,
    #[command(flatten)]
    shaping: Shaping,
    #[command(flatten)]
    preparation: Preparation,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Convert {
    pub fn run(self, guard: Guard) -> Result<()> {
        let output = guard.create(&self.output)?;
        let loader = self.shaping.apply(self.preparation.loader(self.limits.limits())?)?;
        if let Some(class) = &self.class {
            return Ok(Classifier::open(&self.input)?.extract(class, self.member.as_deref(), &loader, output)?);
        }
        let is_classifier = Loader::gram_file(&self.input)?.is_some_and(|file| file.kind() == classify::KIND);
        ensure!(
            !is_classifier,
            "{} is a classifier; name the class whose language model you want with --class",
            self.input.display()
        );
        warn(loader.convert(&self.input, output)?.warnings());
        Ok(())
    }
}
