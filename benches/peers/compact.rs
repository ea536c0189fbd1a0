//! The compact layout beside KenLM's smallest trie, and KenLM's binaries written and read by both.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use gramlet::lm::{Model, WordId};

use crate::language_models::prepare;
use crate::measure::{Bench, Measure, report, words};

const SMALLEST: &str = "-q 8 -b 8 -a 255 trie";

pub fn compare(bench: &Bench, train: &Path, test: &Path) -> Result<()> {
    prepare(bench, train, test)?;
    for (unit, order) in [("char", 7), ("word", 5)] {
        let flags = format!("train.word --unit {unit} --order {order}");
        let [build, lmplz] = bench.time([
            &format!("gramlet build {flags} --compact -o ours.gram"),
            &format!("lmplz -o {order} -S 4G -T . --discount_fallback <train.{unit} >theirs.arpa"),
        ])?;
        binary(bench, unit, "probing")?;
        binary(bench, unit, "trie")?;
        let (build_binary, query) = binary(bench, unit, SMALLEST)?;

        let (ours, theirs) = (bench.megabytes("ours.gram")?, bench.megabytes("theirs.bin")?);
        let model = Model::open(bench.path("ours.gram"))?;
        let bytes = 1e6 * ours / model.ngrams().iter().sum::<u64>() as f64;
        let sizes = format!("files of {ours:.1} / {theirs:.1} MB; {bytes:.2} bytes per n-gram");
        report(&format!("text to compact model, {unit} order {order}"), build, lmplz.then(build_binary), &sizes);
        let [limited] = bench.time([&format!("gramlet build {flags} --compact --memory 256M -o limited.gram")])?;
        bench.run("cmp ours.gram limited.gram")?;
        report("the same within 256M", limited, lmplz.then(build_binary), "same bytes");

        bench.run(&format!("gramlet build {flags} -o exact.gram"))?;
        let [score] = bench.time(["gramlet score ours.gram test.word --threads 1"])?;
        let (compact, exact) = (perplexity(bench, "ours.gram")?, perplexity(bench, "exact.gram")?);
        report(&format!("score {unit}s, compact"), score, query, &format!("perplexity {compact:.4}, exact {exact:.4}"));
        report(&format!("the same, a {unit} at a time"), word_by_word(bench, &model, unit)?, query, "");
        bench.run("rm *.gram theirs.*")?;
    }
    Ok(())
}

/// Writes and reads one of KenLM's layouts. Returns the measures of its `build_binary` and `query`.
fn binary(bench: &Bench, unit: &str, layout: &str) -> Result<(Measure, Measure)> {
    let [ours, build_binary] = bench.time([
        &format!("gramlet build_binary -S 4G {layout} theirs.arpa ours.bin"),
        &format!("build_binary -S 4G {layout} theirs.arpa theirs.bin"),
    ])?;
    bench.run("cmp ours.bin theirs.bin; rm ours.bin")?;
    report(&format!("build_binary {layout}, {unit}s"), ours, build_binary, "same bytes");
    let [ours, query] = bench.time([
        &format!("gramlet score theirs.bin test.word --unit {unit} --threads 1"),
        &format!("query -v sentence theirs.bin <test.{unit}"),
    ])?;
    report("score with that file", ours, query, "");
    Ok((build_binary, query))
}

pub fn perplexity(bench: &Bench, model: &str) -> Result<f64> {
    let row: serde_json::Value =
        serde_json::from_str(&bench.run(&format!("gramlet perplexity {model} --on test.word --json"))?)?;
    row["perplexity"].as_f64().context("a perplexity")
}

/// As a decoder would, and as `query` does: each word is looked up and then scored after the last state.
fn word_by_word(bench: &Bench, model: &Model, unit: &str) -> Result<Measure> {
    let start = Instant::now();
    let mut total = 0.0;
    for line in std::fs::read_to_string(bench.path(&format!("test.{unit}")))?.lines() {
        let mut state = model.begin_sentence();
        for word in words(line).map(|word| model.id(word)).chain([WordId::END]) {
            let token;
            (token, state) = model.score_word(&state, word);
            total += f64::from(token.log10);
        }
    }
    std::hint::black_box(total);
    Ok(Measure::of_seconds(start.elapsed().as_secs_f64()))
}
