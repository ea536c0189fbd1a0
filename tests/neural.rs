//! What is particular to neural members. The contract tests in `classifiers.rs` cover them too.

use crate::common::*;

fn member(keys: &str) -> String {
    format!("[[member]]\n[member.neural]\n{keys}\n{TINY_NETWORK}\n")
}

#[cfg(not(feature = "neural"))]
#[test]
fn without_the_feature_recipes_say_how_to_get_it() {
    let sandbox = Sandbox::new();
    sandbox.write("inner.toml", member("network = 'cnn'")).write("outer.toml", "[[member]]\nrecipe = 'inner.toml'");
    for recipe in ["abi-lstm", "abi-ensemble", "outer.toml"] {
        // The data is not even opened.
        sandbox.refuses(&format!("train absent.tsv --recipe {recipe} -o m.gram"), &["--features neural"]);
    }
}

#[cfg(feature = "neural")]
mod with_the_feature {
    use itertools::Itertools;

    use super::*;

    fn fact(sandbox: &Sandbox, name: &str) -> f64 {
        let info = sandbox.run("info m.gram");
        info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')).expect(&info).parse().unwrap()
    }

    fn accuracy(sandbox: &Sandbox, recipe: &str, flags: &str) -> f64 {
        sandbox.write("r.toml", recipe).run(&format!("train d.tsv --recipe r.toml -o m.gram {flags}"));
        sandbox.rows("evaluate test.tsv --model m.gram").numbers("accuracy")[0]
    }

    #[test]
    fn every_architecture_learns_word_order() {
        let rows = |seed| {
            let row =
                |(index, line): (usize, &str)| format!("{}\t{line} {}\n", index % 2, ["up down", "down up"][index % 2]);
            format!("label\ttext\n{}", prose(seed, 800, 30).lines().enumerate().map(row).join(""))
        };
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", rows(1)).write("test.tsv", rows(2));
        for network in ["cnn", "rnn", "lstm", "lstm-attention", "self-attention", "rcnn", "textcat"] {
            let found = accuracy(&sandbox, &member(&format!("network = '{network}'")), "");
            assert!(found > 0.95, "{network} scores {found}");
        }
    }

    #[test]
    fn any_view_works_beside_other_members() {
        let sandbox = Sandbox::new();
        let clusters = itertools::iproduct!(0..2, 0..3).map(|(class, word)| format!("own{class}x{word}\t{class}\n"));
        sandbox.write("d.tsv", labelled(1, 2, 300)).write("test.tsv", labelled(2, 2, 60));
        sandbox.write("clusters.tsv", clusters.collect::<String>());
        for (view, flags) in [("char", ""), ("tweet", ""), ("cluster", "--clusters clusters.tsv")] {
            // Shapes hide the classes, so the network has to do the work.
            let recipe =
                member(&format!("network = 'cnn'\nview = '{view}'")) + "[[member]]\nlm = { view = 'shape', order = 1 }";
            assert!(accuracy(&sandbox, &recipe, flags) > 0.9, "{view}");
        }
    }

    #[test]
    fn frozen_vectors_carry_over_to_words_that_training_never_saw() {
        let sandbox = Sandbox::new();
        let rows = |words: [&str; 2]| {
            format!("label\ttext\n{}", (0..200).map(|n| format!("{}\t{} n{n}\n", n % 2, words[n % 2])).join(""))
        };
        sandbox.write("d.tsv", rows(["cat", "oak"])).write("test.tsv", rows(["Kitten", "Elm"]));
        sandbox.write("v.vec", "4 2\ncat 1 0\nkitten 0.9 0.1\noak 0 1\nelm 0.1 0.9\n");
        assert_eq!(accuracy(&sandbox, &member("network = 'lstm'\nfrozen-vectors = true"), "--vectors v.vec"), 1.0);
        assert_eq!(accuracy(&sandbox, &member("network = 'lstm'"), ""), 0.5);
    }

    #[test]
    fn all_of_a_long_document_counts() {
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", labelled(1, 2, 300)).write("test.tsv", labelled(2, 2, 10));
        accuracy(&sandbox, &member("network = 'cnn'"), "");
        let document =
            |first, second| format!("own{first}x0 ").repeat(1000) + &format!("own{second}x0 ").repeat(20_000);
        sandbox.write("long", [document(0, 1), document(1, 0)].join("\n"));
        assert_eq!(sandbox.rows("classify m.gram long").column("label"), ["c1", "c0"]);
    }

    #[test]
    fn training_stops_early_and_keeps_its_best_epoch() {
        let sandbox = Sandbox::new();
        let mut random = Random(1);
        let rows = prose(1, 400, 300).lines().map(|line| format!("{}\t{line}\n", random.below(2))).join("");
        sandbox.write("d.tsv", format!("label\ttext\n{rows}")).write("test.tsv", sandbox.text("d.tsv"));
        let recipe = |epochs| {
            let keys = format!("patience = 2, most-epochs = {epochs}");
            format!("combine = 'scale'\n{}", member("network = 'textcat'").replace("most-epochs = 8", &keys))
        };
        accuracy(&sandbox, &recipe(100.0), "");
        let best = fact(&sandbox, "textcat_best_epoch");
        let verdicts = sandbox.rows("classify m.gram d.tsv");
        assert_eq!(fact(&sandbox, "textcat_epochs"), best + 2.0);
        accuracy(&sandbox, &recipe(best), "");
        assert_eq!(sandbox.rows("classify m.gram d.tsv"), verdicts);
    }

    #[test]
    fn wrong_settings_are_refused() {
        let sandbox = Sandbox::new();
        for (keys, message) in [
            ("hidden = 0", "nonzero"),
            ("embedding = 60000", "at most 2048"),
            ("training.dropout = 1", "dropout"),
            ("training.clip = nan", "clip"),
            ("training.learning-rate = -1", "learning-rate"),
            ("view = 'char', frozen-vectors = true", "vectors of words"),
        ] {
            sandbox.write("r.toml", format!("[[member]]\nneural = {{ network = 'rnn', {keys} }}"));
            sandbox.refuses(&format!("train {} --recipe r.toml -o m.gram", example("train.tsv")), &[message]);
        }
    }
}
