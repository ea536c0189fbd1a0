//! ARPA files as other toolkits write them, and the preprocessing of foreign models.

use crate::common::*;
use itertools::Itertools;
use proptest::prelude::*;

const MODEL: &str = "\\data\\\nngram 1=5\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-1\t<unk>\n-99\t<s>\t-0.3\n-0.6\t</s>\n-0.5\tred\t-0.2\n-0.7\tfox\t-0.1\n\n\\2-grams:\n-0.2\t<s> red\t-0.4\n-0.3\tred fox\t0.05\n-0.1\tfox </s>\n\n\\3-grams:\n-0.05\t<s> red fox\n\n\\end\\\n";
const TEST: &str = "red fox\nfox red owl\n\nred fox red\n";

fn scores(arpa: &str, test: &str) -> Vec<f64> {
    Sandbox::new().write("m.arpa", arpa).write("test", test).rows("score m.arpa test").numbers("log10")
}

#[test]
fn layout_does_not_change_scores() {
    let variants = [
        MODEL.to_owned(),
        MODEL.replace('\t', "  "),
        format!("\u{FEFF}{}", MODEL.replace('\n', "\r\n")),
        MODEL.replace("\n\n", "\n").trim_end().into(),
        format!(
            "Made by some toolkit\n\n{}",
            MODEL.replace("1=", " 1=   ").replace("<unk>", "<UNK>").replace("\\2", " \\2")
        ),
    ];
    for variant in variants {
        assert_close(&scores(&variant, TEST), &Arpa::parse(MODEL).sentences(TEST), 1e-5);
    }
}

#[test]
fn a_missing_unk_scores_minus_100() {
    assert_close(&scores(&MODEL.replace("1=5", "1=4").replace("-1\t<unk>\n", ""), "owl\n"), &[-100.9], 1e-4);
}

#[test]
fn positive_probabilities_are_clamped_with_one_warning() {
    let sandbox = Sandbox::new();
    sandbox
        .write("m.arpa", MODEL.replace("-0.05", "0.0001").replace("-0.2\t<s>", "0.01\t<s>"))
        .write("test", "red fox\n");
    assert_close(&sandbox.rows("score m.arpa test").numbers("log10"), &[-0.05], 1e-6);
    let warning = String::from_utf8(sandbox.attempt("score m.arpa test").stderr).unwrap();
    assert!(warning.lines().count() == 1 && warning.contains("2 log probabilities"), "{warning}");
}

#[test]
fn faults_are_named() {
    let faults: [(String, &[&str]); 7] = [
        (MODEL.replace("2=3", "2=4"), &["\\2-grams:", "announces 4", "has 3"]),
        (MODEL.replace("1=5", "1=99999999999"), &["\\1-grams:", "99999999999", "has 5"]),
        (MODEL[..MODEL.find("x\t0.05").unwrap()].into(), &["\\2-grams:", "announces 3", "has 1", "cut short"]),
        (MODEL.replace("\\end\\\n", ""), &["cut short"]),
        (MODEL.replace("-0.3\tred", "NaN\tred"), &["m.arpa, line 15"]),
        (MODEL.replace("-0.1\tfox </s>", "-0.1\tred fox"), &["\"red fox\" is listed twice"]),
        (TEST.into(), &["not a model"]),
    ];
    for (text, message) in faults {
        Sandbox::new().write("m.arpa", text).refuses("convert m.arpa -o m.gram", message);
    }
}

#[test]
fn a_word_that_is_listed_twice_scores_as_in_kenlm() {
    let repeats = "-3\t</s>\t-1\n-4\tred\t-2\n\n\\2-grams:";
    let model =
        MODEL.replace("1=5", "1=8").replace("-1\t<unk>", "-5\t<unk>\n-1\t<unk>").replace("\n\\2-grams:", repeats);
    let expected = Arpa::parse(MODEL).sentences(TEST);
    assert_close(&scores(&model, TEST), &expected, 1e-5);
    assert_close(&scores(&model.replace("<unk>", "<UNK>"), TEST), &expected, 1e-5);

    let sandbox = Sandbox::new();
    sandbox.write("m.arpa", model).write("test", TEST);
    let warning = String::from_utf8(sandbox.attempt("score m.arpa test").stderr).unwrap();
    assert!(warning.lines().count() == 1 && warning.contains("3 unigrams repeat a word"), "{warning}");
    if has_peer("build_binary") {
        sandbox.peer("build_binary", "-p 3 m.arpa m.bin");
        assert_close(&sandbox.rows("score m.bin test").numbers("log10"), &expected, 1e-5);
    }
}

