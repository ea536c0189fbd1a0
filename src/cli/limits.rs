//! The flags for memory and temporary space.

use super::output::OutputPath;
use crate::store::{Limits, parse_size};

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct LimitFlags {
    /// Working memory, such as 512M or 2G; the rest goes to disk [default: 3/4 of what is free]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size(text, 1))]
    memory: Option<u64>,
    /// The folder for what does not fit in memory [default: the system's]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<OutputPath>,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits { memory: self.memory, temp_dir: self.temp_dir.as_ref().map(|folder| folder.as_ref().into()) }
    }
}
