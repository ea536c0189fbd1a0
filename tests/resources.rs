//! Vectors, clusters, word lists and the other things that recipes are built from.

use crate::common::*;
use gramlet::resources::{Clusters, Vectors};
use itertools::Itertools;

#[test]
fn words_that_keep_the_same_company_share_a_cluster() {
    let sandbox = Sandbox::new();
    let mut random = Random(1);
    let word = |topic: usize, index: usize| format!("{:x}", Random((topic * 100 + index) as u64).below(1 << 24));
    sandbox
        .write("text", (0..12_000).map(|line| (0..30).map(|_| word(line % 3, random.below(100))).join(" ")).join("\n"));
    for (threads, name) in [(1, "a"), (3, "b")] {
        sandbox.run(&format!("vectors text --dimensions 20 --threads {threads} -o {name}.vec"));
        sandbox.run(&format!("cluster {name}.vec --threads {threads} -o {name}.tsv"));
    }
    assert!(sandbox.bytes("a.vec") == sandbox.bytes("b.vec") && sandbox.bytes("a.tsv") == sandbox.bytes("b.tsv"));
    let clusters: std::collections::HashMap<_, _> =
        Clusters::read(sandbox.path("a.tsv")).unwrap().members.into_iter().collect();
    let by_topic = (0..3).map(|topic| (0..100).map(|index| clusters[&word(topic, index)]).all_equal_value().unwrap());
    assert!(by_topic.into_iter().all_unique());
}

#[test]
fn lone_words_and_large_clusters_are_dropped() {
    let sandbox = Sandbox::new();
    sandbox
        .write("v", "far 0 0 1\n= 1 0 0\nb 2 0.1 0\nx 0 1 0\ny 0 2 0\nz 0.1 2 0\n")
        .run("cluster v -k 3 --max-size 2 -o c.tsv");
    assert_eq!(Clusters::read(sandbox.path("c.tsv")).unwrap().members, [("=".into(), 0), ("b".into(), 0)]);
}

#[test]
fn vector_files_are_read_whole_or_refused() {
    let read = |text: &str| {
        Vectors::read(Sandbox::new().write("v", text).path("v"), |_, _| true).map_err(|error| error.to_string())
    };
    for text in ["2 2\na 1 2 \nb 3 4e0 \n", "a 1 2\r\nb 3 4", "\u{FEFF}a\t1\t2\nb\t3\t4\n\n"] {
        assert_eq!(read(text).unwrap().values, [1.0, 2.0, 3.0, 4.0]);
    }
    for (text, message) in [
        ("3 2\na 1 2\nb 3 4\n", "announces 3"),
        ("3 2\na 1 2\nb 3", "cut short"),
        ("a 1 2\nb 3 4 5\n", "line 2"),
        ("a 1 2\nb NaN 1\n", "line 2"),
    ] {
        assert!(read(text).unwrap_err().contains(message), "{text:?}");
    }
}

#[test]
fn word_lists_are_counted() {
    let sandbox = Sandbox::new();
    sandbox
        .write("d.tsv", labelled(1, 2, 60))
        .write("mine.txt", "on*\n*heid\nheel erg\n")
        .write("more.tsv", "men\tkerel\n");
    sandbox.run("train d.tsv --recipe lm-lexicon --lexicon mine.txt --lexicon more.tsv -o m.gram");
    let details = sandbox
        .write("t", "Ja, d'r kerel: ik vond het boekje van Kuifje heel erg onzeker, heel de onzekerheid\n")
        .rows("classify m.gram t --details");
    let counts = ["men", "women", "articles", "diminutives", "mine"]
        .map(|list| details.numbers(&format!("logistic_count_{list}"))[0]);
    assert_eq!(counts, [3.0, 1.0, 2.0, 1.0, 3.0]);
    // This recipe does not name the list.
    sandbox.write("women.txt", "kerel\n").run("train d.tsv --recipe abi-logreg --lexicon women.txt -o m.gram");
    assert_eq!(sandbox.rows("classify m.gram t --details").numbers("logistic_count_women"), [2.0]);
    sandbox
        .write("mine.txt", "fine\na*b\n")
        .refuses("train d.tsv --recipe lm-lexicon --lexicon mine.txt -o m.gram", &["mine.txt, line 2"]);
    assert_eq!(sandbox.attempt("train d.tsv --lexicon more.tsv -o m.gram").status.code(), Some(2));
}

