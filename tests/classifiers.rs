//! Training, classifying and evaluating.

use crate::common::*;
use itertools::Itertools;

/// The built-in recipes that are neural, or those that are not. A neural one is a file, with tiny networks and one of
/// each kind.
fn recipes(sandbox: &Sandbox, neural: bool) -> Vec<String> {
    let tiny: toml::Table = TINY_NETWORK.parse().unwrap();
    let wanted = |name: &str| {
        let mut recipe: toml::Table = sandbox.run(&format!("recipes {name}")).parse().unwrap();
        let members = recipe["member"].as_array_mut().unwrap();
        if members[0].get("neural").is_none() {
            return (!neural).then(|| name.to_owned());
        }
        members.dedup();
        for member in members {
            member["neural"].as_table_mut().unwrap().extend(tiny.clone());
        }
        sandbox.write(&format!("{name}.toml"), recipe.to_string());
        neural.then(|| format!("{name}.toml"))
    };
    let recipes = sandbox.rows("recipes").column("recipe").into_iter().filter_map(wanted).collect_vec();
    assert!(!recipes.is_empty());
    recipes
}

#[test]
fn the_sample_is_classified_rightly() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("train {} -o m.gram", example("train.tsv")));
    let verdicts = sandbox.rows(&format!("classify m.gram {}", example("test.tsv")));
    assert_eq!(verdicts.0[0], ["id", "label", "p_af", "p_de", "p_nl"]);
    assert_eq!(verdicts.column("label"), ["nl", "af", "de"].repeat(4));
    assert_eq!(sandbox.rows(&format!("evaluate {} --model m.gram", example("test.tsv"))).column("accuracy"), ["1"]);
}

#[test]
fn details_are_each_class_s_own_perplexity() {
    // Few classes have dense rows only; many have sparse ones too.
    for classes in [2, 3, 11, 70] {
        let sandbox = Sandbox::new();
        let data = labelled(1, classes, 2100);
        sandbox
            .write("d.tsv", &data)
            .write("test", data.lines().skip(1).take(150).map(|row| row.rsplit('\t').next().unwrap()).join("\n"));
        sandbox.run("train d.tsv -o m.gram");
        let details = sandbox.rows("classify m.gram test --details");
        // Details are always worked out from the tables, and plain results partly from memory.
        let [plain, detailed] = ["", "--details"].map(|flag| sandbox.rows(&format!("classify m.gram d.tsv {flag}")));
        assert!(plain.column("p_c1") == detailed.column("p_c1"));
        for member in ["char3", "word1", "word2"] {
            sandbox.run(&format!("convert m.gram --class c1 --member {member} -o one.arpa"));
            let alone = sandbox.rows("score one.arpa test");
            let logs = |numbers: Vec<f64>| numbers.into_iter().map(f64::log10).collect_vec();
            assert_close(
                &logs(details.numbers(&format!("{member}_perplexity_c1"))),
                &logs(alone.numbers("perplexity")),
                1e-4,
            );
            let arpa = Arpa::parse(&sandbox.text("one.arpa"));
            for context in arpa.words().sorted().take(5) {
                let total: f64 = arpa
                    .words()
                    .filter(|&word| word != "<s>")
                    .map(|word| 10_f64.powf(arpa.last(&[context, word])))
                    .sum();
                assert_close(&[total], &[1.0], 1e-4);
            }
        }
    }
}

#[test]
fn unseen_words_are_no_evidence_for_the_smaller_class() {
    let sandbox = Sandbox::new();
    let dutch = std::fs::read_to_string(example("train.tsv")).unwrap();
    let dutch = dutch
        .lines()
        .filter_map(|row| row.split_once("\tnl\t"))
        .flat_map(|(_, text)| text.split(' '))
        .take(100)
        .join(" ");
    for larger in [dutch, (0..100).map(|word| format!("w{word}")).join(" ")] {
        sandbox.write("a", "ja\n").write("b", larger).write("test", "zz yy xx\nqqq\n").run("train A=a B=b -o m.gram");
        let verdicts = sandbox.rows("classify m.gram test --details");
        assert!(verdicts.numbers("p_A").iter().all(|&probability| probability <= 0.5), "{verdicts:?}");
        assert_eq!(verdicts.column("word2_perplexity_A"), verdicts.column("word2_perplexity_B"));
    }
}

#[test]
fn the_prior_is_the_training_shares_unless_even() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a", prose(1, 900, 200))
        .write("b", prose(2, 100, 200))
        .write("test", prose(3, 200, 200))
        .run("train A=a B=b -o m.gram");
    let odds = |flags: &str| {
        sandbox
            .rows(&format!("classify m.gram test {flags}"))
            .numbers("p_A")
            .into_iter()
            .map(|p| p / (1.0 - p))
            .collect_vec()
    };
    // The exceptions are documents that fit neither class, or whose doubted evidence would leave the label to the prior.
    let exact = odds("").into_iter().zip(odds("--prior even")).filter(|(odds, even)| (odds / even - 9.0).abs() < 1e-3);
    assert!(exact.count() >= 190);
    // The classes do not differ, and calibration must find that out, as far as 100 documents allow.
    assert_close(&[odds("--prior even").iter().map(|odds| odds.ln().abs()).sum::<f64>() / 200.0], &[0.0], 0.3);
}

