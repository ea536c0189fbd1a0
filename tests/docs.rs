//! The examples in the docs and in `--help`.

use std::fs;
use std::path::Path;

use crate::common::*;
use itertools::Itertools;

/// The contents of a page's first code block in this language.
fn first_block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn the_first_command_of_the_readme_runs() {
    let command = first_block(include_str!("../README.md"), "sh").lines().next().unwrap();
    let arguments = command.strip_prefix("cargo run --release -- ").unwrap().replace("examples/", &example(""));
    assert_eq!(Sandbox::new().rows(&arguments).column("accuracy"), ["1"]);
}

#[test]
fn the_sample_recipe_trains() {
    let sandbox = Sandbox::new();
    sandbox
        .write("r.toml", first_block(include_str!("../docs/recipes.md"), "toml"))
        .run(&format!("train {} --recipe r.toml -o m.gram", example("train.tsv")));
    assert!(sandbox.run("info m.gram").contains("members\tchar5,word-nb-svm,svm,wugs-svm"));
}

/// A folder with every file that an example names.
fn furnished() -> Sandbox {
    let sandbox = Sandbox::new();
    let text = prose(1, 300, 200);
    let table = labelled(1, 2, 90).replace("\nc0", "\npos").replace("\nc1", "\nneg");
    let record = |row: &str| {
        let (label, genre, text) = row.split('\t').collect_tuple().unwrap();
        serde_json::json!({ "label": label, "genre": genre, "text": text, "page": { "body": text } }).to_string()
    };
    let records = table.lines().skip(1).map(record).join("\n");
    for (names, contents) in [
        ("corpus.txt corpus.txt.gz test.txt domain.txt held-out.txt dutch.txt german.txt novels/one", &text),
        ("words.txt lexicon.tsv", &text.split_whitespace().join("\n")),
        ("reviews.csv test.csv held-out.csv", &table.replace('\t', ",")),
        (
            "documents.jsonl new.jsonl sample.jsonl tweets.jsonl comments.jsonl news.jsonl crawl.jsonl.gz crawl.jsonl.zst crawl/0.jsonl.gz",
            &records,
        ),
        (
            "requests.jsonl",
            &records.replace("\"label\":\"pos\"", "\"labels\":[1,2]").replace("\"label\":\"neg\"", "\"labels\":[2]"),
        ),
        ("clin29/train/all.tsv clin29/dev/all.tsv", &table),
        ("examples/train.tsv", &fs::read_to_string(example("train.tsv")).unwrap()),
    ] {
        for name in names.split(' ') {
            sandbox.write(name, contents);
        }
    }
    let models = "corpus.gram medical.gram general.gram small.gram large.gram corpus.binary kenlm-model.bin corpus.arpa.gz other.arpa model.arpa f.arpa m.arpa";
    for name in models.split(' ') {
        sandbox.run(&format!("build corpus.txt --order 2 -o {name}"));
    }
    sandbox.run("train examples/train.tsv -o languages.gram");
    sandbox.run("vectors corpus.txt -o words.vec");
    sandbox.run("train reviews.csv -o reviews.gram");
    sandbox.write(".local/share/bash-completion/completions/gramlet", "");
    sandbox
}

fn run_in_a_shell(sandbox: &Sandbox, line: &str) {
    let path = format!("{}:{}", Path::new(GRAMLET).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let output =
        sandbox.command("sh", "-ec").arg(line).env("PATH", path).env("HOME", sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[cfg(unix)]
#[test]
fn every_help_has_examples_that_run() {
    let sandbox = furnished();
    let help = sandbox.run("--help");
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands =
        listed.filter_map(|line| line.split(' ').nth(2)).filter(|name| !["", "help"].contains(name)).collect_vec();
    assert!(commands.contains(&"train") && commands.contains(&"query"));
    for command in commands.into_iter().chain([""]) {
        let help = sandbox.write("new.txt", "fine").run(&format!("{command} --help"));
        let examples = help.lines().skip_while(|line| !line.starts_with("Example")).skip(1).collect_vec();
        assert!(examples.iter().any(|line| line.contains(&format!("gramlet {command}"))), "{command} has no example");
        for line in examples {
            run_in_a_shell(&sandbox, line);
        }
    }
}

#[test]
fn commands_that_read_no_labels_do_not_offer_them() {
    let offers_labels = |command: &str| Sandbox::new().run(&format!("{command} --help")).contains("--genre");
    assert_eq!(["train", "build", "score"].map(offers_labels), [true, false, false]);
}

#[cfg(unix)]
#[test]
fn the_commands_in_the_docs_run() {
    let sandbox = furnished();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")).sorted();
    let text = pages
        .chain([root.join("README.md")])
        .map(|page| fs::read_to_string(page).unwrap())
        .join("")
        .replace("\\\n", "");
    let lines = text.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let commands = lines.filter(|line| line.starts_with("gramlet ") || line.contains("| gramlet ")).collect_vec();
    assert!(commands.len() > 20);
    for line in commands {
        // SentencePiece's files are made by `pieces.rs`, which runs that command's like.
        let is_out_of_reach = line.contains("--pieces")
            || line.contains("--engine kenlm") && !cfg!(feature = "kenlm")
            || line.contains("abi-textcat") && !cfg!(feature = "neural");
        if !is_out_of_reach {
            run_in_a_shell(&sandbox, line);
        }
    }
}
