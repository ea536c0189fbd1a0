//! Recipes: TOML files that describe a classifier. The built-in ones are such files too.

use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::classify::Plan;

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../recipes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in!["lm"];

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
        if let Some((_, source)) = BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            return Self::parse(name, source);
        }
        let path = Path::new(name);
        if !path.exists() {
            bail!("there is no recipe {name:?}; give a .toml file or one of {}", Self::names().join(", "));
        }
        let source = crate::corpus::read_text(path)?;
        Self::parse(&path.file_stem().unwrap_or_default().to_string_lossy(), &source)
            .with_context(|| format!("in {name}"))
    }

    /// Reads a recipe from its text.
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let mut plan: Plan = toml::from_str(source)?;
        plan.name = name.into();
        Ok(Self { source: source.into(), plan })
    }
}
