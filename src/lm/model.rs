//! A language model in any layout.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::pipeline::listing::Listing;
use super::query::backend::Backend;
use super::storage::gram::{self, SavedModel};
use super::{Discounts, Layout, Loader, Ngram, Score, Scorer, State, Token, WordId, Words, arpa};
use crate::corpus::{Batch, Batches};
use crate::error::{Message, Result};
use crate::parallel;
use crate::store::{Limits, Mapping, ModelFile};
use crate::text::Preprocessing;

/// A back-off language model with its preprocessing. It never changes, is cheap to clone, and can be
/// shared between threads.
///
/// Documents are scored fastest by a [`Scorer`]. A decoder, which chooses each word from the scores so
/// far, takes [`score_word`](Self::score_word).
#[derive(Clone)]
pub struct Model {
    pub(super) backend: Arc<dyn Backend>,
    pub(super) home: Arc<Home>,
    pub(super) preprocessing: Preprocessing,
    /// Whether that was recorded or given, not just assumed.
    preprocessing_is_known: bool,
    pub(super) warnings: Vec<Message>,
}

/// The file that a model lies in.
pub(super) enum Home {
    Gram { file: ModelFile, saved: Box<SavedModel> },
    Kenlm { map: Arc<Mapping>, ngrams: Vec<u64> },
}

