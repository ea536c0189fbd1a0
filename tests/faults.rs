//! Damaged files, full disks, and runs that are cut off.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::common::*;
use gramlet::classify::{Classifier, Prior};
use gramlet::corpus::{Corpus, Options};
use gramlet::lm::{Loader, Model};
use gramlet::store::ModelFile;
use itertools::Itertools;

fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("text", prose(1, 12, 20)).run("build text --order 3 -o m.gram");
    sandbox
}

#[test]
fn a_file_that_is_no_whole_model_says_what_it_is() {
    let sandbox = with_model();
    let model = sandbox.bytes("m.gram");
    for length in [3, 20, 64, model.len() - 1] {
        sandbox.write("bad", &model[..length]).refuses("score bad text", &["bad is cut short"]);
    }
    sandbox.write("bad", [&model[..8], &[9], &model[9..]].concat()).refuses("info bad", &["version 9", "newer"]);
    sandbox.write("bad", "").refuses("score bad text", &["not a model"]);
    sandbox.refuses("classify text text", &["not a gramlet model"]);
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1234\n";
    sandbox.write("bad", pointer).refuses("classify bad text", &["bad is a Git LFS pointer"]);
    sandbox.refuses("classify m.gram text", &["is a language model"]);
    sandbox.refuses("score missing text", &["cannot open missing"]);
}

/// Flips bytes of a model in turn. Opening it must fail.
fn flip_bytes(sandbox: &Sandbox, step: usize) {
    let model = sandbox.bytes("m.gram");
    let mut random = Random(1);
    for at in (0..model.len()).step_by(step) {
        let mut damaged = model.clone();
        damaged[at] ^= [0x01, 0x80, 0xFF][random.below(3)];
        assert!(ModelFile::open(sandbox.write("bad", damaged).path("bad")).is_err(), "byte {at} is not checked");
    }
}

/// Changes bytes of a model in turn while it is open. Using it must not panic or hang.
#[cfg(unix)]
fn change_bytes_in_use(sandbox: &Sandbox, step: usize, exercise: impl Fn()) {
    use std::os::unix::fs::FileExt;

    let file = std::fs::File::options().write(true).open(sandbox.path("m.gram")).unwrap();
    let mut random = Random(1);
    for (at, byte) in (0..).zip(sandbox.bytes("m.gram")).step_by(step) {
        file.write_all_at(&[byte ^ [0x01, 0x80, 0xFF][random.below(3)]], at).unwrap();
        exercise();
        file.write_all_at(&[byte], at).unwrap();
    }
}

#[test]
fn a_flipped_byte_in_a_language_model_is_found_and_harmless() {
    for (layout, step) in [("", 1), ("--compact", 3)] {
        let sandbox = with_model();
        sandbox.run(&format!("build text --order 3 {layout} -o m.gram"));
        flip_bytes(&sandbox, step);
        sandbox.refuses("score bad text", &["bad is damaged"]);
        #[cfg(unix)]
        {
            let model = Model::open(sandbox.path("m.gram")).unwrap();
            let text = sandbox.text("text") + &prose(2, 20, 30);
            change_bytes_in_use(&sandbox, 1, || score_both_ways(&model, &text));
        }
    }
}

fn score_both_ways(model: &Model, text: &str) {
    model.scorer().score(text);
    text.split_whitespace().fold(model.begin_sentence(), |state, word| model.score_word(&state, model.id(word)).1);
}

#[test]
fn a_flipped_byte_in_a_classifier_is_found_and_harmless() {
    // Past 32 classes, rows of weights are sparse.
    for (classes, step) in [(3, 7), (40, 31)] {
        let sandbox = Sandbox::new();
        let text = prose(1, classes.max(24), 20);
        let mut lines = text.lines().enumerate().map(|(index, line)| format!("__label__{} {line}\n", index % classes));
        sandbox.write("d", lines.join("")).run("train d -o m.gram");
        flip_bytes(&sandbox, step);
        #[cfg(unix)]
        {
            let model = Classifier::open(sandbox.path("m.gram")).unwrap();
            change_bytes_in_use(&sandbox, step, || _ = model.predictor(Prior::Even).with_details(true).predict(&text));
        }
    }
}

/// Runs a command on two lines of input, and calls `meddle` between its answer to the first and the second.
fn interrupted_by(sandbox: &Sandbox, line: &str, meddle: impl FnOnce()) -> std::process::Output {
    let mut command = sandbox.command(GRAMLET, line);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"bb\n").unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap());
    answers.read_line(&mut String::new()).unwrap();
    meddle();
    stdin.write_all(b"bb cb\n").unwrap();
    drop(stdin);
    std::io::copy(&mut answers, &mut std::io::sink()).unwrap();
    child.wait_with_output().unwrap()
}

