//! Recipes: TOML files that describe a classifier. The built-in ones are such files too.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::classify::Plan;

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../recipes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "lm",
    "best",
    "lm-clusters",
    "lm-lexicon",
    "lm-shapes",
    "abi-kenlm",
    "abi-logreg",
    "abi-svm",
    "abi-knn",
    "abi-forest",
    "abi-bayes",
    "abi-cnn",
    "abi-rnn",
    "abi-lstm",
    "abi-lstm-attention",
    "abi-self-attention",
    "abi-rcnn",
    "abi-textcat",
    "abi-ensemble",
    "wugs-svm",
    "wugs-cotrain"
];
/// Recipes that name each other deeper than this go round in a circle.
const MOST_DEPTH: usize = 8;

/// A recipe's text, and the plan that it describes.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The TOML.
    pub source: String,
    /// What to fit.
    pub plan: Plan,
}

impl Recipe {
    /// The names of the built-in recipes. The first is the default.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The built-in recipe of this name, or else the file at this path.
    pub fn load(name: &str) -> Result<Self> {
        Self::find(name, Path::new(""), 0)
    }

    /// Reads a recipe from its text. Files that it names are relative to the working folder.
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        Self::read(name, source, Path::new(""), 0)
    }

    fn find(name: &str, folder: &Path, depth: usize) -> Result<Self> {
        ensure!(depth < MOST_DEPTH, "the recipe {name:?} is a member of itself");
        if let Some((_, source)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return Self::read(name, source, folder, depth);
        }
        let path = folder.join(name);
        ensure!(path.exists(), "there is no recipe {name:?}; give a .toml file or one of {}", Self::names().join(", "));
        let (stem, folder) = (path.file_stem().unwrap_or_default().to_string_lossy(), path.parent().unwrap_or(folder));
        Self::read(&stem, &crate::corpus::read_text(&path)?, folder, depth)
            .with_context(|| format!("in {}", path.display()))
    }

    fn read(name: &str, source: &str, folder: &Path, depth: usize) -> Result<Self> {
        let mut plan: Plan = toml::from_str(source)?;
        plan.name = name.into();
        plan.resolve(folder, |member| Ok(Self::find(member, folder, depth + 1)?.plan))?;
        Ok(Self { source: source.into(), plan })
    }
}
