//! Agreement with KenLM and IRSTLM. Each test skips where its peer is not on the path.

use crate::common::*;

/// `lmplz` miscounts the last n-gram that it sorts, unless that ends in a word that occurs once.
fn corpus() -> Option<Sandbox> {
    let sandbox = has_peer("lmplz").then(Sandbox::new)?;
    let text = prose(1, 6000, 4000) + "z\n";
    sandbox.write("words", &text).write("chars", spaced_out(&text)).write("test", prose(2, 400, 6000));
    Some(sandbox)
}

fn lmplz(sandbox: &Sandbox, line: &str) -> String {
    sandbox.peer("lmplz", &format!("-S 40M -T . {line}"))
}

#[test]
fn every_weight_matches_lmplz() {
    let Some(sandbox) = corpus() else { return };
    for (order, prune) in [(2, "0"), (3, "1"), (5, "0"), (5, "0 0 1 2"), (7, "0 1")] {
        for (text, unit) in [("words", "word"), ("chars", "char")] {
            sandbox.run(&format!(
                "build words --unit {unit} --order {order} --prune {} -o ours.arpa",
                prune.replace(' ', ",")
            ));
            let theirs = lmplz(&sandbox, &format!("-o {order} --prune {prune} --discount_fallback < {text}"));
            Arpa::parse(&sandbox.text("ours.arpa")).assert_same(&Arpa::parse(&theirs), 1e-4);
        }
    }
}

#[test]
fn the_lmplz_stand_in_takes_its_flags() {
    let Some(sandbox) = corpus() else { return };
    sandbox
        .write("list", prose(5, 100, 4000))
        .write("marked", sandbox.text("words").replace(" bb ", " <s> bb <unk> </s> "));
    sandbox.write("latin", [&b"caf\xE9 au lait\n"[..], &sandbox.bytes("words")].concat());
    for flags in [
        "--vocab_pad 100000 --vocab_estimate 5000 --text words",
        "--interpolate_unigrams 0 < words",
        "--limit_vocab_file list --prune 0 0 1 < words",
        "--skip_symbols < marked",
        "--discount_fallback 0.3 0.9 < chars",
        "< latin",
    ] {
        let line = format!("-o 3 {flags}");
        Arpa::parse(&sandbox.run(&format!("lmplz -S 30% -T ./prefix {line}")))
            .assert_same(&Arpa::parse(&lmplz(&sandbox, &line)), 1e-4);
    }
    assert_eq!(sandbox.attempt("lmplz -o 3 --collapse_values < words").status.code(), Some(2));
}

/// Compares two outputs of `query`, piece by piece, allowing for rounding.
#[track_caller]
fn assert_same_answers(ours: &str, theirs: &str, with_ids: bool) {
    let pieces = |text: &str| text.split_inclusive([' ', '\t', '\n']).map(String::from).collect::<Vec<_>>();
    assert_eq!(pieces(ours).len(), pieces(theirs).len());
    for (ours, theirs) in pieces(ours).iter().zip(pieces(theirs)) {
        match (ours.trim().parse::<f64>(), theirs.trim().parse::<f64>(), ours.split_once('=')) {
            (Ok(a), Ok(b), _) => assert!(
                (a - b).abs() <= 1e-4_f64.max(b.abs() * 1e-5) && ours.chars().last() == theirs.chars().last(),
                "{a} is not {b}"
            ),
            (.., Some((word, id))) if !with_ids && id != "0 " => {
                assert!(theirs.starts_with(word) && !theirs.ends_with("=0 "))
            }
            _ => assert_eq!(*ours, theirs),
        }
    }
}

#[test]
fn query_prints_what_kenlm_prints() {
    let Some(sandbox) = corpus() else { return };
    sandbox.write("m.arpa", lmplz(&sandbox, "-o 4 --prune 0 0 1 < words")).peer("build_binary", "-p 1.3 m.arpa m.bin");
    sandbox.write("test", sandbox.text("test") + "<s> bb cb </s>\nbb </s> <s> cb <unk>\n");
    for flags in ["", "-n", "-v sentence -b", "-v word -v summary -l lazy", "-v 1"] {
        for model in ["m.arpa", "m.bin"] {
            let line = format!("{flags} {model} < test");
            assert_same_answers(
                &sandbox.run(&format!("query {line}")),
                &sandbox.peer("query", &line),
                model == "m.bin",
            );
        }
    }
    assert_eq!(sandbox.run("score m.bin test"), sandbox.run("score m.arpa test"));
}

const LAYOUTS: [&str; 7] =
    ["probing", "-v -p 2.1 probing", "trie", "-q 6 -b 5 trie", "-v -a 3 trie", "-a 255 -q 8 trie", "-q 14 -b 2 trie"];

#[track_caller]
fn assert_same_binaries(sandbox: &Sandbox, flags: &str, arpa: &str) {
    for layout in LAYOUTS {
        sandbox.peer("build_binary", &format!("-S 40M {flags} {layout} {arpa} theirs.bin"));
        sandbox.run(&format!("build_binary -S 2M {flags} {layout} /dev/stdin ours.bin < {arpa}"));
        assert!(sandbox.bytes("ours.bin") == sandbox.bytes("theirs.bin"), "{flags} {layout} {arpa}");
    }
}

