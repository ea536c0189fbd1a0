//! Where outputs may go, what their names promise, and what reaches a terminal.

use crate::common::*;

fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("text", prose(1, 12, 20)).write("data.tsv", labelled(1, 2, 30));
    sandbox
}

#[test]
fn no_input_can_be_an_output() {
    let sandbox = with_inputs();
    sandbox.write("inner.toml", sandbox.run("recipes lm"));
    sandbox.write("outer.toml", "resources.treebank = ['tags.conllu']\n[[member]]\nrecipe = 'inner.toml'");
    sandbox.write("tags.conllu", "").write("words", "a\n").write("gold", "1 c0\n").write("folder/a", "b\n");
    sandbox.run("build text -o m.arpa");
    sandbox.run("train data.tsv -o c.gram");
    for (line, input) in [
        ("build ./text -o", "text"),
        ("build folder -o", "folder/a"),
        ("train a=text b=words -o", "words"),
        ("train data.tsv --recipe outer.toml -o", "outer.toml"),
        ("train data.tsv --recipe outer.toml -o", "inner.toml"),
        ("train data.tsv --recipe outer.toml -o", "tags.conllu"),
        ("train data.tsv --recipe lm-lexicon --lexicon words -o", "words"),
        ("evaluate data.tsv --folds 2 --recipe lm --recipe outer.toml --report", "inner.toml"),
        ("evaluate data.tsv --model c.gram --gold gold --report", "gold"),
        ("explain c.gram text --html", "c.gram"),
        ("convert m.arpa -o", "m.arpa"),
        ("lmplz -o 2 --text text --limit_vocab_file words --arpa", "words"),
        ("build_binary m.arpa", "m.arpa"),
        ("vectors text -o", "text"),
        ("cluster words -o", "words"),
    ] {
        let before = sandbox.bytes(input);
        sandbox.refuses(&format!("{line} {input}"), &[input, "both input and output"]);
        assert!(sandbox.bytes(input) == before, "{line}");
    }
    sandbox.run("build text --temp-dir . -o m.arpa");
    sandbox.run("build_binary m.arpa c.gram");
}

#[cfg(target_os = "linux")]
#[test]
fn an_input_is_known_behind_links_and_redirections() {
    let sandbox = with_inputs();
    sandbox.write("folder/a", "b\n").run("build text -o m.gram");
    std::os::unix::fs::symlink("text", sandbox.path("alias")).unwrap();
    std::os::unix::fs::symlink("../text", sandbox.path("folder/b")).unwrap();
    for line in ["build text -o alias", "build alias -o text", "build folder -o text", "build -o text < text"] {
        sandbox.refuses(line, &["both input and output"]);
    }
    let appending = std::fs::File::options().append(true).open(sandbox.path("text")).unwrap();
    let output = sandbox.command(GRAMLET, "score m.gram text").stdout(appending).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(sandbox.text("text"), prose(1, 12, 20));
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_to_a_file_yet_to_be_made() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = with_inputs();
    sandbox.write("models/.keep", "");
    symlink("models/latest", sandbox.path("current")).unwrap();
    symlink("v2.gram", sandbox.path("models/latest")).unwrap();
    let mode = || sandbox.path("models/v2.gram").metadata().unwrap().permissions().mode() & 0o777;
    for umask in ["027", "000"] {
        let script = format!("umask {umask}; exec {GRAMLET} build text -o current");
        assert!(sandbox.command("sh", "-c").arg(script).status().unwrap().success());
        assert_eq!(mode(), 0o640, "a new file follows the umask, and an old one keeps its mode");
    }
    assert!(sandbox.path("current").is_symlink() && sandbox.path("models/latest").is_symlink());
    symlink("circle", sandbox.path("circle")).unwrap();
    sandbox.refuses("build text -o circle", &["cannot write circle", "circle"]);
}

