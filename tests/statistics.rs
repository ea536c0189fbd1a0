//! The figures of `evaluate` and `train`.

use std::collections::BTreeMap;

use crate::common::*;
use itertools::Itertools;

/// Rows with no header. A third of them have a misleading word, and c0 is the commonest class.
fn noisy(seed: u64, genre: &str, classes: usize, documents: usize) -> String {
    let mut random = Random(seed);
    let row = |line: &str| {
        let class = random.below(classes + 2).saturating_sub(2);
        let hinted = if random.below(3) == 0 { random.below(6) } else { class };
        format!("c{class}\t{genre}\t{line} own{hinted}x{}\n", random.below(8))
    };
    prose(seed, documents, 300).lines().map(row).collect()
}

#[test]
fn every_figure_agrees_with_scipy_and_scikit_learn() {
    if !has_peer("peer-python") {
        return;
    }
    let sandbox = Sandbox::new();
    let header = "label\tgenre\ttext\n";
    let recipes = ["lm", "wugs-svm"];
    // The genres differ much in size, and one is tested on only some of the classes.
    for (seed, genre, tested_classes, documents) in [(1, "a", 6, 600), (2, "b", 3, 40), (3, "c", 6, 150)] {
        sandbox.write(&format!("train-{genre}.tsv"), header.to_owned() + &noisy(seed, genre, 6, 300));
        let test = noisy(seed + 10, genre, tested_classes, documents);
        sandbox.write(&format!("test-{genre}.tsv"), header.to_owned() + &test);
        for recipe in recipes {
            sandbox.run(&format!("train train-{genre}.tsv --recipe {recipe} -o m.gram"));
            sandbox.write(&format!("{recipe}-{genre}.tsv"), sandbox.run(&format!("classify m.gram test-{genre}.tsv")));
        }
    }
    let script = format!("{}/tests/statistics_peer.py lm wugs-svm -- a b c", env!("CARGO_MANIFEST_DIR"));
    let tables: BTreeMap<String, Vec<BTreeMap<String, f64>>> =
        serde_json::from_str(&sandbox.peer("peer-python", &script)).unwrap();
    assert_eq!(tables.len(), 3);
    for (flag, expected) in tables {
        let found = sandbox.rows(&format!(
            "evaluate train-a.tsv train-b.tsv train-c.tsv --test test-a.tsv test-b.tsv test-c.tsv --in-genre \
             --recipe lm --recipe wugs-svm {flag}"
        ));
        assert_eq!(found.0.len(), 1 + expected.len(), "{flag}");
        for (row, figures) in expected.iter().enumerate() {
            for (name, expected) in figures {
                let is_sampled = name == "p_value" && found.column("target")[row] == "mean";
                let figure: f64 = found.column(name)[row].parse().unwrap();
                let tolerance = if is_sampled { 0.015 } else { 1e-5 };
                assert!((figure - expected).abs() < tolerance, "{flag} row {row}: {name} is {figure}, not {expected}");
            }
        }
    }
}

#[test]
fn labels_that_training_lacks_are_named() {
    let sandbox = Sandbox::new();
    let data = labelled(1, 2, 60);
    sandbox.write("d.tsv", &data).write("other.tsv", data.replace("\nc", "\nk")).run("train d.tsv -o m.gram");
    sandbox.write("genres.tsv", data.replace("c0\tg0", "k0\tg0").replace("c1\tg0", "k1\tg0"));
    for line in [
        "other.tsv --model m.gram",
        "d.tsv --test other.tsv",
        "d.tsv --test other.tsv --in-genre",
        "genres.tsv --cross-genre",
        "genres.tsv --matrix",
    ] {
        sandbox.refuses(&format!("evaluate {line}"), &["\"k0\", \"k1\"", "knows none", "\"c0\", \"c1\""]);
    }
    for line in ["genres.tsv --model m.gram", "d.tsv --test genres.tsv"] {
        let output = sandbox.attempt(&format!("evaluate {line}"));
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("lacks 2 label(s)"));
    }
}

#[test]
fn held_out_accuracy_foretells_accuracy_on_new_documents() {
    let sandbox = Sandbox::new();
    for (name, seed) in [("d.tsv", 1), ("t.tsv", 2)] {
        sandbox.write(name, "label\tgenre\ttext\n".to_owned() + &noisy(seed, "a", 6, 3000));
    }
    sandbox.write("vote.toml", "combine = \"vote\"\n[[member]]\nrecipe = \"lm\"\n[[member]]\nrecipe = \"wugs-svm\"\n");
    for recipe in ["lm", "wugs-svm", "vote.toml"] {
        sandbox.run(&format!("train d.tsv --recipe {recipe} -o m.gram"));
        let info = sandbox.rows("info m.gram");
        let held_out = info.0.iter().find(|row| row[0] == "held_out_accuracy").unwrap()[1].parse().unwrap();
        assert_close(&[held_out], &sandbox.rows("evaluate t.tsv --model m.gram").numbers("accuracy"), 0.06);
    }
}

#[test]
fn train_sums_up_on_a_terminal_only() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 30, 1200) + "stray\tg0\tone document\n");
    assert!(sandbox.attempt("train d.tsv -o m.gram").stderr.is_empty());
    // The options of `script` are those of util-linux.
    if !cfg!(target_os = "linux") || !has_peer("script") {
        return;
    }
    let mut terminal = sandbox.command("script", "--quiet --return /dev/null --command");
    let shown = terminal.arg(format!("'{GRAMLET}' train d.tsv -o m.gram")).output().unwrap().stdout;
    let shown = String::from_utf8(shown).unwrap();
    let size = format!("wrote {}", indicatif::HumanBytes(sandbox.bytes("m.gram").len() as u64));
    let parts = ["1,201 documents in 31 classes: c0 (40)", "21 more", "stray (1)", "held-out accuracy ", &size];
    assert_eq!(parts.iter().filter(|&part| !shown.contains(part)).collect_vec(), [&""; 0], "{shown}");
}
