//! Building and scoring: the arithmetic, and the kinds of text that trip other toolkits.

use crate::common::*;
use gramlet::corpus::Batch;
use gramlet::lm::{Builder, Marks, Model, Settings};
use gramlet::store::{Limits, Output};
use proptest::prelude::*;

fn builder(order: usize, prune: &[u32]) -> Builder {
    Builder {
        settings: Settings { order, prune: prune.iter().copied().take(order).collect(), ..Settings::default() },
        ..Builder::default()
    }
}

fn arpa_of(builder: &Builder, text: &str) -> String {
    let mut arpa = Vec::new();
    builder.write_arpa(Batch::from_texts([text]), &mut arpa).unwrap();
    String::from_utf8(arpa).unwrap()
}

fn tiny_text() -> impl Strategy<Value = String> {
    "(((aa|bb|cc|dd|ee|<unk>) ){0,9}\n){1,14}"
}

fn thresholds() -> impl Strategy<Value = Vec<u32>> {
    prop::collection::vec(0_u32..3, 0..4).prop_map(|mut prune| {
        prune.sort();
        prune
    })
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn every_distribution_sums_to_one(text in tiny_text(), order in 1_usize..7, prune in thresholds()) {
        let arpa = Arpa::parse(&arpa_of(&builder(order, &prune), &text));
        for context in arpa.ngrams.keys().map(String::as_str).chain([""]) {
            let probability = |word| 10_f64.powf(arpa.last(&context.split_whitespace().chain([word]).collect::<Vec<_>>()));
            let total: f64 = arpa.words().filter(|&word| word != "<s>").map(probability).sum();
            prop_assert!((total - 1.0).abs() < 1e-5, "after {context:?} the total is {total}");
        }
    }

    #[test]
    fn a_saved_model_lists_and_scores_as_its_arpa(text in tiny_text(), test in tiny_text(), order in 1_usize..=20, prune in thresholds()) {
let sandbox = Sandbox::new();
let builder = builder(order, &prune);
        builder.build(Batch::from_texts([&text]), Some(Output::create(sandbox.path("m")).unwrap())).unwrap();
let model = Model::open(sandbox.path("m")).unwrap();
let arpa = arpa_of(&builder, &text);
let mut listed = Vec::new();
        model.write_arpa(&Limits::default(), &mut listed).unwrap();
        prop_assert_eq!(str::from_utf8(&listed).unwrap(), &arpa);
        let test = test + "aa new bb\n" + &text;
        let scores: Vec<_> = model.scorer().score_all(test.lines()).iter().map(|score| score.log10).collect();
        assert_close(&scores, &Arpa::parse(&arpa).sentences(&test), 1e-4);
    }
}

#[test]
fn matches_the_worked_example() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "red fox\nred hen\n").write("test", "red owl\n").run("build train --order 2 -o m.arpa");
    let arpa = Arpa::parse(&sandbox.text("m.arpa"));
    let weights = ["<unk>", "</s>", "red", "<s> red", "red fox", "fox </s>"].map(|ngram| arpa.ngrams[ngram].0);
    assert_close(&weights, &[-1.0, -0.5228787, -0.69897, -0.22184873, -0.45593196, -0.18708666], 1e-6);
    sandbox.run("build train --order 2 -o m.gram");
    assert_eq!(sandbox.run("score m.gram test"), "id\tlog10\ttokens\toov\tperplexity\n1\t-2.045758\t3\t1\t4.807499\n");
    assert_close(&sandbox.rows("perplexity m.gram --on test").numbers("perplexity_excluding_oov"), &[2.3570226], 1e-5);
    assert!(sandbox.run("info m.gram").contains("discounts_2\t0.5,1,1.5 (fallback)"));
}

#[test]
fn a_score_depends_on_neither_windows_nor_neighbours() {
    let text = prose(1, 4000, 500);
    let test = prose(2, 3000, 600);
    let model = builder(4, &[]).build(Batch::from_texts([&text]), None).unwrap();
    let mut scorer = model.scorer();
    let arpa = Arpa::parse(&arpa_of(&builder(4, &[]), &text));
    let together = scorer.score_all(test.lines()).to_vec();
    assert_eq!(together, test.lines().map(|line| scorer.score(line)).collect::<Vec<_>>());
    assert_close(&together.iter().map(|score| score.log10).collect::<Vec<_>>(), &arpa.sentences(&test), 1e-4);
    let long_line = test.replace('\n', " ");
    assert_close(&[scorer.score(&long_line).log10], &[arpa.sentence(&long_line)], 1e-2);
}

#[test]
fn tokens_can_be_scored_one_by_one() {
    let model = builder(3, &[]).build(Batch::from_texts([prose(1, 500, 50)]), None).unwrap();
    let mut scorer = model.scorer();
    let line = "bb cb new bb ib";
    let whole: Vec<_> = scorer.score_tokens([line], Marks { begin: true, end: true }).flatten().copied().collect();
    let mut state = model.begin_sentence();
    for (word, token) in line.split(' ').chain(["</s>"]).zip(&whole) {
        let (step, next) = model.score_word(&state, model.id(word));
        assert_eq!(step, *token);
        state = next;
    }
    assert_eq!(whole.iter().map(|token| f64::from(token.log10)).sum::<f64>(), scorer.score(line).log10);
}

