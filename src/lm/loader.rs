//! Opening a model of any kind, and settling how its text is prepared.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::appearance::Appearance;
use super::arpa::{ArpaFile, ImportSettings, import};
use super::kenlm::header::{self, Header};
use super::kenlm::probing::Probing;
use super::model::{Backend, Model};
use super::native::{self, Native, Origin};
use crate::store::{Limits, ModelFile, Output, Scratch};
use crate::text::{Normalisation, Pieces, Unit, View};

/// What does the scoring.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// gramlet's batched scorer, except for the KenLM binaries that only KenLM reads
    #[default]
    Gramlet,
    /// KenLM itself; needs the kenlm feature
    Kenlm,
}

/// Opens `.gram` files, ARPA files (compressed or not) and KenLM binaries.
///
/// A model from another toolkit does not say how its text was prepared, so the first three fields
/// do. If its vocabulary is of pieces or characters and they are all empty, opening it is an error.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    /// [`Unit::Char`] splits text into characters. [`Unit::Word`] says that it is already split.
    pub unit: Option<Unit>,
    /// Splits text with SentencePiece.
    pub pieces: Option<Pieces>,
    /// Normalises text first.
    pub normalise: Option<Normalisation>,
    /// What does the scoring.
    pub engine: Engine,
    /// How ARPA files are read.
    pub import: ImportSettings,
    /// Memory and temporary space for reading ARPA files.
    pub limits: Limits,
}

#[derive(PartialEq)]
enum Kind {
    Native,
    Kenlm,
    Arpa,
}

impl Kind {
    fn of(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a folder, not a model", path.display());
        let mut opening = Vec::new();
        // A pipe cannot be looked into without using it up, nor mapped.
        if path != Path::new("-") && (path.is_file() || !path.exists()) {
            File::open(path)
                .and_then(|file| file.take(64).read_to_end(&mut opening))
                .with_context(|| format!("cannot open {}", path.display()))?;
        }
        Ok(if ModelFile::recognises(&opening) {
            Self::Native
        } else if opening.starts_with(header::FAMILY) {
            Self::Kenlm
        } else {
            Self::Arpa
        })
    }
}

