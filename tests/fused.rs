//! The default recipe: its linear members, and the tables in which members are fused.

use crate::common::*;
use itertools::Itertools;

fn log_odds(table: &Table) -> Vec<f64> {
    table.numbers("p_c1").iter().zip(table.numbers("p_c0")).map(|(one, zero)| (one / zero).ln()).collect()
}

#[test]
fn a_fused_language_model_gives_the_evidence_of_its_perplexities() {
    let members = [
        ("char3", "view = 'char', order = 3, lowercase = true"),
        ("word1", "view = 'word', order = 1, distinct = true"),
        ("word2", "view = 'word', order = 2, prune = [0, 1]"),
        ("word3", "view = 'word', order = 3"),
    ];
    for classes in [2, 70] {
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", labelled(1, classes, 1400));
        // Unknown symbols first, last, repeated and alone, and several lines.
        let odd = ["", "☃", "☃ w1 w2", "w1 ☃☃ zzz w2 w1", "w2 w1 w2 zzz", "w1 zzz\\nw1 w3\\n\\nzzz w1", "zzz w1 zzz"];
        let texts = prose(2, 20, 50).lines().chain(odd).map(|text| format!("{{\"text\": \"{text}\"}}\n")).join("");
        sandbox.write("test.jsonl", texts);
        for (name, keys) in members {
            sandbox.write("r.toml", format!("combine = 'sum'\n[[member]]\nlm = {{ {keys} }}\n"));
            sandbox.run("train d.tsv --recipe r.toml -o m.gram");
            let rows = sandbox.rows("classify m.gram test.jsonl --details");
            let column = |detail: &str| rows.column(&format!("{name}_{detail}"));
            let expected = itertools::izip!(column("tokens"), column("perplexity_c0"), column("perplexity_c1")).map(
                |(tokens, zero, one)| match [tokens, zero, one].map(str::parse::<f64>) {
                    [Ok(tokens), Ok(zero), Ok(one)] => (zero / one).ln() * tokens.sqrt(),
                    _ => 0.0,
                },
            );
            // With more than two classes, weights have 8 bits.
            assert_close(&log_odds(&rows), &expected.collect_vec(), if classes == 2 { 0.01 } else { 0.05 });
        }
    }
}

#[test]
fn a_linear_member_learns_phrases_that_no_word_shows() {
    // Each word is equally common in all classes, which differ in the word that follows it.
    let rows = |seed: u64, classes: usize| {
        let mut random = Random(seed);
        let row = |index: usize| {
            let class = index % classes;
            let firsts = (0..4).map(|_| random.below(classes));
            format!("c{class}\t{}\n", firsts.map(|first| format!("a{first} b{}", (first + class) % classes)).join(" "))
        };
        "label\ttext\n".to_owned() + &(0..60 * classes).map(row).join("")
    };
    for (classes, scaling) in [5, 40].into_iter().cartesian_product(["idf", "log-ratio"]) {
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", rows(1, classes)).write("test.tsv", rows(2, classes));
        let accuracy = |lengths: &str| {
            let keys = format!("view = 'word', lengths = {lengths}, scaling = '{scaling}'");
            sandbox.write("r.toml", format!("[[member]]\nlinear = {{ {keys} }}\n"));
            sandbox.rows("evaluate d.tsv --test test.tsv --recipe r.toml").numbers("accuracy")[0]
        };
        assert!(accuracy("[1, 2]") > 0.9, "{classes}, {scaling}");
        assert!(accuracy("[1]") < 0.8, "{classes}, {scaling}");
    }
}

#[test]
fn the_order_of_the_rows_changes_no_probability() {
    for classes in [2, 9] {
        let sandbox = Sandbox::new();
        let data = labelled(1, classes, 450);
        let (header, rows) = data.split_once('\n').unwrap();
        sandbox.write("a.tsv", &data).write("b.tsv", format!("{header}\n{}\n", rows.lines().sorted().join("\n")));
        sandbox.write("test.tsv", labelled(2, classes, 50));
        let [a, b] = ["a", "b"].map(|name| {
            sandbox.run(&format!("train {name}.tsv -o m.gram"));
            sandbox.rows("classify m.gram test.tsv").numbers("p_c0")
        });
        assert_close(&a, &b, 1e-3);
    }
}

#[test]
fn a_member_that_is_dropped_can_still_give_details() {
    let sandbox = Sandbox::new();
    let recipe = sandbox.run("recipes best").replace("drop-below = 0.05", "drop-below = 1");
    sandbox.write("d.tsv", labelled(1, 3, 300)).write("r.toml", recipe).run("train d.tsv --recipe r.toml -o m.gram");
    sandbox.run("train d.tsv --recipe lm -o lm.gram");
    let info = sandbox.rows("info m.gram");
    assert_eq!(info.0.iter().filter(|row| row[0].ends_with("_weight") && row[1] != "0.0000").count(), 1);
    let [ours, pure] = ["m", "lm"].map(|name| sandbox.rows(&format!("classify {name}.gram d.tsv --details")));
    for member in ["char3", "word1", "word2"] {
        let column = format!("{member}_perplexity_c1");
        assert_eq!(ours.column(&column), pure.column(&column));
        sandbox.run(&format!("convert m.gram --class c1 --member {member} -o one.arpa"));
    }
}

#[test]
fn top_gives_the_likeliest_labels_in_order() {
    let sandbox = Sandbox::new();
    // Labels that cannot be learned, so that no probability is too small to print.
    let rows = prose(1, 200, 50).lines().zip(0..).map(|(text, row)| format!("c{}\t{text}\n", row % 5)).join("");
    sandbox.write("d.tsv", format!("label\ttext\n{rows}")).write("test.tsv", labelled(2, 5, 20));
    sandbox.run("train d.tsv -o m.gram");
    let all = sandbox.rows("classify m.gram test.tsv");
    let top = sandbox.rows("classify m.gram test.tsv --top 3");
    assert_eq!(top.0[0], ["id", "label", "probability", "label_2", "probability_2", "label_3", "probability_3"]);
    for (all, top) in all.0.iter().zip(&top.0).skip(1) {
        let probability = |class: &usize| all[2 + class].parse::<f64>().unwrap();
        let ranked = (0..5).sorted_by(|a, b| probability(b).total_cmp(&probability(a)));
        let expected = ranked.take(3).flat_map(|class| [format!("c{class}"), all[2 + class].clone()]).collect_vec();
        assert_eq!(top[1..], expected);
    }
    assert_eq!(sandbox.rows("classify m.gram test.tsv --top 99").0[0].len(), 1 + 2 * 5);
    assert_eq!(sandbox.attempt("classify m.gram test.tsv --top 0").status.code(), Some(2));
}

#[test]
fn a_linear_member_that_cannot_be_fused_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", labelled(1, 2, 20));
    for (rule, keys, part) in [
        ("vote", "view = 'word', lengths = [1]", "cannot vote"),
        ("stack", "view = 'shape', lengths = [1]", "word or char"),
        ("stack", "view = 'word', lengths = [4]", "from 1 to 3"),
        ("stack", "view = 'char', lengths = []", "from 1 to 5"),
    ] {
        sandbox.write("r.toml", format!("combine = '{rule}'\n[[member]]\nlinear = {{ {keys}, scaling = 'idf' }}\n"));
        sandbox.refuses("train d.tsv --recipe r.toml -o m.gram", &[part]);
    }
}