#[cfg(unix)]
#[test]
fn a_model_that_is_overwritten_in_use_gives_an_error() {
    let sandbox = with_model();
    sandbox.write("long", prose(1, 2000, 500)).write("data.tsv", labelled(1, 2, 300));
    sandbox.run("build long --order 3 -o lm.gram");
    sandbox.run("train data.tsv -o classifier.gram");
    let mut uses = vec![
        ("lm.gram", "score used --json"),
        ("lm.gram", "query used"),
        ("classifier.gram", "classify used --json"),
        ("classifier.gram", "explain used - --json"),
    ];
    if has_peer("build_binary") {
        sandbox.run("convert lm.gram -o lm.arpa");
        sandbox.peer("build_binary", "lm.arpa lm.bin");
        uses.push(("lm.bin", "score used --json"));
    }
    for (model, line) in uses {
        let original = sandbox.bytes(model);
        for other in [Vec::new(), sandbox.bytes("m.gram"), original.iter().rev().copied().collect()] {
            let output = interrupted_by(sandbox.write("used", &original), line, || _ = sandbox.write("used", other));
            let message = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(1), "{line} with {model}: {message}");
            assert!(message.contains("used was overwritten while it was in use"), "{line} with {model}: {message}");
        }
    }
    let touch = || _ = sandbox.peer("touch", "-t 203001010000 lm.gram");
    assert!(interrupted_by(&sandbox, "score lm.gram --json", touch).status.success());
}

#[test]
fn an_absurd_recipe_is_refused_at_once() {
    let sandbox = Sandbox::new();
    sandbox.write("data.tsv", labelled(1, 2, 30));
    let refuses = |recipe: &str, cause: &[&str]| {
        sandbox.write("r.toml", recipe).refuses("train data.tsv --recipe r.toml -o m.gram", cause);
    };
    let learner = |learner: &str| {
        format!(
            "[[member]]\nvector.learner.{learner}\nvector.features = [{{ ngrams = {{ view = 'char', orders = [1, 3] }} }}]"
        )
    };
    refuses(&learner("forest.trees = 4000000000"), &["line 2", "trees", "from 1 to 10000"]);
    refuses(&learner("neighbours.k = 4000000000"), &["line 2", "from 1 to 10000"]);
    sandbox.write("r.toml", learner("svm.c = 1").replace("[[", "\n[[").repeat(31));
    sandbox.refuses("evaluate data.tsv --folds 2 --recipe r.toml --search-features", &["at most 30"]);
    let naming = |recipe: &str, times: usize| format!("[[member]]\nrecipe = '{recipe}'\n").repeat(times);
    refuses(&naming("r.toml", 1), &["member of itself"]);
    for (times, cause) in [(10, "over 1000 other recipes"), (1, "would fit its members")] {
        sandbox.write("6.toml", naming("lm", times));
        for depth in 1..6 {
            sandbox.write(&format!("{depth}.toml"), naming(&format!("{}.toml", depth + 1), times));
        }
        refuses(&naming("1.toml", times), &[cause]);
    }
}

/// Gives `parse` many seeded mutations of a file. Some must be accepted and some refused.
fn fuzz(original: &[u8], rounds: usize, parse: impl Fn(&std::path::Path) -> gramlet::Result<()>) {
    let rounds =
        std::env::var("GRAMLET_FUZZ_FACTOR").map_or(rounds, |factor| rounds * factor.parse::<usize>().unwrap());
    let sandbox = Sandbox::new();
    let mut random = Random(2);
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut bytes = original.to_vec();
        for _ in 0..=random.below(3) {
            let at = random.below(bytes.len());
            let from = random.below(bytes.len());
            let piece = bytes[from..bytes.len().min(from + random.below(24))].to_vec();
            match random.below(6) {
                0 => bytes[at] = random.below(256) as u8,
                1 => bytes[at] = b"\0\t\n\r \"-09<>\\e\xFF"[random.below(14)],
                2 => bytes[at] = bytes[from],
                3 => drop(bytes.splice(at..at, piece)),
                4 => drop(bytes.drain(at..bytes.len().min(at + piece.len()).max(at))),
                _ => bytes.truncate(bytes.len() - random.below(bytes.len() / 8 + 1)),
            }
            bytes.extend(bytes.is_empty().then_some(0));
        }
        accepted += usize::from(parse(&sandbox.write("mutant", bytes).path("mutant")).is_ok());
    }
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds} were accepted");
}

fn score_with(path: &std::path::Path) -> gramlet::Result<()> {
    let loader =
        Loader { limits: gramlet::store::Limits { memory: Some(1 << 26), temp_dir: None }, ..Loader::default() };
    let model = loader.open(path)?;
    score_both_ways(&model, &prose(1, 12, 25));
    if model.file().is_none() {
        _ = model.write_arpa(&loader.limits, &mut std::io::sink());
    }
    Ok(())
}

