//! A language model in a mapped file.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::table::{self, Table};
use super::{Discounts, Score, Scorer, arpa};
use crate::corpus::{Batch, Batches};
use crate::parallel;
use crate::store::{Limits, ModelFile};
use crate::text::{SavedVocabulary, View, Vocabulary};

pub(super) const KIND: &str = "language model";

/// The model's part of the manifest. In its table, an n-gram's value is its log probability and a
/// context's value its back-off.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Description {
    pub view: View,
    pub prune: Vec<u32>,
    /// By order. Empty for a model that was estimated elsewhere.
    pub discounts: Vec<Discounts>,
    pub vocabulary: SavedVocabulary,
    pub table: table::Description,
}

/// A back-off language model with its preprocessing. It never changes, and is cheap to clone.
#[derive(Clone)]
pub struct Model {
    file: ModelFile,
    description: Description,
}

impl Model {
    /// Maps a `.gram` file. Words and n-grams are read as they are needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(ModelFile::open(path)?)
    }

    /// The model in a file that is already open.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let description: Description = file.description(KIND)?;
        description.vocabulary.check(&file)?;
        description.table.check(&file)?;
        Ok(Self { file, description })
    }

    /// The file behind the model, to verify or save.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// How the model turns text into symbols.
    pub fn view(&self) -> &View {
        &self.description.view
    }

    /// The length of the longest n-gram.
    pub fn order(&self) -> usize {
        self.ngrams().len()
    }

    /// The number of n-grams of each order, from 1 up.
    pub fn ngrams(&self) -> &[u64] {
        &self.description.table.ngrams
    }

    /// The pruning thresholds that the model was built with.
    pub fn prune(&self) -> &[u32] {
        &self.description.prune
    }

    /// The discounts of each order, from 1 up. Empty for a model that was estimated elsewhere.
    pub fn discounts(&self) -> &[Discounts] {
        &self.description.discounts
    }

    /// A scorer for one thread. It holds caches, so keep it for many calls.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer::new(self.view(), self.vocabulary(), self.table())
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
            digest(&batch, scorer.score_all(batch.texts()))
        };
        parallel::in_order(corpus, &mut parallel::per_thread(|| None), work, consume)
    }

    /// Writes the model as ARPA text. This holds the contexts of two orders in memory, besides
    /// what `limits` allows.
    pub fn write_arpa(&self, limits: &Limits, out: &mut (impl Write + Send)) -> Result<()> {
        self.file.verify()?;
        let symbols = self.description.vocabulary.symbols(&self.file, self.table().symbols())?;
        arpa::write_table(self.view(), &symbols, &self.table(), self.ngrams(), limits, out)
    }

    fn vocabulary(&self) -> Vocabulary<'_> {
        self.description.vocabulary.open(&self.file).expect("the vocabulary opened before")
    }

    fn table(&self) -> Table<'_> {
        Table::open(&self.file, &self.description.table).expect("the table opened before")
    }
}
