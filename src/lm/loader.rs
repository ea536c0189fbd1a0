//! Opening a model of any kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::model::{Home, Model};
use super::pipeline::import::{ImportSettings, Imported, import};
use super::pipeline::source::Source;
use super::preprocessing::Purpose;
use super::query::backend::Backend;
use super::storage::gram::{self, Origin};
use super::storage::kenlm::header::{self, Header};
use super::storage::kenlm::probing::Probing;
use super::storage::kenlm::trie::Trie;
use super::{FixedVocabulary, Layout, arpa};
use crate::error::{Context, Error, Message, Result, ensure};
use crate::store::{Limits, Mapping, ModelFile, Output, Scratch};
use crate::text::{Normalisation, Pieces, Preprocessing, Unit};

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
    /// gramlet's batched scorer, except for a KenLM binary with rest costs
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
    /// If given, the models that it writes have exactly these words.
    pub vocabulary: Option<FixedVocabulary>,
    /// The most bytes that a model that it writes may take. The n-grams that matter least are pruned until it fits.
    pub max_size: Option<u64>,
    /// That of the `.gram` files that it writes.
    pub layout: Layout,
    /// Memory and temporary space for reading ARPA files.
    pub limits: Limits,
}

#[derive(PartialEq)]
enum Format {
    Gram,
    Kenlm,
    Arpa,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), Error::corrupt_model(path.display(), "is a folder, not a model"));
        let mut opening = Vec::new();
        // A pipe cannot be looked into without using it up, nor mapped.
        if path != Path::new("-") && (path.is_file() || !path.exists()) {
            File::open(path)
                .and_then(|file| file.take(64).read_to_end(&mut opening))
                .with_context(|| format!("cannot open {}", path.display()))?;
        }
        Ok(if ModelFile::recognises(&opening) {
            Self::Gram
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
        self.open_for(path.as_ref(), Purpose::Scoring)
    }

    /// Opens a model only to describe or convert it, for which its preprocessing need not be known.
    pub fn inspect(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.open_for(path.as_ref(), Purpose::Inspecting)
    }

    /// Opens a model for text that is already split, whatever the model records.
    pub fn open_bare(&self, path: impl AsRef<Path>) -> Result<Model> {
        let mut model = self.inspect(&path)?;
        if model.preprocessing != Preprocessing::default() {
            let text = format!("{} records preprocessing, which is not applied here", path.as_ref().display());
            model.warnings.push(Message::new(text).with_advice("`gramlet score` applies it"));
        }
        Ok(model.with_preprocessing(Some(Preprocessing::default())))
    }

    /// The file at `path`, if it is a `.gram` file of any kind.
    pub fn gram_file(path: impl AsRef<Path>) -> Result<Option<ModelFile>> {
        (Format::of(path.as_ref())? == Format::Gram).then(|| ModelFile::open(path)).transpose()
    }

    /// Sorts one model per class into one tree. They must prepare their text alike. Also returns how, if any says.
    pub(super) fn import_classes(
        &self,
        paths: &[&Path],
        purpose: Purpose,
        scratch: &Arc<Scratch>,
    ) -> Result<(Option<Preprocessing>, Imported)> {
        let stored = paths.iter().map(|path| Self::stored(path)).collect::<Result<Vec<_>>>()?;
        let mut sources = Vec::new();
        let mut shared = None;
        let mut is_known = false;
        for (path, model) in paths.iter().zip(&stored) {
            let source = Self::source(path, model.as_ref())?;
            let own = self.reconcile_source(&source, purpose)?;
            is_known |= own.is_some();
            let own = own.unwrap_or_default();
            if *shared.get_or_insert_with(|| own.clone()) != own {
                return Err(Error::settings(format_args!(
                    "{} and {} prepare their text differently, so their scores cannot be combined",
                    paths[0].display(),
                    source.name
                )));
            }
            sources.push(source);
        }
        Ok((shared.filter(|_| is_known), import(sources, &self.import, scratch)?))
    }

    /// The model at `path` as it was saved, unless it is ARPA.
    pub(super) fn stored(path: &Path) -> Result<Option<Model>> {
        (Format::of(path)? != Format::Arpa).then(|| Self::default().inspect(path)).transpose()
    }

    fn open_for(&self, path: &Path, purpose: Purpose) -> Result<Model> {
        let name = path.display().to_string();
        match (Format::of(path)?, self.engine) {
            (Format::Gram, Engine::Gramlet) => {
                let model = Model::from_file(ModelFile::open(path)?)?;
                let recorded = model.saved().and_then(|saved| saved.origin.preprocessing.clone());
                let preprocessing = self.reconcile(&name, recorded, &model, purpose)?;
                Ok(model.with_preprocessing(preprocessing))
            }
            (Format::Gram, Engine::Kenlm) => {
                Err(Error::settings(format_args!("KenLM cannot read {name}")).with_advice("convert it to ARPA first"))
            }
            (Format::Arpa, Engine::Gramlet) => self.import(arpa::open(path)?, Origin::default(), None, purpose),
            (Format::Arpa, Engine::Kenlm) => {
                let map = Arc::new(Mapping::open(path)?);
                let source = arpa::open(path)?;
                let preprocessing = self.reconcile_source(&source, purpose)?;
                let backend = bind(path, source.counts.len(), "KenLM's own engine")?;
                Ok(Model::new(backend, Home::Kenlm { map, ngrams: source.counts }).with_preprocessing(preprocessing))
            }
            (Format::Kenlm, _) => self.open_kenlm(path, purpose),
        }
    }

    fn open_kenlm(&self, path: &Path, purpose: Purpose) -> Result<Model> {
        let mut header = Header::read(path)?;
        let name = path.display().to_string();
        let order = header.ngrams.len();
        let native: Option<Arc<dyn Backend>> = if header.is_probing() {
            Some(Arc::new(Probing::new(&mut header)?))
        } else if header.is_trie() {
            Some(Arc::new(Trie::new(&mut header)?))
        } else {
            None
        };
        let backend = match (native, self.engine) {
            (Some(native), Engine::Gramlet) => native,
            (Some(_), Engine::Kenlm) => bind(path, order, "KenLM's own engine")?,
            (None, _) => bind(path, order, &format!("{name} is a KenLM probing model with rest costs, which"))?,
        };
        let preprocessing = self.reconcile(&name, None, &header, purpose)?;
        let home = Home::Kenlm { map: header.map, ngrams: header.ngrams };
        Ok(Model::new(backend, home).with_preprocessing(preprocessing))
    }

    /// `origin` has what is known of the model besides its n-grams.
    pub(super) fn import(
        &self,
        mut source: Source,
        origin: Origin,
        output: Option<Output>,
        purpose: Purpose,
    ) -> Result<Model> {
        source.preprocessing = origin.preprocessing.or(source.preprocessing);
        let preprocessing = self.reconcile_source(&source, purpose)?;
        let scratch = Scratch::new(&self.limits)?;
        let Imported { tree, symbols, warnings } = import(vec![source], &self.import, &scratch)?;
        let origin = Origin { preprocessing, ..origin };
        let mut model = match output {
            Some(output) if self.transforms() => self.transform(tree.view(), symbols, origin, output, &scratch)?,
            _ => Model::from_file(gram::write(tree, symbols, origin, self.layout, output, &scratch)?)?,
        };
        model.warnings = warnings;
        Ok(model)
    }

    fn reconcile_source(&self, source: &Source, purpose: Purpose) -> Result<Option<Preprocessing>> {
        self.reconcile(&source.name, source.preprocessing.clone(), &source.symbols, purpose)
    }
}

#[cfg(feature = "kenlm")]
fn bind(path: &Path, order: usize, _subject: &str) -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(super::storage::kenlm::binding::Binding::load(path, order)?))
}

#[cfg(not(feature = "kenlm"))]
fn bind(_path: &Path, _order: usize, subject: &str) -> Result<Arc<dyn Backend>> {
    Err(Error::settings(format_args!("{subject} needs a gramlet built with the kenlm feature (--features kenlm)")))
}
