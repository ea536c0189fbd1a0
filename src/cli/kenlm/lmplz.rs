use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::lists::Lists;
use super::{limits, parse_memory, raw_lines};
use crate::cli::input::Reading;
use crate::cli::output::OutputPath;
use crate::cli::{note, usage_error, wrong_usage};
use crate::corpus::{Batch, Corpus};
use crate::lm::{Builder, Settings};
use crate::store::Guard;
use crate::text::{MARKS, is_space};

/// Stands in for KenLM's lmplz: text to ARPA
#[derive(clap::Args)]
#[command(
    rename_all = "snake_case",
    infer_long_args = true,
    after_help = "Example:\n  gramlet lmplz -o 5 < corpus.txt > corpus.arpa"
)]
pub struct Lmplz {
    #[command(flatten)]
    lists: Lists,
    /// The order of the model
    #[arg(short, long)]
    order: usize,
    /// Working memory: a percentage, or a size; a bare number is KiB
    #[arg(short = 'S', long, value_parser = parse_memory)]
    memory: Option<u64>,
    /// The folder for temporary files, or a prefix in it
    #[arg(short = 'T', long, allow_hyphen_values = true)]
    temp_prefix: Option<OutputPath>,
    /// The text to read [default: standard input]
    #[arg(long, allow_hyphen_values = true)]
    text: Option<OsString>,
    /// The ARPA file to write [default: standard output]
    #[arg(long, allow_hyphen_values = true)]
    arpa: Option<OutputPath>,
    /// Takes `<s>`, `</s>` and `<unk>` in the text as spaces
    #[arg(long)]
    skip_symbols: bool,
    /// Prunes every n-gram with a word that is not in this file
    #[arg(long, allow_hyphen_values = true)]
    limit_vocab_file: Option<OsString>,
    /// Gives `<unk>` its probability as if there were at least this many words
    #[arg(long, default_value_t = 0)]
    vocab_pad: u64,
    /// 0 gives `<unk>` all the mass that unigrams give up
    #[arg(long, num_args = 0..=1, default_value = "1", default_missing_value = "1", value_parser = clap::builder::BoolishValueParser::new(), action = clap::ArgAction::Set)]
    interpolate_unigrams: bool,
    /// Accepted, and needless: it tunes KenLM's buffers
    #[arg(long, aliases = ["minimum_block", "sort_block", "block_count"])]
    vocab_estimate: Vec<String>,
    /// Accepted, and needless: no comments are written
    #[arg(long)]
    verbose_header: bool,
    /// Accepted, and needless: n-grams always come sorted
    #[arg(long)]
    renumber: bool,
}

impl Lmplz {
    pub fn run(self, guard: Guard) -> Result<()> {
        if self.vocab_pad > 0 && !self.interpolate_unigrams {
            return Err(usage_error("--vocab_pad needs --interpolate_unigrams"));
        }
        let Lists { prune, discount_fallback, strays } = self.lists;
        if discount_fallback.as_ref().is_some_and(|discounts| discounts.len() > 3) {
            return Err(usage_error("--discount_fallback takes at most three discounts"));
        }
        for stray in strays {
            note(format_args!("warning: {stray:?} belongs to no flag, and is passed over as in KenLM"));
        }
        let word_list = self.limit_vocab_file.filter(|name| !name.is_empty());
        let mut settings = Settings {
            order: self.order,
            prune: prune.into_iter().map(|count| count.try_into().unwrap_or(u32::MAX)).collect(),
            interpolate_unigrams: self.interpolate_unigrams,
            vocab_pad: self.vocab_pad,
            vocabulary: word_list.as_deref().map(Path::new).map(read_words).transpose()?,
            ..Settings::default()
        };
        if let Some(given @ [.., last]) = discount_fallback.as_deref() {
            settings.fallback_discounts = std::array::from_fn(|index| *given.get(index).unwrap_or(last));
        }
        settings.validate().map_err(wrong_usage)?;
        let builder = Builder { settings, limits: limits(self.memory, self.temp_prefix), ..Builder::default() };
        let text = self.text.as_slice();
        let corpus = Reading::streaming(text, &raw_lines())?
            .map_ok(|batch| if self.skip_symbols { without_marks(&batch) } else { batch });
        let file = guard.create(self.arpa.as_ref().map_or(Path::new("-"), AsRef::as_ref))?;
        let estimate = file.write_text(|out| builder.write_bare_arpa(corpus, out))?;
        let fallbacks = (1..).zip(&estimate.discounts).filter(|(_, discounts)| discounts.fallback);
        let orders = fallbacks.map(|(order, _)| order).join(", ");
        if !orders.is_empty() && discount_fallback.is_none() {
            note(format_args!("the counts give no discounts for order {orders}, so 0.5, 1 and 1.5 were used"));
        }
        Ok(())
    }
}

fn read_words(path: &Path) -> Result<HashSet<Vec<u8>>> {
    let mut words = HashSet::new();
    for batch in Corpus::open([path], raw_lines())? {
        words.extend(batch?.texts().flat_map(|line| line.split(|&byte| is_space(byte))).map(<[u8]>::to_vec));
    }
    Ok(words)
}

fn without_marks(batch: &Batch) -> Batch {
    batch.rewritten(|line, out| {
        let words = line.split(|&byte| is_space(byte)).filter(|word| !MARKS.contains(word));
        for word in words {
            out.extend(word.iter().chain(b" "));
        }
    })
}
