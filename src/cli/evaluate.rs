use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::classify::Deciding;
use super::flags::InputFlags;
use super::input::Reading;
use super::limits::LimitFlags;
use super::output::OutputPath;
use super::progress::spinner;
use super::results::Extras;
use super::rows::{Printer, Style};
use super::train::TrainingFlags;
use super::{note, results, usage_error};
use crate::classify::{Classifier, Dataset, Plan};
use crate::corpus::{Batches, Options, with_gold_labels};
use crate::evaluate::{Experiment, Finding, Protocol, Protocols, Testing, write_report};
use crate::filter::rows::Notation;
use crate::recipe::Recipe;
use crate::store::Guard;

/// The flags that mean nothing for a classifier that is already trained.
const NEED_TRAINING: [&str; 12] = [
    "test",
    "folds",
    "in_genre",
    "cross_genre",
    "matrix",
    "recipe",
    "extra",
    "adapt",
    "lowercase",
    "seed",
    "unlabelled",
    "FileFlags",
];

/// Measures a classifier, or compares recipes, on labelled documents
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("protocol").required(true).multiple(true),
    after_help = "Examples:\n  gramlet evaluate test.csv --model reviews.gram\n  gramlet evaluate reviews.csv --folds 5"
)]
pub struct Evaluate {
    /// Files, folders with a folder per class, or LABEL=FILE [default: standard input]
    #[arg(value_name = "DATA")]
    inputs: Vec<OsString>,
    /// Tests this classifier on DATA; repeat it to compare several with the first
    #[arg(long, group = "protocol", value_name = "FILE", conflicts_with_all = NEED_TRAINING)]
    model: Vec<PathBuf>,
    /// Trains on DATA, and tests on these
    #[arg(long, group = "protocol", num_args = 1.., value_name = "DATA")]
    test: Vec<OsString>,
    /// Cross-validates on DATA, in stratified folds that keep authors and duplicates together
    #[arg(long, group = "protocol", value_name = "K", conflicts_with = "test")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..))]
    folds: Option<u16>,
    /// Applies --test or --folds to each genre by itself
    #[arg(long)]
    in_genre: bool,
    /// Tests on each genre after training on the others
    #[arg(long, group = "protocol")]
    cross_genre: bool,
    /// Tests on each genre after training on each other genre alone
    #[arg(long, group = "protocol")]
    matrix: bool,
    /// A built-in recipe or a .toml file; repeat it to compare several with the first [default: best]
    #[arg(long)]
    recipe: Vec<String>,
    /// More labelled documents, for training only
    #[arg(long, num_args = 1.., value_name = "DATA")]
    extra: Vec<OsString>,
    /// Adapts to the test documents' text, as `train --adapt-to` does
    #[arg(long)]
    adapt: bool,
    /// Takes the test documents' labels from a file of lines like `57 F`
    #[arg(long, value_name = "FILE")]
    gold: Option<PathBuf>,
    /// Tries each feature of the recipe alone, then each pair and triple
    #[arg(long, conflicts_with = "model")]
    search_features: bool,
    /// Also writes the results as one self-contained HTML page
    #[arg(long, value_name = "FILE", conflicts_with = "multi_label")]
    report: Option<OutputPath>,
    /// Also writes each test document's id, label, answer and probability
    #[arg(long, value_name = "FILE")]
    predictions: Option<OutputPath>,
    #[command(flatten)]
    deciding: Deciding,
    /// Pools each author's documents, and counts authors
    #[arg(long, conflicts_with = "reject")]
    by_author: bool,
    /// Adds precision and recall for each document's K likeliest labels
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,
    /// Prints precision, recall and F1 for each class instead
    #[arg(long)]
    per_class: bool,
    /// Prints the cells of the confusion matrix instead
    #[arg(long, conflicts_with_all = ["per_class", "multi_label"])]
    confusion: bool,
    #[command(flatten)]
    style: Style,
    #[command(flatten)]
    training: TrainingFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl Evaluate {
    pub fn run(self, mut guard: Guard) -> Result<()> {
        let recipes = self.recipes()?;
        guard.protect(recipes.iter().flat_map(|recipe| &recipe.files));
        let report = self.report.as_ref().map(|path| guard.create(path)).transpose()?;
        let predictions = self.predictions.as_ref().map(|path| guard.create(path)).transpose()?;
        let notation = predictions.as_ref().map(|file| Notation::for_table(file, false)).transpose()?;
        let rows = if self.model.is_empty() { self.compare_recipes(recipes)? } else { self.test_models()? };
        if let Some((file, notation)) = predictions.zip(notation) {
            results::write_predictions(&rows, notation, file)?;
        }
        if let Some(file) = report {
            file.write_text(|mut out| write_report(&rows, &command_line(), &mut out))?;
        }
        if self.per_class {
            results::print_per_class(&rows, self.style)
        } else if self.confusion {
            results::print_confusion(&rows, self.style)
        } else {
            let extras = Extras { coverage: self.testing().can_abstain(), top: self.top };
            Ok(Printer::default().print(&results::summary(&rows, extras, self.style))?)
        }
    }

    fn testing(&self) -> Testing {
        Testing {
            prior: self.deciding.prior,
            shares: self.deciding.expect_shares.clone(),
            adapts: self.adapt,
            reject: self.deciding.reject,
            min_confidence: self.deciding.min_confidence,
            by_author: self.by_author,
            keeps_ids: self.predictions.is_some(),
            with_insights: self.report.is_some(),
        }
    }

    fn read(&self, inputs: &[OsString], is_tested: bool, multi_label: bool) -> crate::Result<Box<dyn Batches>> {
        let corpus = Reading::new(inputs, &Options { labelled: true, multi_label, ..self.input.options() })?;
        Ok(match &self.gold {
            Some(gold) if is_tested => Box::new(with_gold_labels(corpus, gold)?),
            _ => Box::new(corpus),
        })
    }

    fn test_models(&self) -> Result<Vec<Finding>> {
        let classifiers: Vec<_> = self.model.iter().map(Classifier::open).try_collect()?;
        if self.confusion {
            classifiers[0].check_single_label("confusion")?;
        }
        let multi_label = self.training.multi_label || classifiers[0].is_multi_label();
        let test = Dataset::read(self.read(&self.inputs, true, multi_label)?, &self.limits.limits())?;
        let mut findings = Vec::new();
        for (path, classifier) in self.model.iter().zip(&classifiers) {
            let (mut finding, warning) = Finding::of_model(classifier, &test, &self.testing())?;
            if let Some(warning) = warning {
                note(warning);
            }
            // Several may be of one recipe.
            if classifiers.len() > 1 {
                finding.recipe = path.display().to_string();
            }
            findings.push(finding);
        }
        Ok(findings)
    }

    fn protocols(&self) -> Result<Vec<Protocol>> {
        let Self { in_genre, cross_genre, matrix, .. } = *self;
        let test = !self.test.is_empty();
        let folds = self.folds.map(usize::from);
        if in_genre && folds.is_none() && !test {
            return Err(usage_error("--in-genre needs --test or --folds"));
        }
        Ok(Protocols { test, folds, in_genre, cross_genre, matrix }.list())
    }

    fn experiment(&self) -> Result<Experiment> {
        let main = self.read_lazily(Some(&self.inputs), self.test.is_empty());
        let test = self.read_lazily((!self.test.is_empty()).then_some(&self.test), true);
        let extra = self.read_lazily((!self.extra.is_empty()).then_some(&self.extra), false);
        Ok(Experiment::read(main, test, extra, &self.limits.limits())?)
    }

    /// Opens the inputs when their turn comes, so that one line of progress shows at a time.
    fn read_lazily(&self, inputs: Option<&[OsString]>, is_tested: bool) -> impl Batches {
        inputs.into_iter().flat_map(move |inputs| match self.read(inputs, is_tested, self.training.multi_label) {
            Ok(corpus) => corpus,
            Err(error) => Box::new(std::iter::once(Err(error))),
        })
    }

    fn recipes(&self) -> Result<Vec<Recipe>> {
        if self.recipe.is_empty() {
            return Ok(vec![Recipe::load(Recipe::DEFAULT)?]);
        }
        Ok(self.recipe.iter().map(|name| Recipe::load(name)).try_collect()?)
    }

    fn compare_recipes(&self, recipes: Vec<Recipe>) -> Result<Vec<Finding>> {
        let protocols = self.protocols()?;
        let mut plans = recipes.into_iter().map(|recipe| recipe.plan).collect_vec();
        let training = self.training.load(&plans, &self.input.options(), &self.limits.limits())?;
        if self.search_features {
            plans = plans.iter().map(Plan::feature_subsets).flatten_ok().try_collect()?;
        }
        let experiment = self.experiment()?;
        let trials: Vec<_> =
            protocols.iter().map(|&protocol| experiment.trials(protocol, training.seed)).try_collect()?;
        for warning in trials.iter().flatten().flat_map(|trial| &trial.warnings).unique() {
            note(warning);
        }
        let progress = spinner("{spinner} {msg}, {elapsed}");
        let mut rows = Vec::new();
        for (plan, trial) in trials.iter().flat_map(|trials| plans.iter().cartesian_product(trials)) {
            progress.set_message(format!(
                "{}: {} on {}",
                trial.protocol.name(),
                plan.name.escape_debug(),
                trial.target.escape_debug()
            ));
            rows.push(trial.run(plan, &training, &self.testing())?);
        }
        if let Some(first) = rows.first_mut().filter(|_| self.report.is_some()) {
            progress.set_message("checking the training labels");
            first.outcome.suspects = experiment.suspects(&plans[0], &training)?;
        }
        Ok(rows)
    }
}

/// The command as a shell would take it. The flags that change no result are left out, so that they change no byte
/// of the report either.
fn command_line() -> String {
    const RESOURCE_FLAGS: [&str; 3] = ["--threads", "--memory", "--temp-dir"];
    let arguments = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    let mut arguments = arguments.skip_while(|argument| argument != "evaluate");
    let mut words = vec!["gramlet".to_owned()];
    while let Some(argument) = arguments.next() {
        if RESOURCE_FLAGS.contains(&argument.as_str()) {
            arguments.next();
        } else if !argument.split_once('=').is_some_and(|(flag, _)| RESOURCE_FLAGS.contains(&flag)) {
            words.push(quoted(argument));
        }
    }
    words.join(" ")
}

fn quoted(word: String) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./=,:+@".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
