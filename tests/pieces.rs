//! SentencePiece: a small model made here, and the real library where Python has it.

use crate::common::*;
use itertools::Itertools;

/// A unigram model in SentencePiece's wire format, with default settings.
fn model(pieces: &[(&str, f32)]) -> Vec<u8> {
    let piece = |&(text, score): &(&str, f32)| {
        [&[0x0A, text.len() as u8 + 7, 0x0A, text.len() as u8], text.as_bytes(), &[0x15], &score.to_le_bytes()].concat()
    };
    pieces.iter().flat_map(piece).collect()
}

#[test]
fn a_model_carries_its_pieces_through_every_form() {
    let sandbox = Sandbox::new();
    sandbox.write("sp", model(&[("▁", -3.0), ("▁re", -1.0), ("d", -2.0), ("▁red", -4.0), ("▁fox", -1.0), ("0", -1.0)]));
    sandbox.write("raw", " RÉD  fox ?!7\n").write("split", "▁re d ▁fox ▁ ?! 0\n");
    sandbox.run("build raw --pieces sp --normalise ccnet -o m.gram");
    sandbox.run("convert m.gram -o m.arpa");
    sandbox.run("lmplz -o 5 --text split --arpa bare.arpa");
    let expected = sandbox.run("score bare.arpa split --unit word");
    for line in ["score m.gram raw", "score m.arpa raw", "score bare.arpa raw --pieces sp --normalise ccnet"] {
        assert_eq!(sandbox.run(line), expected, "{line}");
    }
    sandbox.refuses("build raw --pieces raw -o m.gram", &["raw as a SentencePiece model"]);
}

/// Fields that follow the pieces of a [`model`].
const BPE: &[u8] = b"\x12\x02\x18\x02";
const GAP_IS_SUFFIX: &[u8] = b"\x12\x03\xC0\x01\x01";

#[test]
fn nul_is_an_unknown_piece() {
    let sandbox = Sandbox::new();
    sandbox.write("train", "ab a b\n").write("test", "a\0b\na?b\n\0\0ab?\0\n??ab??\n");
    let unigram = model(&[("▁", -3.0), ("a", -2.0), ("b", -2.0), ("ab", -1.0)]);
    for pieces in [unigram.clone(), [&unigram, BPE].concat()] {
        sandbox.write("sp", pieces).run("build train --pieces sp -o m.gram");
        let scores = sandbox.rows("score m.gram test");
        assert_eq!((scores.column("tokens"), scores.column("oov")), (vec!["5"; 4], vec!["1", "1", "2", "2"]));
        let log10 = scores.column("log10");
        assert_eq!((log10[0], log10[2]), (log10[1], log10[3]));
    }
}

/// Writes a SentencePiece model, raw text, and that text in pieces with each kind of model of it.
fn foreign_models(pieces: &[String], settings: &[u8], raw: &str) -> (Sandbox, Vec<&'static str>) {
    let sandbox = Sandbox::new();
    let pieces = model(&pieces.iter().map(|piece| (&**piece, -1.0)).collect_vec());
    sandbox.write("sp", [&pieces, settings].concat()).write("raw", raw);
    sandbox.run("build raw --order 2 --pieces sp -o own.arpa");
    let own = sandbox.text("own.arpa");
    sandbox.write("m.arpa", &own[own.find("\\data\\").unwrap()..]).run("convert m.arpa -o m.gram");
    let mut models = vec!["m.arpa", "m.gram"];
    if has_peer("build_binary") {
        sandbox.peer("build_binary", "m.arpa m.bin");
        models.push("m.bin");
    }
    (sandbox, models)
}