impl Loader {
    /// Opens a model. ARPA is first converted, into a temporary file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.open_as(path.as_ref(), true)
    }

    /// Opens a model only to describe or convert it, for which its preprocessing need not be known.
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.open_as(path.as_ref(), false)
    }

    /// The file at `path`, if it is a `.gram` file of any kind.
    pub(crate) fn own_file(path: &Path) -> Result<Option<ModelFile>> {
        (Kind::of(path)? == Kind::Native).then(|| ModelFile::open(path)).transpose()
    }

    /// Opens a model for text that is already split, whatever the model records.
    pub(crate) fn open_bare(&self, path: &Path) -> Result<Model> {
        let mut model = self.inspect(path)?;
        if std::mem::take(&mut model.view) != View::default() {
            model.warnings.push(format!(
                "{} records preprocessing, which is not applied here; `gramlet score` applies it",
                path.display()
            ));
        }
        Ok(model)
    }

    /// Writes an ARPA or `.gram` model as `.gram`, with the preprocessing that this loader names.
    pub fn convert(&self, path: impl AsRef<Path>, output: Output) -> Result<Model> {
        let path = path.as_ref();
        if Kind::of(path)? == Kind::Native && self.unit.is_none() && self.pieces.is_none() && self.normalise.is_none() {
            let model = self.inspect(path)?;
            let file = model.file().expect("the model is a .gram file");
            return file.verify().and_then(|()| file.save(output)).map(|()| model);
        }
        self.import(self.as_arpa(path)?, Some(output), false)
    }

    /// A model as ARPA text, through a temporary file if it is not that already.
    pub(super) fn as_arpa(&self, path: &Path) -> Result<ArpaFile> {
        if Kind::of(path)? == Kind::Arpa {
            return ArpaFile::open(path);
        }
        let model = Self::default().inspect(path)?;
        self.spool(path, |mut text| {
            model.write_arpa(&self.limits, &mut text).with_context(|| format!("cannot use {}", path.display()))
        })
    }

    /// Makes a `.gram` file of the ARPA text that `write` gives.
    pub(crate) fn convert_text(
        &self,
        name: &Path,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
        output: Output,
    ) -> Result<Model> {
        self.import(self.spool(name, write)?, Some(output), false)
    }

    fn spool(&self, name: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<ArpaFile> {
        let scratch = Scratch::new(&self.limits)?;
        let mut text = BufWriter::new(scratch.temporary_file()?);
        write(&mut text)?;
        text.rewind().with_context(|| scratch.trouble())?;
        ArpaFile::from_file(text.into_parts().0, name)
    }

    fn open_as(&self, path: &Path, to_score: bool) -> Result<Model> {
        let name = path.display().to_string();
        let (backend, recorded, appearance) = match (Kind::of(path)?, self.engine) {
            (Kind::Native, Engine::Kenlm) => bail!("KenLM cannot read {name}; convert it to ARPA first"),
            (Kind::Native, Engine::Gramlet) => {
                let native = Native::open(ModelFile::open(path)?)?;
                let (recorded, appearance) =
                    (native.description.origin.view.clone(), native.description.appearance.clone());
                (Backend::Native(Box::new(native)), recorded, Some(appearance))
            }
            (Kind::Arpa, Engine::Gramlet) => return self.import(ArpaFile::open(path)?, None, to_score),
            (Kind::Arpa, Engine::Kenlm) => {
                ensure!(path.is_file(), "--engine kenlm needs a file, and {name} is not one");
                let arpa = ArpaFile::open(path)?;
                (bind(path, arpa.ngrams.clone(), "--engine kenlm")?, arpa.view.clone(), Some(arpa.appearance()))
            }
            (Kind::Kenlm, engine) => {
                let header = Header::read(path)?;
                let appearance = header.appearance();
                let backend = match engine {
                    Engine::Gramlet if header.is_probing() => Backend::Probing(Probing::new(header)?),
                    Engine::Gramlet => {
                        bind(path, header.ngrams.clone(), &format!("{name} is a KenLM {}, which", header.layout()))?
                    }
                    Engine::Kenlm => bind(path, header.ngrams, "--engine kenlm")?,
                };
                (backend, None, appearance)
            }
        };
        Ok(Model::new(backend, self.view(&name, recorded, appearance.as_ref(), to_score)?))
    }

    fn import(&self, arpa: ArpaFile, output: Option<Output>, to_score: bool) -> Result<Model> {
        let view = self.view(&arpa.name, arpa.view.clone(), Some(&arpa.appearance()), to_score)?;
        let scratch = Scratch::new(&self.limits)?;
        let (tree, symbols, warnings) = import(vec![arpa], &self.import, &scratch)?;
        let file = native::write(tree, symbols, Origin { view, ..Origin::default() }, output, &scratch)?;
        Ok(Model { warnings, ..Model::from_file(file)? })
    }

    /// Reconciles what a model records, what its vocabulary looks like, and what the user says.
    pub(super) fn view(
        &self,
        name: &str,
        recorded: Option<View>,
        appearance: Option<&Appearance>,
        to_score: bool,
    ) -> Result<Option<View>> {
        let Self { unit, pieces, normalise, .. } = self;
        if let Some(view) = recorded.as_ref().filter(|&view| *view != View::default()) {
            let is_split = view.unit == Unit::Char || view.pieces.is_some();
            if is_split && *unit == Some(Unit::Word) && pieces.is_none() && normalise.is_none() {
                return Ok(Some(View::default()));
            }
            let agrees = unit.is_none_or(|unit| unit == view.unit)
                && (pieces.is_none() || *pieces == view.pieces)
                && (normalise.is_none() || *normalise == view.normalise);
            ensure!(
                agrees,
                "{name} records its own preprocessing, which differs; leave out --unit, --pieces and --normalise"
            );
            return Ok(recorded);
        }
        let mut view =
            View { unit: unit.unwrap_or_default(), pieces: pieces.clone(), normalise: *normalise, ..View::default() };
        view.validate()?;
        let is_stated = unit.is_some() || pieces.is_some() || recorded.is_some();
        match (appearance, view.unit, pieces) {
            (Some(Appearance::Characters(gap)), Unit::Char, _) => view.gap = Some(gap.clone()),
            (Some(Appearance::Words | Appearance::Pieces), Unit::Char, _) => {
                bail!("the vocabulary of {name} is not of single characters, so --unit char is wrong for it")
            }
            (Some(Appearance::Words), _, Some(_)) => {
                bail!("the vocabulary of {name} is of words, so --pieces is wrong for it")
            }
            (Some(Appearance::Pieces), ..) if !is_stated && (to_score || normalise.is_some()) => {
                bail!(
                    "the vocabulary of {name} is of SentencePiece pieces; give --pieces FILE (for CCNet's models also --normalise ccnet), or --unit word if the text is already split"
                )
            }
            (Some(Appearance::Characters(_)), ..) if !is_stated && (to_score || normalise.is_some()) => {
                bail!(
                    "the vocabulary of {name} is of single characters; give --unit char, or --unit word if the text is already split"
                )
            }
            _ => {}
        }
        Ok((is_stated || normalise.is_some()).then_some(view))
    }
}

#[cfg(feature = "kenlm")]
fn bind(path: &Path, ngrams: Vec<u64>, _asker: &str) -> Result<Backend> {
    super::kenlm::binding::Binding::load(path, ngrams).map(Backend::Kenlm)
}

#[cfg(not(feature = "kenlm"))]
fn bind(_path: &Path, _ngrams: Vec<u64>, asker: &str) -> Result<Backend> {
    bail!("{asker} needs a gramlet built with the kenlm feature (--features kenlm)")
}
