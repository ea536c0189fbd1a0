//! The flags of `score` and `classify` that say where results go, and in what form.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;

use super::input::{inputs, progress};
use super::output;
use super::rows::Style;
use super::{note, usage_error, with_flags};
use crate::corpus::Options;
use crate::filter::{Destination, Event, Job, Summary};
use crate::store::{Guard, Output};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// A file, or FOLDER/ for a file per shard, which a rerun completes [default: standard output]
    #[arg(short, long, value_name = "FILE|FOLDER/")]
    output: Option<output::OutputPath>,
    /// Passes the input's own records on, with the figures added where the format has room
    #[arg(long)]
    annotate: bool,
    /// The key, or the start of the columns' names, for --annotate
    #[arg(long, default_value = "gramlet", value_name = "NAME", requires = "annotate")]
    field: String,
    #[command(flatten)]
    pub style: Style,
}

impl OutputFlags {
    /// The one output of results that cannot be written by shard.
    pub fn create(&self, guard: &Guard) -> Result<Output> {
        Ok(guard.create(self.output.as_ref().map_or("-".as_ref(), AsRef::<Path>::as_ref))?)
    }

    fn destination(&self, guard: &Guard, split: bool) -> Result<Destination> {
        if split && self.output.as_ref().is_some_and(|path| path.as_ref() == Path::new("-")) {
            return Err(usage_error("--split writes folders, so --output cannot be standard output"));
        }
        let is_folder =
            |path: &&Path| split || path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        Ok(match self.output.as_ref().map(AsRef::as_ref).filter(is_folder) {
            Some(path) => Destination::Folder { path: path.into(), split },
            None => Destination::Single(self.create(guard)?),
        })
    }

    /// Gives `run` the job that these flags ask for, shows its progress, and says what it skipped.
    pub fn run(
        &self,
        source: Source,
        guard: Guard,
        split: bool,
        run: impl FnOnce(Job) -> crate::Result<Summary>,
    ) -> Result<Summary> {
        let inputs = inputs(source.arguments);
        // Progress would get mixed into rows on a terminal.
        let has_room = self.output.is_some() || !std::io::stdout().is_terminal();
        let progress = if has_room { progress(&inputs) } else { ProgressBar::hidden() };
        let observer = |event: Event| match event {
            Event::Read(documents) => progress.inc(documents as u64),
            Event::Diagnosis(diagnosis) => {
                progress.suspend(|| super::models::warn_of_text(source.model, Some(diagnosis)))
            }
        };
        let options = Options { annotate: self.annotate.then(|| self.field.clone()), ..source.options };
        let destination = self.destination(&guard, split)?;
        let summary = run(Job { inputs, options, destination, json: self.style.json, guard, observer: &observer })?;
        progress.finish_and_clear();
        summary.losses.iter().for_each(|loss| note(with_flags(loss)));
        if summary.finished_before > 0 {
            note(format_args!("skipped {} shard(s) that an earlier run had finished", summary.finished_before));
        }
        Ok(summary)
    }
}

/// What a job reads.
pub struct Source<'a> {
    pub model: &'a Path,
    pub arguments: &'a [OsString],
    pub options: Options,
}
