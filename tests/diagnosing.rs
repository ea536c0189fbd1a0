//! What `evaluate` offers for finding out what went wrong.

use itertools::Itertools;

use crate::common::*;

/// Two classes that only some documents give away, with an author for every four of a class.
fn with_models() -> Sandbox {
    let sandbox = Sandbox::new();
    for (seed, name) in [(1, "train.tsv"), (2, "test.tsv")] {
        let row = |(index, line): (usize, &str)| {
            let clue = if index % 3 == 0 { String::new() } else { format!("own{}", index % 2) };
            format!("d{index}\tc{0}\ta{0}-{1}\t{line} {clue}\n", index % 2, index / 8)
        };
        sandbox.write(
            name,
            "id\tlabel\tauthor\ttext\n".to_owned() + &prose(seed, 240, 300).lines().enumerate().map(row).join(""),
        );
    }
    sandbox.run("train train.tsv -o best.gram");
    sandbox.run("train train.tsv --recipe lm -o lm.gram");
    sandbox
}

#[test]
fn predictions_are_the_classifier_s_and_add_up_to_the_figures() {
    let sandbox = with_models();
    let summary = sandbox
        .rows("evaluate test.tsv --model best.gram --model lm.gram --min-confidence 0.8 --top 2 --predictions p.tsv");
    assert_eq!(summary.column("recipe"), ["best.gram", "lm.gram"]);
    assert!(summary.column("p_value")[0].is_empty() && !summary.column("p_value")[1].is_empty());
    assert_eq!((summary.numbers("precision_at_2"), summary.numbers("recall_at_2")), (vec![0.5; 2], vec![1.0; 2]));

    let mut written = Table::parse(&sandbox.text("p.tsv"));
    assert_eq!(written.0.len(), 1 + 2 * 240);
    written.0.truncate(1 + 240);
    let classified = sandbox.rows("classify best.gram test.tsv --min-confidence 0.8 --top 1");
    for (ours, theirs) in [("id", "id"), ("predicted", "label"), ("probability", "probability")] {
        assert_eq!(written.column(ours), classified.column(theirs));
    }
    let answered = written.column("predicted").iter().filter(|&&answer| answer != "?").count();
    assert!((100..240).contains(&answered));
    assert_close(&summary.numbers("coverage")[..1], &[answered as f64 / 240.0], 1e-6);

    let scores = sandbox.rows("classify best.gram test.tsv").numbers("p_c1");
    let pairs = scores.iter().step_by(2).cartesian_product(scores.iter().skip(1).step_by(2));
    let wins: f64 = pairs.map(|(first, second)| f64::from(second > first) + f64::from(second == first) / 2.0).sum();
    assert_close(&summary.numbers("auc")[..1], &[wins / (120.0 * 120.0)], 1e-4);
}

#[test]
fn predictions_from_folds_come_in_the_order_of_the_input() {
    let sandbox = with_models();
    let summary = sandbox.rows("evaluate train.tsv --folds 3 --recipe lm --predictions p.tsv");
    let written = Table::parse(&sandbox.text("p.tsv"));
    assert_eq!(written.column("id"), (0..240).map(|index| format!("d{index}")).collect_vec());
    let right = written.column("label").iter().zip(written.column("predicted")).filter(|(a, b)| *a == b).count();
    assert_close(&summary.numbers("accuracy"), &[right as f64 / 240.0], 1e-6);
}

#[test]
fn authors_are_pooled_as_classify_pools_them() {
    let sandbox = with_models();
    let summary = sandbox.rows("evaluate test.tsv --model best.gram --by-author --predictions p.tsv");
    assert_eq!(summary.numbers("documents"), [60.0]);
    let classified = sandbox.rows("classify best.gram test.tsv --by-author --top 1");
    assert_eq!(Table::parse(&sandbox.text("p.tsv")).column("probability"), classified.column("probability"));
    sandbox.write("spelled.tsv", "author\ttext\n Zoe\tx\nann\ty\nZOE\tz\n");
    assert_eq!(sandbox.rows("classify best.gram spelled.tsv --by-author").column("id"), ["Zoe", "ann"]);
    sandbox.write("mixed.tsv", "label\tauthor\ttext\nc0\ta\tx\nc1\ta\ty\n");
    sandbox.refuses("evaluate mixed.tsv --model best.gram --by-author", &["another label"]);
}

#[test]
fn the_report_puts_a_flipped_training_label_first() {
    let sandbox = with_models();
    sandbox.write("train.tsv", sandbox.text("train.tsv") + "flipped<b>\tc0\tnew\town1 own1\n");
    sandbox.run("evaluate train.tsv --test test.tsv --report r.html");
    let page = sandbox.text("r.html");
    let (_, list) = page.split_once("Training labels most likely to be wrong").unwrap();
    assert!(list.split_once("<td").unwrap().1.starts_with(" class=\"name\">flipped&lt;b&gt;"));
}
