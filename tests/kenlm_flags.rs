//! The stand-ins for KenLM's commands read their flags as Boost's program options and getopt do.

use crate::common::*;

fn corpus() -> Sandbox {
    let sandbox = Sandbox::new();
    // `lmplz` agrees with the paper only if the corpus ends in a new word.
    sandbox.write("text", prose(1, 300, 200) + "z\n").write("-text", sandbox.text("text"));
    sandbox
}

#[test]
fn lmplz_takes_every_spelling_of_a_flag() {
    let sandbox = corpus();
    let has_lmplz = has_peer("lmplz");
    let expected = sandbox.run("lmplz -o 3 --prune 0 0 1 --discount_fallback 0.4 0.8 < text");
    for flags in [
        "--o 3 --prune=0 0 1 --discount_fallback=0.4 0.8",
        "--pr=0 0 --prune 1 --d=0.4 0.8 -o3",
        "--ord=3 --prune 0 0 1 --disc 0.4 --disc 0.8 --interp --vocab_e 900 --mi 8K --renumber",
        "-o 3 -T -s --tex -text --prune 0 0 1 --discount_fallback 0.4 0.8",
        "text -T --verbose_header -o 3 --prune=0 0 1 --skip_symbols 2 --discount_fallback 0.4 0.8",
    ] {
        let line = format!("-S 40M {flags} < text");
        assert!(sandbox.run(&format!("lmplz {line}")) == expected, "{flags}");
        if has_lmplz {
            Arpa::parse(&sandbox.peer("lmplz", &line)).assert_same(&Arpa::parse(&expected), 1e-4);
        }
    }
    assert!(sandbox.run("--threads 1 lmplz --prune=0 0 1 -o 3 --discount_fallback 0.4 0.8 < text") == expected);
    for flags in ["--te text", "--v 9", "--prune=0 x", "--discount_fallback=1 1 1 1", "-o 2"] {
        let line = format!("-S 40M -o 3 {flags} < text");
        assert_eq!(sandbox.attempt(&format!("lmplz {line}")).status.code(), Some(2), "{flags}");
        assert!(!has_lmplz || !sandbox.command("lmplz", &line).output().unwrap().status.success(), "{flags}");
    }
    let warning = String::from_utf8(sandbox.attempt("lmplz -o 3 stray < text").stderr).unwrap();
    assert!(warning.contains("\"stray\" belongs to no flag"), "{warning}");
}

#[test]
fn lmplz_takes_a_fallback_discount_of_zero() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "red fox\nred hen\nz\n").write("test", "red fox\nfox red\n");
    // With nothing discounted, a probability is a share of the counts.
    sandbox.run("lmplz -o 2 --discount_fallback 0 --text text --arpa m.arpa");
    let answers = sandbox.run("query -v sentence m.arpa < test");
    let totals: Vec<f64> = answers.lines().map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect();
    assert_close(&totals[..1], &[(2.0_f64 / 3.0 / 2.0).log10()], 1e-5);
    assert_eq!(totals[1], f64::NEG_INFINITY);
    if has_peer("lmplz") {
        for discounts in ["0", "0 0 1", "1 0"] {
            let line = format!("-S 40M -o 2 --discount_fallback {discounts} < text");
            let finite = |arpa: String| Arpa::parse(&arpa.replace("-inf", "-999"));
            finite(sandbox.run(&format!("lmplz {line}"))).assert_same(&finite(sandbox.peer("lmplz", &line)), 1e-5);
        }
    }
    sandbox.write("r.toml", "[[member]]\nlm = { view = 'word', order = 2, fallback-discounts = [0, 1, 1] }");
    sandbox.refuses(&format!("train {} --recipe r.toml -o c.gram", example("train.tsv")), &["above 0"]);
}

#[test]
fn build_binary_and_query_read_flags_as_getopt_does() {
    let sandbox = corpus();
    let has_kenlm = has_peer("build_binary") && has_peer("query");
    sandbox.run("lmplz -o 3 --text text --arpa m.arpa");
    for (line, plain) in [
        ("-T -s m.arpa out", "m.arpa plain"),
        ("-sis -t -x -u -1e2 -m 50 -S 40M -S 50M m.arpa out", "m.arpa plain"),
        ("trie m.arpa -q 8 out -sq4 -T . -T ./x -m 50", "-q 4 trie m.arpa plain"),
    ] {
        sandbox.run(&format!("build_binary {line}"));
        sandbox.run(&format!("build_binary {plain}"));
        assert!(sandbox.bytes("out") == sandbox.bytes("plain"), "{line}");
        if has_kenlm {
            sandbox.peer("build_binary", line);
        }
    }
    for (flags, plain) in [("-nn -b -b -l lazy -lread", "-n"), ("-v word -v 0", "-v summary"), ("-v 2 -v1", "-v 1")] {
        let query = |flags| sandbox.run(&format!("query {flags} m.arpa < text"));
        assert!(query(flags) == query(plain), "{flags}");
        if has_kenlm {
            let theirs = sandbox.peer("query", &format!("{flags} m.arpa < text"));
            assert_eq!(query(flags).matches('\t').count(), theirs.matches('\t').count(), "{flags}");
        }
    }
}

#[test]
fn a_gram_file_is_converted_as_its_arpa_is_and_keeps_its_origin() {
    let sandbox = corpus();
    sandbox.write("chars", spaced_out(&sandbox.text("text"))).run("build chars --order 3 --prune 0,0,1 -o m.gram");
    sandbox.run("convert m.gram -o m.arpa");
    sandbox.run("convert m.gram --unit char -o unit.gram");
    for layout in ["probing", "-q 3 trie"] {
        let warning = sandbox.attempt(&format!("build_binary {layout} unit.gram found.bin")).stderr;
        assert!(String::from_utf8(warning).unwrap().contains("records preprocessing"));
        sandbox.run(&format!("build_binary {layout} m.arpa expected.bin"));
        assert!(sandbox.run("query found.bin < chars") == sandbox.run("query expected.bin < chars"));
    }
    let origin = |model| {
        let info = sandbox.run(&format!("info {model}"));
        let lines = info.lines().filter(|line| line.starts_with("prune") || line.starts_with("discounts"));
        lines.map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(origin("m.gram").len(), 4);
    assert_eq!(origin("unit.gram"), origin("m.gram"));
}
