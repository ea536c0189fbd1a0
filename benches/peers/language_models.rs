//! Building and scoring, beside KenLM.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gramlet::corpus::Options;

use crate::measure::{Bench, Measure, report, spaced_out, words};

pub fn compare(bench: &Bench, train: &Path, test: &Path, memory: Option<&str>, scale: Option<usize>) -> Result<()> {
    let options = Options::default();
    prepare(bench, train, test)?;
    bench.prepare(test, &options, "test.jsonl", |document, text| {
        serde_json::json!({"id": document.line, "text": text}).to_string()
    })?;
    build_and_score(bench, "char", 7)?;
    let (build, lmplz, build_binary) = build_and_score(bench, "word", 5)?;

    let [ours, theirs] =
        bench.time(["gramlet lmplz -o 5 <train.word", "lmplz -o 5 -S 4G -T . --discount_fallback <train.word"])?;
    report("text to ARPA, discarded", ours, theirs, "");
    let [ours] = bench.time(["gramlet build train.word -o ours.arpa"])?;
    bench.run("rm ours.arpa")?;
    report("text to ARPA, in a file", ours, lmplz, "");
    let [ours] = bench.time(["gramlet convert theirs.arpa -o converted.gram"])?;
    report("ARPA to queryable model", ours, build_binary, &agree(bench, "converted.gram", "word")?);
    let [ours, theirs] =
        bench.time(["gramlet score theirs.bin test.word --threads 1", "query -v sentence theirs.bin <test.word"])?;
    report("score with KenLM's own file, 1 thread", ours, theirs, &agree(bench, "theirs.bin", "word")?);
    let [json, plain] = bench
        .time(["gramlet score ours.gram test.jsonl --threads 1", "gramlet score ours.gram test.word --threads 1"])?;
    report(
        "score JSON Lines (peer: our plain lines)",
        json,
        plain,
        &format!("{:.2} of the time", json.seconds / plain.seconds),
    );
    bench.run("head -1 test.word >one")?;
    let [ours, theirs] = bench.time(["exec gramlet score ours.gram <one", "exec query -l lazy theirs.bin <one"])?;
    report("score one sentence", ours, theirs, "");

    if let Some(memory) = memory {
        let lmplz = format!("lmplz -o 5 -S {memory} -T . --discount_fallback <train.word >theirs.arpa");
        let [ours, theirs] = bench
            .time([&format!("gramlet build train.word --memory {memory} --temp-dir . -o converted.gram"), &lmplz])?;
        bench.run("cmp ours.gram converted.gram")?;
        report(&format!("build within {memory}"), ours, theirs.then(build_binary), "same bytes as with no limit");
    }
    bench.run("rm theirs.* converted.gram")?;
    if let Some(scale) = scale {
        enlarge(bench, scale)?;
        let [large] = bench.time(["gramlet build large.word --temp-dir . -o large.gram"])?;
        let growth = bench.megabytes("large.gram")? / bench.megabytes("ours.gram")?;
        let check = format!(
            "{:.2} of the time per token; a model {growth:.1} times as large",
            large.seconds / build.seconds / scale as f64
        );
        report(
            &format!("build from {scale} times the text (peer: {scale} of our builds)"),
            large,
            build.times(scale as f64),
            &check,
        );
        bench.run("rm large.*")?;
    }
    Ok(())
}

/// Writes both texts as words and as characters.
pub fn prepare(bench: &Bench, train: &Path, test: &Path) -> Result<()> {
    for (corpus, name) in [(train, "train"), (test, "test")] {
        bench.prepare(corpus, &Options::default(), &format!("{name}.word"), |_, text| text.into())?;
        bench.prepare(corpus, &Options::default(), &format!("{name}.char"), |_, text| spaced_out(text))?;
    }
    Ok(())
}

/// Returns the measures of our build, of `lmplz` and of `build_binary`.
fn build_and_score(bench: &Bench, unit: &str, order: usize) -> Result<(Measure, Measure, Measure)> {
    let [build, lmplz, build_binary] = bench.time([
        &format!("gramlet build train.word --unit {unit} --order {order} -o ours.gram"),
        &format!("lmplz -o {order} -S 4G -T . --discount_fallback <train.{unit} >theirs.arpa"),
        "build_binary theirs.arpa theirs.bin",
    ])?;
    let sizes = format!("files of {:.0} / {:.0} MB", bench.megabytes("ours.gram")?, bench.megabytes("theirs.bin")?);
    report(&format!("text to queryable model, {unit} order {order}"), build, lmplz.then(build_binary), &sizes);
    let check = agree(bench, "ours.gram", unit)?;
    let query = format!("query -v sentence theirs.bin <test.{unit}");
    let [one, two, query] = bench.time([
        "gramlet score ours.gram test.word --threads 1",
        "gramlet score ours.gram test.word --threads 2",
        &query,
    ])?;
    report(&format!("score {unit}s, 1 thread"), one, query, &check);
    report(&format!("score {unit}s, 2 threads"), two, query, "");
    Ok((build, lmplz, build_binary))
}

/// Fails unless a model gives KenLM's perplexity, unknown words and tokens.
fn agree(bench: &Bench, model: &str, unit: &str) -> Result<String> {
    let ours: serde_json::Value =
        serde_json::from_str(&bench.run(&format!("gramlet perplexity {model} --on test.word --json"))?)?;
    let theirs = bench.run(&format!("query -v summary theirs.bin <test.{unit}"))?;
    for (line, name) in theirs.lines().zip(["perplexity", "perplexity_excluding_oov", "oov", "tokens"]) {
        let ours = ours[name].as_f64().context(name)?;
        let theirs = line.rsplit('\t').next().context(name)?.parse::<f64>()?;
        ensure!(
            (ours - theirs).abs() <= if name.starts_with('p') { 1e-3 * theirs } else { 0.0 },
            "{name} is {ours}, and KenLM has {theirs}"
        );
    }
    Ok(format!(
        "perplexity {:.2}, {} OOVs, {} tokens",
        ours["perplexity"].as_f64().unwrap_or_default(),
        ours["oov"],
        ours["tokens"]
    ))
}

/// Copies the text, each time swapping a quarter of the words for others and coining a few, so that
/// n-grams and vocabulary keep growing.
fn enlarge(bench: &Bench, copies: usize) -> Result<()> {
    let text = fs::read_to_string(bench.path("train.word"))?;
    let (all, mut out): (Vec<_>, _) = (words(&text).collect(), BufWriter::new(File::create(bench.path("large.word"))?));
    let mut counter = 0_u64;
    for (copy, line) in (0..copies).flat_map(|copy| text.lines().map(move |line| (copy, line))) {
        for word in words(line) {
            counter += 1;
            let random = xxhash_rust::xxh3::xxh3_64(&counter.to_le_bytes()) as usize;
            match random % 512 {
                0 => write!(out, "{word}{copy}{} ", random / 512 % 100),
                1..128 => write!(out, "{} ", all[(counter as usize + random / 512 % 50_000) % all.len()]),
                _ => out.write_all(word.as_bytes()).and_then(|()| out.write_all(b" ")),
            }?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}
