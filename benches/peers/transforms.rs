//! Mixing, pruning and sampling beside OpenGrm and IRSTLM, and the time that `next` takes.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use gramlet::lm::{Model, Successors};
use itertools::Itertools;

use crate::compact::perplexity;
use crate::language_models::prepare;
use crate::measure::{Bench, report};

const QUERIES: usize = 20_000;

/// Each side reads and writes its own format, except that IRSTLM prunes ARPA.
pub fn compare(bench: &Bench, train: &Path, test: &Path) -> Result<()> {
    prepare(bench, train, test)?;
    bench.run(
        "split -n l/2 train.word half-
        gramlet build train.word --order 4 -o whole.gram
        gramlet info whole.gram --words >words
        for name in half-aa half-ab; do gramlet build $name --order 4 --vocabulary words -o $name.gram; done
        for name in half-aa half-ab whole; do gramlet convert $name.gram -o $name.arpa; ngramread --ARPA $name.arpa $name.fst; done",
    )?;
    let [ours, theirs] = bench.time([
        "gramlet mix half-aa.gram half-ab.gram --weights 0.7,0.3 -o ours.gram",
        "ngrammerge --method=model_merge --alpha=0.7 --beta=0.3 --normalize half-aa.fst half-ab.fst theirs.fst",
    ])?;
    bench.run("ngramprint --ARPA theirs.fst theirs.arpa")?;
    report("mix, beside ngrammerge", ours, theirs, &outcome(bench, "ours.gram")?);

    let size = bench.path("whole.gram").metadata()?.len() / 10;
    let [ours] = bench.time([&format!("gramlet convert whole.gram --max-size {size} -o ours.gram")])?;
    let count = ngrams(bench, "ours.gram")?;
    let shrink =
        format!("ngramshrink --method=relative_entropy --target_number_of_ngrams={count} whole.fst theirs.fst");
    let [theirs] = bench.time([&shrink])?;
    bench.run("ngramprint --ARPA theirs.fst theirs.arpa")?;
    let work = format!("prune {} n-grams to a tenth, beside ngramshrink", ngrams(bench, "whole.gram")?);
    report(&work, ours, theirs, &outcome(bench, "ours.gram")?);

    let [theirs] = bench.time(["irstlm prune-lm --threshold=3e-7 whole.arpa theirs.arpa"])?;
    let size = bench.path("theirs.arpa").metadata()?.len();
    let [ours] = bench.time([&format!("gramlet convert whole.arpa --max-size {size} -o ours.arpa")])?;
    report("prune ARPA, beside prune-lm", ours, theirs, &outcome(bench, "ours.arpa")?);

    let [ours, theirs] = bench.time([
        "gramlet generate whole.gram --count 10000",
        "ngramrandgen --max_sents=10000 --seed=1 --remove_epsilon whole.fst theirs.far",
    ])?;
    report("10,000 sentences, beside ngramrandgen", ours, theirs, "");
    Ok(())
}

fn ngrams(bench: &Bench, model: &str) -> Result<u64> {
    Ok(Model::open(bench.path(model))?.ngrams().iter().sum())
}

/// Our model beside `theirs.arpa`.
fn outcome(bench: &Bench, ours: &str) -> Result<String> {
    let (own, other) = (perplexity(bench, ours)?, perplexity(bench, "theirs.arpa")?);
    Ok(format!(
        "{} / {} n-grams; perplexity {own:.1} / {other:.1}",
        ngrams(bench, ours)?,
        ngrams(bench, "theirs.arpa")?
    ))
}

/// The ten likeliest words after test lines that are cut at any word, and the same with the next word's first letter.
pub fn time_next(bench: &Bench, train: &Path, test: &Path) -> Result<()> {
    prepare(bench, train, test)?;
    let text = std::fs::read_to_string(bench.path("test.word"))?;
    let mut random = fastrand::Rng::with_seed(1);
    let cuts = text
        .lines()
        .filter_map(|line| Some(line.split_at(random.choice(line.match_indices(' ').collect_vec())?.0 + 1)));
    let cuts = cuts.take(QUERIES).collect_vec();
    for flags in ["", "--compact"] {
        bench.run(&format!("gramlet build train.word {flags} -o next.gram"))?;
        let model = Model::open(bench.path("next.gram"))?;
        let (successors, mut scorer) = (Successors::new(&model)?, model.scorer());
        for letters in [0, 1] {
            let time = |&(start, rest): &(&str, &str)| {
                let (prefix, clock) = (String::from_iter(rest.chars().take(letters)), Instant::now());
                std::hint::black_box(successors.top(&scorer.state_after(start), 10, prefix));
                1e3 * clock.elapsed().as_secs_f64()
            };
            let times = cuts.iter().map(time).sorted_by(f64::total_cmp).collect_vec();
            let (mean, slow) = (times.iter().sum::<f64>() / times.len() as f64, times[times.len() * 99 / 100]);
            println!("next {flags}, a prefix of {letters} letters: {mean:.3} ms, and {slow:.3} at the 99th percentile");
        }
    }
    Ok(())
}
