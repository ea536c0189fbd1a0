use anyhow::Result;

use super::rows::{Printer, Style, Table};
use crate::recipe::Recipe;

/// Lists the built-in recipes, or prints one to edit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet recipes lm > mine.toml")]
pub struct Recipes {
    /// The recipe to print
    name: Option<String>,
    #[command(flatten)]
    style: Style,
}

impl Recipes {
    pub fn run(self) -> Result<()> {
        if let Some(name) = self.name {
            return Ok(Printer::default().print(Recipe::load(&name)?.source.as_bytes())?);
        }
        let table = Table::new(self.style, ["recipe", "description"]);
        let mut rows = table.rows();
        for name in Recipe::names() {
            rows.text(name).text(&Recipe::load(name)?.plan.description);
        }
        Ok(rows.print()?)
    }
}
