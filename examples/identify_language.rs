//! Trains a classifier on texts in memory, saves it as bytes, and labels new texts with the copy.
//!
//! `cargo run --example identify_language`

use gramlet::classify::{Classifier, Dataset, Prior, Training};
use gramlet::recipe::Recipe;
use gramlet::store::Limits;

fn main() -> gramlet::Result<()> {
    let rows = include_str!("train.tsv").lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    let texts_and_labels = rows.map(|cells| (cells[2], cells[1]));
    let data = Dataset::from_pairs(texts_and_labels, &Limits::default())?;
    let trained = Recipe::load(Recipe::DEFAULT)?.plan.fit(&data, &Training::default(), None)?;

    // A program that ships its model would take these from `include_bytes!`.
    let classifier = Classifier::from_bytes(trained.file().as_bytes())?;
    let texts = ["Der Zug kommt heute nicht.", "Waar het jy die boek gekoop?"];
    for (text, prediction) in texts.iter().zip(classifier.predictor(Prior::Training).predict_all(texts)) {
        let label = &classifier.labels()[prediction.class];
        println!("{label}  {:.2}  {text}", prediction.confidence());
    }
    Ok(())
}
