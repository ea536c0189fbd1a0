//! Training and classifying, beside fastText and a KenLM model per class.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, izip};

use crate::Arguments;
use crate::measure::{Bench, report, spaced_out, words};

/// A small test set is also timed repeated up to this size, where loading a model counts for less.
const LARGE_BYTES: usize = 20_000_000;
const RECIPES: [&str; 2] = ["best", "lm"];

pub fn compare(bench: &Bench, train: &Path, test: &Path, arguments: &Arguments) -> Result<()> {
    let learners = &arguments.learners;
    let options = arguments.labelled_options();
    let mut classes = BTreeMap::<String, [String; 2]>::new();
    let mut truth = Vec::new();
    bench.prepare(train, &options, "train.txt", |document, text| {
        let [as_words, as_characters] = classes.entry(document.label.replace(' ', "_")).or_default();
        let line = words(text).join(" ");
        as_words.extend([&*line, "\n"]);
        as_characters.extend([&*spaced_out(text), "\n"]);
        format!("__label__{} {line}", document.label.replace(' ', "_"))
    })?;
    bench.prepare(test, &options, "test.char", |_, text| spaced_out(text))?;
    bench.prepare(test, &options, "test.word", |document, text| {
        truth.push(document.label.replace(' ', "_"));
        words(text).join(" ")
    })?;
    let text = fs::read_to_string(bench.path("test.word"))?;
    fs::write(bench.path("large.word"), text.repeat(LARGE_BYTES.div_ceil(text.len())))?;
    let accuracy = |labels: Vec<&str>| {
        ensure!(labels.len() == truth.len(), "{} labels came for {} documents", labels.len(), truth.len());
        Ok(100.0 * labels.iter().zip(&truth).filter(|(a, b)| a == b).count() as f64 / truth.len() as f64)
    };
    let name = format!("{} classes", classes.len());
    if !learners.is_empty() {
        return crate::learners::compare(bench, &name, learners, accuracy);
    }
    let mut ours = Vec::new();
    for recipe in RECIPES {
        bench.run(&train_with(recipe))?;
        let rows = bench.run(&classify(recipe, "test.word --top 1"))?;
        ours.push(accuracy(rows.lines().skip(1).filter_map(|row| row.split('\t').nth(1)).collect())?);
    }
    let settings = [("word bigrams", ""), ("characters 2-5 too", "-minn 2 -maxn 5")];
    for (setting, flags) in settings.into_iter().take(if arguments.quick { 1 } else { 2 }) {
        let threads = rayon::current_num_threads();
        let supervised = format!(
            "fasttext supervised -input train.txt -output theirs -wordNgrams 2 -dim 32 -lr 1 -epoch 25 -thread {threads} -verbose 0 {flags}"
        );
        let [best, lm, fasttext] = bench.time([&train_with("best"), &train_with("lm"), &supervised])?;
        let labels = bench.run("fasttext predict theirs.bin test.word")?;
        let theirs = accuracy(labels.lines().map(|label| label.trim_start_matches("__label__")).collect())?;
        for (recipe, time, ours) in izip!(RECIPES, [best, lm], &ours) {
            let our_size = bench.megabytes(&format!("{recipe}.gram"))?;
            let their_size = bench.megabytes("theirs.bin")?;
            let check = format!("accuracy {ours:.1} / {theirs:.1}; files of {our_size:.0} / {their_size:.0} MB");
            report(&format!("train {recipe}, {name}; fastText, {setting}"), time, fasttext, &check);
        }
        for input in ["test.word", "large.word"] {
            let work = format!("{:.1} MB, {name}; fastText, {setting}", bench.megabytes(input)?);
            time_classifying(bench, &work, &format!("{input} --top 1"), &format!("predict theirs.bin {input}"))?;
        }
        if flags.is_empty() && !arguments.quick {
            let work = format!("the same with every probability, {name}");
            time_classifying(bench, &work, "large.word", "predict-prob theirs.bin large.word -1")?;
        }
    }
    if arguments.quick {
        return Ok(());
    }

    let mut queries = String::new();
    let mut totals = vec![vec![0.0; classes.len()]; truth.len()];
    for (class, texts) in classes.values().enumerate() {
        for ((unit, order), text) in [("word", 2), ("char", 3)].into_iter().zip(texts) {
            fs::write(bench.path("class.txt"), text)?;
            bench.run(&format!("lmplz -o {order} -S 40M -T . --discount_fallback --skip_symbols <class.txt | build_binary /dev/stdin {class}.{unit}.bin"))?;
            let query = format!("query -v sentence {class}.{unit}.bin <test.{unit}\n");
            for (totals, line) in totals.iter_mut().zip(bench.run(&query)?.lines()) {
                totals[class] += line.split(' ').nth(1).context("query prints a total")?.parse::<f64>()?;
            }
            queries += &query;
        }
    }
    let labels = classes.keys().collect_vec();
    let theirs = accuracy(
        totals
            .iter()
            .map(|totals| &**labels[totals.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0)])
            .collect(),
    )?;
    let characters = fs::read_to_string(bench.path("test.char"))?;
    fs::write(bench.path("large.char"), characters.repeat(LARGE_BYTES.div_ceil(text.len())))?;
    // With many classes the large test would keep the peer busy for minutes.
    for size in ["test", "large"].into_iter().take(if classes.len() > 2 { 1 } else { 2 }) {
        let input = format!("{size}.word");
        let [classify, query] =
            bench.time([&classify("lm", &input), &queries.replace("<test", &format!("<{size}"))])?;
        let work = format!("classify with lm, {:.1} MB, {name}; `query` per class and unit", bench.megabytes(&input)?);
        report(&work, classify, query, &format!("accuracy {:.1} / {theirs:.1}", ours[1]));
    }
    Ok(())
}

fn train_with(recipe: &str) -> String {
    format!("gramlet train train.txt --recipe {recipe} -o {recipe}.gram")
}

fn classify(recipe: &str, arguments: &str) -> String {
    format!("gramlet classify {recipe}.gram {arguments} --format lines --threads 1")
}

fn time_classifying(bench: &Bench, work: &str, ours: &str, theirs: &str) -> Result<()> {
    let [best, lm, fasttext] =
        bench.time([&classify("best", ours), &classify("lm", ours), &format!("fasttext {theirs}")])?;
    for (recipe, time) in izip!(RECIPES, [best, lm]) {
        report(&format!("classify with {recipe}, {work}"), time, fasttext, "");
    }
    Ok(())
}
