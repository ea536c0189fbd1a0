//! The library's hot paths, on seeded text.

#[path = "../tests/common/mod.rs"]
mod common;

use criterion::{Criterion, Throughput};
use gramlet::classify::{Dataset, Prior, Training};
use gramlet::corpus::{Batch, Document};
use gramlet::lm::Builder;
use gramlet::recipe::Recipe;
use gramlet::store::Limits;
use gramlet::text::{Preprocessing, Unit};

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let train = common::prose(1, 200_000, 100_000);
    let test = common::prose(2, 20_000, 100_000);
    let bytes = |text: &str| Throughput::Bytes(text.len() as u64);
    for unit in [Unit::Word, Unit::Char] {
        let builder =
            Builder { preprocessing: Preprocessing { unit, ..Preprocessing::default() }, ..Builder::default() };
        let build = || builder.build(Batch::from_texts(train.lines()), None);
        let model = build()?;
        let mut group = criterion.benchmark_group(unit.to_string());
        let mut scorer = model.scorer();
        group.throughput(bytes(&train)).bench_function("build", |bencher| bencher.iter(build));
        group
            .throughput(bytes(&test))
            .bench_function("score a batch", |bencher| bencher.iter(|| scorer.score_all(test.lines()).len()));
        group.bench_function("score one by one", |bencher| {
            bencher.iter(|| test.lines().map(|line| scorer.score(line).log10).sum::<f64>())
        });
    }
    for classes in [2, 200] {
        let labelled: Vec<_> =
            train.lines().zip(0..40_000).map(|(line, index)| ((index % classes).to_string(), line)).collect();
        let documents = Batch::from_items(&labelled, |(label, text)| Document {
            label,
            text: text.as_bytes(),
            ..Document::default()
        });
        let data = Dataset::read(documents, &Limits::default())?;
        let plan = Recipe::load("lm")?.plan;
        let fit = || plan.fit(&data, &Training::default(), None);
        let classifier = fit()?;
        let batches = Batch::from_texts(test.lines()).collect::<gramlet::Result<Vec<_>>>()?;
        let mut predictor = classifier.predictor(Prior::Training);
        let mut group = criterion.benchmark_group(format!("{classes} classes"));
        group.bench_function("train", |bencher| bencher.iter(fit));
        let mut classify = || batches.iter().map(|batch| predictor.predict_batch(batch).len()).sum::<usize>();
        group.throughput(bytes(&test)).bench_function("classify", |bencher| bencher.iter(&mut classify));
    }
    criterion.final_summary();
    Ok(())
}
