use std::cmp::Reverse;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::Result;
use indicatif::{HumanBytes, HumanCount};
use itertools::Itertools;

use super::flags::{FileFlags, InputFlags};
use super::input::{Reading, inputs};
use super::limits::LimitFlags;
use super::models::Preparation;
use super::output::OutputPath;
use super::progress::epoch_bars;
use super::{note, usage_error, with_flags, wrong_usage};
use crate::classify::{Adaptation, Classifier, Dataset, Plan, Shares, Training};
use crate::corpus::{Input, Options};
use crate::recipe::Recipe;
use crate::store::{Guard, Limits, Output, parse_size};

/// With more classes, the summary names only the largest and the smallest.
const MAX_LISTED_CLASSES: usize = 10;
const MAX_LABEL_CHARACTERS: usize = 30;

/// Trains a classifier on labelled documents
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gramlet train reviews.csv -o reviews.gram\n  gramlet train nl=dutch.txt de=german.txt -o languages.gram"
)]
pub struct Train {
    /// Files, folders with a folder per class, or LABEL=FILE [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// The classifier to write
    #[arg(short, long, value_name = "FILE")]
    output: OutputPath,
    /// A built-in recipe (see `gramlet recipes`) or a .toml file
    #[arg(long, default_value = Recipe::DEFAULT)]
    recipe: String,
    #[command(flatten)]
    training: TrainingFlags,
    /// Also learns from this unlabelled sample of the text that the classifier will meet
    #[arg(long, num_args = 1.., value_name = "DATA", help_heading = "New genres")]
    adapt_to: Vec<OsString>,
    /// Centres the evidence on that sample, whose classes have these shares: even, or as in F=0.3,M=0.7
    #[arg(long, value_name = "SHARES", requires = "adapt_to", help_heading = "New genres")]
    expect_shares: Option<Shares>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    preparation: Preparation,
    /// Makes the classifier of one existing language model per class instead
    #[arg(long, num_args = 1.., value_name = "LABEL=MODEL", help_heading = "Models from other toolkits")]
    #[arg(conflicts_with_all = ["inputs", "recipe", "lowercase", "seed", "unlabelled", "adapt_to", "multi_label", "max_size", "FileFlags"])]
    from_models: Vec<OsString>,
    #[command(flatten)]
    limits: LimitFlags,
}

/// The flags that `train` and `evaluate` share.
#[derive(clap::Args)]
pub struct TrainingFlags {
    /// Lets a document have any number of labels, from fastText's lines or a list in JSON or Parquet
    #[arg(long)]
    pub multi_label: bool,
    /// Lowercases the text, here and when the classifier is used
    #[arg(long)]
    lowercase: bool,
    /// Decides the folds, and anything else that is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Text with no labels, for co-training and for learning word vectors
    #[arg(long, alias = "unlabeled", num_args = 1.., value_name = "DATA", help_heading = "For other recipes")]
    unlabelled: Vec<OsString>,
    /// Leaves out what matters least until the classifier's file fits this size, such as 5M
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size(text, 1))]
    max_size: Option<u64>,
    #[command(flatten)]
    files: FileFlags,
}

impl TrainingFlags {
    /// Fails if something is given that none of the plans would use.
    pub fn load(&self, plans: &[Plan], options: &Options, limits: &Limits) -> Result<Training> {
        plans.iter().try_for_each(Plan::check)?;
        let mut training = Training {
            lowercase: self.lowercase,
            seed: self.seed,
            files: self.files.files(),
            unlabelled: Vec::new(),
            adaptation: None,
            max_size: self.max_size,
            on_progress: Some(Arc::new(epoch_bars())),
        };
        if !self.unlabelled.is_empty() {
            training.unlabelled.push(read_unlabelled(&self.unlabelled, options, limits)?);
        }
        Plan::check_all_used(plans, &training).map_err(wrong_usage)?;
        Ok(training)
    }
}

fn read_unlabelled(inputs: &[OsString], options: &Options, limits: &Limits) -> crate::Result<Dataset> {
    Dataset::read_unlabelled(Reading::new(inputs, &Options { labelled: false, ..options.clone() })?, limits)
}

