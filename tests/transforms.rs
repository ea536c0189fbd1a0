//! Mixing, pruning to a size, and fixed vocabularies, against the textbook rules and against OpenGrm.

use std::collections::BTreeSet;

use crate::common::*;
use itertools::Itertools;
use proptest::prelude::*;

fn arpa(sandbox: &Sandbox, name: &str) -> Arpa {
    Arpa::parse(&sandbox.text(name))
}

fn perplexity(sandbox: &Sandbox, model: &str) -> f64 {
    sandbox.rows(&format!("perplexity {model} --on test")).numbers("perplexity")[0]
}

/// What models give the last word together. One that lacks it gives nothing, and an earlier word that it lacks cuts its context.
fn interpolated(models: &[Arpa], weights: &[f64], words: &[&str]) -> f64 {
    let knows = |(model, _): &(&Arpa, _)| model.ngrams.contains_key(words[words.len() - 1]);
    models.iter().zip(weights).filter(knows).map(|(model, weight)| weight * 10_f64.powf(model.last(words))).sum()
}

/// The log probability of each token of a text that some model knows.
fn token_by_token(models: &[Arpa], weights: &[f64], text: &str) -> Vec<f64> {
    let sentences = text.lines().map(|line| format!("<s> {line} </s>"));
    let tokens = |sentence: String| {
        let words = sentence.split_whitespace().collect_vec();
        (2..=words.len()).map(|end| interpolated(models, weights, &words[..end])).collect_vec()
    };
    sentences.flat_map(tokens).filter(|&probability| probability > 0.0).map(f64::log10).collect()
}

/// Two corpora that share some of their words, and a text that is a quarter of the second kind.
fn two_domains() -> Sandbox {
    let sandbox = Sandbox::new();
    let other = |seed, lines| prose(seed, lines, 500).replace('c', "z").replace('d', "c");
    sandbox
        .write("a", prose(1, 3000, 400))
        .write("b", other(2, 1500))
        .write("test", prose(3, 300, 400) + &other(4, 100));
    sandbox.run("build a --order 3 -o a.arpa");
    sandbox.run("build b --order 4 --prune 0,0,1 -o b.arpa");
    sandbox
}

fn check_mixture(seed: u64, shapes: &[(usize, usize, u32)]) {
    let sandbox = Sandbox::new();
    for (index, (order, words, prune)) in shapes.iter().enumerate() {
        sandbox.write("text", prose(seed ^ index as u64, 30, *words));
        sandbox.run(&format!(
            "build text --order {order} --prune {} -o {index}.arpa",
            if *order > 1 { format!("0,{prune}") } else { "0".into() }
        ));
    }
    let names = (0..shapes.len()).map(|index| format!("{index}.arpa")).collect_vec();
    sandbox.run(&format!("mix {} --weights {} -o m.arpa", names.join(" "), (1..=names.len()).join(",")));
    let models = names.iter().map(|name| arpa(&sandbox, name)).collect_vec();
    let total: usize = (1..=models.len()).sum();
    let weights = (1..=models.len()).map(|weight| weight as f64 / total as f64).collect_vec();

    let mixed = arpa(&sandbox, "m.arpa");
    assert_eq!(BTreeSet::from_iter(mixed.ngrams.keys()), models.iter().flat_map(|model| model.ngrams.keys()).collect());
    for (ngram, (log10, _)) in mixed.ngrams.iter().filter(|(ngram, _)| *ngram != "<s>") {
        let expected = interpolated(&models, &weights, &ngram.split(' ').collect_vec()).log10();
        assert!((log10 - expected).abs() < 1e-4, "{ngram:?} has {log10}, not {expected}");
    }
    mixed.assert_normalised();
}

fn check_vocabulary(seed: u64, order: usize, step: usize) {
    let sandbox = Sandbox::new();
    let text = prose(seed, 40, 25) + "b\n";
    let kept = text.split_whitespace().unique().step_by(step).chain(["unseen", "b"]).collect::<BTreeSet<_>>();
    sandbox.write("text", &text).write("words", kept.iter().rev().join("\n"));
    sandbox.run(&format!("build text --order {order} -o whole.arpa"));
    sandbox.run(&format!("build text --order {order} --vocabulary words -o built.arpa"));
    sandbox.run("convert whole.arpa --vocabulary words -o converted.arpa");
    for name in ["built.arpa", "converted.arpa"] {
        assert_eq!(sandbox.run(&format!("info {name} --words")).lines().collect_vec(), Vec::from_iter(kept.clone()));
        let model = arpa(&sandbox, name);
        model.assert_normalised();
        assert!(model.ngrams["unseen"].0 > -5.0);
    }

    // The same n-grams as from text in which the others are <unk> already.
    let replace = |line: &str| {
        line.split_whitespace().map(|word| if kept.contains(word) { word } else { "<unk>" }).join(" ") + "\n"
    };
    sandbox
        .write("replaced", text.lines().map(replace).join(""))
        .run(&format!("build replaced --order {order} -o replaced.arpa"));
    let (built, replaced) = (arpa(&sandbox, "built.arpa"), arpa(&sandbox, "replaced.arpa"));
    let seen = built.ngrams.keys().filter(|&ngram| ngram != "unseen");
    assert_eq!(BTreeSet::from_iter(seen), replaced.ngrams.keys().collect());

    // Words that stay keep their probabilities, apart from what the new word takes.
    let (whole, converted) = (arpa(&sandbox, "whole.arpa"), arpa(&sandbox, "converted.arpa"));
    for (ngram, (log10, _)) in
        converted.ngrams.iter().filter(|(ngram, _)| ngram.contains(' ') && !ngram.contains("<unk>"))
    {
        assert_close(&[*log10], &[whole.ngrams[ngram].0], 1e-4);
    }
}

