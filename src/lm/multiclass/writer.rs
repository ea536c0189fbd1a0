//! Writes a tree of several classes as one table with rows.

use std::sync::Arc;

use super::SavedMulticlass;
use super::rows::{RowFormat, RowId, RowStore, RowWriter};
use crate::error::Result;
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::pipeline::tree::{self, Branch, Node, Successor, Tree, Walk};
use crate::lm::storage::hash::{Stripe, StripeWriter, TableWriter};
use crate::store::{ModelWriter, Scratch, Section, SpillBuffer};
use crate::text::{Interner, Preprocessing, SavedVocabulary};

/// What is saved besides the tree.
pub(super) struct Extras<'a> {
    pub preprocessing: Preprocessing,
    pub symbols: &'a Interner,
    /// By word, a log probability that is added for every class. May be empty.
    pub base: Vec<f32>,
    pub fallbacks: Vec<usize>,
    pub scores_unknown: bool,
}

pub(super) fn write<T: Walk>(
    tree: Tree<T>,
    extras: Extras,
    file: &ModelWriter,
    scratch: &Arc<Scratch>,
) -> Result<SavedMulticlass> {
    let Tree { counts, classes, walk, shards, workers } = tree;
    let format = RowFormat { classes };
    let order = counts.order();
    let mut ngram_rows: Vec<_> = (0..order).map(|_| RowStore::default()).collect();
    let mut context_rows: Vec<_> = (1..order).map(|_| RowStore::default()).collect();
    for store in &mut context_rows {
        let mut zeros = RowWriter::new(scratch);
        zeros.dense(&vec![0.0; format.stride()]);
        store.append(zeros.finish()?)?;
    }

    let mut rows = RowWriter::new(scratch);
    let (root, unigrams) = write_root(walk.root(), format, &mut rows);
    ngram_rows[0].append(rows.finish()?)?;
    let vocabulary = SavedVocabulary::write(extras.symbols, unigrams.iter().map(|&(word, _)| word), file)?;
    let mut table = TableWriter::new(file, &counts, unigrams.into_iter(), !format.all_dense())?;

    let writer = ShardWriter { format, root, counts: &counts, scratch };
    let append = |levels: Vec<ShardLevel>| {
        for (level, shard) in levels.into_iter().enumerate() {
            let context_base = context_rows[level].append(shard.context_rows)?;
            let ngram_base = ngram_rows[level + 1].append(shard.ngram_rows)?;
            table.append(&shard.stripe, context_base, ngram_base)?;
        }
        Ok(())
    };
    let mut paths = vec![vec![DenseRows::default(); order - 1]; workers];
    tree::walk_shards(&walk, shards, &mut paths, |path, branch| writer.write(branch, path), append)?;

    Ok(SavedMulticlass {
        preprocessing: extras.preprocessing,
        scores_unknown: extras.scores_unknown,
        classes,
        fallbacks: extras.fallbacks,
        vocabulary,
        base: file.section(&extras.base)?,
        table: table.finish()?,
        ngram_rows: write_sections(ngram_rows, file)?,
        context_rows: write_sections(context_rows, file)?,
    })
}

/// Writes the rows of the unigrams. Returns the dense ones, and each word with its row's id.
fn write_root(root: &Node, format: RowFormat, rows: &mut RowWriter) -> (DenseRows, Vec<(u32, u32)>) {
    let mut unseen = vec![0.0; format.stride()];
    for &(class, backoff) in &root.backoffs {
        unseen[class as usize] = backoff;
    }
    rows.dense(&unseen);
    let mut dense = DenseRows { context: vec![0.0; format.stride()], ..DenseRows::default() };
    let mut unigrams = Vec::new();
    dense.write_ngrams(format, root, |_| &unseen, rows, |word, row| unigrams.push((word, row.0)));
    (dense, unigrams)
}

fn write_sections(stores: Vec<RowStore>, file: &ModelWriter) -> Result<Vec<Section>> {
    stores.into_iter().map(|store| file.section_of_buffers(&store.buffers)).collect()
}

