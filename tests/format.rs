//! Models saved in each released format still open, whole, and score as they did.

use std::fs;
use std::path::Path;

use crate::common::*;

/// `models` has each file with the command whose output was saved under the same stem.
fn score_the_same(version: &str, models: impl Iterator<Item = (String, &'static str)>) {
    let sandbox = Sandbox::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let read = |name: &Path| fs::read(fixtures.join(version).join(name)).unwrap();
    sandbox.write("test.tsv", read("../v1/test.tsv".as_ref()));
    for (name, command) in models {
        let line = format!("{command} {name} test.tsv");
        sandbox.write(&name, read(name.as_ref()));
        if name == "neural.gram" && !cfg!(feature = "neural") {
            sandbox.refuses(&line, &["--features neural"]);
            continue;
        }
        if name.ends_with(".gram") {
            let info = sandbox.run(&format!("info {name} --verify"));
            assert!(info.contains(&format!("format_version\t{}", &version[1..])));
        }
        let found = sandbox.run(&line);
        let expected = String::from_utf8(read(&Path::new(&name).with_extension("tsv"))).unwrap();
        for (found, expected) in itertools::zip_eq(found.split(['\t', '\n']), expected.split(['\t', '\n'])) {
            let is_same = match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => (found - expected).abs() <= 1e-8 + 1e-3 * expected.abs(),
                _ => found == expected,
            };
            assert!(is_same, "{name} gives {found}, and gave {expected}");
        }
    }
}

fn named(
    pattern: &'static str,
    stems: &'static str,
    command: &'static str,
) -> impl Iterator<Item = (String, &'static str)> {
    stems.split(' ').map(move |stem| (pattern.replace('*', stem), command))
}

#[test]
fn models_of_version_1_score_the_same() {
    let classifiers = named("*.gram", "lm many-classes parts from-models neural", "classify --details");
    score_the_same("v1", named("*.gram", "words characters pieces", "score").chain(classifiers));
}

#[test]
fn models_of_version_2_score_the_same() {
    let language_models = named("*.gram", "words compact-words compact-characters", "score");
    let binaries = named("*.bin", "probing trie quantised compressed quantised-compressed", "score");
    let classifiers =
        named("*.gram", "two-classes few-classes many-classes max-size multi-label", "classify --details --top 2");
    score_the_same("v2", language_models.chain(binaries).chain(classifiers));
}
