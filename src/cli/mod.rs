//! The command line: arguments in, library calls, rows out.

mod build;
mod classify;
mod cluster;
mod completions;
mod convert;
mod evaluate;
mod explain;
mod flags;
mod generate;
mod info;
mod input;
mod job;
mod kenlm;
mod limits;
mod mix;
mod models;
mod next;
mod output;
mod perplexity;
mod progress;
mod recipes;
pub(crate) mod results;
pub(crate) mod rows;
mod score;
mod shaping;
mod terminal;
mod train;
mod vectors;

use std::ffi::OsString;
use std::io::Write;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use flags::hide_labels;
use terminal::{escape_controls, note};

use crate::store::Guard;
use crate::{Error, ErrorKind, Message};

/// N-gram language models, and classifiers made of them
#[derive(Parser)]
#[command(
    name = "gramlet",
    version,
    after_help = "Example:\n  gramlet train reviews.csv -o reviews.gram\n  gramlet classify reviews.gram new.txt"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The number of threads, which never changes a result [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(crate::parallel::MAX_THREADS)), help_heading = "Resources")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Train),
    Classify(classify::Classify),
    Evaluate(evaluate::Evaluate),
    #[command(mut_args = hide_labels)]
    Explain(explain::Explain),
    #[command(mut_args = hide_labels)]
    Build(build::Build),
    #[command(mut_args = hide_labels)]
    Score(score::Score),
    #[command(mut_args = hide_labels)]
    Perplexity(perplexity::Perplexity),
    #[command(mut_args = hide_labels)]
    Next(next::Next),
    Generate(generate::Generate),
    #[command(mut_args = hide_labels)]
    Mix(mix::Mix),
    Convert(convert::Convert),
    Info(info::Info),
    #[command(mut_args = hide_labels)]
    Vectors(vectors::Vectors),
    Cluster(cluster::Cluster),
    Recipes(recipes::Recipes),
    Completions(completions::Completions),
    Lmplz(kenlm::Lmplz),
    #[command(name = "build_binary")]
    BuildBinary(kenlm::BuildBinary),
    Query(kenlm::Query),
}

impl Command {
    fn run(self, guard: Guard) -> Result<()> {
        match self {
            Self::Train(command) => command.run(guard),
            Self::Classify(command) => command.run(guard),
            Self::Evaluate(command) => command.run(guard),
            Self::Build(command) => command.run(guard),
            Self::Score(command) => command.run(guard),
            Self::Perplexity(command) => command.run(),
            Self::Next(command) => command.run(),
            Self::Generate(command) => command.run(),
            Self::Mix(command) => command.run(guard),
            Self::Convert(command) => command.run(guard),
            Self::Info(command) => command.run(),
            Self::Explain(command) => command.run(guard),
            Self::Vectors(command) => command.run(guard),
            Self::Cluster(command) => command.run(guard),
            Self::Recipes(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Lmplz(command) => command.run(guard),
            Self::BuildBinary(command) => command.run(guard),
            Self::Query(command) => command.run(),
        }
    }
}

/// Runs a command line and returns its exit status: 1 for an error, 2 for wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Err(error) = parse_and_run(arguments) else { return 0 };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        // An error repeats what was typed, and help does not.
        let _ = if usage.use_stderr() {
            write!(std::io::stderr(), "{}", escape_controls(&usage.to_string()))
        } else {
            usage.print()
        };
        return usage.exit_code() as u8;
    }
    match error.downcast_ref::<Error>() {
        // The reader has all it wants, as with `| head`.
        Some(error) if *error.kind() == ErrorKind::Io(std::io::ErrorKind::BrokenPipe) => return 0,
        Some(error) => note(format_args!("error: {}", with_flags(error.message()))),
        None => note(format_args!("error: {error:#}")),
    }
    1
}

/// A message of the library's, with its settings spelled as flags.
fn with_flags(message: &Message) -> String {
    message.spelled(|name, value| {
        let flag = format!("--{}", name.replace('_', "-"));
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}

fn warn(warnings: &[Message]) {
    for warning in warnings {
        note(format_args!("warning: {}", with_flags(warning)));
    }
}

/// For settings that the library refuses before any work is done.
fn wrong_usage(error: Error) -> anyhow::Error {
    usage_error(with_flags(error.message()))
}

fn parse_and_run(arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
    let matches = Arguments::command().try_get_matches_from(arguments)?;
    let Arguments { command, threads } = Arguments::from_arg_matches(&matches)?;
    let (_, flags) = matches.subcommand().expect("a command is required");
    let guard = output::guard(flags);
    guard.check_stdout()?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0).into()).use_current_thread().build()?;
    pool.install(|| command.run(guard))
}

fn usage_error(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{message}\n")).into()
}