/// One shard's contexts of one length, and the n-grams after them.
struct ShardLevel {
    stripe: Stripe,
    context_rows: SpillBuffer,
    ngram_rows: SpillBuffer,
}

struct LevelWriter {
    stripe: StripeWriter,
    context_rows: RowWriter,
    ngram_rows: RowWriter,
}

impl LevelWriter {
    fn finish(self) -> Result<ShardLevel> {
        Ok(ShardLevel {
            stripe: self.stripe.finish()?,
            context_rows: self.context_rows.finish()?,
            ngram_rows: self.ngram_rows.finish()?,
        })
    }
}

struct ShardWriter<'a> {
    format: RowFormat,
    root: DenseRows,
    counts: &'a ModelCounts,
    scratch: &'a Arc<Scratch>,
}

impl ShardWriter<'_> {
    /// `path` has the dense rows of the context in hand and of its suffixes, by length less one.
    fn write<T: Walk>(&self, branch: Branch<T>, path: &mut [DenseRows]) -> Result<Vec<ShardLevel>> {
        let Self { format, counts, scratch, .. } = *self;
        let new_level =
            |stripe| LevelWriter { stripe, context_rows: RowWriter::new(scratch), ngram_rows: RowWriter::new(scratch) };
        let mut levels: Vec<_> =
            StripeWriter::for_shard(counts, branch.first_word, scratch).into_iter().map(new_level).collect();
        branch.for_each(|length, node| {
            let LevelWriter { stripe, context_rows, ngram_rows } = &mut levels[length - 1];
            let (shorter, rest) = path.split_at_mut(length - 1);
            let parent = shorter.last().unwrap_or(&self.root);
            let dense = &mut rest[0];
            let row = dense.write_context(format, node, parent, context_rows);
            stripe.start_context((!format.all_dense()).then_some(row.0));
            let suffix_row = |suffix| parent.ngram(suffix, format);
            dense.write_ngrams(format, node, suffix_row, ngram_rows, |word, row| stripe.add_ngram(word, row.0));
        })?;
        levels.into_iter().map(LevelWriter::finish).collect()
    }
}

/// The dense rows of a context and its n-grams, which those of longer contexts build on.
#[derive(Clone, Default)]
struct DenseRows {
    context: Vec<f32>,
    ngrams: Vec<f32>,
    /// For the first successor of each word with a dense row, where that row starts.
    starts: Vec<usize>,
}

impl DenseRows {
    #[inline(always)]
    fn ngram(&self, successor: u32, format: RowFormat) -> &[f32] {
        &self.ngrams[self.starts[successor as usize]..][..format.stride()]
    }

    #[inline(always)]
    fn write_context(&mut self, format: RowFormat, node: &Node, parent: &Self, rows: &mut RowWriter) -> RowId {
        if !format.is_dense(node.backoffs.len()) {
            return rows.sparse(node.backoffs.iter().copied());
        }
        self.context.clone_from(&parent.context);
        for &(class, weight) in &node.backoffs {
            self.context[class as usize] += weight;
        }
        rows.dense(&self.context)
    }

    #[inline(always)]
    fn write_ngrams<'a>(
        &mut self,
        format: RowFormat,
        node: &Node,
        suffix_row: impl Fn(u32) -> &'a [f32],
        rows: &mut RowWriter,
        mut add_ngram: impl FnMut(u32, RowId),
    ) {
        self.ngrams.clear();
        self.starts.resize(self.starts.len().max(node.successors.len()), 0);
        let mut next = 0;
        for classes in node.successors.chunk_by(|a, b| a.word == b.word) {
            let Successor { word, suffix, listed, .. } = classes[0];
            let index = next;
            next += classes.len();
            if !listed {
                continue;
            }
            let row = if format.is_dense(classes.len()) {
                self.starts[index] = self.ngrams.len();
                self.ngrams.extend_from_slice(suffix_row(suffix));
                let weights = &mut self.ngrams[self.starts[index]..];
                for successor in classes {
                    weights[successor.class as usize] += successor.weight;
                }
                rows.dense(weights)
            } else {
                rows.sparse(classes.iter().map(|successor| (successor.class, successor.weight)))
            };
            add_ngram(word, row);
        }
    }
}
