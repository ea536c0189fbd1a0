//! Each job from the command line, from the library and from Python.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use gramlet::classify::{Classifier, Dataset, Prior, Training};
use gramlet::corpus::{Corpus, Document, Options};
use gramlet::evaluate::{Outcome, Testing};
use gramlet::lm::{self, Builder, Generation, Layout, Loader, Model, Settings, Successors};
use gramlet::recipe::Recipe;
use gramlet::store::{Limits, Output};
use itertools::Itertools;

use crate::measure::{Bench, median, words};

/// A name that interfaces.py knows too, its command, and the same through the library.
type Job = (&'static str, &'static str, fn(&Files) -> Result<()>);

const JOBS: [Job; 12] = [
    ("train", "train train.txt -o out.gram", train),
    ("classify", "classify classifier.gram test.word", classify),
    ("classify --spans", "classify classifier.gram test.word --spans", spans),
    ("evaluate", "evaluate test.txt --model classifier.gram", evaluate),
    ("explain", "explain classifier.gram test.word", explain),
    ("build", "build train.word --order 3 -o out.gram", build),
    ("score", "score train.gram test.word", score),
    ("perplexity", "perplexity train.gram --on test.word", perplexity),
    ("next", "next train.gram test.word", next),
    ("generate", "generate train.gram --count 1000", generate),
    ("mix", "mix train.gram test.gram --weights 1,1 -o out.gram", mix),
    ("convert", "convert train.gram --compact -o out.gram", convert),
];
const RUNS: usize = 3;

pub fn time_all(bench: &Bench, train: &Path, test: &Path, options: &Options) -> Result<()> {
    for (corpus, name) in [(train, "train"), (test, "test")] {
        let labelled = |document: &Document, text: &str| {
            format!("__label__{} {}", document.label.replace(' ', "_"), words(text).join(" "))
        };
        bench.prepare(corpus, options, &format!("{name}.txt"), labelled)?;
        bench.prepare(corpus, options, &format!("{name}.word"), |_, text| words(text).join(" "))?;
        bench.run(&format!("gramlet build {name}.word --order 3 -o {name}.gram"))?;
    }
    bench.run("gramlet train train.txt -o classifier.gram")?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/interfaces.py");
    let megabytes = [bench.megabytes("train.word")?, bench.megabytes("test.word")?];
    println!("\n| {megabytes:.1?} MB | Command line, s | Library, s | Python, s |\n|---|---|---|---|");
    for (name, command, call) in JOBS {
        let mut seconds = [const { Vec::new() }; 3];
        for _ in 0..RUNS {
            seconds[0].push(time(|| bench.run(&format!("exec gramlet {command} >/dev/null")).map(drop))?);
            seconds[1].push(time(|| call(&Files(bench)))?);
            seconds[2].push(bench.run(&format!("${{PEER_PYTHON:-python3}} '{script}' '{name}'"))?.trim().parse()?);
        }
        println!("| `{name}` | {:.3} |", seconds.map(median).iter().format(" | "));
    }
    Ok(())
}

fn time(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

struct Files<'a>(&'a Bench);

impl Files<'_> {
    fn corpus(&self, name: &str) -> gramlet::Result<Corpus> {
        Corpus::open([&self.0.path(name)], Options { labelled: name.ends_with(".txt"), ..Options::default() })
    }

    fn for_each_text(&self, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
        std::fs::read_to_string(self.0.path("test.word"))?.lines().try_for_each(&mut visit)
    }

    fn classifier(&self) -> gramlet::Result<Classifier> {
        Classifier::open(self.0.path("classifier.gram"))
    }

    fn model(&self) -> gramlet::Result<Model> {
        Model::open(self.0.path("train.gram"))
    }

    fn output(&self) -> gramlet::Result<Output> {
        Output::create(self.0.path("out.gram"))
    }
}

fn keep<T>(result: T) -> gramlet::Result<()> {
    black_box(result);
    Ok(())
}

fn train(files: &Files) -> Result<()> {
    let data = Dataset::read(files.corpus("train.txt")?, &Limits::default())?;
    Ok(keep(Recipe::load(Recipe::DEFAULT)?.plan.fit(&data, &Training::default(), Some(files.output()?))?)?)
}

fn classify(files: &Files) -> Result<()> {
    let classifier = files.classifier()?;
    let corpus = files.corpus("test.word")?;
    Ok(classifier.predictor(Prior::Training).predict_corpus(corpus, |_, predictions| keep(predictions), Ok)?)
}

fn spans(files: &Files) -> Result<()> {
    let classifier = files.classifier()?;
    let mut predictor = classifier.predictor(Prior::Training);
    files.for_each_text(|text| Ok(keep(predictor.segments(text)?)?))
}

fn evaluate(files: &Files) -> Result<()> {
    let test = Dataset::read(files.corpus("test.txt")?, &Limits::default())?;
    Ok(keep(Outcome::of(&files.classifier()?, &test, &Testing::default())?.summary())?)
}

fn explain(files: &Files) -> Result<()> {
    let classifier = files.classifier()?;
    let mut predictor = classifier.predictor(Prior::Training);
    files.for_each_text(|text| Ok(keep(predictor.explain(text))?))
}

fn build(files: &Files) -> Result<()> {
    let builder = Builder { settings: Settings { order: 3, ..Settings::default() }, ..Builder::default() };
    Ok(keep(builder.write(files.corpus("train.word")?, files.output()?)?)?)
}

fn score(files: &Files) -> Result<()> {
    Ok(files.model()?.score_corpus(files.corpus("test.word")?, |_, scores| keep(scores), Ok)?)
}

fn perplexity(files: &Files) -> Result<()> {
    Ok(keep(lm::compare(&[files.model()?], files.corpus("test.word")?)?)?)
}

fn next(files: &Files) -> Result<()> {
    let model = files.model()?;
    let successors = Successors::new(&model)?;
    let mut scorer = model.scorer();
    files.for_each_text(|text| Ok(keep(successors.top(&scorer.state_after(text), 10, ""))?))
}

fn generate(files: &Files) -> Result<()> {
    Ok(Successors::new(&files.model()?)?.generate(&Generation { count: 1000, ..Generation::default() }, keep)?)
}

fn mix(files: &Files) -> Result<()> {
    let paths = ["train.gram", "test.gram"].map(|name| files.0.path(name));
    Ok(keep(Loader::default().mix(&paths, &[1.0, 1.0], files.output()?)?)?)
}

fn convert(files: &Files) -> Result<()> {
    let loader = Loader { layout: Layout::Compact, ..Loader::default() };
    Ok(keep(loader.convert(files.0.path("train.gram"), files.output()?)?)?)
}
