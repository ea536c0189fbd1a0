//! The flags for opening language models, and for preparing text as foreign ones expect.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::flags::choice;
use super::limits::LimitFlags;
use super::{note, warn, with_flags};
use crate::Message;
use crate::lm::{Engine, Loader, Model};
use crate::store::Limits;
use crate::text::{Normalisation, Pieces, Unit};

#[derive(clap::Args)]
pub struct Splitting {
    /// Splits text with this SentencePiece model
    #[arg(long, value_name = "FILE")]
    pieces: Option<PathBuf>,
    /// Normalises each document first, as the model's own text was
    #[arg(long, alias = "normalize", value_name = "STYLE", value_parser = choice::<Normalisation>())]
    pub normalise: Option<Normalisation>,
}

impl Splitting {
    pub fn pieces(&self) -> Result<Option<Pieces>> {
        Ok(self.pieces.as_ref().map(Pieces::open).transpose()?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Models from other toolkits")]
pub struct Preparation {
    /// char splits text into characters; word says that it is already split
    #[arg(long, value_parser = choice::<Unit>())]
    unit: Option<Unit>,
    #[command(flatten)]
    pub splitting: Splitting,
}

impl Preparation {
    pub fn is_given(&self) -> bool {
        self.unit.is_some() || self.splitting.pieces.is_some() || self.splitting.normalise.is_some()
    }

    pub fn loader(&self, limits: Limits) -> Result<Loader> {
        Ok(Loader {
            unit: self.unit,
            pieces: self.splitting.pieces()?,
            normalise: self.splitting.normalise,
            limits,
            ..Loader::default()
        })
    }
}

/// The flags of commands that score.
#[derive(clap::Args)]
pub struct Opening {
    #[command(flatten)]
    preparation: Preparation,
    /// What does the scoring
    #[arg(long, default_value = "gramlet", value_parser = choice::<Engine>())]
    engine: Engine,
    #[command(flatten)]
    pub limits: LimitFlags,
}

impl Opening {
    pub fn open(&self, path: &Path) -> Result<Model> {
        let loader = Loader { engine: self.engine, ..self.preparation.loader(self.limits.limits())? };
        let model = loader.open(path)?;
        warn(model.warnings());
        Ok(model)
    }
}

/// Passes on what a model's diagnosis says of the text.
pub fn warn_of_text(model: &Path, diagnosis: Option<&Message>) {
    if let Some(diagnosis) = diagnosis {
        note(format_args!("warning: {}: {}", model.display(), with_flags(diagnosis)));
    }
}