fn check_pruning(seed: u64, order: usize, share: f64) {
    let sandbox = Sandbox::new();
    sandbox.write("text", prose(seed, 60, 25)).run(&format!("build text --order {order} -o whole.arpa"));
    let whole = arpa(&sandbox, "whole.arpa");
    let size = 1000 + (sandbox.bytes("whole.arpa").len() as f64 * share) as usize;
    for command in [&format!("build text --order {order}"), "convert whole.arpa"] {
        sandbox.run(&format!("{command} --max-size {size} -o m.arpa"));
        assert!(sandbox.bytes("m.arpa").len() <= size);
        let pruned = arpa(&sandbox, "m.arpa");
        assert_eq!(pruned.words().count(), whole.words().count());
        assert!(pruned.ngrams.keys().all(|ngram| whole.ngrams.contains_key(ngram)));
        pruned.assert_normalised();
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn a_mixture_is_the_weighted_sum(seed: u64, shapes in prop::collection::vec((1_usize..=4, 3_usize..30, 0_u32..2), 1..4)) {
        check_mixture(seed, &shapes);
    }

    #[test]
    fn a_model_has_exactly_the_given_words(seed: u64, order in 1_usize..=4, step in 1_usize..4) {
        check_vocabulary(seed, order, step);
    }

    #[test]
    fn a_pruned_model_fits_and_sums_to_one(seed: u64, order in 1_usize..=5, share in 0.0..1.1) {
        check_pruning(seed, order, share);
    }
}

#[test]
fn tuned_weights_are_the_best_and_the_mixture_is_near_its_parts() {
    let sandbox = two_domains();
    let weights = sandbox.rows("mix a.arpa b.arpa --tune test -o m.gram").numbers("weight");
    let models = ["a.arpa", "b.arpa"].map(|name| arpa(&sandbox, name));
    let perplexity_at = |weight: f64| {
        let tokens = token_by_token(&models, &[weight, 1.0 - weight], &sandbox.text("test"));
        10_f64.powf(-tokens.iter().sum::<f64>() / tokens.len() as f64)
    };
    let best = perplexity_at(weights[0]);
    assert!(best < perplexity_at(weights[0] - 0.01) && best < perplexity_at(weights[0] + 0.01));
    assert_close(&[weights.iter().sum()], &[1.0], 1e-6);
    let mixed = sandbox.rows("perplexity m.gram --on test").numbers("perplexity_excluding_oov")[0];
    assert_close(&[mixed / best], &[1.0], 0.02);
}

#[test]
fn results_depend_on_neither_threads_nor_memory_nor_format() {
    let sandbox = two_domains();
    sandbox.write("words", sandbox.run("info a.arpa --words").lines().step_by(2).join("\n"));
    sandbox.run("convert a.arpa -o a.gram");
    sandbox.run("build_binary trie b.arpa b.bin");
    for command in [
        "mix a.arpa b.arpa --tune test",
        "mix a.arpa b.arpa --weights 1,2 --vocabulary words --max-size 20K --compact",
        "convert b.arpa --max-size 40K",
        "build a --vocabulary words --max-size 60K",
    ] {
        sandbox.run(&format!("--threads 1 {command} -o 1.gram"));
        sandbox.run(&format!("--threads 5 {command} --memory 1M -o 2.gram"));
        assert!(sandbox.bytes("1.gram") == sandbox.bytes("2.gram"), "{command}");
        sandbox.run(&format!("{} -o 3.gram", command.replace("a.arpa", "a.gram").replace("b.arpa", "b.bin")));
        assert!(sandbox.run("score 1.gram test") == sandbox.run("score 3.gram test"), "{command}");
    }
}

#[test]
fn each_layout_fills_its_size_and_names_the_smallest() {
    let sandbox = two_domains();
    for (flags, name) in [("", "m.gram"), ("--compact", "m.gram"), ("", "m.arpa"), ("", "m.arpa.gz")] {
        let command = format!("build a --order 4 {flags} -o {name}");
        sandbox.run(&command);
        let whole = sandbox.bytes(name);
        sandbox.run(&format!("{command} --max-size {}", whole.len()));
        assert!(sandbox.bytes(name) == whole, "{command}");
        sandbox.run(&format!("{command} --max-size {}", whole.len() / 2));
        let share = sandbox.bytes(name).len() as f64 / (whole.len() / 2) as f64;
        assert!((0.9..=1.0).contains(&share), "{command}: {share}");

        let message = String::from_utf8(sandbox.attempt(&format!("{command} --max-size 100")).stderr).unwrap();
        let smallest: usize = message.split("--max-size ").nth(1).unwrap().split('K').next().unwrap().parse().unwrap();
        sandbox.refuses(&format!("{command} --max-size {}K", smallest - 1), &["cannot fit"]);
        sandbox.run(&format!("{command} --max-size {smallest}K"));
    }
}

#[test]
fn a_vocabulary_is_prepared_like_the_text() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "The Café, the end\n").write("words", "\u{FEFF}THE\r\n\r\n Cafe\u{301} \r\n<unk>\r\nthe");
    sandbox.run("build text --tokenise --lowercase --vocabulary words -o m.gram");
    assert_eq!(sandbox.run("info m.gram --words"), "café\nthe\n");
}