#[test]
fn mutated_models_never_panic() {
    let sandbox = with_model();
    sandbox.run("convert m.gram -o m.arpa");
    fuzz(&sandbox.bytes("m.gram"), 1000, score_with);
    fuzz(&sandbox.bytes("m.arpa"), 2000, score_with);
    for layout in ["probing", "trie", "-q 4 trie", "-a 255 trie", "-q 4 -a 255 trie"] {
        sandbox.run(&format!("build_binary {layout} m.arpa m.bin"));
        fuzz(&sandbox.bytes("m.bin"), 1500, score_with);
    }
}

#[test]
fn a_damaged_trie_is_not_converted() {
    let sandbox = with_model();
    sandbox.run("build_binary trie m.gram m.bin");
    let trie = sandbox.bytes("m.bin");
    let words = trie.windows(6).rposition(|bytes| bytes == b"<unk>\0").unwrap();
    for (range, cause) in [(words + 6..words + 7, "hashes"), (words - 200..words, "make no sense")] {
        let mut damaged = trie.clone();
        damaged[range].fill(0xFF);
        sandbox.write("bad", damaged).refuses("convert bad -o m.arpa", &["bad is damaged", cause]);
    }
}

#[test]
fn mutated_documents_never_panic() {
    let samples = [
        "<doc id=\"1\" genre=\"é\" gender=\"F\">\nä < b\n</doc>\n<doc id=\"2\" gender='M'>c</doc>\n",
        "id,label,text\n1,F,\"é, \"\"b\"\"\nc\"\n2,M,d\n",
        "{\"id\":1,\"label\":\"é\",\"text\":\"a\\n\"}\n{\"text\":null}\n",
        "__label__é a b\nc __label__d\n",
    ];
    for sample in samples {
        fuzz(sample.as_bytes(), 2000, |path| {
            Corpus::open([path], Options { labelled: true, ..Options::default() })?
                .try_for_each(|batch| batch.map(drop))
        });
    }
}

#[test]
fn a_failed_run_leaves_the_old_output() {
    let sandbox = with_model();
    let old = sandbox.bytes("m.gram");
    sandbox.write("bad", b"fine\n\xFF\n").refuses("build bad -o m.gram", &["bad, line 2"]);
    sandbox.refuses("build text ./m.gram -o m.gram", &["both input and output"]);
    sandbox.refuses("convert m.gram -o ./m.gram", &["both input and output"]);
    assert!(sandbox.bytes("m.gram") == old);
    assert_eq!(sandbox.files(), ["bad", "m.gram", "text"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_and_leaves_nothing() {
    let sandbox = with_model();
    let old = sandbox.write("large", prose(1, 20_000, 3000)).write("spill/.keep", "").bytes("m.gram");
    for (flags, culprit) in [
        ("-o m.gram", "cannot write m.gram"),
        ("-o m.arpa", "cannot write m.arpa"),
        ("-o m.gram --memory 1M --temp-dir spill", "temporary files in spill"),
    ] {
        // A limit on file size fails writes as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 100; exec {GRAMLET} build large {flags}");
        let output = sandbox.command("sh", "-c").arg(script).output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(culprit),
            "{output:?}"
        );
    }
    assert!(sandbox.bytes("m.gram") == old);
    assert_eq!(sandbox.files(), ["large", "m.gram", "spill", "text"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_can_be_written_to_a_stream() {
    let sandbox = with_model();
    for output in ["-", "/dev/stdout"] {
        let file = std::fs::File::create(sandbox.path("copy")).unwrap();
        assert!(
            sandbox
                .command(GRAMLET, &format!("build text --order 3 -o {output}"))
                .stdout(file)
                .status()
                .unwrap()
                .success()
        );
        assert!(sandbox.bytes("copy") == sandbox.bytes("m.gram"), "{output}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_build_leaves_nothing() {
    let sandbox = with_model();
    let old = sandbox.bytes("m.gram");
    let mut child =
        sandbox.command(GRAMLET, "build -o m.gram --memory 1M --temp-dir .").stdin(Stdio::piped()).spawn().unwrap();
    // The pipe is small, so most of this has been read and spilled when the call returns.
    child.stdin.as_mut().unwrap().write_all(prose(1, 150_000, 3000).as_bytes()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(sandbox.bytes("m.gram") == old);
    assert_eq!(sandbox.files(), ["m.gram", "text"]);
}

#[test]
fn scoring_answers_at_once_survives_a_rebuild_and_ends_quietly() {
    let sandbox = with_model();
    let mut child = sandbox
        .command(GRAMLET, "score m.gram --json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ask = || {
        stdin.write_all(b"bb cb\n").unwrap();
        answers.next().unwrap().unwrap().split_once(',').unwrap().1.to_owned()
    };
    let before = ask();
    sandbox.write("other", "something else\n").run("build other -o m.gram");
    assert_eq!(ask(), before);
    drop(answers);
    stdin.write_all(b"bb cb\n").unwrap();
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