#[test]
fn a_model_carries_its_resources() {
    let sandbox = Sandbox::new();
    let token = |form: &str, tag: &str| format!("1\t{form}\t_\t{tag}\t_\t_\t0\troot\t_\t_\n\n");
    sandbox.write(
        "r/t.conllu",
        [token("kat", "NOUN"), token("hond", "NOUN"), token("loopt", "VERB"), token("eet", "VERB")].concat().repeat(5),
    );
    sandbox
        .write("c.tsv", "kat\tanimal\nHond\tanimal\nloopt\tact\neet\tact\n")
        .write("v", "kat 1 0\nhond 1 0.1\nloopt 0 1\neet 0.1 1\n")
        .write("p", "hond\tkat\n\neet\tloopt\n");
    sandbox.write("a", "kat\nkat kat\n").write("b", "loopt\nloopt loopt\n").write("t", "hond\neet\n");
    let cases = [
        ("resources.treebank = ['t.conllu']\n[[member]]\nlm = { view = 'pos', order = 1 }", "", "r/t.conllu"),
        ("[[member]]\nlm = { view = 'cluster', order = 1 }", "--clusters c.tsv", "c.tsv"),
        ("[[member]]\nvector = { learner.svm = {}, features = [{ mean-vector = {} }] }", "--vectors v", "v"),
        ("resources.normalise = true\n[[member]]\nlm = { view = 'word', order = 1 }", "--pairs p", "p"),
    ];
    for (recipe, flags, resource) in cases {
        sandbox
            .write("r/r.toml", format!("combine = 'sum'\n{recipe}"))
            .run(&format!("train A=a B=b --recipe r/r.toml {flags} -o m.gram"));
        std::fs::remove_file(sandbox.path(resource)).unwrap();
        assert_eq!(sandbox.rows("classify m.gram t").column("label"), ["A", "B"], "{recipe}");
    }
}

#[test]
fn recipes_form_ensembles() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 3, 300)).write("t.tsv", labelled(2, 3, 90));
    for rule in ["vote", "stack"] {
        sandbox.write("e.toml", format!("combine = '{rule}'\nmember = [{{ recipe = 'lm-shapes' }}, {{ recipe = 'wugs-svm' }}, {{ recipe = 'lm' }}]"));
        sandbox.run("train d.tsv --recipe e.toml -o m.gram");
        assert!(sandbox.rows("evaluate t.tsv --model m.gram").numbers("accuracy")[0] > 0.95, "{rule}");
        assert!(sandbox.rows("classify m.gram t.tsv --details").0[0].contains(&"lm_char3_tokens".into()));
    }
    sandbox
        .write("e.toml", "member = [{ recipe = 'e.toml' }]")
        .refuses("train d.tsv --recipe e.toml -o m.gram", &["member of itself"]);
}

#[test]
fn features_are_searched_alone_in_pairs_and_in_triples() {
    let sandbox = Sandbox::new();
    let summary =
        sandbox.write("d.tsv", labelled(1, 2, 200)).rows("evaluate d.tsv --folds 2 --recipe abi-svm --search-features");
    assert_eq!(
        summary.column("recipe").iter().map(|name| name.matches('+').count()).collect_vec(),
        [0, 0, 0, 1, 1, 1, 2]
    );
    assert!(
        summary.column("recipe")[2] == "abi-svm[char3]"
            && summary.numbers("accuracy")[2] > 0.9
            && summary.numbers("accuracy")[1] < 0.6,
        "{summary:?}"
    );
}

#[test]
fn cotraining_reports_its_rounds_and_its_use_of_test_text() {
    let sandbox = Sandbox::new();
    let output = sandbox
        .write("d.tsv", labelled(1, 2, 600))
        .write("pool.tsv", labelled(2, 2, 200))
        .attempt("train d.tsv --unlabelled pool.tsv --recipe wugs-cotrain -o m.gram");
    let first_round = String::from_utf8(output.stderr).unwrap().lines().next().unwrap().to_owned();
    assert!(first_round.contains("round 1") && !first_round.contains(", 0 to the second"), "{first_round}");
    let summary = sandbox.rows("evaluate d.tsv --cross-genre --recipe lm --recipe wugs-cotrain");
    assert_eq!(summary.column("reads_test_text"), [["false"; 4], ["true"; 4]].concat());
}
