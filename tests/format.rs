//! Models saved in each released format still open, whole, and score as they did.
#![cfg(feature = "cli")]

mod common;

use std::fs;
use std::path::Path;

use common::*;

#[test]
fn models_of_version_1_score_the_same() {
    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    let read = |name: String| fs::read(folder.join(name)).unwrap();
    sandbox.write("test.tsv", read("test.tsv".into()));
    let language_models = ["words", "characters", "pieces"].map(|name| (name, "score"));
    let classifiers = ["lm", "many-classes", "parts", "from-models", "neural"].map(|name| (name, "classify --details"));
    for (name, command) in language_models.into_iter().chain(classifiers) {
        let line = format!("{command} m.gram test.tsv");
        sandbox.write("m.gram", read(format!("{name}.gram")));
        if name == "neural" && !cfg!(feature = "neural") {
            sandbox.refuses(&line, &["--features neural"]);
            continue;
        }
        sandbox.run("info m.gram --verify");
        let found = sandbox.run(&line);
        let expected = String::from_utf8(read(format!("{name}.tsv"))).unwrap();
        for (found, expected) in itertools::zip_eq(found.split(['\t', '\n']), expected.split(['\t', '\n'])) {
            let is_same = match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => (found - expected).abs() <= 1e-8 + 1e-3 * expected.abs(),
                _ => found == expected,
            };
            assert!(is_same, "{name} gives {found}, and gave {expected}");
        }
    }
}
