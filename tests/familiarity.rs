//! Probabilities for text that is unlike the training text, rejecting it, and training on a few long documents.

use std::ops::Range;

use crate::common::*;
use itertools::Itertools;

/// So many words of a made-up language. All languages share their letters.
fn sentence(language: usize, words: usize, random: &mut Random) -> String {
    let word = |_| {
        let limit = 1 + random.below(400);
        let mut spelling = Random((1000 * language + random.below(limit)) as u64);
        (0..3 + spelling.below(5)).map(|_| char::from(b'a' + spelling.below(26) as u8)).collect::<String>()
    };
    (0..words).map(word).join(" ")
}

fn corpus(seed: u64, languages: Range<usize>, documents: usize, words: Range<usize>) -> String {
    let mut random = Random(seed);
    let row = |language: usize| {
        let words = words.start + random.below(words.len());
        format!("l{language}\t{}\n", sentence(language, words, &mut random))
    };
    "label\ttext\n".to_owned() + &languages.cycle().take(documents).map(row).join("")
}

fn trained(recipe: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", corpus(1, 0..4, 1200, 10..30)).run(&format!("train d.tsv --recipe {recipe} -o m.gram"));
    sandbox
}

#[test]
fn only_familiar_text_gets_a_sure_label() {
    // The last recipe has no fused tables, so it reads the text again.
    for recipe in ["best", "lm", "wugs-svm"] {
        let sandbox = trained(recipe);
        let probabilities =
            |table: String| sandbox.write("t.tsv", table).rows("classify m.gram t.tsv --top 1").numbers("probability");
        let familiar = probabilities(corpus(2, 0..4, 200, 10..30));
        assert!(familiar.iter().sum::<f64>() > 0.98 * 200.0, "{recipe}");

        let runs = ["?", "a", "ha", "e "].map(|text| text.repeat(60));
        let others =
            ["?????", "aaaaaaaa", "ᚠᚢᚦᚨᚱ ᚲᚷᚹᚺ ᚾᛁᛃᛇᛈ ᛉᛊᛏ ᛒᛖᛗᛚ", "for (int i = 0; i < n; i++) { sum += a[i] * b[i]; }"];
        let nonsense = runs.iter().map(String::as_str).chain(others).map(|text| format!("x\t{text}\n")).join("");
        let unfamiliar = probabilities(corpus(3, 4..8, 8, 2000..2001) + &nonsense);
        assert!(unfamiliar.iter().all(|&probability| probability < 0.5), "{recipe}: {unfamiliar:?}");
    }
}

#[test]
fn an_explanation_of_doubted_text_still_adds_up() {
    let sandbox = trained("best");
    let mut random = Random(2);
    for (language, words) in [(0, 1), (0, 500), (5, 20)] {
        sandbox.write("t.txt", sentence(language, words, &mut random));
        let verdict = sandbox.rows("classify m.gram t.txt --top 2");
        let parts = sandbox.rows("explain m.gram t.txt");
        let score = |column| parts.numbers(&format!("score_{}", verdict.column(column)[0])).iter().sum::<f64>();
        let log_odds = (verdict.numbers("probability")[0] / verdict.numbers("probability_2")[0]).ln();
        assert_close(&[score("label") - score("label_2")], &[log_odds], 0.01);
    }
}

#[test]
fn reject_loses_its_share_of_familiar_text_and_catches_the_rest() {
    let sandbox = trained("best");
    sandbox.write("known.tsv", corpus(2, 0..4, 2000, 10..30)).write("unknown.tsv", corpus(3, 4..8, 200, 10..30));
    let rejected = |file: &str, share: f64| {
        let rows = sandbox.rows(&format!("classify m.gram {file} --reject {share}"));
        let labels = rows.column("label");
        labels.iter().filter(|&&label| label == "?").count() as f64 / labels.len() as f64
    };
    assert_eq!(rejected("unknown.tsv", 0.0), 0.0);
    assert_eq!(rejected("unknown.tsv", 0.01), 1.0);
    let lost = rejected("known.tsv", 0.2);
    assert!((0.2 / 1.5..0.2 * 1.5).contains(&lost), "{lost}");

    let rows = sandbox.rows("evaluate known.tsv unknown.tsv --model m.gram --reject 0.2");
    assert_close(&rows.numbers("accuracy"), &[2000.0 / 2200.0], 1e-5);
    assert_close(&rows.numbers("coverage"), &[(1.0 - lost) * 2000.0 / 2200.0], 1e-5);
    assert_eq!(rows.numbers("accuracy_answered"), [1.0]);
}

#[test]
fn reject_says_why_a_classifier_has_no_threshold() {
    let sandbox = trained("abi-logreg");
    sandbox.refuses("classify m.gram d.tsv --reject 0.05", &["--reject", "held-out"]);
    sandbox.write("old.gram", include_bytes!("fixtures/v1/lm.gram"));
    sandbox.refuses("classify old.gram d.tsv --reject 0.05", &["--reject", "earlier version", "train it again"]);
    assert_eq!(sandbox.attempt("classify m.gram d.tsv --reject 1").status.code(), Some(2));
}

#[test]
fn one_book_per_class_is_calibrated_and_its_author_known_by_the_common_words() {
    // The authors differ in which common words they like. Each test book has the topic of another author's book.
    let book = |author: usize, topic: usize| {
        let mut random = Random((10 * author + topic) as u64);
        let word = |_| match random.below(32) {
            0 => format!("topic{topic}x{}", random.below(100)),
            1..=3 => format!("common{}", 6 * random.below(90) + author),
            _ => format!("common{}", random.below(540)),
        };
        format!("a{author}\t{}\n", (0..12_000).map(word).join(" "))
    };
    let books =
        |shift: usize| "label\ttext\n".to_owned() + &(0..6).map(|author| book(author, (author + shift) % 6)).join("");
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", books(0)).write("t.tsv", books(1));
    let output = sandbox.attempt("train d.tsv -o m.gram");
    assert!(output.status.success() && output.stderr.is_empty());
    let info = sandbox.run("info m.gram");
    assert!(info.contains("documents_a0\t1\n") && info.contains("held_out_accuracy"), "{info}");
    assert_eq!(sandbox.rows("evaluate t.tsv --model m.gram").numbers("accuracy"), [1.0]);
    // The language models alone go by the topic.
    assert_eq!(sandbox.rows("evaluate d.tsv --test t.tsv --recipe lm").numbers("accuracy"), [0.0]);
}
