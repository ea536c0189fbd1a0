use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::{limits, parse_memory};
use crate::cli::output::Destination;
use crate::cli::{note, usage_error, warn};
use crate::lm::{ImportSettings, Loader};
use crate::store::Guard;

/// Stands in for KenLM's build_binary: ARPA to a .gram file, which KenLM itself cannot read
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    override_usage = "gramlet build_binary [OPTIONS] [probing|trie] <ARPA> <OUTPUT>",
    after_help = "Example:\n  gramlet build_binary corpus.arpa corpus.binary"
)]
pub struct BuildBinary {
    /// A layout, which makes no difference here, then the input and the output
    #[arg(required = true, num_args = 1.., value_name = "FILE")]
    operands: Vec<Destination>,
    /// Rounds probabilities to this many bits, for the same scores as KenLM's quantised trie
    #[arg(short = 'q', value_name = "BITS", value_parser = clap::value_parser!(u8).range(1..=25))]
    probability_bits: Option<u8>,
    /// Rounds back-offs to this many bits [default: as -q]
    #[arg(short = 'b', value_name = "BITS", requires = "probability_bits", value_parser = clap::value_parser!(u8).range(2..=25))]
    backoff_bits: Option<u8>,
    /// The log probability of `<unk>` if the model lacks it
    #[arg(short = 'u', default_value_t = ImportSettings::default().unknown, allow_hyphen_values = true)]
    unknown: f32,
    /// Working memory: a percentage, or a size; a bare number is KiB
    #[arg(short = 'S', value_parser = parse_memory, overrides_with = "megabytes")]
    memory: Option<u64>,
    /// Working memory in MiB
    #[arg(short = 'm', value_name = "MIB")]
    megabytes: Option<u32>,
    /// The folder for temporary files, or a prefix in it
    #[arg(short = 'T', short_alias = 't', allow_hyphen_values = true)]
    temp_prefix: Option<Destination>,
    /// Accepted, as are -p, -r and -w, and needless: they tune KenLM's layouts
    #[arg(short = 'a', short_aliases = ['p', 'r', 'w'], value_name = "VALUE", allow_hyphen_values = true)]
    tuning: Vec<OsString>,
    /// Accepted, as are -i and -v, and needless: missing marks and positive weights are always allowed
    #[arg(short = 's', short_aliases = ['i', 'v'], action = clap::ArgAction::Count)]
    lenient: u8,
}

impl BuildBinary {
    pub fn run(self, mut guard: Guard) -> Result<()> {
        let (is_trie, input, binary) = match self.operands.iter().map(AsRef::as_ref).collect::<Vec<&Path>>()[..] {
            [input, binary] => (false, input, binary),
            [layout, input, binary] if matches!(layout.to_str(), Some("probing" | "trie")) => {
                (layout.as_os_str() == "trie", input, binary)
            }
            _ => return Err(usage_error("give [probing|trie], an ARPA file, and the file to write")),
        };
        if self.probability_bits.is_some() && !is_trie {
            return Err(usage_error("-q goes with the trie layout, as in KenLM"));
        }
        let quantise = self.probability_bits.map(|bits| (bits, self.backoff_bits.unwrap_or(bits)));
        let memory = self.memory.or(self.megabytes.map(|megabytes| u64::from(megabytes) << 20));
        let loader = Loader {
            import: ImportSettings { unknown: self.unknown, quantise },
            limits: limits(memory, self.temp_prefix),
            ..Loader::default()
        };
        guard.protect([input]);
        let file = guard.create(binary)?;
        file.check_gram()?;
        warn(loader.convert(input, file)?.warnings());
        note(format_args!("wrote {} in gramlet's format, which gramlet reads and KenLM does not", binary.display()));
        eprintln!("SUCCESS");
        Ok(())
    }
}