#[test]
fn build_binary_writes_the_bytes_that_kenlm_writes() {
    let Some(sandbox) = corpus() else { return };
    for flags in ["-o 2 < words", "-o 4 --prune 0 0 1 < words", "-o 7 --prune 0 3 --discount_fallback < chars"] {
        assert_same_binaries(sandbox.write("m.arpa", lmplz(&sandbox, flags)), "", "m.arpa");
    }
    // These lack suffixes or `<unk>`, or list their marks among the words.
    let Some(folder) = shared("arpa") else { return };
    for name in ["irstlm-wb3", "kenlm-test", "kenlm-test_nounk"] {
        assert_same_binaries(&sandbox, "-i -u -20", &format!("{folder}/{name}.arpa"));
    }
}

#[test]
fn every_binary_layout_scores_as_in_kenlm() {
    let Some(sandbox) = corpus() else { return };
    sandbox.write("m.arpa", lmplz(&sandbox, "-o 3 < words")).write("2.arpa", lmplz(&sandbox, "-o 2 < words"));
    sandbox.run("lmplz -o 1 --text words --arpa 1.arpa");
    for layout in LAYOUTS {
        sandbox.peer("build_binary", &format!("{layout} m.arpa m.bin"));
        assert_same_answers(&sandbox.run("query m.bin < test"), &sandbox.peer("query", "m.bin < test"), true);
    }
    if cfg!(feature = "kenlm") {
        let built =
            sandbox.command("build_binary", "-r").args(["1.arpa 2.arpa", "m.arpa", "rest.bin"]).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        assert_same_answers(&sandbox.run("query rest.bin < test"), &sandbox.peer("query", "rest.bin < test"), true);
    }
}

#[test]
fn files_from_other_toolkits_score_as_in_kenlm() {
    let Some((sandbox, (folder, ptb))) = corpus().zip(shared("arpa").zip(shared("ptb/ptb.test.txt"))) else { return };
    sandbox.write(
        "test",
        std::fs::read_to_string(ptb).unwrap()
            + "looking on a little more loin\nalso would consider higher looking\nfoo bar baz\n",
    );
    for name in ["irstlm-wb3", "kenlm-test", "kenlm-test_nounk"] {
        sandbox.peer("build_binary", &format!("-i -p 3 {folder}/{name}.arpa m.bin"));
        let theirs = sandbox.peer("query", "m.bin < test");
        assert_same_answers(&sandbox.run("query m.bin < test"), &theirs, true);
        assert_same_answers(&sandbox.run(&format!("query {folder}/{name}.arpa < test")), &theirs, false);
    }
}

#[test]
fn our_arpa_loads_in_kenlm_and_irstlm() {
    let Some(sandbox) = corpus() else { return };
    for (text, flags) in [("words", "--order 3 --prune 0,0,1"), ("chars", "--order 5 --unit char --lowercase")] {
        sandbox.run(&format!("build words {flags} -o m.arpa"));
        let perplexity = sandbox.rows("perplexity m.arpa --on words").numbers("perplexity");
        let after = |output: String, key: &str| {
            output.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap()
        };
        assert_close(
            &[after(sandbox.peer("query", &format!("-v summary m.arpa < {text}")), "OOVs:")],
            &perplexity,
            1e-3,
        );
        if has_peer("irstlm") {
            sandbox.write(
                "marked",
                sandbox.text(text).lines().map(|line| format!("<s> {line} </s>\n")).collect::<String>(),
            );
            assert_close(
                &[after(sandbox.peer("irstlm", "compile-lm m.arpa --eval=marked"), " PP=")],
                &perplexity,
                0.011,
            );
        }
    }
}

#[cfg(feature = "kenlm")]
mod binding {
    use gramlet::corpus::Batch;
    use gramlet::lm::{Builder, Engine, Loader, Marks, Model, Settings, WordId};
    use proptest::prelude::*;

    use super::*;

    /// For each token, its log probability, the length of its n-gram, and whether it is unknown.
    fn figures(model: &Model, text: &str, marks: Marks) -> Vec<f64> {
        let mut figures = Vec::new();
        for token in model.scorer().score_tokens(text.lines(), marks).flatten() {
            let is_unknown = token.id == WordId::UNKNOWN;
            figures.extend([f64::from(token.log10), token.length.into(), is_unknown.into()]);
        }
        figures
    }

    fn assert_same_tokens(seed: u64, order: usize, words: usize, marks: Marks) {
        let settings = Settings { order, prune: vec![0, (seed % 2) as u32], ..Settings::default() };
        let builder = Builder { settings, ..Builder::default() };
        let ours = builder.build(Batch::from_texts([prose(seed, 300, words)]), None).unwrap();
        let mut arpa = Vec::new();
        ours.write_arpa(&Default::default(), &mut arpa).unwrap();
        let sandbox = Sandbox::new();
        let loader = Loader { engine: Engine::Kenlm, ..Loader::default() };
        let theirs = loader.open(sandbox.write("m.arpa", arpa).path("m.arpa")).unwrap();
        let test = prose(!seed, 400, words + 20);
        assert_close(&figures(&ours, &test, marks), &figures(&theirs, &test, marks), 1e-5);
    }

    proptest! {
        #![proptest_config(cases(60))]

        #[test]
        fn our_scorer_agrees_with_kenlm(seed: u64, order in 2_usize..=7, words in 3_usize..400, begin: bool, end: bool) {
            assert_same_tokens(seed, order, words, Marks { begin, end });
        }
    }

    #[test]
    fn an_exception_becomes_an_error() {
        let sandbox = Sandbox::new();
        sandbox.write("text", "red fox\n").run("build text --order 1 -o m.arpa");
        sandbox.refuses("score m.arpa text --engine kenlm", &["m.arpa cannot be loaded by KenLM", "bigram"]);
    }
}