#[test]
fn duplicates_and_authors_do_not_leak_into_calibration_or_folds() {
    let sandbox = Sandbox::new();
    let mut random = Random(1);
    let texts = prose(1, 300, 3000).lines().enumerate().map(|(index, line)| format!("{line} own{index}")).collect_vec();
    let copies = texts.iter().map(|text| format!("{}\t\t{text}\n", random.below(2)).repeat(5)).join("");
    let sign = |(index, line): (usize, &str)| {
        format!("{}\tauthor{1}\t{line} signed{1} n{index}\n", Random(index as u64 % 60).below(2), index % 60)
    };
    let signed = prose(2, 1500, 3000).lines().enumerate().map(sign).join("");
    for rows in [copies, signed] {
        let summary = sandbox.write("d.tsv", format!("label\tauthor\ttext\n{rows}")).rows("evaluate d.tsv --folds 3");
        assert_eq!(summary.column("seen_in_training"), ["0"]);
        assert!(summary.numbers("accuracy")[0] < 0.62 && summary.numbers("calibration_error")[0] < 0.15, "{summary:?}");
    }
}

#[test]
fn ordinary_recipes_keep_the_contract() {
    assert_the_contract(false);
}

#[cfg(feature = "neural")]
#[test]
fn neural_recipes_keep_the_contract() {
    assert_the_contract(true);
}

fn assert_the_contract(neural: bool) {
    let sandbox = Sandbox::new();
    sandbox
        .write("d.tsv", labelled(1, 3, 300) + "tiny\tg0\tone document\n")
        .write("test.tsv", labelled(2, 3, 60) + "c0\tg0\t\n");
    for recipe in recipes(&sandbox, neural) {
        sandbox.write("copy.toml", sandbox.run(&format!("recipes {recipe}")));
        sandbox.run(&format!("train d.tsv --recipe {recipe} -o a.gram --threads 1"));
        sandbox.run(&format!("train d.tsv --recipe {recipe} -o b.gram --threads 3 --memory 1M"));
        assert!(sandbox.bytes("a.gram") == sandbox.bytes("b.gram"), "{recipe} depends on threads or memory");
        sandbox.run("train d.tsv --recipe copy.toml -o b.gram");
        sandbox.run("info a.gram --verify");
        let verdicts = sandbox.rows("classify a.gram test.tsv --details");
        assert_eq!(verdicts, sandbox.rows("classify b.gram test.tsv --details"), "{recipe}");
        for row in &verdicts.0[1..] {
            let total: f64 = row[2..6].iter().map(|probability| probability.parse::<f64>().unwrap()).sum();
            assert_close(&[total], &[1.0], 1e-5);
        }
        let alone = sandbox
            .write("one", sandbox.text("test.tsv").lines().nth(7).unwrap().rsplit('\t').next().unwrap())
            .rows("classify a.gram one --details");
        assert_eq!(alone.0[1][1..], verdicts.0[7][1..], "{recipe} depends on a document's neighbours");
        let accuracy = sandbox.rows("evaluate test.tsv --model a.gram").numbers("accuracy")[0];
        // The classes differ in their words alone, which shapes hide. With KenLM's way of
        // scoring unknown words the tiny class wins, and abi-kenlm is true to that.
        assert!(accuracy > 0.6 || ["lm-shapes", "abi-kenlm"].contains(&&*recipe), "{recipe} scores {accuracy}");
    }
}

#[test]
fn with_shuffled_labels_ordinary_recipes_score_at_chance() {
    assert_chance(false);
}

#[cfg(feature = "neural")]
#[test]
fn with_shuffled_labels_neural_recipes_score_at_chance() {
    assert_chance(true);
}

fn assert_chance(neural: bool) {
    let sandbox = Sandbox::new();
    let recipes = recipes(&sandbox, neural);
    let mut random = Random(5);
    let rows = labelled(1, 2, 600).lines().skip(1).map(|row| format!("c{}{}\n", random.below(2), &row[2..])).join("");
    sandbox.write("d.tsv", format!("label\tgenre\ttext\n{rows}"));
    let summary =
        sandbox.rows(&format!("evaluate d.tsv --folds 2 --cross-genre --recipe {}", recipes.join(" --recipe ")));
    let accuracies = summary
        .numbers("accuracy")
        .into_iter()
        .zip(summary.numbers("documents"))
        .filter(|&(_, documents)| documents == 600.0);
    assert_close(&accuracies.map(|(accuracy, _)| accuracy).collect_vec(), &vec![0.5; 2 * recipes.len()], 0.07);
}

