//! Writes a tree of several classes as one table with rows.

use std::sync::Arc;

use super::ClassDescription;
use super::rows::{Format, RowStore, RowWriter};
use crate::error::{Context, Result};
use crate::lm::pipeline::tree::{self, Node, Successor, Tree, Walk};
use crate::lm::storage::hash::TableWriter;
use crate::lm::storage::hash::stripe::{Stripe, StripeWriter};
use crate::store::{ModelWriter, Scratch, SpillBuffer};
use crate::text::{Interner, Preprocessing, SavedVocabulary};

/// What is saved besides the tree.
pub(super) struct Subject<'a> {
    pub preprocessing: Preprocessing,
    pub symbols: &'a Interner,
    /// By word, a log probability that is added for every class. May be empty.
    pub base: Vec<f32>,
    pub fallbacks: Vec<usize>,
    pub scores_unknown: bool,
}

pub(super) fn write<T: Walk>(
    tree: Tree<T>,
    subject: Subject,
    file: &ModelWriter,
    scratch: &Arc<Scratch>,
) -> Result<ClassDescription> {
    let Tree { counts, classes, walk, shards, workers } = tree;
    let format = Format::new(classes);
    let order = counts.order();
    let new_stores = |count| (0..count).map(|_| RowStore::default()).collect::<Vec<_>>();
    let mut ngram_rows = new_stores(order);
    let mut context_rows = new_stores(order - 1);
    for store in &mut context_rows {
        let mut rows = RowWriter::new(scratch);
        rows.dense(&vec![0.0; format.stride()]);
        store.append(rows.finish()?)?;
    }

    let mut rows = RowWriter::new(scratch);
    let mut unigrams = Vec::new();
    let mut root = DenseRows::default();
    let mut unseen = vec![0.0; format.stride()];
    for &(class, backoff) in walk.root().backoffs.iter() {
        unseen[class as usize] = backoff;
    }
    rows.dense(&unseen);
    root.context = vec![0.0; format.stride()];
    root.write_ngrams(format, walk.root(), |_| &unseen, &mut rows, |word, value| unigrams.push((word, value)));
    ngram_rows[0].append(rows.finish()?)?;
    let vocabulary = SavedVocabulary::write(subject.symbols, unigrams.iter().map(|&(word, _)| word), file)?;
    let mut table = TableWriter::new(file, &counts, unigrams.into_iter(), !format.all_dense())?;

    let mut paths = vec![vec![DenseRows::default(); order - 1]; workers];
    tree::walk_shards(
        &walk,
        shards,
        &mut paths,
        |path, branch| {
            let stripes = StripeWriter::for_shard(&counts, branch.first_word, scratch).into_iter();
            let mut levels: Vec<_> =
                stripes.map(|stripe| (stripe, RowWriter::new(scratch), RowWriter::new(scratch))).collect();
            branch.for_each(|length, node| {
                let (shorter, rest) = path.split_at_mut(length - 1);
                let parent = shorter.last().unwrap_or(&root);
                let dense = &mut rest[0];
                let (stripe, contexts, ngrams) = &mut levels[length - 1];
                let value = dense.write_context(format, node, parent, contexts);
                stripe.context((!format.all_dense()).then_some(value));
                dense.write_ngrams(
                    format,
                    node,
                    |suffix| parent.ngram(suffix, format),
                    ngrams,
                    |word, value| stripe.entry(word, value),
                );
            })?;
            let finish = |(stripe, contexts, ngrams): (StripeWriter, RowWriter, RowWriter)| {
                Ok((stripe.finish()?, contexts.finish()?, ngrams.finish()?))
            };
            levels.into_iter().map(finish).collect::<Result<Vec<(Stripe, SpillBuffer, SpillBuffer)>>>()
        },
        |levels| {
            levels.into_iter().enumerate().try_for_each(|(level, (stripe, contexts, ngrams))| {
                stripe.write(
                    &mut table,
                    level,
                    (context_rows[level].append(contexts)?, ngram_rows[level + 1].append(ngrams)?),
                )
            })
        },
    )?;
    let write = |stores: Vec<RowStore>| {
        stores.into_iter().map(|store| file.section_of_buffers(&store.buffers)).collect::<Result<_>>()
    };
    Ok(ClassDescription {
        preprocessing: subject.preprocessing,
        scores_unknown: subject.scores_unknown,
        classes: format.classes,
        fallbacks: subject.fallbacks,
        vocabulary,
        base: file.section(&subject.base)?,
        table: table.finish()?,
        ngram_rows: write(ngram_rows)?,
        context_rows: write(context_rows)?,
    })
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
    fn ngram(&self, successor: u32, format: Format) -> &[f32] {
        &self.ngrams[self.starts[successor as usize]..][..format.stride()]
    }

    #[inline(always)]
    fn write_context(&mut self, format: Format, node: &Node, parent: &Self, rows: &mut RowWriter) -> u32 {
        let weights = node.backoffs.iter().copied();
        if !format.is_dense(weights.len()) {
            return rows.sparse(weights);
        }
        self.context.clone_from(&parent.context);
        for (class, weight) in weights {
            self.context[class as usize] += weight;
        }
        rows.dense(&self.context)
    }

    #[inline(always)]
    fn write_ngrams<'a>(
        &mut self,
        format: Format,
        node: &Node,
        suffix_row: impl Fn(u32) -> &'a [f32],
        rows: &mut RowWriter,
        mut entry: impl FnMut(u32, u32),
    ) {
        let gain = |successor: &Successor| (successor.class, successor.weight);
        self.ngrams.clear();
        self.starts.resize(self.starts.len().max(node.successors.len()), 0);
        let mut next = 0;
        for classes in node.successors.chunk_by(|a, b| a.word == b.word) {
            let first = &classes[0];
            let index = next;
            next += classes.len();
            if !first.listed {
                continue;
            }
            let value = if format.is_dense(classes.len()) {
                self.starts[index] = self.ngrams.len();
                self.ngrams.extend_from_slice(suffix_row(first.suffix));
                let row = &mut self.ngrams[self.starts[index]..];
                for (class, weight) in classes.iter().map(gain) {
                    row[class as usize] += weight;
                }
                rows.dense(row)
            } else {
                rows.sparse(classes.iter().map(gain))
            };
            entry(first.word, value);
        }
    }
}
