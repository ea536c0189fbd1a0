//! A language model of one class in a `.gram` file. In its table, an n-gram's value is its log
//! probability and a context's value its back-off.

use std::io::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::hash::{self, Matcher, Table, TableWriter};
use crate::error::{Context, Result};
use crate::lm::pipeline::tree::{self, Tree, Walk};
use crate::lm::preprocessing::vocabulary_kind::{VocabularyKind, WordList};
use crate::lm::query::backend::{Weigh, Weighed, Weigher};
use crate::lm::storage::hash::stripe::StripeWriter;
use crate::lm::{Discounts, arpa};
use crate::store::{Limits, ModelFile, ModelWriter, Output, Scratch};
use crate::text::{Interner, Preprocessing, SavedVocabulary, Vocabulary};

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
pub(crate) struct Description {
    pub origin: Origin,
    #[serde(rename = "appearance")]
    pub vocabulary_kind: VocabularyKind,
    vocabulary: SavedVocabulary,
    pub table: hash::Description,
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
    let vocabulary = SavedVocabulary::write(&symbols, walk.root().listed().map(|(word, _)| word), &file)?;
    drop(symbols);
    let mut table =
        TableWriter::new(&file, &counts, walk.root().listed().map(|(word, weight)| (word, weight.to_bits())), true)?;
    tree::walk_shards(
        &walk,
        shards,
        &mut vec![(); workers],
        |(), branch| {
            let mut stripes = StripeWriter::for_shard(&counts, branch.first_word, scratch);
            branch.for_each(|length, node| {
                let stripe = &mut stripes[length - 1];
                stripe.context(Some(node.backoffs[0].1.to_bits()));
                for (word, weight) in node.listed() {
                    stripe.entry(word, weight.to_bits());
                }
            })?;
            stripes.into_iter().map(StripeWriter::finish).collect::<Result<Vec<_>>>()
        },
        |stripes| stripes.iter().enumerate().try_for_each(|(level, stripe)| stripe.write(&mut table, level, (0, 0))),
    )?;
    let description = Description { origin, vocabulary_kind, vocabulary, table: table.finish()? };
    file.finish(KIND, &description)
}

pub(crate) struct Native {
    pub file: ModelFile,
    pub description: Description,
}

impl Native {
    pub fn open(file: ModelFile) -> Result<Self> {
        let description: Description = file.description(KIND)?;
        description.vocabulary.check(&file)?;
        description.table.check(&file)?;
        Ok(Self { file, description })
    }

    pub fn vocabulary(&self) -> Vocabulary<'_> {
        self.description.vocabulary.open(&self.file).expect("the vocabulary opened before")
    }

    fn table(&self) -> Table<'_> {
        Table::open(&self.file, &self.description.table).expect("the table opened before")
    }

    pub fn weigher(&self) -> impl Weigh {
        (Matcher::new(self.table()), Weigher::new())
    }

    pub fn write_arpa(
        &self,
        preprocessing: Option<&Preprocessing>,
        limits: &Limits,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        self.file.verify()?;
        let Description { vocabulary_kind, vocabulary, table, .. } = &self.description;
        let symbols = vocabulary.symbols(&self.file, self.table().symbols())?;
        arpa::write_table(
            &arpa::comment(preprocessing, vocabulary_kind),
            &symbols,
            &self.table(),
            &table.ngrams,
            limits,
            out,
        )?;
        self.file.check()
    }
}

impl WordList for Native {
    fn vocabulary_kind(&self) -> Option<VocabularyKind> {
        Some(self.description.vocabulary_kind.clone())
    }

    fn for_each_word(&self, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        let symbols = self.description.vocabulary.symbols(&self.file, self.table().symbols())?;
        symbols.ordinary().filter(|word| !word.is_empty()).for_each(visit);
        Ok(())
    }
}

impl Weigh for (Matcher<'_>, Box<Weigher>) {
    fn weigh(&mut self, text: &[u32], visit: &mut dyn FnMut(Weighed)) {
        let (matcher, weigher) = self;
        matcher.run(text, |table, matches| visit(weigher.weigh(matches, |length| Some(table.context_values(length)))));
    }

    #[cfg(feature = "python")]
    fn step(&mut self, context: &mut crate::lm::Context, word: u32) -> crate::lm::Token {
        self.0.step(context, word)
    }
}