#[test]
fn protocols_divide_the_documents_as_they_say() {
    let sandbox = Sandbox::new();
    sandbox
        .write("d.tsv", labelled(1, 2, 120))
        .write("t.tsv", labelled(2, 2, 30))
        .write("extra.tsv", "label\ttext\nc0\tmore\n");
    let summary = sandbox.rows("evaluate d.tsv --test t.tsv --in-genre --cross-genre --matrix --extra extra.tsv");
    let trials = itertools::izip!(summary.column("source"), summary.column("target"), summary.column("documents"))
        .map(|(a, b, count)| format!("{a}>{b}:{count}"));
    let expected = "g0>g0:10 g1>g1:10 g2>g2:10 >mean:30 others>g0:50 others>g1:50 others>g2:50 >mean:150 \
        g0>g1:50 g0>g2:50 g1>g0:50 g1>g2:50 g2>g0:50 g2>g1:50";
    assert_eq!(trials.format(" ").to_string(), expected);
    assert_eq!(sandbox.rows("evaluate d.tsv --test d.tsv").column("seen_in_training"), ["120"]);
    assert_eq!(sandbox.rows("evaluate d.tsv --folds 4 --per-class").column("documents"), ["60", "60"]);
    assert_eq!(sandbox.rows("evaluate d.tsv --folds 4 --confusion").numbers("documents").iter().sum::<f64>(), 120.0);
    assert_eq!(sandbox.rows("evaluate d.tsv --folds 4 --recipe lm --recipe lm").column("p_value"), ["", "1"]);
}

#[test]
fn a_submission_can_be_read_back_as_gold() {
    let sandbox = Sandbox::new();
    let test = example("test.tsv");
    sandbox.run(&format!("train {} -o m.gram", example("train.tsv")));
    let submission = sandbox.run(&format!("classify m.gram {test} --submission"));
    assert!(submission.starts_with("1 nl\n2 af\n"));
    let line = format!("evaluate {test} --model m.gram --gold gold");
    assert_eq!(sandbox.write("gold", submission.replace(" de", " nl")).rows(&line).column("accuracy"), ["0.666667"]);
    sandbox.write("gold", submission.replace("2 af\n3", "3")).refuses(&line, &["line 3", "\"2\""]);
    sandbox.write("gold", submission + "99 nl\n").refuses(&line, &["gold, line 13"]);
}

#[test]
fn data_that_cannot_train_says_why() {
    let sandbox = Sandbox::new();
    sandbox
        .write("plain", "some text\n")
        .write("empty.tsv", "label\ttext\n")
        .write("part.tsv", "label\ttext\nF\tone\n\ttwo\n");
    sandbox.write("many.tsv", "label\ttext\n".to_owned() + &(0..10_001).map(|label| format!("{label}\tx\n")).join(""));
    sandbox.refuses("train F=plain -o m.gram", &["\"F\"", "two classes"]);
    sandbox.write("dot.tsv", "label\ttext\nF\ta\nF.\tb\n").refuses("train dot.tsv -o m.gram", &["\"F.\""]);
    sandbox.write("blank.tsv", "label\ttext\nF\t\nM\t \n").refuses("train blank.tsv -o m.gram", &["empty", "--text"]);
    sandbox.refuses("train empty.tsv -o m.gram", &["no documents"]);
    sandbox.refuses("train plain -o m.gram", &["plain, line 1", "no label"]);
    sandbox.refuses("train part.tsv -o m.gram", &["part.tsv, line 3", "no label"]);
    sandbox.refuses("train many.tsv -o m.gram", &["over 10000 labels"]);
    sandbox
        .write("r.toml", "[[member]]\nlm = { view = \"wrod\", order = 2 }\n")
        .refuses("train F=plain M=plain --recipe r.toml -o m.gram", &["line 2", "`word`"]);
}

#[test]
fn advice_names_the_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("d.tsv", "label\ttext\nF\tone\nM\ttwo\n").write("words", "one\n").run("train d.tsv -o m.gram");
    let unused = sandbox.attempt("train d.tsv --lexicon words -o x.gram");
    assert_eq!(unused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&unused.stderr).contains("leave out --lexicon"));
    sandbox.refuses("classify m.gram d.tsv --expect-shares F=1", &["\"M\"", "--expect-shares"]);
    sandbox.refuses("classify m.gram d.tsv --by-author", &["d.tsv, line 2", "--author"]);
    sandbox.refuses("convert m.gram --class F -o f.arpa", &["word2", "--member"]);
    sandbox.refuses("evaluate d.tsv --cross-genre", &["no genre", "--genre"]);
}
