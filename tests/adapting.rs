//! Adapting to unlabelled text of a new kind.

use crate::common::*;
use itertools::Itertools;

fn table(rows: impl Iterator<Item = (usize, String)>) -> String {
    "label\ttext\n".to_owned() + &rows.map(|(class, text)| format!("c{class}\t{text}\n")).join("")
}

fn words(random: &mut Random, stem: &str, count: usize) -> String {
    (0..count).map(|_| format!("{stem}{}", random.below(20))).join(" ")
}

/// Each class has words of its own.
fn source(seed: u64) -> String {
    let mut random = Random(seed);
    table((0..400).map(|index| {
        let own = words(&mut random, ["apple", "birch"][index % 2], 3);
        (index % 2, format!("{own} {}", words(&mut random, "common", 6)))
    }))
}

/// Each class has new words too, and half of the documents have no others. So many in 100 are of the second class.
fn target(seed: u64, percent: usize) -> String {
    let mut random = Random(seed);
    table((0..400).map(|index| {
        let class = usize::from(index % 100 < percent);
        let old = if index < 200 { ["apple", "birch"][class] } else { "common" };
        let parts = [(old, 3), ("common", 4), (["xy", "zq"][class], 2)];
        (class, parts.map(|(stem, count)| words(&mut random, stem, count)).join(" "))
    }))
}

fn furnished() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("source.tsv", source(1)).write("sample.tsv", target(2, 50)).write("test.tsv", target(3, 50));
    sandbox
}

fn accuracy(sandbox: &Sandbox, flags: &str) -> f64 {
    sandbox.run(&format!("train source.tsv -o m.gram {flags}"));
    sandbox.rows("evaluate test.tsv --model m.gram").numbers("accuracy")[0]
}

#[test]
fn self_training_learns_the_words_of_a_new_genre() {
    let sandbox = furnished();
    for recipe in ["best", "lm", "lm-lexicon", "lm-clusters", "abi-kenlm"] {
        let before = accuracy(&sandbox, &format!("--recipe {recipe}"));
        let after = accuracy(&sandbox, &format!("--recipe {recipe} --adapt-to sample.tsv"));
        assert!(before < 0.85 && after > 0.95, "{recipe}: from {before} to {after}");
    }
}

#[test]
fn the_sample_s_labels_and_the_threads_change_no_byte() {
    let sandbox = furnished();
    sandbox.write("mislabelled.tsv", target(2, 50).replace("\nc0", "\nc1"));
    sandbox.run("train source.tsv --adapt-to sample.tsv --expect-shares even -o one.gram --threads 1");
    sandbox.run("train source.tsv --adapt-to mislabelled.tsv --expect-shares even -o three.gram --threads 3");
    assert!(sandbox.bytes("one.gram") == sandbox.bytes("three.gram"));
}

#[test]
fn a_sample_of_one_class_or_of_the_old_genre_changes_no_row() {
    let sandbox = furnished();
    sandbox.run("train source.tsv -o plain.gram");
    for sample in [target(2, 95), source(2)] {
        let output = sandbox.write("sample.tsv", sample).attempt("train source.tsv --adapt-to sample.tsv -o m.gram");
        assert!(String::from_utf8_lossy(&output.stderr).contains("no document of the sample was trained on"));
        assert_eq!(sandbox.run("classify m.gram test.tsv"), sandbox.run("classify plain.gram test.tsv"));
    }
}

#[test]
fn expected_shares_take_a_genre_s_shift_out() {
    // The classes differ only in how often they say "we", and the new genre says it more in both.
    let corpus = |seed: u64, percents: [usize; 2]| {
        let mut random = Random(seed);
        table((0..600).map(|index| {
            let mut word = |_| if random.below(100) < percents[index % 2] { "we" } else { "they" };
            (index % 2, (0..40).map(&mut word).join(" "))
        }))
    };
    let sandbox = Sandbox::new();
    sandbox.write("source.tsv", corpus(1, [30, 45])).write("sample.tsv", corpus(2, [50, 65]));
    sandbox.write("test.tsv", corpus(3, [50, 65]));
    assert!(accuracy(&sandbox, "") < 0.6);
    assert!(accuracy(&sandbox, "--adapt-to sample.tsv --expect-shares even") > 0.75);
    assert!(sandbox.run("info m.gram").contains("share_c0\t0.5000"));
}

#[test]
fn evaluate_adapts_to_the_test_text_and_says_so() {
    let sandbox = furnished();
    let rows = sandbox.rows("evaluate source.tsv --test test.tsv --adapt");
    assert_eq!(rows.column("reads_test_text"), ["true"]);
    assert_eq!(rows.numbers("accuracy"), [accuracy(&sandbox, "--adapt-to test.tsv")]);
    assert_eq!(sandbox.rows("evaluate source.tsv --test test.tsv").column("reads_test_text"), ["false"]);
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let sandbox = furnished();
    for line in ["train source.tsv --expect-shares even -o m.gram", "evaluate test.tsv --model m.gram --adapt"] {
        assert_eq!(sandbox.attempt(line).status.code(), Some(2), "{line}");
    }
    sandbox
        .refuses("train source.tsv --adapt-to sample.tsv --expect-shares c0=0.5,x=0.5 -o m.gram", &["no share", "c1"]);
    sandbox.refuses("train source.tsv --adapt-to sample.tsv -o sample.tsv", &["sample.tsv"]);
}
