//! Text that is prepared in another way than a model's own was: the warning, and the flag that it names.

use crate::common::*;
use itertools::Itertools;

/// Both commands that score must give one line with this advice.
#[track_caller]
fn assert_advises(sandbox: &Sandbox, model: &str, text: &str, advice: &str) {
    for line in [format!("score {model} {text}"), format!("perplexity {model} --on {text}")] {
        let message = sandbox.messages(&line);
        assert!(message.lines().count() == 1 && message.contains(advice), "{line}: {message}");
    }
}

/// The flags must give the scores of text that was prepared by hand, and no warning.
#[track_caller]
fn assert_mends(sandbox: &Sandbox, with_flags: &str, by_hand: &str) {
    assert_eq!(sandbox.run(&format!("score {with_flags}")), sandbox.run(&format!("score {by_hand}")));
    assert_eq!(sandbox.messages(&format!("score {with_flags}")), "");
}

/// Lines of ideographs, with `separator` between them.
fn ideographs(seed: u64, separator: &str) -> String {
    let mut random = Random(seed);
    let mut character = |_| char::from_u32(0x4E00 + random.below(700) as u32).unwrap();
    (0..400).map(|_| (0..12).map(&mut character).join(separator) + "\n").collect()
}

#[test]
fn a_model_in_another_case_names_the_style_that_mends_it() {
    let sandbox = Sandbox::new();
    let text = prose(1, 200, 300);
    sandbox.write("lower", &text).write("upper", text.to_uppercase());
    for (style, other) in [("upper", "lower"), ("lower", "upper")] {
        sandbox.run(&format!("lmplz -o 3 --text {style} --arpa m.arpa"));
        sandbox.run(&format!("build {style} --unit char -o chars.gram"));
        for model in ["m.arpa", "chars.gram"] {
            assert_advises(&sandbox, model, other, &format!("--normalise {style}"));
            // A change of case leaves each line of a document a sentence.
            let tokens = |line: String| sandbox.rows(&line).numbers("tokens");
            assert_eq!(
                tokens(format!("score {model} {other} --per-file --normalise {style}")),
                tokens(format!("score {model} {style} --per-file"))
            );
            assert_mends(&sandbox, &format!("{model} {other} --normalise {style}"), &format!("{model} {style}"));
        }
    }
}

#[test]
fn text_with_no_spaces_names_the_unit() {
    let sandbox = Sandbox::new();
    let latin_words = (0..900).map(|number| format!("w{number}\n")).join("");
    sandbox.write("raw", ideographs(2, "")).write("spaced", ideographs(2, " "));
    sandbox.write("train", ideographs(1, " ") + &latin_words).run("lmplz -o 2 --text train --arpa mixed.arpa");
    assert_advises(&sandbox, "mixed.arpa", "raw", "give --unit char");
    assert_mends(&sandbox, "mixed.arpa raw --unit char", "mixed.arpa spaced");

    sandbox.write("train", ideographs(1, "")).run("build train -o lines.gram");
    assert_advises(&sandbox, "lines.gram", "raw", "build a model with --unit char");
    sandbox.refuses("score lines.gram raw --unit char", &["--unit char is wrong"]);
}

#[test]
fn characters_are_not_split_twice_in_silence() {
    let sandbox = Sandbox::new();
    let text = prose(1, 200, 300);
    sandbox.write("raw", &text).write("split", spaced_out(&text)).run("build raw --unit char -o m.gram");
    assert_advises(&sandbox, "m.gram", "split", "--unit word");
    assert_mends(&sandbox, "m.gram split --unit word", "m.gram raw");

    sandbox.write("letters", spaced_out(&text).replace("<sp> ", "")).run("build letters --unit char -o letters.gram");
    assert_eq!(sandbox.messages("score letters.gram letters"), "");
}

#[test]
fn only_text_that_is_mostly_unknown_is_remarked_on() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "red fox\n").run("build train -o m.gram");
    for text in ["", "\n\n", "owl\n", &"red owl\n".repeat(50)] {
        assert_eq!(sandbox.write("test", text).messages("score m.gram test"), "", "{text}");
    }
    assert_advises(
        sandbox.write("test", "red owl hen\n\n".repeat(50)),
        "m.gram",
        "test",
        "100 of 150 tokens are unknown",
    );
}