impl Model {
    /// Opens a `.gram` file, an ARPA file or a KenLM binary. Binary files are mapped and read as
    /// they are needed. [`Loader`] has more choices.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Loader::default().open(path)
    }

    /// Opens a copy of the bytes of a `.gram` file, such as `include_bytes!` gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_file(ModelFile::from_bytes(bytes)?)
    }

    /// The model in a `.gram` file that is already open.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let (saved, backend) = gram::open(&file)?;
        let recorded = saved.origin.preprocessing.clone();
        Ok(Self::new(backend, Home::Gram { file, saved: Box::new(saved) }).with_preprocessing(recorded))
    }

    pub(super) fn new(backend: Arc<dyn Backend>, home: Home) -> Self {
        Self {
            backend,
            home: Arc::new(home),
            preprocessing: Preprocessing::default(),
            preprocessing_is_known: false,
            warnings: Vec::new(),
        }
    }

    pub(super) fn with_preprocessing(self, known: Option<Preprocessing>) -> Self {
        Self { preprocessing_is_known: known.is_some(), preprocessing: known.unwrap_or_default(), ..self }
    }

    pub(super) fn saved(&self) -> Option<&SavedModel> {
        match &*self.home {
            Home::Gram { saved, .. } => Some(saved),
            Home::Kenlm { .. } => None,
        }
    }

    /// The `.gram` file behind the model, to verify or save. A KenLM binary has none.
    pub fn file(&self) -> Option<&ModelFile> {
        match &*self.home {
            Home::Gram { file, .. } => Some(file),
            Home::Kenlm { .. } => None,
        }
    }

    /// Fails if scores so far may be wrong, because the model's file is damaged or was overwritten.
    /// [`score_corpus`](Self::score_corpus) calls this; after scoring in another way, call it yourself.
    pub fn check(&self) -> Result<()> {
        match &*self.home {
            Home::Gram { file, .. } => file.check(),
            // KenLM's files have no checksums.
            Home::Kenlm { map, .. } => map.check(|| false, || Ok(())),
        }
    }

    /// How the model turns text into symbols.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// What was put right when the model was read from ARPA.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// The length of the longest n-gram.
    pub fn order(&self) -> usize {
        self.ngrams().len()
    }

    /// The number of n-grams of each order, from 1 up.
    pub fn ngrams(&self) -> &[u64] {
        match &*self.home {
            Home::Gram { saved, .. } => saved.ngrams(),
            Home::Kenlm { ngrams, .. } => ngrams,
        }
    }

    /// That of its `.gram` file. A KenLM binary has none.
    pub fn layout(&self) -> Option<Layout> {
        self.saved().map(SavedModel::layout)
    }

    /// The pruning thresholds that the model was built with.
    pub fn prune(&self) -> &[u32] {
        self.saved().map_or(&[], |saved| &saved.origin.prune)
    }

    /// The discounts of each order, from 1 up. Empty for a model that was estimated elsewhere.
    pub fn discounts(&self) -> &[Discounts] {
        self.saved().map_or(&[], |saved| &saved.origin.discounts)
    }

    /// A scorer for one thread. It holds buffers, so keep it for many calls.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer::new(&*self.backend, &self.preprocessing)
    }

    /// Scores a corpus on the threads of the current rayon pool, in flat memory. `digest` runs in
    /// parallel on each batch and its scores; `consume` gets its results in input order.
    pub fn score_corpus<R: Send>(
        &self,
        corpus: impl Batches,
        digest: impl Fn(&Batch, &[Score]) -> Result<R> + Sync,
        consume: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<()> {
        // A short corpus never reaches most threads, so each makes its scorer when it needs one.
        let work = |scorer: &mut Option<_>, batch: Batch| {
            let scorer: &mut Scorer = scorer.get_or_insert_with(|| self.scorer());
            let scores = scorer.score_all(batch.texts());
            self.check()?;
            digest(&batch, scores)
        };
        parallel::in_order(corpus, &mut parallel::per_thread(|| None), work, consume)
    }

    /// The id of one symbol, with no preprocessing; [`WordId::UNKNOWN`] if it is outside the vocabulary.
    pub fn id(&self, symbol: impl AsRef<[u8]>) -> WordId {
        WordId::of_mark(symbol.as_ref()).unwrap_or_else(|| self.backend.id(symbol.as_ref()))
    }

    /// The number that the model's file gives a word, as KenLM's `query` prints it.
    pub fn id_in_file(&self, word: WordId) -> u32 {
        self.backend.id_in_file(word)
    }

    /// The state at the start of a sentence, after `<s>`.
    pub fn begin_sentence(&self) -> State {
        let (_, state) = self.score_word(&State::default(), WordId::BEGIN);
        state
    }

    /// Scores one word after a state, and gives the state after it. It needs no buffers, and waits for
    /// memory about once.
    ///
    /// ```
    /// use gramlet::corpus::Batch;
    /// use gramlet::lm::{Builder, WordId};
    ///
    /// let model = Builder::default().build(Batch::from_texts(["red fox", "red hen"]), None)?;
    /// let (red, state) = model.score_word(&model.begin_sentence(), model.id("red"));
    /// let (end, _) = model.score_word(&state, WordId::END);
    /// assert_eq!(f64::from(red.log10) + f64::from(end.log10), model.scorer().score("red").log10);
    /// # Ok::<(), gramlet::Error>(())
    /// ```
    pub fn score_word(&self, state: &State, word: WordId) -> (Token, State) {
        self.backend.score_word(state, word)
    }

    /// Reads the vocabulary into memory, to find words by their ids. It fails for a KenLM binary that was
    /// built without its words, or that KenLM itself reads.
    pub fn words(&self) -> Result<Words> {
        self.backend.words().map(Words::new)
    }

    /// Every n-gram: lower orders first, and in no particular order within one. The iterator holds the words
    /// of the contexts of two orders. Of KenLM's binaries, only a trie with its words can be listed.
    pub fn iter_ngrams(&self) -> Result<impl Iterator<Item = Ngram> + Send> {
        if let Some(file) = self.file() {
            file.verify()?;
        }
        self.backend.ngrams()
    }

    pub(super) fn listing(&self) -> Result<Listing<'_>> {
        let name = match &*self.home {
            Home::Gram { file, .. } => file.name(),
            Home::Kenlm { map, .. } => map.name(),
        };
        let ngrams = self.iter_ngrams()?;
        let known = self.preprocessing_is_known.then_some(&self.preprocessing);
        Ok(Listing::new(name, Box::new(|| self.check()), self.backend.words()?, known, self.ngrams().to_vec(), ngrams))
    }

    /// Writes the model as ARPA text. Besides what `limits` allows, this holds what
    /// [`iter_ngrams`](Self::iter_ngrams) does.
    pub fn write_arpa(&self, limits: &Limits, out: &mut (dyn Write + Send)) -> Result<()> {
        arpa::write_listing(self.listing()?, limits, out)
    }
}
