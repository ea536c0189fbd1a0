//! The examples in the docs.

mod common;

use common::*;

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
    assert!(sandbox.run("info m.gram").contains("members\tchar5,svm,wugs-svm"));
}
