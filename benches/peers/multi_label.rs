//! Several labels a document, beside fastText's one-against-all loss.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use gramlet::corpus::{Document, Options};
use itertools::Itertools;

use crate::measure::{Bench, report, words};

const LARGE_BYTES: usize = 20_000_000;

pub fn compare(bench: &Bench, train: &Path, test: &Path) -> Result<()> {
    let options = Options { labelled: true, multi_label: true, ..Options::default() };
    let line = |document: &Document, text: &str| {
        let labels = document.labels().map(|label| format!("__label__{}", label.replace(' ', "_")));
        labels.chain(words(text).map(String::from)).join(" ")
    };
    bench.prepare(train, &options, "train.txt", line)?;
    bench.prepare(test, &options, "test.txt", line)?;
    bench.prepare(test, &options, "test.word", |_, text| words(text).join(" "))?;
    let text = fs::read_to_string(bench.path("test.word"))?;
    fs::write(bench.path("large.word"), text.repeat(LARGE_BYTES.div_ceil(text.len())))?;

    let threads = rayon::current_num_threads();
    let [ours, theirs] = bench.time([
        "gramlet train train.txt --format fasttext --multi-label -o ours.gram",
        &format!("fasttext supervised -input train.txt -output theirs -loss ova -wordNgrams 2 -dim 32 -lr 1 -epoch 25 -thread {threads} -verbose 0"),
    ])?;
    let row: serde_json::Value =
        serde_json::from_str(&bench.run("gramlet evaluate test.txt --format fasttext --model ours.gram --json")?)?;
    let own = row["micro_f1"].as_f64().context("there is no micro F1")?;
    // Its precision and recall.
    let figures = bench.run("fasttext test theirs.bin test.txt -1 0.5")?;
    let inverses = figures.lines().skip(1).filter_map(|line| line.split('\t').nth(1)?.parse().ok().map(f64::recip));
    report(
        "train, several labels",
        ours,
        theirs,
        &format!("micro F1 {:.1} / {:.1}", 100.0 * own, 200.0 / inverses.sum::<f64>()),
    );
    for input in ["test.word", "large.word"] {
        let [ours, theirs] = bench.time([
            &format!("gramlet classify ours.gram {input} --top 1 --threads 1"),
            &format!("fasttext predict theirs.bin {input} -1 0.5"),
        ])?;
        report(&format!("classify {:.1} MB", bench.megabytes(input)?), ours, theirs, "");
    }
    Ok(())
}
