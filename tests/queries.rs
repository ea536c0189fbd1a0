//! What a model says of each token: its score and place, what comes next, samples, and bits per byte.

use std::collections::HashMap;

use crate::common::*;
use gramlet::corpus::Batch;
use gramlet::lm::{Builder, Settings};
use gramlet::text::{Normalisation, Preprocessing, Unit};
use itertools::Itertools;
use proptest::prelude::*;

/// One pruned model as `m.arpa`, `m.gram`, `trie.bin` and `probing.bin`, and rounded as `small.gram` and `small.arpa`.
fn layouts(seed: u64, order: usize, words: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("text", prose(seed, 300, words));
    for command in [
        &format!("build text --order {order} --prune 0,{} -o m.arpa", seed % 2),
        "convert m.arpa -o m.gram",
        "convert m.arpa --compact -o small.gram",
        "convert small.gram -o small.arpa",
        "build_binary trie m.arpa trie.bin",
        "build_binary probing m.arpa probing.bin",
    ] {
        sandbox.run(command);
    }
    sandbox
}

const LAYOUTS: [(&str, &str); 4] =
    [("m.gram", "m.arpa"), ("small.gram", "small.arpa"), ("trie.bin", "m.arpa"), ("probing.bin", "m.arpa")];

fn check_next(seed: u64, order: usize, top: usize, prefix: &str) {
    let sandbox = layouts(seed, order, 200);
    let starts = prose(!seed, 12, 220);
    sandbox.write("starts", &starts);
    for (name, reference) in LAYOUTS {
        let model = Arpa::parse(&sandbox.text(reference));
        let rows = sandbox.rows(&format!("next {name} starts --top {top} --prefix={prefix}"));
        let found = itertools::izip!(rows.numbers("id"), rows.column("token"), rows.numbers("log10")).collect_vec();
        for (line, id) in starts.lines().zip(1..) {
            let mut all = model.distribution(&model.context(line));
            all.retain(|(word, _)| word.starts_with(prefix));
            let expected = all.iter().map(|&(_, log10)| log10).sorted_by(|a, b| b.total_cmp(a)).take(top).collect_vec();
            let own = found.iter().filter(|row| row.0 == f64::from(id)).collect_vec();
            let by_word = HashMap::<_, _>::from_iter(all);
            assert!(own.iter().map(|row| row.1).all_unique());
            assert_close(&own.iter().map(|row| row.2).collect_vec(), &expected, 1e-4);
            assert_close(&own.iter().map(|row| by_word[row.1]).collect_vec(), &expected, 1e-4);
        }
    }
}

fn preprocessings() -> impl Strategy<Value = Preprocessing> {
    let styles = [Normalisation::Ccnet, Normalisation::Datatrove, Normalisation::Upper].map(Some);
    let normalise = prop::sample::select([&styles[..], &[None; 3]].concat());
    (any::<[bool; 3]>(), normalise).prop_map(|([is_char, tokenise, lowercase], normalise)| Preprocessing {
        unit: if is_char { Unit::Char } else { Unit::Word },
        tokenise,
        lowercase,
        normalise,
        ..Preprocessing::default()
    })
}

fn check_located(preprocessing: Preprocessing, text: &str) {
    let keeps_spelling = !preprocessing.tokenise && !preprocessing.lowercase && preprocessing.normalise.is_none();
    let builder =
        Builder { preprocessing, settings: Settings { order: 3, ..Settings::default() }, ..Builder::default() };
    let model = builder.build(Batch::from_texts(["ab é, ba. a b"]), None).unwrap();
    let mut scorer = model.scorer();
    let (tokens, score) = (scorer.locate_tokens(text), scorer.score(text));
    assert_eq!(tokens.len() as u64, score.tokens);
    assert_eq!(tokens.last().unwrap().spelling, "</s>");
    assert_close(&[tokens.iter().map(|located| f64::from(located.token.log10)).sum()], &[score.log10], 1e-9);
    assert!(tokens.iter().map(|located| located.span.start).is_sorted(), "{tokens:?}");
    let characters = text.chars().collect_vec();
    for located in tokens.iter().filter(|located| !["</s>", "<sp>"].contains(&&*located.spelling)) {
        let raw = String::from_iter(&characters[located.span.clone()]);
        assert!(raw == located.spelling || !keeps_spelling && !raw.is_empty(), "{located:?} of {text:?}");
    }
}

proptest! {
    #![proptest_config(cases(10))]

    #[test]
    fn next_gives_the_likeliest_words(seed: u64, order in 2_usize..=5, top in 1_usize..40, prefix in "[b-d]?") {
        check_next(seed, order, top, &prefix);
    }
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn tokens_add_up_and_lie_in_order(preprocessing in preprocessings(), text in "[abAİßΣ1.,«é\u{301}中😀\u{a0}\u{feff} \t\r\n]{0,30}") {
        check_located(preprocessing, &text);
    }
}

