//! Runs gramlet and its peers in turn on any corpus, checks that they agree, and prints a table.
//!
//! Needs GNU `time`, KenLM's `lmplz`, `build_binary` and `query`, and `fasttext` on the path.

mod classifiers;
mod compact;
mod language_models;
mod learners;
mod measure;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use measure::Bench;

#[derive(Parser)]
struct Arguments {
    /// Text to build language models from and text to score, a tokenised sentence per line
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    text: Vec<PathBuf>,
    /// The same for the compact layout and for KenLM's own binaries
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    compact: Vec<PathBuf>,
    /// Labelled documents to train and test classifiers on; may be repeated
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    labelled: Vec<PathBuf>,
    /// The columns of text and label, for labelled tables with no header
    #[arg(long, num_args = 2, value_names = ["TEXT", "LABEL"])]
    columns: Vec<String>,
    /// With --labelled, compares these learners with scikit-learn, or networks such as abi-cnn with
    /// PyTorch, instead; PEER_PYTHON must have it
    #[arg(long, value_delimiter = ',')]
    learners: Vec<String>,
    /// With --labelled, compares only with fastText's word bigrams
    #[arg(long)]
    quick: bool,
    /// Compares k-means with scikit-learn
    #[arg(long)]
    clustering: bool,
    /// Also builds within this much memory, such as 256M
    #[arg(long)]
    memory: Option<String>,
    /// Also builds from a corpus this many times as large, made of altered copies
    #[arg(long)]
    scale: Option<usize>,
    /// The most runs of each command
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// A command is not run again once its runs have taken this many seconds
    #[arg(long, default_value_t = 15.0)]
    patience: f64,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    if arguments.text.is_empty()
        && arguments.compact.is_empty()
        && arguments.labelled.is_empty()
        && !arguments.clustering
    {
        println!("Give --text TRAIN TEST or --labelled TRAIN TEST to compare with the peers.");
        return Ok(());
    }
    let bench = Bench::new(arguments.runs, arguments.patience)?;
    for pair in arguments.text.chunks(2) {
        language_models::compare(&bench, &pair[0], &pair[1], arguments.memory.as_deref(), arguments.scale)?;
    }
    for pair in arguments.compact.chunks(2) {
        compact::compare(&bench, &pair[0], &pair[1])?;
    }
    if arguments.clustering {
        learners::compare_clustering(&bench)?;
    }
    arguments.labelled.chunks(2).try_for_each(|pair| classifiers::compare(&bench, &pair[0], &pair[1], &arguments))
}
