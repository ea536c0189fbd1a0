//! Files that are cut short, padded, or something else altogether.

use gramlet::resources::{Clusters, Vectors};

use super::{assert_refused, compressions, read};
use crate::common::*;

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234\n";

#[test]
fn zeros_may_follow_a_gzip_stream() {
    let [gzip, ..] = compressions(b"a\n");
    for zeros in [1, 512, 100_000] {
        let padded = [gzip.clone(), vec![0; zeros]].concat();
        assert_eq!(read("d.gz", &padded), "1||a");
        assert_eq!(read("d.gz", padded.repeat(2)), "1||a / 2||a");
        assert_refused("d.gz", [&padded[..], b"something else"].concat(), &["cannot read"]);
    }
}

#[test]
fn a_file_of_another_kind_is_named() {
    for name in ["d.txt", "d.csv", "d.jsonl.gz", "d.xlsx", "d.parquet"] {
        assert_refused(name, POINTER, &["Git LFS pointer"]);
    }
    let sandbox = Sandbox::new();
    let kinds: [(&[u8], &str); 6] = [
        (POINTER.as_bytes(), "Git LFS pointer"),
        (b"% notes\r\n\r\n@RELATION r\r\n@attribute text string\r\n@data\r\n'a'\r\n", "ARFF"),
        (b"\xBA\x16\x4F\x2F\x0C\0\0\0\x64\0\0\0\x05\0\0\0", "fastText binary"),
        (b"Trie Language Model\x03\x01\0\0\0", "Sphinx binary"),
        (b"\x11\0\0\0Darpa Trigram LM\0\0\0\0", "Sphinx binary"),
        (b"\x01\0\0\0\x02\0\0\0\x03\0\0\0", "a binary file"),
    ];
    for (bytes, kind) in kinds {
        assert_refused("d", bytes, &[kind]);
        let path = sandbox.write("d", bytes).path("d");
        assert!(Vectors::read(&path, |_, _| true).unwrap_err().to_string().contains(kind));
        assert!(Clusters::read(&path).unwrap_err().to_string().contains(kind));
        sandbox.refuses(&format!("train {} --recipe lm-lexicon --lexicon d -o m", example("train.tsv")), &[kind]);
    }
    let word2vec = sandbox.write("d", b"1 2\nfox \xCD\xCC\xCC\x3D\xCD\xCC\x4C\x3E\n").path("d");
    assert!(Vectors::read(word2vec, |_, _| true).unwrap_err().to_string().contains("word2vec"));
    assert_eq!(read("d", "@relationship hello\nhi\n"), "1||@relationship hello / 2||hi");
    assert_eq!(read("d", "%PDF-1.4 is old\n"), "1||%PDF-1.4 is old");
    sandbox.write("d", POINTER).run("build d --format lines -o m");
}

#[test]
fn a_byte_order_mark_can_be_a_word() {
    let sandbox = Sandbox::new();
    sandbox.write("v", "\u{FEFF}3 2\na 1 2\n\u{FEFF} 3 4\n\u{FEFF}a 5 6\n").write("c", "a\t1\n\u{FEFF}\t2\n");
    assert_eq!(Vectors::read(sandbox.path("v"), |_, _| true).unwrap().words, ["a", "\u{FEFF}", "\u{FEFF}a"]);
    assert_eq!(Clusters::read(sandbox.path("c")).unwrap().members, [("a".into(), 0), ("\u{FEFF}".into(), 1)]);
}

#[test]
fn skipping_goes_on_after_a_shard_that_is_cut_short() {
    let sandbox = Sandbox::new();
    sandbox.write("last.jsonl", "{\"id\":\"last\",\"text\":\"a\"}").run("build last.jsonl -o m.gram");
    let [gzip, ..] = compressions("{\"id\":\"early\",\"text\":\"a\"}\n".repeat(3).as_bytes());
    for (name, bytes, saved) in [
        ("a.jsonl.gz", &gzip[..gzip.len() - 4], 3),
        ("b.jsonl.gz", &gzip[..5], 0),
        ("c.csv", b"id,text\nearly,a\nlost,\"b", 1),
        ("d.xlsx", b"PK\x03\x04", 0),
        ("e.parquet", b"PAR1\x15", 0),
    ] {
        sandbox.write(name, bytes).refuses(&format!("score m.gram {name} last.jsonl"), &[name]);
        let line = format!("score m.gram {name} last.jsonl --skip-bad");
        assert_eq!(sandbox.rows(&line).column("id"), [vec!["early"; saved], vec!["last"]].concat());
        let report = String::from_utf8(sandbox.attempt(&line).stderr).unwrap();
        assert!(report.contains("skipped the rest of") && report.contains(name), "{report}");
    }
    sandbox.write("f.csv", "body\na\n").refuses("score m.gram f.csv last.jsonl --skip-bad", &["--text"]);
}
