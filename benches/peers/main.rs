//! Runs gramlet and its peers in turn on any corpus, checks that they agree, and prints a table.
//!
//! Needs GNU `time`, KenLM's `lmplz`, `build_binary` and `query`, and `fasttext` on the path.

mod classifiers;
mod compact;
mod interfaces;
mod language_models;
mod learners;
mod measure;
mod multi_label;
mod transforms;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use gramlet::corpus::{Columns, Options};

use measure::Bench;

#[derive(Parser)]
struct Arguments {
    /// Text to build language models from and text to score, a tokenised sentence per line
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    text: Vec<PathBuf>,
    /// The same for the compact layout and for KenLM's own binaries
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    compact: Vec<PathBuf>,
    /// The same for mixing, pruning and sampling; needs OpenGrm and IRSTLM
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    transforms: Vec<PathBuf>,
    /// The same for the time that `next` takes
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    next: Vec<PathBuf>,
    /// Labelled documents to train and test classifiers on; may be repeated
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    labelled: Vec<PathBuf>,
    /// The same with any number of labels a document
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    multi_label: Vec<PathBuf>,
    /// The same to time each job from the command line, the library and Python; PEER_PYTHON must have gramlet
    #[arg(long, num_args = 2, value_names = ["TRAIN", "TEST"])]
    interfaces: Vec<PathBuf>,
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

impl Arguments {
    fn labelled_options(&self) -> Options {
        let [text, label] = [0, 1].map(|index| self.columns.get(index).cloned());
        Options { labelled: true, columns: Columns { text, label, ..Columns::default() }, ..Options::default() }
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let Arguments { text, compact, transforms, next, labelled, multi_label, interfaces, .. } = &arguments;
    if [text, compact, transforms, next, labelled, multi_label, interfaces].iter().all(|corpora| corpora.is_empty())
        && !arguments.clustering
    {
        println!("Give --text TRAIN TEST or --labelled TRAIN TEST to compare with the peers.");
        return Ok(());
    }
    let bench = Bench::new(arguments.runs, arguments.patience)?;
    for pair in text.chunks(2) {
        language_models::compare(&bench, &pair[0], &pair[1], arguments.memory.as_deref(), arguments.scale)?;
    }
    for pair in compact.chunks(2) {
        compact::compare(&bench, &pair[0], &pair[1])?;
    }
    for pair in transforms.chunks(2) {
        transforms::compare(&bench, &pair[0], &pair[1])?;
    }
    for pair in next.chunks(2) {
        transforms::time_next(&bench, &pair[0], &pair[1])?;
    }
    for pair in multi_label.chunks(2) {
        multi_label::compare(&bench, &pair[0], &pair[1])?;
    }
    for pair in interfaces.chunks(2) {
        interfaces::time_all(&bench, &pair[0], &pair[1], &arguments.labelled_options())?;
    }
    if arguments.clustering {
        learners::compare_clustering(&bench)?;
    }
    labelled.chunks(2).try_for_each(|pair| classifiers::compare(&bench, &pair[0], &pair[1], &arguments))
}
