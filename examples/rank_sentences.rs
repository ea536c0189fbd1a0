//! Builds a character model of German, and ranks sentences by how German they look.
//!
//! `cargo run --example rank_sentences`

use gramlet::corpus::Batch;
use gramlet::lm::{Builder, Settings};
use gramlet::text::{Preprocessing, Unit};

fn main() -> gramlet::Result<()> {
    let german = include_str!("train.tsv").lines().filter_map(|row| row.split_once("\tde\t")).map(|(_id, text)| text);
    let builder = Builder {
        preprocessing: Preprocessing { unit: Unit::Char, lowercase: true, ..Preprocessing::default() },
        settings: Settings { order: 3, ..Settings::default() },
        ..Builder::default()
    };
    let model = builder.build(Batch::from_texts(german), None)?;

    let sentences = ["Waar het jy die boek gekoop?", "Ich habe das nicht gewusst.", "xq zzv jjkw"];
    let mut scorer = model.scorer();
    let mut ranking: Vec<_> =
        scorer.score_all(sentences).iter().map(|score| score.perplexity()).zip(sentences).collect();
    ranking.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (perplexity, sentence) in ranking {
        println!("{perplexity:7.1}  {sentence}");
    }
    Ok(())
}
