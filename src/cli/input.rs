//! The one way that commands take documents.

use std::ffi::OsString;
use std::io::IsTerminal;

use indicatif::ProgressBar;

use super::progress::spinner;
use super::{note, with_flags};
use crate::Result;
use crate::corpus::{Batch, Corpus, Input, Options};

/// No input means standard input.
pub fn inputs(arguments: &[OsString]) -> Vec<Input> {
    if arguments.is_empty() { vec![Input::from("-")] } else { arguments.iter().map(Input::parse).collect() }
}

/// Counts the documents that are read, unless they are being typed.
pub fn progress(inputs: &[Input]) -> ProgressBar {
    let is_typed = inputs.iter().any(Input::is_stdin) && std::io::stdin().is_terminal();
    if is_typed { ProgressBar::hidden() } else { spinner("{spinner} {human_pos} documents read, {elapsed}") }
}

/// A corpus that shows its progress on a terminal, and says at its end what it skipped.
pub struct Reading {
    corpus: Corpus,
    progress: ProgressBar,
}

impl Reading {
    /// For commands that print nothing until they have read everything.
    pub fn new(arguments: &[OsString], options: &Options) -> Result<Self> {
        Self::open(arguments, options, true)
    }

    /// For commands that print as they read. Progress would get mixed into rows on a terminal.
    pub fn streaming(arguments: &[OsString], options: &Options) -> Result<Self> {
        Self::open(arguments, options, !std::io::stdout().is_terminal())
    }

    fn open(arguments: &[OsString], options: &Options, with_progress: bool) -> Result<Self> {
        let inputs = inputs(arguments);
        let progress = if with_progress { progress(&inputs) } else { ProgressBar::hidden() };
        Ok(Self { corpus: Corpus::open(inputs, options.clone())?, progress })
    }
}

impl Iterator for Reading {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.corpus.next();
        match &batch {
            Some(Ok(batch)) => self.progress.inc(batch.len() as u64),
            Some(Err(_)) => {}
            None => {
                for loss in self.corpus.losses() {
                    self.progress.suspend(|| note(with_flags(&loss)));
                }
            }
        }
        batch
    }
}
