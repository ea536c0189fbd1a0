use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::{limits, parse_memory};
use crate::cli::output::OutputPath;
use crate::cli::{note, usage_error, warn, wrong_usage};
use crate::lm::{ImportSettings, KenlmFormat, KenlmLayout, Loader, Quantisation, TrieFormat};
use crate::store::Guard;

/// Stands in for KenLM's build_binary: ARPA or .gram to a binary that KenLM reads
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    override_usage = "gramlet build_binary [OPTIONS] [probing|trie] <ARPA> <OUTPUT>",
    after_help = "Example:\n  gramlet build_binary corpus.arpa corpus.binary"
)]
pub struct BuildBinary {
    /// A layout, then the input and the output
    #[arg(required = true, num_args = 1.., value_name = "FILE")]
    operands: Vec<OutputPath>,
    /// Rounds a trie's probabilities to this many bits
    #[arg(short = 'q', value_name = "BITS", value_parser = clap::value_parser!(u8).range(1..=25))]
    probability_bits: Option<u8>,
    /// Rounds back-offs to this many bits [default: as -q]
    #[arg(short = 'b', value_name = "BITS", requires = "probability_bits", value_parser = clap::value_parser!(u8).range(2..=25))]
    backoff_bits: Option<u8>,
    /// Moves at most this many bits of a trie's pointers into a table; 255 gives the smallest file
    #[arg(short = 'a', value_name = "BITS")]
    pointer_bits: Option<u8>,
    /// Slots per entry in a probing table
    #[arg(short = 'p', default_value_t = KenlmFormat::default().multiplier, allow_hyphen_values = true)]
    multiplier: f32,
    /// Leaves the words out of the file
    #[arg(short = 'v')]
    without_words: bool,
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
    temp_prefix: Option<OutputPath>,
    /// Accepted with a warning: no rest costs are written
    #[arg(short = 'r', value_name = "MODELS", allow_hyphen_values = true)]
    rest: Option<OsString>,
    /// Accepted, and needless: the file appears whole or not at all
    #[arg(short = 'w', value_parser = ["mmap", "after"])]
    write_method: Option<String>,
    /// Accepted, as is -i, and needless: missing marks and positive weights are always allowed
    #[arg(short = 's', short_alias = 'i')]
    lenient: bool,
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
        let format = self.format(is_trie);
        format.validate().map_err(wrong_usage)?;
        let memory = self.memory.or(self.megabytes.map(|megabytes| u64::from(megabytes) << 20));
        let loader = Loader {
            import: ImportSettings { unknown: self.unknown },
            limits: limits(memory, self.temp_prefix),
            ..Loader::default()
        };
        guard.protect([input]);
        warn(&loader.write_kenlm(input, &format, guard.create(binary)?)?);
        if self.rest.is_some() {
            note("warning: -r is not applied; sentences score the same without rest costs, and fragments differently");
        }
        if binary.extension().is_some_and(|extension| extension == "gram") {
            note("warning: the file is in KenLM's format, despite its name; `gramlet convert` writes a .gram file");
        }
        eprintln!("SUCCESS");
        Ok(())
    }

    fn format(&self, is_trie: bool) -> KenlmFormat {
        let quantisation = self.probability_bits.map(|probability_bits| Quantisation {
            probability_bits,
            backoff_bits: self.backoff_bits.unwrap_or(probability_bits),
        });
        let trie = TrieFormat { quantisation, pointer_bits: self.pointer_bits };
        let layout = if is_trie { KenlmLayout::Trie(trie) } else { KenlmLayout::Probing };
        KenlmFormat { layout, multiplier: self.multiplier, has_words: !self.without_words }
    }
}
