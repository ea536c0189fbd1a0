use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::flags::InputFlags;
use super::input::Reading;
use super::limits::LimitFlags;
use super::models::Preparation;
use super::output::OutputPath;
use super::rows::{Style, Table};
use super::shaping::Shaping;
use super::warn;
use crate::lm::{self, Loader};
use crate::store::Guard;

/// Interpolates language models into one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet mix small.gram large.gram --tune test.txt -o mixed.gram")]
pub struct Mix {
    /// The language models: .gram, ARPA or KenLM tries
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    /// Finds the weights that suit this text best, and prints them
    #[arg(long, value_name = "TEXT", required_unless_present = "weights", conflicts_with = "weights")]
    tune: Vec<OsString>,
    /// A weight for each model, as in 0.7,0.3
    #[arg(long, value_delimiter = ',', value_name = "WEIGHTS")]
    weights: Vec<f64>,
    #[command(flatten)]
    shaping: Shaping,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    preparation: Preparation,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Mix {
    pub fn run(self, guard: Guard) -> Result<()> {
        let output = guard.create(&self.output)?;
        let loader = self.preparation.loader(self.limits.limits())?;
        let writer = self.shaping.apply(loader.clone())?;
        let is_tuned = !self.tune.is_empty();
        let weights = if is_tuned { self.tune(&loader)? } else { self.weights.clone() };
        warn(writer.mix(&self.models, &weights, output)?.warnings());
        if !is_tuned {
            return Ok(());
        }
        let table = Table::new(self.style, ["model", "weight"]);
        let mut rows = table.rows();
        for (path, weight) in self.models.iter().zip(weights) {
            rows.text(&path.to_string_lossy()).number(weight);
        }
        Ok(rows.print()?)
    }

    fn tune(&self, loader: &Loader) -> Result<Vec<f64>> {
        let models: Vec<_> = self.models.iter().map(|path| loader.open(path)).try_collect()?;
        Ok(lm::tune_weights(&models, Reading::new(&self.tune, &self.input.options())?, &loader.limits)?)
    }
}
