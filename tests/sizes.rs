//! Small files: the compact layout, KenLM's binaries, and classifiers within a size.

use crate::common::*;
use itertools::Itertools;

fn corpus() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("text", prose(1, 12_000, 3000)).write("test", prose(2, 2000, 3500));
    sandbox
}

#[test]
fn a_compact_model_is_small_and_scores_nearly_alike() {
    let sandbox = corpus();
    for flags in ["--order 5", "--order 7 --unit char", "--order 3 --prune 1,1,2 --tokenise --lowercase"] {
        sandbox.run(&format!("build text {flags} -o exact.gram"));
        sandbox.run(&format!("build text {flags} --compact -o small.gram"));
        assert!(sandbox.bytes("small.gram").len() * 4 < sandbox.bytes("exact.gram").len(), "{flags}");
        let rows = sandbox.rows("perplexity exact.gram small.gram --on test");
        let (exact, small) = rows.numbers("perplexity").into_iter().collect_tuple().unwrap();
        assert!((small / exact - 1.0).abs() < 0.003 && rows.column("oov").iter().all_equal(), "{flags}: {rows:?}");
        assert!(sandbox.run("info small.gram").contains("layout\tcompact"));
    }
}

#[test]
fn a_compact_model_is_the_same_however_it_is_made() {
    let sandbox = corpus();
    sandbox.run("build text --order 4 --prune 0,0,1 --compact -o built.gram");
    sandbox.run("--threads 5 build text --order 4 --prune 0,0,1 --compact --memory 1M -o limited.gram");
    sandbox.run("build text --order 4 --prune 0,0,1 -o exact.gram");
    sandbox.run("convert exact.gram --compact -o converted.gram");
    for name in ["limited.gram", "converted.gram"] {
        assert!(sandbox.bytes(name) == sandbox.bytes("built.gram"), "{name}");
    }
    sandbox.run("convert built.gram -o quick.gram");
    assert!(sandbox.run("info quick.gram").contains("layout\thash"));
    assert!(sandbox.run("score quick.gram test") == sandbox.run("score built.gram test"));
    for command in ["build text", "convert exact.gram"] {
        sandbox.refuses(&format!("{command} --compact -o m.arpa"), &["no compact layout", "--compact"]);
    }
}

#[test]
fn a_trie_converts_back_to_its_arpa() {
    let sandbox = corpus();
    sandbox.write("text", sandbox.text("text") + "a <s> \\</s> <UNK> b\n").run("build text --order 4 -o m.arpa");
    sandbox.run("build_binary -a 255 trie m.arpa m.bin");
    sandbox.run("convert m.bin -o back.arpa");
    Arpa::parse(&sandbox.text("back.arpa")).assert_same(&Arpa::parse(&sandbox.text("m.arpa")), 0.0);
    sandbox.run("build_binary -q 6 trie m.arpa m.bin");
    sandbox.run("convert m.bin -o m.gram");
    assert!(sandbox.run("score m.gram test") == sandbox.run("score m.bin test"));
    sandbox.run("build_binary -v trie m.arpa m.bin");
    sandbox.refuses("convert m.bin -o back.arpa", &["without its words"]);
    sandbox.run("build_binary m.arpa m.bin");
    sandbox.refuses("convert m.bin -o back.arpa", &["cannot be listed"]);
}

/// A model of order 4 whose n-grams above the unigrams are all of that order.
fn arpa_of_gaps(claimed: usize) -> String {
    let words = ["a", "b", "c", "d"];
    let unigrams = ["<unk>", "<s>", "</s>"].iter().chain(&words).map(|word| format!("-0.8\t{word}\t-0.25\n")).join("");
    let longest = words.iter().permutations(4).map(|words| format!("-0.1\t{}\n", words.iter().join(" "))).join("");
    format!(
        "\\data\\\nngram 1=7\nngram 2=0\nngram 3=0\nngram 4={claimed}\n\n\\1-grams:\n{unigrams}\n\\2-grams:\n\n\\3-grams:\n\n\\4-grams:\n{longest}\n\\end\\\n"
    )
}

#[test]
fn build_binary_adds_what_pruning_left_out_and_refuses_what_kenlm_cannot_hold() {
    let sandbox = Sandbox::new();
    let test = "a b c d\nd c a a b\nb a zz d c b a\n";
    sandbox.write("m.arpa", arpa_of_gaps(24)).write("test", test);
    for layout in ["probing", "trie"] {
        sandbox.run(&format!("build_binary {layout} m.arpa m.bin"));
        let expected = Arpa::parse(&sandbox.text("m.arpa")).sentences(test);
        assert_close(&sandbox.rows("score m.bin test").numbers("log10"), &expected, 1e-5);
        if has_peer("query") {
            let answers = sandbox.peer("query", "-v sentence m.bin < test");
            let totals =
                answers.lines().filter_map(|line| line.strip_prefix("Total: ")?.split(' ').next()?.parse().ok());
            assert_close(&totals.collect_vec(), &expected, 1e-5);
        }
        sandbox.write("wrong.arpa", arpa_of_gaps(3_000_000_000));
        sandbox.refuses(&format!("build_binary {layout} wrong.arpa m.bin"), &["announces 3000000000"]);
        sandbox.write("twice.arpa", arpa_of_gaps(25).replace("4-grams:\n", "4-grams:\n-2\ta b c d\n"));
        sandbox.refuses(&format!("build_binary {layout} twice.arpa m.bin"), &["\"a b c d\" is listed twice"]);
    }
    sandbox.run("build test --order 1 -o 1.arpa");
    sandbox.refuses("build_binary 1.arpa m.bin", &["needs bigrams"]);
    for flags in ["-p 1", "-q 1 trie"] {
        assert_eq!(sandbox.attempt(&format!("build_binary {flags} m.arpa m.bin")).status.code(), Some(2));
    }
}

#[test]
fn a_classifier_fits_any_size_from_the_smallest_up() {
    for classes in [2, 7, 40] {
        let sandbox = Sandbox::new();
        sandbox.write("d.tsv", labelled(1, classes, 1200)).write("test.tsv", labelled(2, classes, 300));
        sandbox.run("train d.tsv -o whole.gram");
        let whole = sandbox.bytes("whole.gram");
        sandbox.run(&format!("train d.tsv --max-size {} -o m.gram", whole.len()));
        assert!(sandbox.bytes("m.gram") == whole);

        let message = String::from_utf8(sandbox.attempt("train d.tsv --max-size 100 -o m.gram").stderr).unwrap();
        let smallest: usize =
            message.split("--max-size ").nth(1).unwrap().trim().trim_end_matches('K').parse().unwrap();
        sandbox.refuses(&format!("train d.tsv --max-size {}K -o m.gram", smallest - 1), &["cannot fit"]);
        for size in [smallest * 1024, whole.len() - 1, smallest * 1024 + 6000] {
            sandbox.run(&format!("train d.tsv --max-size {size} -o m.gram"));
            assert!(sandbox.bytes("m.gram").len() <= size, "{classes} classes in {size}");
            let accuracy = sandbox.rows("evaluate test.tsv --model m.gram").numbers("accuracy")[0];
            assert!(accuracy > 0.95 || size == smallest * 1024, "{classes} classes in {size}: {accuracy}");
        }
        sandbox.refuses("classify m.gram test.tsv --reject 0.1", &["--max-size"]);
        sandbox
            .run(&format!("--threads 5 train d.tsv --max-size {} --memory 1M -o again.gram", smallest * 1024 + 6000));
        assert!(sandbox.bytes("again.gram") == sandbox.bytes("m.gram"));
    }
}