#[test]
fn bytes_depend_on_neither_threads_nor_memory_nor_line_order() {
    let sandbox = Sandbox::new();
    let text = prose(3, 40_000, 5000);
    sandbox
        .write("train", &text)
        .write("reversed", text.lines().rev().map(|line| format!("{line}\n")).collect::<String>());
    for (settings, output) in
        [("--order 4", "gram"), ("--order 9 --unit char --prune 0,0,1", "gram"), ("--order 3", "arpa")]
    {
        sandbox.run(&format!("build train {settings} --threads 1 -o a.{output}"));
        for variant in ["train --threads 5", "train --memory 1M --temp-dir .", "reversed --memory 130M"] {
            sandbox.run(&format!("build {variant} {settings} -o b.{output}"));
            assert!(
                sandbox.bytes(&format!("a.{output}")) == sandbox.bytes(&format!("b.{output}")),
                "{variant} {settings}"
            );
        }
    }
    assert_eq!(sandbox.run("score a.gram train --threads 1"), sandbox.run("score a.gram train --threads 5"));
    assert_eq!(sandbox.files(), ["a.arpa", "a.gram", "b.arpa", "b.gram", "reversed", "train"]);
}

#[test]
fn texts_that_mean_the_same_build_and_score_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("clean", "red fox\n\nred hen\n").run("build clean -o clean.gram");
    for text in [
        "red fox\n\nred hen",
        "<s> red fox </s>\n<s> </s>\n <s> red hen </s> \n",
        "red\0fox\n\x0C\nred\x0Bhen\n",
        "\u{FEFF}red  fox\r\n\r\nred\then\r\n",
    ] {
        sandbox.write("other", text).run("build other -o other.gram");
        assert!(sandbox.bytes("clean.gram") == sandbox.bytes("other.gram"), "{text:?}");
        assert_eq!(sandbox.run("score clean.gram other"), sandbox.run("score clean.gram clean"), "{text:?}");
    }
}

#[test]
fn unk_is_trained_and_other_lookalikes_are_words() {
    let sandbox = Sandbox::new();
    sandbox
        .write("train", "xx <unk> yy\nzz <s> <UNK> </s> \\<s> zz\n")
        .write("test", "xx new yy\nxx <unk> yy\nzz <s> <UNK> </s> \\<s>\n");
    sandbox.run("build train --order 3 -o m.gram");
    let scores = sandbox.rows("score m.gram test");
    assert_eq!(scores.column("log10")[0], scores.column("log10")[1]);
    assert_eq!((scores.column("oov"), scores.column("tokens")), (vec!["1", "1", "0"], vec!["4", "4", "6"]));
    sandbox.run("convert m.gram -o m.arpa");
    assert!(Arpa::parse(&sandbox.text("m.arpa")).ngrams.contains_key("xx <unk> yy"));
    assert_eq!(sandbox.rows("score m.arpa test"), scores);
}

#[test]
fn pruning_everything_leaves_a_model_that_loads() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "a a b b\n").run("build train --prune 1 -o m.gram");
    sandbox.run("convert m.gram -o m.arpa");
    assert_eq!(sandbox.rows("score m.gram train").column("oov"), ["0"]);
    assert_eq!(sandbox.run("score m.arpa train"), sandbox.run("score m.gram train"));
}

#[test]
fn a_model_applies_its_own_preprocessing() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "Café, graag!\n").write("test", "CAFE\u{301} , graag !\n");
    sandbox.run("build train --tokenise --lowercase -o m.gram");
    assert_eq!(sandbox.run("score m.gram test"), sandbox.run("score m.gram train"));
    assert_eq!(sandbox.rows("score m.gram test").column("tokens"), ["5"]);
}

#[test]
fn each_document_gets_a_row_and_its_lines_add_up() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "red fox\nred hen\n\n").run("build train -o m.gram");
    sandbox.write("d.jsonl", "{\"text\":\"red fox\\nred hen\"}\n{\"text\":\"\",\"id\":\"empty\"}\n");
    let lines = sandbox.rows("score m.gram train").numbers("log10");
    let documents = sandbox.rows("score m.gram d.jsonl");
    assert_eq!(documents.column("id"), ["1", "empty"]);
    assert_close(&documents.numbers("log10"), &[lines[0] + lines[1], lines[2]], 2e-6);
    assert_eq!(sandbox.run("score m.gram"), "id\tlog10\ttokens\toov\tperplexity\n");
}

#[test]
fn impossible_requests_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("empty", "").write("train", "red fox\n").refuses("build empty -o m.gram", &["no text"]);
    sandbox.refuses("build train -o m.gram --temp-dir nowhere", &["nowhere"]);
    for flags in ["--order 0", "--order 21", "--prune 1,0", "--order 1 --prune 0,1", "--memory lots"] {
        assert_eq!(sandbox.attempt(&format!("build train -o m.gram {flags}")).status.code(), Some(2), "{flags}");
    }
    assert_eq!(sandbox.files(), ["empty", "train"]);
}

#[test]
fn penn_treebank_has_its_published_perplexity() {
    let Some(ptb) = shared("ptb") else { return };
    let sandbox = Sandbox::new();
    sandbox.run(&format!("build {ptb}/ptb.train.txt --order 5 -o m.gram"));
    assert_close(
        &sandbox.rows(&format!("perplexity m.gram --on {ptb}/ptb.test.txt")).numbers("perplexity"),
        &[141.2],
        0.1,
    );
}