#[test]
fn a_folder_or_a_read_only_file_is_refused() {
    let sandbox = with_inputs();
    let mut permissions = sandbox.write("kept", "old").path("kept").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(sandbox.path("kept"), permissions).unwrap();
    sandbox.refuses("build text -o kept", &["cannot write kept", "read-only"]);
    sandbox.write("folder/a", "");
    for output in ["models/", "models/.", "folder", "folder/"] {
        sandbox.refuses(&format!("build text -o {output}"), &["names a folder"]);
    }
    assert_eq!(sandbox.text("kept"), "old");
    assert_eq!(sandbox.files(), ["data.tsv", "folder", "kept", "text"]);
}

#[test]
fn an_output_holds_what_its_name_says() {
    let sandbox = with_inputs();
    sandbox.run("build text -o m.arpa.gz");
    assert!(sandbox.bytes("m.arpa.gz").starts_with(b"\x1F\x8B"));
    for line in [
        "build text -o m.lm.gz",
        "build text -o m.gram.zst",
        "convert m.arpa.gz -o m.xz",
        "train data.tsv -o m.gram.bz2",
        "build_binary m.arpa.gz m.bin.gz",
    ] {
        sandbox.refuses(line, &["never compressed"]);
    }
    sandbox.refuses("train data.tsv -o m.arpa", &["not ARPA"]);
    sandbox.refuses("build_binary m.arpa.gz m.arpa", &["not ARPA"]);
    sandbox.refuses("build text -o m.arpa.zip", &["no .zip files"]);
    assert_eq!(sandbox.files(), ["data.tsv", "m.arpa.gz", "text"]);
}

#[test]
fn json_escapes_every_control_character() {
    let sandbox = with_inputs();
    sandbox.write("a.jsonl", "{\"id\": \"é\u{9B}2J\u{7F}\", \"text\": \"a\"}\n").run("build text -o m.gram");
    assert!(sandbox.run("score m.gram a.jsonl --json").starts_with(r#"{"id":"é\u009b2J\u007f","#));
}

/// What a command shows on a terminal, from both its streams.
#[cfg(target_os = "linux")]
fn on_a_terminal(sandbox: &Sandbox, line: &str) -> String {
    let mut script = sandbox.command("script", "-q /dev/null -c");
    let output = script.arg(format!("stty cols 200; {GRAMLET} {line}")).env("TERM", "xterm").output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn no_text_or_name_drives_a_terminal() {
    if !has_peer("script") {
        return;
    }
    let sandbox = with_inputs();
    let title = "\x1B]0;title\x07";
    sandbox.write(&format!("r{title}.toml"), format!("description = '\u{9B}2J'\n{}", "[[member]]\nrecipe = 'lm'"));
    sandbox.write("a.jsonl", "{\"text\": \"\u{9B}2J\"}\n").write("raw", title).run("build text -o m.gram");
    for line in [
        "score m.gram a.jsonl --annotate",
        "query m.gram < raw",
        "recipes r*.toml",
        "evaluate data.tsv --folds 2 --recipe r*.toml",
        "train data.tsv --recipe r*.toml --pairs text -o c.gram",
        "info m.gram r*.toml",
    ] {
        let shown = on_a_terminal(&sandbox, line);
        assert!(shown.contains("2J") || shown.contains("title") || shown.contains("error"), "{line}: {shown:?}");
        assert!(!shown.contains(['\u{9B}', '\x07']) && !shown.contains("\x1B]"), "{line}: {shown:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn building_ends_with_a_summary_on_a_terminal_only() {
    let sandbox = Sandbox::new();
    sandbox.write("text", "red fox\nred hen\n");
    assert!(sandbox.attempt("build text -o m.gram").stderr.is_empty());
    for output in ["m.gram", "m.arpa"].into_iter().take_while(|_| has_peer("script")) {
        let shown = on_a_terminal(&sandbox, &format!("build text --order 2 -o {output}"));
        assert!(shown.contains("2 documents; 6 unigrams, and 11 n-grams up to order 2"), "{shown:?}");
        assert!(shown.contains(&format!("wrote {output}, ")), "{shown:?}");
    }
}
