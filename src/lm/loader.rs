//! Opening a model of any kind, and settling how its text is prepared.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;

use super::arpa::{ArpaFile, ImportSettings, import};
use super::model::{Backend, Model};
use super::preprocessing::vocabulary_kind::{VocabularyKind, WordList};
use super::storage::gram::{self, Native, Origin};
use super::storage::kenlm::header::{self, Header};
use super::storage::kenlm::probing::Probing;
use crate::error::{Context, Error, Result, ensure};
use crate::store::{Limits, ModelFile, Output, Scratch};
use crate::text::{Normalisation, PIECE_GAP, Pieces, Preprocessing, Unit};

/// What does the scoring.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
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
        ensure!(!path.is_dir(), Error::other(format_args!("{} is a folder, not a model", path.display())));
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
        if std::mem::take(&mut model.preprocessing) != Preprocessing::default() {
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
        let Some(file) = Self::own_file(path)? else {
            return self.import(self.as_arpa(path)?, Origin::default(), Some(output), false);
        };
        let prepares_text = self.unit.is_some() || self.pieces.is_some() || self.normalise.is_some();
        if !prepares_text && self.import.quantise.is_none() {
            let model = Model::from_file(file.clone())?;
            file.verify()?;
            file.save(output)?;
            return Ok(model);
        }
        // ARPA has no place for pruning thresholds and discounts.
        let origin = Native::open(file)?.description.origin;
        self.import(self.as_arpa(path)?, origin, Some(output), false)
    }

    /// A model as ARPA text, through a temporary file if it is not that already.
    pub(crate) fn as_arpa(&self, path: &Path) -> Result<ArpaFile> {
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
        self.import(self.spool(name, write)?, Origin::default(), Some(output), false)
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
        let preprocessing_of = |recorded, words: &dyn WordList| self.preprocessing(&name, recorded, words, to_score);
        let (preprocessing, backend) = match (Kind::of(path)?, self.engine) {
            (Kind::Native, Engine::Kenlm) => {
                return Err(Error::other(format_args!("KenLM cannot read {name}; convert it to ARPA first")));
            }
            (Kind::Native, Engine::Gramlet) => {
                let native = Native::open(ModelFile::open(path)?)?;
                (
                    preprocessing_of(native.description.origin.preprocessing.clone(), &native)?,
                    Backend::Native(Box::new(native)),
                )
            }
            (Kind::Arpa, Engine::Gramlet) => {
                return self.import(ArpaFile::open(path)?, Origin::default(), None, to_score);
            }
            (Kind::Arpa, Engine::Kenlm) => {
                ensure!(
                    path.is_file(),
                    Error::other(format_args!("--engine kenlm needs a file, and {name} is not one"))
                );
                let arpa = ArpaFile::open(path)?;
                (preprocessing_of(arpa.preprocessing.clone(), &arpa)?, bind(path, arpa.ngrams, "--engine kenlm")?)
            }
            (Kind::Kenlm, engine) => {
                let header = Header::read(path)?;
                if header.is_probing() {
                    let probing = Probing::new(header)?;
                    let preprocessing = preprocessing_of(None, &probing.header)?;
                    match engine {
                        Engine::Gramlet => (preprocessing, Backend::Probing(Box::new(probing))),
                        Engine::Kenlm => (preprocessing, bind(path, probing.header.ngrams, "--engine kenlm")?),
                    }
                } else {
                    let backend =
                        bind(path, header.ngrams.clone(), &format!("{name} is a KenLM {}, which", header.layout()))?;
                    (preprocessing_of(None, &header)?, backend)
                }
            }
        };
        Ok(Model::new(backend, preprocessing))
    }

    /// `origin` has what is known of the model besides its ARPA text.
    fn import(&self, arpa: ArpaFile, origin: Origin, output: Option<Output>, to_score: bool) -> Result<Model> {
        let preprocessing =
            self.preprocessing(&arpa.name, origin.preprocessing.or(arpa.preprocessing.clone()), &arpa, to_score)?;
        let scratch = Scratch::new(&self.limits)?;
        let (tree, symbols, warnings) = import(vec![arpa], &self.import, &scratch)?;
        let file = gram::write(tree, symbols, Origin { preprocessing, ..origin }, output, &scratch)?;
        Ok(Model { warnings, ..Model::from_file(file)? })
    }

    /// Reconciles what a model records, what its vocabulary holds, and what the user says.
    pub(crate) fn preprocessing(
        &self,
        name: &str,
        recorded: Option<Preprocessing>,
        words: &dyn WordList,
        to_score: bool,
    ) -> Result<Option<Preprocessing>> {
        let Self { unit, pieces, normalise, .. } = self;
        let is_stated = unit.is_some() || pieces.is_some() || recorded.is_some();
        if let Some(recorded) = recorded.filter(|preprocessing| *preprocessing != Preprocessing::default()) {
            return self.adjust(name, recorded).map(Some);
        }
        let mut preprocessing = Preprocessing {
            unit: unit.unwrap_or_default(),
            pieces: pieces.clone(),
            normalise: *normalise,
            ..Preprocessing::default()
        };
        preprocessing.validate()?;
        if let Some(vocabulary_kind) = words.vocabulary_kind() {
            if let Some(pieces) = pieces {
                check_pieces(name, pieces, words)?;
            } else if preprocessing.unit == Unit::Char {
                preprocessing.gap = Some(character_gap(name, words)?.into());
            } else if !is_stated && (to_score || normalise.is_some()) {
                check_takes_words(name, &vocabulary_kind)?;
            }
        }
        Ok((is_stated || normalise.is_some()).then_some(preprocessing))
    }

    /// The user may repeat what a model records, say that text is already split, or change its case first.
    fn adjust(&self, name: &str, mut recorded: Preprocessing) -> Result<Preprocessing> {
        let Self { unit, pieces, normalise, .. } = self;
        let is_split = recorded.unit == Unit::Char || recorded.pieces.is_some();
        if is_split && *unit == Some(Unit::Word) && pieces.is_none() && normalise.is_none() {
            return Ok(Preprocessing::default());
        }
        recorded.normalise = recorded.normalise.or(normalise.filter(|style| style.is_case_only()));
        let agrees = unit.is_none_or(|unit| unit == recorded.unit)
            && (pieces.is_none() || *pieces == recorded.pieces)
            && (normalise.is_none() || *normalise == recorded.normalise);
        ensure!(
            agrees,
            Error::other(format_args!(
                "{name} records its own preprocessing, which differs; leave out --unit, --pieces and --normalise"
            ))
        );
        Ok(recorded)
    }
}

