//! A language model of one class in a `.gram` file. In its table, an n-gram's value is its log
//! probability and a context's value its back-off.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hash::{HashTable, SavedTable, Stripe, StripeWriter, TableWriter};
use crate::error::Result;
use crate::lm::Discounts;
use crate::lm::pipeline::counts::NgramCounts;
use crate::lm::pipeline::tree::{self, Branch, Tree, Walk};
use crate::lm::preprocessing::VocabularyKind;
use crate::store::{ModelFile, ModelWriter, Output, Scratch};
use crate::text::{Interner, Preprocessing, SavedVocabulary};

const KIND: &str = "language model";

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
    vocabulary: SavedVocabulary,
    pub table: SavedTable,
}

pub(crate) fn open(file: &ModelFile) -> Result<(SavedModel, HashTable<f32>)> {
    let saved: SavedModel = file.description(KIND)?;
    let table = HashTable::open(file, &saved.vocabulary, &saved.table)?;
    Ok((saved, table))
}

pub(crate) fn write<T: Walk>(
    tree: Tree<T>,
    symbols: Interner,
    origin: Origin,
    output: Option<Output>,
    scratch: &Arc<Scratch>,
) -> Result<ModelFile> {
    let Tree { counts, walk, shards, workers, .. } = tree;
    let file = ModelWriter::new(output, scratch)?;
    let vocabulary_kind = VocabularyKind::of(symbols.ordinary());
    let unigrams = walk.root().listed();
    let vocabulary = SavedVocabulary::write(&symbols, unigrams.clone().map(|(word, _)| word), &file)?;
    drop(symbols);
    let mut table = TableWriter::new(&file, &counts, unigrams.map(|(word, weight)| (word, weight.to_bits())), true)?;
    tree::walk_shards(
        &walk,
        shards,
        &mut vec![(); workers],
        |(), branch| stripes_of(branch, &counts, scratch),
        |stripes| stripes.iter().try_for_each(|stripe| table.append(stripe, 0, 0)),
    )?;
    let saved = SavedModel { origin, vocabulary_kind, vocabulary, table: table.finish()? };
    file.finish(KIND, &saved)
}

fn stripes_of<T: Walk>(branch: Branch<T>, counts: &NgramCounts, scratch: &Arc<Scratch>) -> Result<Vec<Stripe>> {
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
