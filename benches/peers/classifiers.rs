//! Training and classifying, beside fastText and a KenLM model per class.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gramlet::corpus::{Columns, Options};
use itertools::Itertools;

use crate::measure::{Bench, report, spaced_out, words};

/// A small test set is also timed repeated up to this size, where loading a model counts for less.
const LARGE_BYTES: usize = 20_000_000;

pub fn compare(bench: &Bench, train: &Path, test: &Path, columns: &[String], learners: &[String]) -> Result<()> {
    let columns = Columns { text: columns.first().cloned(), label: columns.get(1).cloned(), ..Columns::default() };
    let options = Options { labelled: true, columns, ..Options::default() };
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
    let classify = |input: &str| format!("gramlet classify ours.gram {input} --format lines --threads 1");

    bench.run("gramlet train train.txt -o ours.gram")?;
    let ours = accuracy(
        bench.run(&classify("test.word"))?.lines().skip(1).filter_map(|row| row.split('\t').nth(1)).collect(),
    )?;
    for (setting, flags) in [("word bigrams", ""), ("characters 2-5 too", "-minn 2 -maxn 5")] {
        let threads = rayon::current_num_threads();
        let supervised = format!(
            "fasttext supervised -input train.txt -output theirs -wordNgrams 2 -dim 32 -lr 1 -epoch 25 -thread {threads} -verbose 0 {flags}"
        );
        let [train, fasttext] = bench.time(["gramlet train train.txt -o ours.gram", &supervised])?;
        let theirs = accuracy(
            bench
                .run("fasttext predict theirs.bin test.word")?
                .lines()
                .map(|label| label.trim_start_matches("__label__"))
                .collect(),
        )?;
        let sizes = format!("files of {:.0} / {:.0} MB", bench.megabytes("ours.gram")?, bench.megabytes("theirs.bin")?);
        report(
            &format!("train, {name}; fastText, {setting}"),
            train,
            fasttext,
            &format!("accuracy {ours:.1} / {theirs:.1}; {sizes}"),
        );
        for input in ["test.word", "large.word"] {
            let [classify, predict] =
                bench.time([&classify(input), &format!("fasttext predict theirs.bin {input}")])?;
            report(
                &format!("classify {:.1} MB, {name}; fastText, {setting}", bench.megabytes(input)?),
                classify,
                predict,
                "",
            );
        }
        if flags.is_empty() {
            let [classify, predict] =
                bench.time([&classify("large.word"), "fasttext predict-prob theirs.bin large.word -1"])?;
            report(&format!("the same, with every probability from fastText too, {name}"), classify, predict, "");
        }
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
        let [classify, query] = bench.time([&classify(&input), &queries.replace("<test", &format!("<{size}"))])?;
        let work = format!("classify {:.1} MB, {name}; `query` per class and unit", bench.megabytes(&input)?);
        report(&work, classify, query, &format!("accuracy {ours:.1} / {theirs:.1}"));
    }
    Ok(())
}
