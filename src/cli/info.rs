use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::rows::{Printer, Style, Table};
use super::warn;
use crate::classify::{self, Classifier};
use crate::lm::{Loader, Model};

/// Describes a language model or a classifier
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet info corpus.gram --verify")]
pub struct Info {
    /// The model
    file: PathBuf,
    /// Checks every byte against the file's checksums
    #[arg(long)]
    verify: bool,
    /// Prints a language model's words instead, one a line
    #[arg(long, conflicts_with_all = ["verify", "json"])]
    words: bool,
    #[command(flatten)]
    style: Style,
}

impl Info {
    pub fn run(self) -> Result<()> {
        if self.words {
            let words = Loader::default().inspect(&self.file)?.words()?.list();
            let lines = words.iter().flat_map(|word| word.iter().chain(b"\n")).copied().collect_vec();
            return Ok(Printer::default().print(&lines)?);
        }
        let file = Loader::gram_file(&self.file)?;
        let mut properties = Vec::new();
        if let Some(file) = &file {
            properties.push(("kind".into(), file.kind().into()));
            properties.push(("format_version".into(), file.version().to_string()));
        }
        properties.push(("bytes".into(), self.file.metadata()?.len().to_string()));
        if self.verify {
            let Some(file) = &file else {
                bail!("{} is not a gramlet model, so it has no checksums to verify", self.file.display());
            };
            file.verify()?;
            properties.push(("verified".into(), "true".into()));
        }
        properties.extend(match file {
            Some(file) if file.kind() == classify::KIND => Classifier::from_file(file)?.describe(),
            Some(file) => describe(&Model::from_file(file)?),
            None => describe(&Loader::default().inspect(&self.file)?),
        });
        let table = Table::new(self.style, ["property", "value"]);
        let mut rows = table.rows();
        for (property, value) in properties {
            rows.text(&property).text(&value);
        }
        Ok(rows.print()?)
    }
}

fn describe(model: &Model) -> Vec<(String, String)> {
    warn(model.warnings());
    let preprocessing = model.preprocessing();
    let mut properties = vec![
        ("order".into(), model.order().to_string()),
        ("unit".into(), preprocessing.unit.to_string()),
        ("tokenise".into(), preprocessing.tokenise.to_string()),
        ("lowercase".into(), preprocessing.lowercase.to_string()),
    ];
    if let Some(layout) = model.layout() {
        properties.push(("layout".into(), layout.to_string()));
    }
    if let Some(style) = preprocessing.normalise {
        properties.push(("normalise".into(), style.to_string()));
    }
    if preprocessing.pieces.is_some() {
        properties.push(("pieces".into(), "true".into()));
    }
    if let Some(gap) = &preprocessing.gap {
        properties.push(("gap".into(), gap.clone()));
    }
    if !model.prune().is_empty() {
        properties.push(("prune".into(), model.prune().iter().join(",")));
    }
    for (count, order) in model.ngrams().iter().zip(1..) {
        properties.push((format!("ngrams_{order}"), count.to_string()));
    }
    for (discounts, order) in model.discounts().iter().zip(1..) {
        let origin = if discounts.fallback { " (fallback)" } else { "" };
        properties.push((format!("discounts_{order}"), format!("{}{origin}", discounts.amounts.iter().join(","))));
    }
    properties
}
