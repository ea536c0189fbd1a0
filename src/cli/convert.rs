use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::limits::LimitFlags;
use super::models::{self, Preparation};
use super::output::Destination;
use crate::classify::{self, Classifier};
use crate::lm::Loader;
use crate::store::Guard;

/// Converts a language model between ARPA and .gram, or takes one out of a classifier
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet convert corpus.arpa.gz -o corpus.gram\n  gramlet convert reviews.gram --class pos --member word2 -o pos.arpa"
)]
pub struct Convert {
    /// The model to read
    input: PathBuf,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: Destination,
    /// The class whose model is taken out of a classifier
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["unit", "pieces", "normalise"])]
    class: Option<String>,
    /// Which of the class's models, by the name that `info` gives
    #[arg(long, value_name = "NAME", requires = "class")]
    member: Option<String>,
    #[command(flatten)]
    preparation: Preparation,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Convert {
    pub fn run(self, guard: Guard) -> Result<()> {
        let loader = self.preparation.loader(self.limits.limits())?;
        let file = guard.create(&self.output)?;
        if !file.is_arpa() {
            file.check_gram()?;
        }
        let Some(class) = &self.class else {
            let is_classifier = Loader::own_file(&self.input)?.is_some_and(|file| file.kind() == classify::KIND);
            ensure!(
                !is_classifier,
                "{} is a classifier; name the class whose language model you want with --class",
                self.input.display()
            );
            if !file.is_arpa() {
                return Ok(loader.convert(&self.input, file).map(models::warn).map(drop)?);
            }
            let model = models::warn(loader.inspect(&self.input)?);
            return Ok(file.write_text(|mut out| model.write_arpa(&loader.limits, &mut out))?);
        };
        let classifier = Classifier::open(&self.input)?;
        let write = |mut out: &mut (dyn Write + Send)| {
            classifier.write_arpa(class, self.member.as_deref(), &loader.limits, &mut out)
        };
        if file.is_arpa() {
            Ok(file.write_text(write)?)
        } else {
            Ok(loader.convert_text(&self.input, write, file).map(drop)?)
        }
    }
}