#[test]
fn what_cannot_be_done_is_refused() {
    let sandbox = two_domains();
    sandbox.write("lexicon", "b\nred r eh d\n").write("capitals", "B\nRED\n").write("empty", "");
    sandbox.run("build a --lowercase -o lower.gram");
    sandbox.run("build_binary a.arpa probing.bin");
    for (command, part) in [
        ("build a --vocabulary lexicon", "lexicon, line 2"),
        ("build a --vocabulary capitals", "letter case"),
        ("convert a.arpa --vocabulary empty", "no words"),
        ("mix a.arpa b.arpa --weights 1", "1 weights for 2 models"),
        ("mix a.arpa b.arpa --weights 1,nan", "weight"),
        ("mix a.arpa b.arpa --weights 0,0", "weight"),
        ("mix a.arpa b.arpa --tune empty", "no text"),
        ("mix a.arpa lower.gram --weights 1,1", "differently"),
        ("mix a.arpa probing.bin --weights 1,1", "cannot be listed"),
    ] {
        sandbox.refuses(&format!("{command} -o m.gram"), &[part]);
        assert!(!sandbox.path("m.gram").exists());
    }
    sandbox.write("words", "bb\n").refuses("build a --vocabulary words -o words", &["input"]);
}

#[test]
fn opengrm_mixes_alike() {
    if !has_peer("ngrammerge") {
        return;
    }
    // It gives a word that one model lacks no less for that, so both get the same words.
    let sandbox = two_domains();
    sandbox.write("words", sandbox.run("info a.arpa --words") + &sandbox.run("info b.arpa --words"));
    for name in ["a", "b"] {
        sandbox.run(&format!("build {name} --order 3 --vocabulary words -o {name}.arpa"));
        sandbox.peer("ngramread", &format!("--ARPA {name}.arpa {name}.fst"));
    }
    sandbox.peer("ngrammerge", "--method=model_merge --alpha=0.7 --beta=0.3 --normalize a.fst b.fst m.fst");
    sandbox.write("theirs.arpa", sandbox.peer("ngramprint", "--ARPA m.fst"));
    sandbox.run("mix a.arpa b.arpa --weights 0.7,0.3 -o ours.arpa");
    let [ours, theirs] = ["ours.arpa", "theirs.arpa"].map(|name| arpa(&sandbox, name).sentences(&sandbox.text("test")));
    assert_close(&ours, &theirs, 0.01);
}

#[test]
fn pruning_beats_count_cut_offs_and_opengrm() {
    let (Some(ptb), true) = (shared("ptb"), has_peer("ngramshrink")) else { return };
    let sandbox = Sandbox::new();
    let read = |name: &str| std::fs::read_to_string(format!("{ptb}/{name}")).unwrap();
    sandbox.write("text", read("ptb.test.txt")).write("test", read("ptb.valid.txt"));
    sandbox.run("build text --order 3 -o whole.arpa");
    sandbox.run("build text --order 3 --prune 0,2 -o cut.arpa");
    sandbox.run(&format!("build text --order 3 --max-size {} -o ours.arpa", sandbox.bytes("cut.arpa").len()));
    assert!(perplexity(&sandbox, "ours.arpa") < perplexity(&sandbox, "cut.arpa"));

    sandbox.run("convert whole.arpa --max-size 600K -o ours.arpa");
    sandbox.peer("ngramread", "--ARPA whole.arpa whole.fst");
    let count = arpa(&sandbox, "ours.arpa").ngrams.len();
    sandbox
        .peer("ngramshrink", &format!("--method=relative_entropy --target_number_of_ngrams={count} whole.fst m.fst"));
    sandbox.write("theirs.arpa", sandbox.peer("ngramprint", "--ARPA m.fst"));
    assert!(perplexity(&sandbox, "ours.arpa") < perplexity(&sandbox, "theirs.arpa"));
}
