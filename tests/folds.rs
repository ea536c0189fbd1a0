//! Folds on awkward data: they must neither leak nor become too large or too small to use.

use crate::common::*;
use gramlet::corpus::{Corpus, Options};
use gramlet::evaluate::{Experiment, Protocol};
use gramlet::store::Limits;
use itertools::Itertools;

#[derive(Clone, Default)]
struct Row {
    label: usize,
    genre: String,
    author: String,
    text: String,
}

fn table(rows: &[Row]) -> String {
    let line = |row: &Row| format!("c{}\t{}\t{}\t{}\n", row.label, row.genre, row.author, row.text);
    "label\tgenre\tauthor\ttext\n".to_owned() + &rows.iter().map(line).join("")
}

/// Distinct documents of four classes in turn, each with one of 30 words that give its class away.
fn learnable(documents: usize) -> Vec<Row> {
    let mut random = Random(1);
    let row = |(index, line): (usize, &str)| {
        let label = index % 4;
        Row { label, text: format!("{line} own{label}x{} n{index}", random.below(30)), ..Row::default() }
    };
    prose(1, documents, 300).lines().enumerate().map(row).collect()
}

/// Documents that show their author, and of their label nothing else.
fn signed(documents: usize, author_of: impl Fn(usize) -> usize) -> Vec<Row> {
    let row = |(index, line): (usize, &str)| {
        let author = author_of(index);
        let signature = prose(author as u64, 8, 100_000).split_whitespace().last().unwrap().to_owned();
        let text = format!("{line} {signature} n{}", Random(index as u64).below(1 << 30));
        Row { label: author % 2, author: format!("u{author}"), text, ..Row::default() }
    };
    prose(2, documents, 300).lines().enumerate().map(row).collect()
}

fn changed(rows: &[Row], change: impl Fn(usize, &mut Row)) -> Vec<Row> {
    let mut rows = rows.to_vec();
    for (index, row) in rows.iter_mut().enumerate() {
        change(index, row);
    }
    rows
}

/// Trains, and gives one of the facts that `info` prints.
fn fact(sandbox: &Sandbox, recipe: &str, name: &str) -> String {
    sandbox.run(&format!("train d.tsv --recipe {recipe} -o m.gram"));
    let info = sandbox.rows("info m.gram");
    info.0.iter().find(|row| row[0] == name).unwrap_or_else(|| panic!("no {name} in {info:?}"))[1].clone()
}

fn figure(sandbox: &Sandbox, recipe: &str, name: &str) -> f64 {
    fact(sandbox, recipe, name).parse().unwrap()
}

#[test]
fn genres_that_make_no_folds_change_nothing() {
    let sandbox = Sandbox::new();
    let rows = learnable(400);
    let model = |rows: &[Row]| {
        sandbox.write("d.tsv", table(rows)).run("train d.tsv --recipe best -o m.gram");
        sandbox.bytes("m.gram")
    };
    let plain = model(&rows);
    let genres: [fn(usize) -> String; 6] = [
        |index| if index < 4 { "" } else { "film" }.into(),
        |index| if index < 4 { "flim" } else { "film" }.into(),
        |index| if index < 40 { "book" } else { "film" }.into(),
        |index| if index < 200 { "" } else { "film" }.into(),
        |index| if index < 60 { format!("g{}", index / 30) } else { String::new() },
        |index| format!("g{}", index % 4),
    ];
    for (case, genre) in genres.into_iter().enumerate() {
        assert!(model(&changed(&rows, |index, row| row.genre = genre(index))) == plain, "case {case}");
    }
}

#[test]
fn stray_genres_always_train_while_the_others_are_held_out() {
    let sandbox = Sandbox::new();
    let genre = |index: usize| ["", "stray"].get(index / 4).copied().unwrap_or(["a", "b"][index / 4 % 2]).into();
    sandbox.write("d.tsv", table(&changed(&learnable(408), |index, row| row.genre = genre(index))));
    assert_eq!(fact(&sandbox, "best", "held_out"), "genres");
    assert_eq!(figure(&sandbox, "best", "calibration_documents"), 400.0);
}

#[test]
fn an_author_of_several_genres_does_not_leak_between_them() {
    let sandbox = Sandbox::new();
    let rows = changed(&signed(800, |index| index / 10), |index, row| row.genre = format!("g{}", index % 2));
    assert!(figure(sandbox.write("d.tsv", table(&rows)), "best", "held_out_accuracy") < 0.7);
}

