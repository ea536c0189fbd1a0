//! Several labels a document.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::*;

/// Each label has a word that gives it away. Some documents have none.
fn documents(seed: u64, count: usize) -> Vec<(Vec<String>, String)> {
    let mut random = Random(seed);
    let document = |line: &str| {
        let own = (0..4).filter(|_| random.below(3) == 0).collect_vec();
        let words = own.iter().map(|label| ["pin", "card", "loan", "fee"][*label]).join(" ");
        (own.iter().map(|label| format!("l{label}")).collect(), format!("{line} {words}"))
    };
    prose(seed, count, 200).lines().map(document).collect()
}

fn as_json(documents: &[(Vec<String>, String)]) -> String {
    documents.iter().map(|(labels, text)| json!({ "labels": labels, "text": text })).join("\n")
}

fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("train.jsonl", as_json(&documents(1, 400))).write("test.jsonl", as_json(&documents(2, 200)));
    sandbox.run("train train.jsonl --multi-label -o m.gram --threads 3");
    sandbox
}

#[test]
fn a_document_gets_each_label_that_reaches_its_threshold() {
    let sandbox = trained();
    let info = sandbox.run("info m.gram");
    let threshold = |label: &str| -> f64 {
        info.lines().find_map(|line| line.strip_prefix(&format!("threshold_{label}\t"))).unwrap().parse().unwrap()
    };
    let mut right = 0;
    for (line, (own, _)) in sandbox.run("classify m.gram test.jsonl --json").lines().zip(documents(2, 200)) {
        let row: Value = serde_json::from_str(line).unwrap();
        let given =
            row["labels"].as_array().unwrap().iter().map(|label| label.as_str().unwrap()).sorted().collect_vec();
        let reaches = |label: &&str| row[format!("p_{label}")].as_f64().unwrap() >= threshold(label);
        assert_eq!(given, ["l0", "l1", "l2", "l3"].into_iter().filter(reaches).collect_vec());
        right += usize::from(given == own);
    }
    assert!(right >= 195, "{right}");
    assert_eq!(sandbox.rows("evaluate test.jsonl --model m.gram").numbers("exact_match"), [right as f64 / 200.0]);
    sandbox.write("d.txt", "pin fee\n\n");
    assert_eq!(sandbox.rows("classify m.gram d.txt --only l3,l1").column("labels"), ["l3", ""]);
    sandbox.run("classify m.gram d.txt --annotate --split -o out");
    assert_eq!(
        ["l0", "l3", "%3F"].map(|label| sandbox.text(&format!("out/{label}/d.txt"))),
        ["pin fee\n", "pin fee\n", "\n"]
    );
}

#[test]
fn fasttext_s_lines_give_the_same_classifier_on_one_thread() {
    let sandbox = trained();
    let line = |(labels, text): (Vec<String>, String)| {
        labels.iter().map(|label| format!("__label__{label} ")).join("") + &text
    };
    // A blank line would be no document.
    let filled = documents(1, 400).into_iter().filter(|(_, text)| !text.trim().is_empty()).collect_vec();
    sandbox.write("train.jsonl", as_json(&filled)).run("train train.jsonl --multi-label -o m.gram --threads 3");
    sandbox.write("train.txt", filled.into_iter().map(line).join("\n"));
    sandbox.run("train train.txt --multi-label -o again.gram --threads 1");
    assert!(sandbox.bytes("m.gram") == sandbox.bytes("again.gram"));
    sandbox.run("classify m.gram train.txt --format fasttext");
}

#[test]
fn what_cannot_have_several_labels_says_so() {
    let sandbox = trained();
    sandbox.write("two.txt", "__label__a __label__b text\n").write("list.jsonl", r#"{"label":["a"],"text":"x"}"#);
    sandbox.write("cell.csv", "labels,text\n\"a,b\",x\n").write("bits.jsonl", r#"{"labels":[0,1,0],"text":"x"}"#);
    for (line, part) in [
        ("train two.txt -o x.gram", "--multi-label"),
        ("train list.jsonl -o x.gram", "--multi-label"),
        ("train train.jsonl -o x.gram", "--multi-label"),
        ("train cell.csv --multi-label -o x.gram", "one label or several"),
        ("train bits.jsonl --multi-label -o x.gram", "0 or 1"),
        ("train train.jsonl --multi-label --recipe lm -o x.gram", "recipe lm cannot"),
        ("train train.jsonl --multi-label --adapt-to test.jsonl -o x.gram", "cannot adapt"),
        ("classify m.gram test.jsonl --reject 0.1", "--reject is for"),
        ("classify m.gram test.jsonl --prior even", "--prior is for"),
        ("classify m.gram test.jsonl --expect-shares even", "--expect-shares is for"),
        ("classify m.gram test.jsonl --spans", "--spans is for"),
    ] {
        sandbox.refuses(line, &[part]);
    }
}

#[test]
fn an_explanation_adds_up_to_each_label_s_log_odds() {
    let sandbox = trained();
    sandbox.write("d.txt", "ba pin cb\n");
    let parts = sandbox.rows("explain m.gram d.txt");
    let probabilities = sandbox.rows("classify m.gram d.txt");
    for label in ["l0", "l2"] {
        let log_odds: f64 = parts.numbers(&format!("score_{label}")).iter().sum();
        assert_close(&[1.0 / (1.0 + (-log_odds).exp())], &probabilities.numbers(&format!("p_{label}")), 1e-4);
    }
    let top = sandbox.rows("explain m.gram --top 1");
    assert!(top.0.iter().any(|row| row[0] == "l2" && row[2] == "loan"), "{top:?}");
}

#[test]
fn banking_requests_get_their_intents() {
    let Some(folder) = shared("nlupp") else { return };
    let sandbox = Sandbox::new();
    let row = sandbox.rows(&format!(
        "evaluate {folder}/train.jsonl --test {folder}/test.jsonl --multi-label --top 1 --predictions p.jsonl"
    ));
    let (mut right, mut all) = (0, 0);
    for line in sandbox.text("p.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let [own, given] = ["labels", "predicted"].map(|key| row[key].as_array().unwrap());
        right += given.iter().filter(|label| own.contains(label)).count();
        all += own.len() + given.len();
    }
    assert_close(&row.numbers("micro_f1"), &[2.0 * right as f64 / all as f64], 1e-6);
    assert!(row.numbers("micro_f1")[0] >= 0.88 && row.numbers("precision_at_1")[0] > 0.9, "{row:?}");
}