fn check_pieces(name: &str, pieces: &Pieces, words: &dyn WordList) -> Result<()> {
    let mut check = pieces.vocabulary_check();
    words.for_each_word(&mut |word| check.add(word))?;
    if let Some(objection) = check.objection() {
        return Err(Error::other(format_args!("--pieces is wrong for {name}: {objection}")));
    }
    Ok(())
}

fn character_gap(name: &str, words: &dyn WordList) -> Result<&'static str> {
    let survey = words.survey()?;
    ensure!(
        survey.allows_characters(),
        Error::other(format_args!(
            "the vocabulary of {name} is not of single characters, so --unit char is wrong for it"
        ))
    );
    Ok(survey.gap())
}

fn check_takes_words(name: &str, vocabulary_kind: &VocabularyKind) -> Result<()> {
    let (symbols, flags) = match vocabulary_kind {
        VocabularyKind::Words => return Ok(()),
        VocabularyKind::Pieces => (
            "SentencePiece pieces",
            "--pieces FILE (with --normalise ccnet, edugp or datatrove for those projects' models)",
        ),
        VocabularyKind::Characters(gap) if gap == PIECE_GAP => ("single characters", "--unit char or --pieces FILE"),
        VocabularyKind::Characters(_) => ("single characters", "--unit char"),
    };
    return Err(Error::other(format_args!(
        "the vocabulary of {name} is of {symbols}; give {flags}, or --unit word if the text is already split"
    )));
}

#[cfg(feature = "kenlm")]
fn bind(path: &Path, ngrams: Vec<u64>, _asker: &str) -> Result<Backend> {
    super::storage::kenlm::binding::Binding::load(path, ngrams).map(Backend::Kenlm)
}

#[cfg(not(feature = "kenlm"))]
fn bind(_path: &Path, _ngrams: Vec<u64>, asker: &str) -> Result<Backend> {
    return Err(Error::other(format_args!("{asker} needs a gramlet built with the kenlm feature (--features kenlm)")));
}
