//! Recipes: TOML files that describe a classifier. The built-in ones are such files too.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::classify::Plan;
use crate::error::{Context, Error, Result, ensure};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../recipes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "best",
    "lm",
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
/// The most recipes that one recipe may name, those that they name included.
const MAX_NESTED: usize = 1000;
/// The most recipes that may lie one inside the other.
const MAX_DEPTH: usize = 8;

/// A recipe's text, and the plan that it describes.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The TOML.
    pub source: String,
    /// What to fit.
    pub plan: Plan,
    /// The files that it was read from and that it names, for a [`Guard`](crate::store::Guard).
    pub files: Vec<PathBuf>,
}

impl Recipe {
    /// The name of the recipe that is used unless another is asked for.
    pub const DEFAULT: &str = "best";

    /// The names of the built-in recipes. The first is the default.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// The built-in recipe of this name, or else the file at this path.
    pub fn load(name: &str) -> Result<Self> {
        Nesting::default().find(name, Path::new(""))
    }

    /// Reads a recipe from its text. Files that it names are relative to the working folder.
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        Nesting::default().read(name, source, Path::new(""))
    }
}

/// Follows recipes that name other recipes.
#[derive(Default)]
struct Nesting {
    /// The files being read, the outermost first.
    open: Vec<PathBuf>,
    /// How many recipes have been read.
    count: usize,
}

impl Nesting {
    fn find(&mut self, name: &str, folder: &Path) -> Result<Recipe> {
        if let Some((_, source)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return self.read(name, source, folder);
        }
        let path = folder.join(name);
        ensure!(
            path.exists(),
            Error::settings(format_args!(
                "there is no recipe {name:?}; give a .toml file or one of {}",
                Recipe::names().join(", ")
            ))
        );
        // A pipe has no canonical name.
        let file = path.canonicalize().unwrap_or_else(|_| path.clone());
        ensure!(!self.open.contains(&file), Error::settings(format_args!("the recipe {name:?} is a member of itself")));
        ensure!(
            self.open.len() < MAX_DEPTH,
            Error::settings(format_args!("recipes lie over {MAX_DEPTH} deep in each other, which is the limit"))
        );

        let source = crate::corpus::read_text(&path)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        self.open.push(file);
        let recipe = self.read(&stem, &source, path.parent().unwrap_or(folder));
        self.open.pop();
        let mut recipe = recipe.with_context(|| format!("in {}", path.display()))?;
        recipe.files.push(path);
        Ok(recipe)
    }

    fn read(&mut self, name: &str, source: &str, folder: &Path) -> Result<Recipe> {
        ensure!(
            self.count <= MAX_NESTED,
            Error::settings(format_args!("the recipe holds over {MAX_NESTED} other recipes, which is the limit"))
        );
        self.count += 1;
        let mut plan: Plan = toml::from_str(source).map_err(Error::settings)?;
        plan.name = name.into();
        let mut files = Vec::new();
        plan.resolve(folder, |member| {
            let member = self.find(member, folder)?;
            files.extend(member.files);
            Ok(member.plan)
        })?;
        files.extend_from_slice(plan.treebank());
        Ok(Recipe { source: source.into(), plan, files })
    }
}
