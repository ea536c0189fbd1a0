use anyhow::Result;
use clap::CommandFactory;

use super::Arguments;
use super::rows::Printer;

/// Prints the script that completes gramlet's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gramlet completions bash > ~/.local/share/bash-completion/completions/gramlet")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "gramlet", &mut script);
        Ok(Printer::default().print(&script)?)
    }
}
