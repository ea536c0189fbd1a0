//! The flags for memory and temporary space.

use super::output::Destination;
use crate::store::Limits;

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub struct LimitFlags {
    /// Working memory, such as 512M or 2G; the rest goes to disk [default: 3/4 of what is free]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size(text, 1))]
    memory: Option<u64>,
    /// The folder for what does not fit in memory [default: the system's]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<Destination>,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits { memory: self.memory, temp_dir: self.temp_dir.as_ref().map(|folder| folder.as_ref().into()) }
    }
}

/// Reads `1.5G`, `512MiB` and the like, in powers of 1024. A bare number counts `bare_unit`s.
pub fn parse_size(text: &str, bare_unit: u64) -> Result<u64, String> {
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match suffix.to_ascii_uppercase().trim_end_matches('B').trim_end_matches('I') {
        "" => Some(if suffix.is_empty() { bare_unit } else { 1 }),
        prefix => ["K", "M", "G", "T"].iter().position(|known| *known == prefix).map(|power| 1024 << (10 * power)),
    };
    let number = number.trim().parse::<f64>().ok().filter(|&number| number > 0.0);
    number
        .zip(unit)
        .map(|(number, unit)| (number * unit as f64) as u64)
        .ok_or_else(|| "a size looks like 512M or 2G".into())
}