#[test]
fn pieces_are_recognised_whatever_most_words_look_like() {
    let letters = |first: u32, count: u32| (first..first + count).map(|code| char::from_u32(code).unwrap());
    let ideographs = letters(0x4E00, 40).collect_vec();
    let pairs = ideographs.iter().cartesian_product(&ideographs).map(|(a, b)| format!("{a}{b}")).collect_vec();
    let openers = pairs[..9].iter().map(|pair| format!("▁{pair}"));
    let chinese = openers.chain(["▁".into()]).chain(pairs.clone()).collect_vec();
    let words = (0..900).map(|number| format!("w{number}")).collect_vec();
    let with_gap = |spell: fn(&String) -> String| words.iter().map(spell).chain(["▁".into()]).collect_vec();
    let names = letters(0x4E00, 140).cartesian_product(letters(0x5000, 140)).map(|(a, b)| format!("{a}{b}"));
    for (pieces, settings, raw) in [
        (chinese, &[][..], pairs.iter().map(|pair| format!("{pair}{pair}{pair}")).join("\n")),
        (with_gap(|word| format!("{word}▁")), GAP_IS_SUFFIX, words.join("\n")),
        (with_gap(|word| format!("▁{word}")), &[], words.iter().cloned().chain(names).join("\n")),
    ] {
        let (sandbox, models) = foreign_models(&pieces, settings, &raw);
        let expected = sandbox.run("score own.arpa raw");
        for model in models {
            assert!(sandbox.run(&format!("score {model} raw --pieces sp")) == expected, "{model}");
            sandbox.refuses(&format!("score {model} raw"), &["--pieces FILE"]);
        }
    }
}

#[test]
fn the_wrong_pieces_and_text_in_pieces_are_noticed() {
    let pieces = ["▁", "▁re", "▁fox", "▁hen", "d", "e", "f", "h", "n", "o", "r", "x"].map(String::from);
    let (sandbox, models) = foreign_models(&pieces, &[], "red fox\nred hen\n");
    sandbox.write("other", model(&[("▁", -3.0), ("▁red", -1.0), ("▁fox", -1.0), ("d", -2.0), ("e", -2.0)]));
    sandbox.write("split", "▁re d ▁fox\n").write("letters", "r e d f o x\n");
    for name in models {
        sandbox.refuses(&format!("score {name} raw --pieces other"), &["--pieces is wrong", "2 are not"]);
    }
    for text in ["raw", "letters"] {
        sandbox.run(&format!("lmplz -o 2 --text {text} --arpa unsuited.arpa"));
        sandbox.refuses("score unsuited.arpa raw --pieces sp", &["--pieces is wrong"]);
    }
    let warning = |line| String::from_utf8(sandbox.attempt(line).stderr).unwrap();
    for line in ["score own.arpa split", "score m.arpa split --pieces sp"] {
        assert!(warning(line).contains("give --unit word"), "{line}");
    }
    assert_eq!(warning("score own.arpa split --unit word") + &warning("score own.arpa raw"), "");
    sandbox.write("long", "red fox\n".repeat(20));
    assert!(warning("score m.arpa long --unit word").contains("give --pieces FILE"));
}

#[test]
fn scores_match_sentencepiece_and_kenlm_in_python() {
    let sandbox = Sandbox::new();
    let has_peers = has_python_modules("kenlm, sentencepiece") && has_peer("lmplz");
    let Some(udhr) = shared("udhr").filter(|_| has_peers) else { return };
    for settings in [
        "model_type=unigram",
        "model_type=bpe user_defined_symbols=the,<b>",
        "model_type=bpe treat_whitespace_as_suffix=true",
        "model_type=unigram byte_fallback=true user_defined_symbols=the,ion",
    ] {
        let expected =
            sandbox.peer("python3", &format!("{}/tests/pieces_peer.py {udhr} {settings}", env!("CARGO_MANIFEST_DIR")));
        let scores = sandbox.rows("score m.bin test.jsonl --pieces sp.model");
        let expected = Table(expected.lines().map(|line| line.split('\t').map(String::from).collect()).collect());
        assert!(scores.column("tokens") == expected.column("tokens"), "{settings}");
        assert_close(&scores.numbers("log10"), &expected.numbers("log10"), 1e-4);
    }
}
