//! A language model of one class in a `.gram` file. In its table, an n-gram's value is its log
//! probability and a context's value its back-off.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::compact::{self, CompactTable, SavedCompact};
use super::hash::{HashTable, SavedTable, Stripe, StripeWriter, TableWriter};
use crate::error::{Error, Result, ensure};
use crate::lm::Discounts;
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::pipeline::tree::{self, Branch, Tree, Walk};
use crate::lm::preprocessing::VocabularyKind;
use crate::lm::query::backend::Backend;
use crate::store::{ModelFile, ModelWriter, Output, Scratch};
use crate::text::{Interner, Preprocessing, SavedVocabulary};

const KIND: &str = "language model";

/// How the n-grams lie in a `.gram` file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Layout {
    /// Hash tables with exact weights, which are the quickest to score with.
    #[default]
    Hash,
    /// A trie with 8-bit weights, in about a seventh of the room.
    Compact,
}

impl Layout {
    /// [`Compact`](Self::Compact) if that is asked for, and else the default.
    pub fn compact_if(is_compact: bool) -> Self {
        if is_compact { Self::Compact } else { Self::Hash }
    }

    /// Fails unless a language model in this layout can be written to the output, which may be ARPA.
    pub(crate) fn check_output(self, output: &Output) -> Result<()> {
        if !output.is_arpa() {
            return output.check_gram();
        }
        let error = Error::settings("ARPA text has no compact layout");
        ensure!(self == Self::Hash, error.with_advice("name the output *.gram, or leave out `compact`"));
        Ok(())
    }
}

/// What is known about how a model was made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Absent if the model came from elsewhere and nobody has said how its text was prepared.
    #[serde(rename = "view")]
    pub preprocessing: Option<Preprocessing>,
    pub prune: Vec<u32>,
    /// By order. Empty for a model that was estimated elsewhere.
    pub discounts: Vec<Discounts>,
}

/// The model's part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedModel {
    pub origin: Origin,
    #[serde(rename = "appearance")]
    pub vocabulary_kind: VocabularyKind,
    #[serde(flatten)]
    layout: SavedLayout,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum SavedLayout {
    Hash { vocabulary: SavedVocabulary, table: SavedTable },
    Compact { compact: SavedCompact },
}

impl SavedModel {
    /// The number of n-grams of each order.
    pub fn ngrams(&self) -> &[u64] {
        match &self.layout {
            SavedLayout::Hash { table, .. } => &table.ngrams,
            SavedLayout::Compact { compact } => &compact.ngrams,
        }
    }

    pub fn layout(&self) -> Layout {
        match self.layout {
            SavedLayout::Hash { .. } => Layout::Hash,
            SavedLayout::Compact { .. } => Layout::Compact,
        }
    }
}

pub(crate) fn open(file: &ModelFile) -> Result<(SavedModel, Arc<dyn Backend>)> {
    let saved: SavedModel = file.description(KIND)?;
    let backend: Arc<dyn Backend> = match &saved.layout {
        SavedLayout::Hash { vocabulary, table } => Arc::new(HashTable::<f32>::open(file, vocabulary, table)?),
        SavedLayout::Compact { compact } => Arc::new(CompactTable::open(file, compact)?),
    };
    Ok((saved, backend))
}

/// For the compact layout, the tree must have words.
pub(crate) fn write<T: Walk>(
    tree: Tree<T>,
    symbols: Interner,
    origin: Origin,
    layout: Layout,
    output: Option<Output>,
    scratch: &Arc<Scratch>,
) -> Result<ModelFile> {
    let file = ModelWriter::new(output, scratch)?;
    let vocabulary_kind = VocabularyKind::of(symbols.ordinary());
    let layout = match layout {
        Layout::Hash => write_hash(tree, symbols, &file, scratch)?,
        Layout::Compact => SavedLayout::Compact { compact: compact::write(tree, symbols, &file, scratch)? },
    };
    file.finish(KIND, &SavedModel { origin, vocabulary_kind, layout })
}

fn write_hash<T: Walk>(
    tree: Tree<T>,
    symbols: Interner,
    file: &ModelWriter,
    scratch: &Arc<Scratch>,
) -> Result<SavedLayout> {
    let Tree { counts, walk, shards, workers, .. } = tree;
    let unigrams = walk.root().listed();
    let vocabulary = SavedVocabulary::write(&symbols, unigrams.clone().map(|(word, _)| word), file)?;
    drop(symbols);
    let mut table = TableWriter::new(file, &counts, unigrams.map(|(word, weight)| (word, weight.to_bits())), true)?;
    tree::walk_shards(
        &walk,
        shards,
        &mut vec![(); workers],
        |(), branch| stripes_of(branch, &counts, scratch),
        |stripes| stripes.iter().try_for_each(|stripe| table.append(stripe, 0, 0)),
    )?;
    Ok(SavedLayout::Hash { vocabulary, table: table.finish()? })
}

fn stripes_of<T: Walk>(branch: Branch<T>, counts: &ModelCounts, scratch: &Arc<Scratch>) -> Result<Vec<Stripe>> {
    let mut stripes = StripeWriter::for_shard(counts, branch.first_word, scratch);
    branch.for_each(|length, node| {
        let stripe = &mut stripes[length - 1];
        stripe.start_context(Some(node.only_backoff().to_bits()));
        for (word, weight) in node.listed() {
            stripe.add_ngram(word, weight.to_bits());
        }
    })?;
    stripes.into_iter().map(StripeWriter::finish).collect()
}