impl Train {
    pub fn run(self, mut guard: Guard) -> Result<()> {
        let Recipe { plan, files, .. } = Recipe::load(&self.recipe)?;
        guard.protect(files);
        let file = guard.create(&self.output)?;
        file.check_gram()?;
        if !self.from_models.is_empty() {
            return self.join_models(file);
        }
        if self.preparation.is_given() {
            return Err(usage_error(
                "--unit, --pieces and --normalise go with --from-models; otherwise the recipe says how text is prepared",
            ));
        }
        let limits = self.limits.limits();
        let mut training = self.training.load(std::slice::from_ref(&plan), &self.input.options(), &limits)?;
        if !self.adapt_to.is_empty() {
            let sample = read_unlabelled(&self.adapt_to, &self.input.options(), &limits)?;
            training.adaptation = Some(Adaptation { sample, shares: self.expect_shares.clone() });
        }
        let mut corpus = Reading::new(
            &self.inputs,
            &Options { labelled: true, multi_label: self.training.multi_label, ..self.input.options() },
        )?;
        let classifier = plan.fit(&Dataset::read(&mut corpus, &limits)?, &training, Some(file))?;
        drop(corpus);
        let rounds = classifier.describe().into_iter().filter(|(name, _)| name.contains("cotrain_round_"));
        for (round, moves) in rounds {
            note(format_args!("{}: {moves}", round.replace('_', " ")));
        }
        if let Some(warning) = classifier.adaptation_warning() {
            note(with_flags(&warning));
        }
        if let Some(warning) = classifier.calibration_warning() {
            note(with_flags(&warning));
        }
        summarise(&classifier);
        Ok(())
    }

    fn join_models(&self, file: Output) -> Result<()> {
        let sources = inputs(&self.from_models);
        let labelled = |input: &Input| Some((input.label.clone()?, input.path.clone()));
        let models: Vec<_> = sources
            .iter()
            .map(labelled)
            .collect::<Option<_>>()
            .ok_or_else(|| usage_error("--from-models takes LABEL=MODEL for each class"))?;
        let loader = self.preparation.loader(self.limits.limits())?;
        let (classifier, warnings) = Classifier::from_models(&models, &loader, Some(file))?;
        super::warn(&warnings);
        summarise(&classifier);
        Ok(())
    }
}

/// Shows what was made, if someone is watching.
fn summarise(classifier: &Classifier) {
    if !std::io::stderr().is_terminal() {
        return;
    }
    let classes = HumanCount(classifier.labels().len() as u64);
    match classifier.documents() {
        0 => note(format_args!("{classes} classes")),
        documents => {
            note(format_args!(
                "{} documents in {classes} classes: {}",
                HumanCount(documents),
                list_classes(classifier)
            ));
        }
    }
    if let Some(held_out) = classifier.held_out_accuracy() {
        let place = if held_out.across_genres { ", in a genre left out of training" } else { "" };
        note(format_args!("held-out accuracy {:.1}%{place}", 100.0 * held_out.accuracy));
    }
    note(format_args!("wrote {}", HumanBytes(classifier.file().bytes())));
}

/// The classes with their sizes, largest first. The smallest always show, as a stray label would be among them.
fn list_classes(classifier: &Classifier) -> String {
    let classes = classifier.labels().iter().zip(classifier.class_sizes()).sorted_by_key(|&(_, size)| Reverse(size));
    let mut entries =
        classes.map(|(label, &size)| format!("{} ({})", shortened(label), HumanCount(size))).collect_vec();
    if entries.len() > MAX_LISTED_CLASSES {
        let middle = MAX_LISTED_CLASSES / 2..entries.len() - MAX_LISTED_CLASSES / 2;
        let gap = format!("… {} more …", HumanCount(middle.len() as u64));
        entries.splice(middle, [gap]);
    }
    entries.join(", ")
}

fn shortened(label: &str) -> String {
    match label.char_indices().nth(MAX_LABEL_CHARACTERS) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.into(),
    }
}