#[test]
fn offsets_are_into_the_raw_text() {
    let sandbox = Sandbox::new();
    let raw = "  İzmir's CAFE\u{301}, «3.14»\nß中";
    sandbox.write("text", "a b\n").write("d.jsonl", serde_json::json!({ "text": raw }).to_string());
    for (flags, expected) in [
        ("", "İzmir's|CAFE\u{301},|«3.14»||ß中|"),
        ("--tokenise --lowercase", "İzmir|'|s|CAFE\u{301}|,|«|3|.|14|»||ß|中|"),
        ("--normalise ccnet", "İzmir's|CAFE\u{301},|«3.14»\nß中|"),
    ] {
        sandbox.run(&format!("build text {flags} -o m.gram"));
        let rows = sandbox.rows("score m.gram d.jsonl --per-token");
        let slice = |(start, end): (f64, f64)| String::from_iter(raw.chars().take(end as usize).skip(start as usize));
        assert_eq!(
            rows.numbers("start").into_iter().zip(rows.numbers("end")).map(slice).join("|"),
            expected,
            "{flags}"
        );
        assert_close(
            &[rows.numbers("log10").iter().sum()],
            &sandbox.rows("score m.gram d.jsonl").numbers("log10"),
            1e-4,
        );
    }
}

/// Pearson's test of how often each short sentence was drawn, at five standard deviations.
#[track_caller]
fn assert_drawn_from(model: &Arpa, sentences: &str) {
    let (counts, total) = (sentences.lines().counts(), sentences.lines().count() as f64);
    let words = model.words().filter(|word| !["<s>", "</s>"].contains(word)).chain([""]).collect_vec();
    let short = (0..3)
        .map(|_| &words)
        .multi_cartesian_product()
        .map(|words| words.iter().filter(|word| !word.is_empty()).join(" "));
    let expected = short.unique().map(|line| (total * 10_f64.powf(model.sentence(&line)), counts.get(&*line)));
    let cells = expected.filter(|&(expected, _)| expected >= 5.0).collect_vec();
    let statistic: f64 =
        cells.iter().map(|&(expected, found)| (*found.unwrap_or(&0) as f64 - expected).powi(2) / expected).sum();
    let freedom = cells.len() as f64;
    assert!(freedom > 50.0 && statistic < freedom + 5.0 * (2.0 * freedom).sqrt(), "{statistic} in {freedom} cells");
}

#[test]
fn sentences_come_from_the_true_distribution() {
    let sandbox = layouts(1, 4, 8);
    for (name, reference) in LAYOUTS {
        assert_drawn_from(
            &Arpa::parse(&sandbox.text(reference)),
            &sandbox.run(&format!("generate {name} --count 20000")),
        );
    }
    // The same test passes another sampler, so it does not share a misreading with ours.
    if has_peer("ngramrandgen") {
        sandbox.peer("ngramread", "--ARPA m.arpa m.fst");
        sandbox.peer("ngramrandgen", "--max_sents=20000 --seed=1 --remove_epsilon m.fst m.far");
        // It leaves out the empty sentences.
        let sentences = sandbox.peer("farprintstrings", "m.far");
        let empty = "\n".repeat(20_000 - sentences.lines().count());
        assert_drawn_from(&Arpa::parse(&sandbox.text("m.arpa")), &(sentences + &empty));
    }
}

#[test]
fn a_seed_decides_the_sentences() {
    let sandbox = layouts(2, 3, 100);
    let sentences = sandbox.run("--threads 1 generate m.gram --count 500 --seed 3 --prompt bb");
    assert!(sandbox.run("--threads 5 generate m.gram --count 600 --seed 3 --prompt bb").starts_with(&sentences));
    assert_ne!(sandbox.run("generate m.gram --count 500 --seed 4 --prompt bb"), sentences);
    assert!(sentences.lines().all(|line| line.split(' ').next() == Some("bb")));
}

#[test]
fn characters_are_predicted_and_joined() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "red fox\n".repeat(500)).run("build text --unit char --lowercase -o m.gram");
    assert_eq!(sandbox.run("generate m.gram --prompt RE"), "REd fox\n");
    sandbox.write("starts", "RED\nred \nred fox\n");
    assert_eq!(sandbox.rows("next m.gram starts --top 1").column("token"), ["<sp>", "f", "</s>"]);
}

#[test]
fn an_unknown_word_pays_for_its_spelling() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "red fox\n").write("test", "red héron\n").run("build text -o m.gram");
    let bits = -sandbox.rows("score m.gram test").numbers("log10")[0] * 10_f64.log2() + 8.0 * 7.0;
    for test in ["red héron\n", "red héron", "\u{FEFF}red héron\r\n"] {
        let found = sandbox.write("test", test).rows("perplexity m.gram --on test").numbers("bits_per_byte");
        assert_close(&found, &[bits / 11.0], 1e-5);
    }
}

#[test]
fn knowing_fewer_words_does_not_win() {
    let sandbox = Sandbox::new();
    let text = prose(1, 3000, 2000);
    sandbox.write("text", &text).write("test", prose(2, 500, 2000)).write("few", "bb\ncb\n");
    for flags in
        ["-o all.gram", "--order 2 -o bigrams.gram", "--vocabulary few -o few.gram", "--unit char -o char.gram"]
    {
        sandbox.run(&format!("build text {flags}"));
    }
    let rows = sandbox.rows("perplexity all.gram few.gram --on test");
    assert!(rows.numbers("perplexity")[1] < rows.numbers("perplexity")[0]);
    assert!(rows.numbers("bits_per_byte")[1] > rows.numbers("bits_per_byte")[0]);
    for (other, cause) in [("bigrams", None), ("few", Some("different words")), ("char", Some("different tokens"))] {
        let said =
            String::from_utf8(sandbox.attempt(&format!("perplexity all.gram {other}.gram --on test")).stderr).unwrap();
        let line = said.lines().filter(|line| line.contains("bits_per_byte")).at_most_one().unwrap();
        assert!(line.is_some() == cause.is_some() && said.contains(cause.unwrap_or("")), "{other}: {said}");
    }
}