#[test]
fn a_nul_is_part_of_a_word() {
    for other in ["red\0", "\0", "red\0\0"] {
        let model = MODEL.replace("fox", other);
        let sandbox = Sandbox::new();
        sandbox.write("m.arpa", &model).run("convert m.arpa -o m.gram");
        sandbox.run("convert m.gram -o again.arpa");
        Arpa::parse(&sandbox.text("again.arpa")).assert_same(&Arpa::parse(&model), 1e-6);
        assert_close(&scores(&model, "red red\n"), &Arpa::parse(&model).sentences("red red\n"), 1e-5);

        let opened = gramlet::lm::Model::open(sandbox.path("m.gram")).unwrap();
        let ids = ["red", other, "red\0\0\0"].map(|word| opened.id(word).0);
        assert!(ids.iter().all_unique() && ids[2] == 0, "{ids:?}");
    }
}

#[test]
fn a_file_of_another_kind_is_named() {
    let binary = |opening: &[u8]| [opening, &[0; 300]].concat();
    let files = [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n".to_vec(), "Git LFS pointer"),
        (("% A comment\r\n".repeat(500) + "\r\n@RELATION birds\r\n@data\r\n").into_bytes(), "ARFF"),
        (binary(b"\xBA\x16\x4F\x2F\x0C"), "fastText"),
        (binary(b"Trie Language Model\x03"), "Sphinx"),
        (binary(b"\x11\0\0\0Darpa Trigram LM"), "Sphinx"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("m.arpa", MODEL).write("test", TEST);
    for (contents, kind) in files {
        sandbox.write("other", &contents).write("other.zst", zstd::encode_all(&*contents, 1).unwrap());
        for line in
            ["score other test", "info other.zst", "convert other -o m.gram", "score m.arpa test --pieces other"]
        {
            sandbox.refuses(line, &["other", kind]);
        }
    }
}

/// Any set of n-grams over three words, with no regard for contexts and suffixes.
fn ragged_model() -> impl Strategy<Value = String> {
    let ngram = "(<s> )?((aa|bb|cc) ){1,3}(aa|bb|cc|</s>)";
    prop::collection::btree_map(ngram, (1..300, -50..200), 0..30).prop_map(|longer| {
        let unigrams = ["<unk>", "<s>", "</s>", "aa", "bb", "cc"]
            .into_iter()
            .zip(1..)
            .map(|(word, rank)| (word.to_owned(), (40 * rank, 10 * rank)));
        let by_order = unigrams.chain(longer).into_group_map_by(|(words, _)| words.split(' ').count());
        let section = |order| by_order.get(&order).into_iter().flatten();
        let line = |(words, (probability, backoff)): &(String, (i32, i32))| {
            format!("{}e-2\t{words}\t{}e-2\n", -probability, -backoff)
        };
        let counts = (1..=6).map(|order| format!("ngram {order}={}\n", section(order).count())).join("");
        let sections = (1..=6).map(|order| format!("\\{order}-grams:\n{}", section(order).map(line).join(""))).join("");
        format!("\\data\\\n{counts}{sections}\\end\\\n")
    })
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn missing_contexts_and_suffixes_follow_the_back_off_rule(model in ragged_model(), test in "(((aa|bb|cc|new) ){0,7}\n){30}") {
        assert_close(&scores(&model, &test), &Arpa::parse(&model).sentences(&test), 1e-4);
    }

    #[test]
    fn joined_models_keep_their_scores(models in prop::collection::vec(ragged_model(), 2..20), test in "(((aa|bb|cc) ){0,7}\n){9}") {
        let sandbox = Sandbox::new();
        let arguments = models.iter().enumerate().map(|(class, model)| {
            sandbox.write(&format!("{class}.arpa"), model);
            format!("c{class}={class}.arpa")
        });
        sandbox.run(&format!("train --from-models {} -o x.gram", arguments.collect_vec().join(" ")));
        let details = sandbox.write("test", &test).rows("classify x.gram test --details");
        for (class, model) in models.iter().enumerate() {
            let perplexities = details.numbers(&format!("word6_perplexity_c{class}"));
            let totals = perplexities.iter().zip(details.numbers("word6_tokens")).map(|(perplexity, tokens)| -perplexity.log10() * tokens);
            assert_close(&totals.collect_vec(), &Arpa::parse(model).sentences(&test), 1e-3);
        }
        sandbox.run("convert x.gram --class c1 -o out.arpa");
        assert_close(&scores(&sandbox.text("out.arpa"), &test), &Arpa::parse(&models[1]).sentences(&test), 1e-3);
    }
}

#[test]
fn conversion_loses_nothing_either_way() {
    let sandbox = Sandbox::new();
    sandbox.write("train", prose(1, 9000, 3000));
    for flags in ["--order 4 --prune 0,0,1", "--order 1", "--order 12 --unit char --lowercase"] {
        sandbox.run(&format!("build train {flags} -o a.gram"));
        for step in [
            "a.gram -o a.arpa",
            "a.gram -o a.arpa.gz",
            "a.arpa.gz -o b.gram --memory 1M",
            "b.gram -o b.arpa",
            "/dev/stdin -o c.gram < b.arpa",
        ] {
            sandbox.run(&format!("convert {step}"));
        }
        assert!(
            sandbox.text("a.arpa") == sandbox.text("b.arpa") && sandbox.bytes("b.gram") == sandbox.bytes("c.gram"),
            "{flags}"
        );
        assert!(sandbox.run("score a.gram train") == sandbox.run("score b.gram train"), "{flags}");
    }
}

#[test]
fn raw_words_are_not_scored_against_characters_or_pieces() {
    let sandbox = Sandbox::new();
    let text = prose(1, 200, 300);
    sandbox
        .write("raw", &text)
        .write("split", spaced_out(&text).replace("<sp>", "|"))
        .write("pieces", text.replace(' ', " ▁"));
    sandbox.run("lmplz -o 3 --text split --arpa chars.arpa");
    sandbox.run("lmplz -o 3 --text pieces --arpa pieces.arpa");
    sandbox.run("convert chars.arpa -o unsaid.gram");
    sandbox.run("convert unsaid.gram -o said.gram --unit char");
    for model in ["chars.arpa", "unsaid.gram"] {
        sandbox.refuses(&format!("score {model} raw"), &["--unit char", "--unit word"]);
    }
    sandbox.refuses("perplexity pieces.arpa --on raw", &["--pieces"]);
    sandbox.refuses("train --from-models a=chars.arpa b=chars.arpa -o x.gram", &["--unit char"]);
    sandbox.refuses("score pieces.arpa raw --unit char", &["--unit char is wrong"]);
    sandbox.refuses("score said.gram raw --normalise ccnet", &["records its own"]);
    let expected = sandbox.run("score chars.arpa split --unit word");
    for line in ["score chars.arpa raw --unit char", "score said.gram raw", "score said.gram split --unit word"] {
        assert_eq!(sandbox.run(line), expected, "{line}");
    }
}

#[test]
fn files_from_other_toolkits_score_by_the_back_off_rule() {
    let Some((folder, ptb)) = shared("arpa").zip(shared("ptb/ptb.valid.txt")) else { return };
    let test = std::fs::read_to_string(ptb).unwrap().lines().take(300).join("\n")
        + "\nlooking on a little more loin\nalso would consider higher looking\n";
    for name in ["irstlm-wb3", "kenlm-test", "kenlm-test_nounk"] {
        let model = std::fs::read_to_string(format!("{folder}/{name}.arpa")).unwrap();
        assert_close(&scores(&model, &test), &Arpa::parse(&model).sentences(&test), 1e-3);
    }
}
