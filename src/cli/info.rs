use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::rows::{Style, Table};
use crate::classify::Classifier;
use crate::lm::Model;
use crate::store::ModelFile;

/// Describes a language model or a classifier
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet info corpus.gram --verify")]
pub struct Info {
    /// The model
    file: PathBuf,
    /// Checks every byte against the file's checksums
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    style: Style,
}

impl Info {
    pub fn run(self) -> Result<()> {
        let file = ModelFile::open(&self.file)?;
        let mut facts = vec![
            ("kind".into(), file.kind().into()),
            ("format_version".into(), file.version().to_string()),
            ("bytes".into(), file.bytes().to_string()),
        ];
        if self.verify {
            file.verify()?;
            facts.push(("verified".into(), "true".into()));
        }
        facts.extend(if file.kind() == "classifier" {
            Classifier::from_file(file)?.describe()
        } else {
            describe(&Model::from_file(file)?)
        });
        let table = Table::new(self.style, ["property", "value"]);
        let mut rows = table.rows();
        for (property, value) in facts {
            rows.text(&property).text(&value);
        }
        rows.print()
    }
}

fn describe(model: &Model) -> Vec<(String, String)> {
    let view = model.view();
    let mut facts = vec![
        ("order".into(), model.order().to_string()),
        ("unit".into(), view.unit.to_string()),
        ("tokenise".into(), view.tokenise.to_string()),
        ("lowercase".into(), view.lowercase.to_string()),
    ];
    facts.extend((!model.prune().is_empty()).then(|| ("prune".into(), model.prune().iter().join(","))));
    facts.extend(model.ngrams().iter().zip(1..).map(|(count, order)| (format!("ngrams_{order}"), count.to_string())));
    for (discounts, order) in model.discounts().iter().zip(1..) {
        let origin = if discounts.fallback { " (fallback)" } else { "" };
        facts.push((format!("discounts_{order}"), format!("{}{origin}", discounts.amounts.iter().join(","))));
    }
    facts
}
