//! A language model of any kind.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::preprocessing::vocabulary_kind::WordList;
use super::storage::gram::Native;
#[cfg(feature = "kenlm")]
use super::storage::kenlm::binding::Binding;
use super::storage::kenlm::probing::Probing;
use super::{Discounts, Loader, Score, Scorer};
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result};
use crate::parallel;
use crate::store::{Limits, ModelFile};
use crate::text::{Encoder, Preprocessing};

pub(crate) enum Backend {
    Native(Box<Native>),
    Probing(Box<Probing>),
    #[cfg(feature = "kenlm")]
    Kenlm(Binding),
}

/// A back-off language model with its preprocessing. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Model {
    pub(crate) backend: Arc<Backend>,
    pub(crate) preprocessing: Preprocessing,
    /// Whether the preprocessing was recorded or given, not just assumed.
    pub(crate) preprocessing_is_known: bool,
    pub(crate) warnings: Vec<String>,
}

impl Model {
    /// Opens a `.gram` file, an ARPA file or a KenLM binary. Binary files are mapped and read as
    /// they are needed. [`Loader`] has more choices.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().open(path)
    }

    /// The model in a `.gram` file that is already open.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let native = Native::open(file)?;
        let preprocessing = native.description.origin.preprocessing.clone();
        Ok(Self::new(Backend::Native(Box::new(native)), preprocessing))
    }

    pub(crate) fn new(backend: Backend, preprocessing: Option<Preprocessing>) -> Self {
        Self {
            backend: Arc::new(backend),
            preprocessing_is_known: preprocessing.is_some(),
            preprocessing: preprocessing.unwrap_or_default(),
            warnings: Vec::new(),
        }
    }

    fn native(&self) -> Option<&Native> {
        if let Backend::Native(native) = &*self.backend { Some(native) } else { None }
    }

    /// KenLM itself does not give its words back.
    pub(crate) fn word_list(&self) -> Option<&dyn WordList> {
        match &*self.backend {
            Backend::Native(native) => Some(&**native),
            Backend::Probing(probing) => Some(&probing.header),
            #[cfg(feature = "kenlm")]
            Backend::Kenlm(_) => None,
        }
    }

    /// The `.gram` file behind the model, to verify or save. A KenLM binary has none.
    pub fn file(&self) -> Option<&ModelFile> {
        self.native().map(|native| &native.file)
    }

    /// Fails if scores so far may be wrong, because the model's file is damaged or was overwritten.
    /// [`score_corpus`](Self::score_corpus) calls this; after using a [`Scorer`], call it yourself.
    pub fn check(&self) -> Result<()> {
        match &*self.backend {
            Backend::Native(native) => native.file.check(),
            Backend::Probing(probing) => probing.header.map.check(|| false, || Ok(())),
            #[cfg(feature = "kenlm")]
            Backend::Kenlm(_) => Ok(()),
        }
    }

    /// How the model turns text into symbols.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// What was put right when the model was read from ARPA.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The length of the longest n-gram.
    pub fn order(&self) -> usize {
        self.ngrams().len()
    }

    /// The number of n-grams of each order, from 1 up.
    pub fn ngrams(&self) -> &[u64] {
        match &*self.backend {
            Backend::Native(native) => &native.description.table.ngrams,
            Backend::Probing(probing) => &probing.header.ngrams,
            #[cfg(feature = "kenlm")]
            Backend::Kenlm(binding) => &binding.ngrams,
        }
    }

    /// The pruning thresholds that the model was built with.
    pub fn prune(&self) -> &[u32] {
        self.native().map_or(&[], |native| &native.description.origin.prune)
    }

    /// The discounts of each order, from 1 up. Empty for a model that was estimated elsewhere.
    pub fn discounts(&self) -> &[Discounts] {
        self.native().map_or(&[], |native| &native.description.origin.discounts)
    }

    /// A scorer for one thread. It holds buffers, so keep it for many calls.
    pub fn scorer(&self) -> Scorer<'_> {
        let preprocessing = &self.preprocessing;
        let splits_only = self.preprocessing == Preprocessing::default();
        match &*self.backend {
            Backend::Native(native) => {
                Scorer::new(Encoder::new(preprocessing, native.vocabulary()), native.weigher(), splits_only)
            }
            Backend::Probing(probing) => {
                Scorer::new(Encoder::new(preprocessing, probing.vocabulary()), probing.weigher(), splits_only)
            }
            #[cfg(feature = "kenlm")]
            Backend::Kenlm(binding) => {
                Scorer::new(Encoder::new(preprocessing, binding), binding.weigher(), splits_only)
            }
        }
    }

    /// The number that KenLM's own files give the word with this id.
    pub(crate) fn kenlm_id(&self, id: u32) -> u32 {
        match &*self.backend {
            Backend::Native(_) => id,
            Backend::Probing(probing) => probing.numbering.theirs(id),
            #[cfg(feature = "kenlm")]
            Backend::Kenlm(binding) => binding.numbering.theirs(id),
        }
    }

    /// Scores a corpus on the threads of the current rayon pool, in flat memory. `digest` runs in
    /// parallel on each batch and its scores; `consume` gets its results in input order.
    pub fn score_corpus<R: Send>(
        &self,
        corpus: impl Batches,
        digest: impl Fn(&Batch, &[Score]) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        let work = |scorer: &mut Option<_>, batch: Batch| {
            let scorer: &mut Scorer = scorer.get_or_insert_with(|| self.scorer());
            let scores = scorer.score_all(batch.texts());
            self.check()?;
            digest(&batch, scores)
        };
        parallel::in_order(corpus, &mut parallel::per_thread(|| None), work, consume)
    }

    /// Writes the model as ARPA text. This holds the contexts of two orders in memory, besides
    /// what `limits` allows.
    pub fn write_arpa(&self, limits: &Limits, out: &mut (impl Write + Send)) -> Result<()> {
        let Some(native) = self.native() else {
            return Err(Error::other(
                "a KenLM binary cannot be converted, as its n-grams cannot be listed; use the ARPA file that it was made from",
            ));
        };
        native.write_arpa(self.preprocessing_is_known.then_some(&self.preprocessing), limits, out)
    }
}