#[test]
fn awkward_authors_leave_the_folds_usable() {
    let sandbox = Sandbox::new();
    let anonymous = learnable(800);
    let accuracies = |rows: &[Row]| {
        sandbox.write("d.tsv", table(rows));
        assert!(figure(&sandbox, "lm", "calibration_documents") >= 200.0);
        let summary = sandbox.rows("evaluate d.tsv --folds 5 --recipe lm");
        assert_eq!(summary.column("seen_in_training"), ["0"]);
        [figure(&sandbox, "lm", "held_out_accuracy"), summary.numbers("accuracy")[0]]
    };
    let expected = accuracies(&anonymous);
    assert!(expected[1] > 0.9);
    let named = changed(&anonymous, |index, row| row.author = format!("u{}", index % 20));
    let with_texts = |text: fn(usize) -> String| {
        let shared = named[..20].iter().enumerate().map(|(index, row)| Row { text: text(index), ..row.clone() });
        named.iter().cloned().chain(shared).collect_vec()
    };
    let mut chained = with_texts(|index| format!("link{}", index / 2));
    chained.extend(with_texts(|index| format!("other{}", index.div_ceil(2))).split_off(named.len()));
    let cases = [
        with_texts(|_| ":)".into()),
        chained,
        changed(&named, |index, row| row.author = if index < 720 { "[deleted]".into() } else { row.author.clone() }),
        changed(&named, |index, row| row.author = ["unknown", "n/a"][index / 400].into()),
        changed(&named, |_, row| row.author = format!("c{}", row.label)),
        changed(&named, |index, row| row.author = format!("c{}{}", row.label, if index < 8 { "?" } else { "" })),
    ];
    for rows in cases {
        // The shared texts cannot be got right, and are up to a twentieth of the documents.
        assert_close(&accuracies(&rows), &expected, 0.07);
    }
}

#[test]
fn authors_do_not_leak_through_a_shared_text_a_placeholder_or_their_number_of_documents() {
    let sandbox = Sandbox::new();
    let rows = signed(1200, |index| index / 10);
    let greetings = rows.iter().step_by(10).map(|row| Row { text: ":)".into(), ..row.clone() });
    let unsigned = changed(&learnable(1200), |index, row| {
        row.label = Random(index as u64).below(2);
        row.author = "unknown".into();
    });
    for more in [greetings.collect(), unsigned] {
        sandbox.write("d.tsv", table(&[rows.clone(), more].concat()));
        assert!(figure(&sandbox, "lm", "held_out_accuracy") < 0.62);
        assert!(sandbox.rows("evaluate d.tsv --folds 5").numbers("accuracy")[0] < 0.62);
    }

    sandbox.write("d.tsv", table(&signed(3000, |index| index.saturating_sub(2390) / 10)));
    assert_eq!(figure(&sandbox, "lm", "calibration_documents"), 600.0);
    let corpus = Corpus::open([&sandbox.path("d.tsv")], Options { labelled: true, ..Options::default() }).unwrap();
    let experiment = Experiment::read(corpus, std::iter::empty(), std::iter::empty(), &Limits::default()).unwrap();
    let trial = experiment.trials(Protocol::Folds(5), 0).unwrap().remove(0);
    let tested = trial.splits.iter().map(|(_, test)| test.class_sizes()[0]);
    assert_eq!(tested.max(), Some(2400), "the prolific author is tested in one fold");
}

#[test]
fn copies_in_another_case_spacing_or_normal_form_are_duplicates() {
    let sandbox = Sandbox::new();
    let originals = changed(&learnable(400), |index, row| {
        row.label = Random(index as u64).below(2);
        row.text += " café ß, ok";
    });
    let respellings: [fn(&str) -> String; 3] = [
        |text| text.replace('b', "B").replace('é', "É"),
        |text| text.replace(' ', "\u{A0} ").replace(',', " ,"),
        |text| text.replace('é', "e\u{301}"),
    ];
    for respell in respellings {
        let copies = changed(&originals, |_, row| row.text = respell(&row.text));
        sandbox.write("a.tsv", table(&originals)).write("b.tsv", table(&copies));
        assert_eq!(sandbox.rows("evaluate a.tsv --test b.tsv").column("seen_in_training"), ["400"]);
        for inputs in ["a.tsv b.tsv", "a.tsv --extra b.tsv"] {
            let summary = sandbox.rows(&format!("evaluate {inputs} --folds 3"));
            assert!(summary.numbers("accuracy")[0] < 0.6 && summary.column("seen_in_training") == ["0"], "{summary:?}");
        }
    }
}

#[test]
fn train_says_when_it_cannot_calibrate() {
    let sandbox = Sandbox::new();
    for rows in ["a\tone\nb\ttwo\n", "a\tone\na\tOne\nb\ttwo\nb\tthree\nb\tfour\n"] {
        let output = sandbox.write("d.tsv", format!("label\ttext\n{rows}")).attempt("train d.tsv -o m.gram");
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("not calibrated"));
        assert!(!sandbox.run("info m.gram").contains("held_out"));
    }
}

#[test]
fn very_many_classes_are_calibrated_on_a_sample() {
    let sandbox = Sandbox::new();
    let row = |(index, line): (usize, &str)| format!("c{0}\t{line} own{0} n{index}\n", index % 4000);
    sandbox.write("d.tsv", "label\ttext\n".to_owned() + &prose(1, 12_000, 300).lines().enumerate().map(row).join(""));
    sandbox.write("r.toml", "[[member]]\nlm = { view = \"word\", order = 1 }\n");
    let documents = figure(&sandbox, "r.toml", "calibration_documents");
    assert!((200.0..5000.0).contains(&documents), "{documents}");
}
