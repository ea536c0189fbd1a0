//! Picks the likeliest reading of some words that sound alike, one word at a time, as a decoder does.
//!
//! `cargo run --example beam_search`

use std::collections::BTreeMap;

use gramlet::corpus::Batch;
use gramlet::lm::{Builder, Model, State};

const BEAM_WIDTH: usize = 4;

#[derive(Clone)]
struct Hypothesis {
    words: Vec<&'static str>,
    log10: f32,
    state: State,
}

fn main() -> gramlet::Result<()> {
    let text = ["we went to the sea", "we see the two boats", "they went to see the boats", "the sea is too cold"];
    let model = Builder::default().build(Batch::from_texts(text), None)?;
    let heard: [&[&str]; 7] =
        [&["we"], &["went"], &["two", "too", "to"], &["sea", "see"], &["the"], &["boats"], &["</s>"]];

    let mut beam = vec![Hypothesis { words: Vec::new(), log10: 0.0, state: model.begin_sentence() }];
    for candidates in heard {
        beam = advance(&model, &beam, candidates);
    }
    println!("{:.2}  {}", beam[0].log10, beam[0].words.join(" "));
    Ok(())
}

/// The best hypotheses that are one word longer, best first.
fn advance(model: &Model, beam: &[Hypothesis], candidates: &[&'static str]) -> Vec<Hypothesis> {
    // Hypotheses with equal states score alike from here on, so only the best of them is kept.
    let mut by_state = BTreeMap::<State, Hypothesis>::new();
    for hypothesis in beam {
        for &word in candidates {
            let (token, state) = model.score_word(&hypothesis.state, model.id(word));
            let log10 = hypothesis.log10 + token.log10;
            if by_state.get(&state).is_none_or(|rival| rival.log10 < log10) {
                let words = [&hypothesis.words[..], &[word]].concat();
                by_state.insert(state.clone(), Hypothesis { words, log10, state });
            }
        }
    }
    let mut longer: Vec<_> = by_state.into_values().collect();
    longer.sort_by(|a, b| b.log10.total_cmp(&a.log10));
    longer.truncate(BEAM_WIDTH);
    longer
}
