use std::path::PathBuf;

use anyhow::Result;

use super::output;
use super::resources::Resources;
use crate::lm::Model;

/// Converts a language model between ARPA and .gram
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet convert corpus.gram -o corpus.arpa.gz")]
pub struct Convert {
    /// The model to read
    input: PathBuf,
    /// The model to write; a name like *.arpa or *.arpa.gz gives ARPA
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    resources: Resources,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let file = output::create(&self.output, &[(&self.input).into()])?;
        let model = Model::open(&self.input)?;
        if output::is_arpa(&self.output) {
            output::write_text(file, |mut out| model.write_arpa(&self.resources.limits(), &mut out))
        } else {
            model.file().save(file)
        }
    }
}
