//! SentencePiece: a small model made here, and the real library where Python has it.

mod common;

use common::*;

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

#[test]
fn scores_match_sentencepiece_and_kenlm_in_python() {
    let sandbox = Sandbox::new();
    let has_modules = has_peer("python3")
        && sandbox.command("python3", "-c").arg("import kenlm, sentencepiece").output().unwrap().status.success();
    let Some(udhr) = shared("udhr").filter(|_| has_modules && has_peer("lmplz")) else {
        return eprintln!("skipped: it needs Python's kenlm and sentencepiece");
    };
    for settings in [
        "model_type=unigram",
        "model_type=bpe user_defined_symbols=the,<b>",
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
