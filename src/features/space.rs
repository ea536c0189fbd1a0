//! Several blocks of features side by side, weighted by what the training documents show.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::block::{Block, BlockReader, FeaturePlan};
use super::ngrams::{Trace, Weighting};
use crate::corpus::Batches;
use crate::error::{Error, Result, ensure};
use crate::learn::matrix::{Cell, Matrix, squared_length};
use crate::resources::Resources;
use crate::text::Spans;

/// The raw values of some documents. Which of them train is decided later, and may differ by fold.
pub(crate) struct Counted {
    blocks: Arc<Vec<Block>>,
    values: Vec<Matrix>,
}

/// All that is needed to turn a document into a vector.
#[derive(Serialize, Deserialize)]
pub(crate) struct Space {
    blocks: Arc<Vec<Block>>,
    /// By block, a factor for each n-gram: its inverse document frequency or 1, and 0 if it is left out.
    factors: Vec<Vec<f32>>,
}

impl Counted {
    /// `corpus` gives the documents, as often as it is called.
    pub fn new<B: Batches>(
        plans: &[FeaturePlan],
        lowercase: bool,
        resources: &Resources,
        corpus: impl Fn() -> B + Sync,
    ) -> Result<Self> {
        ensure!(!plans.is_empty(), Error::settings("a learner needs at least one feature"));
        let learned: Result<Vec<_>> =
            plans.par_iter().map(|plan| Block::learn(plan, lowercase, resources, corpus())).collect();
        let (blocks, values) = learned?.into_iter().unzip();
        Ok(Self { blocks: Arc::new(blocks), values })
    }

    /// The space that these documents make, and the vectors of all documents in it.
    pub fn weigh(&self, training: &[usize]) -> (Space, Matrix) {
        let factors = self.blocks.iter().zip(&self.values).map(|(block, values)| factors(block, values, training));
        let space = Space { blocks: self.blocks.clone(), factors: factors.collect() };
        let mut matrix = Matrix::new(self.blocks.iter().map(Block::columns).sum());
        matrix.cells.reserve(self.values.iter().map(|values| values.cells.len()).sum());
        for row in 0..self.values[0].rows() {
            for (block, values) in self.values.iter().enumerate() {
                space.append(block, values.row(row), &mut matrix.cells);
            }
            matrix.end_row();
        }
        (space, matrix)
    }
}

/// One block's part of [`Space::factors`].
fn factors(block: &Block, values: &Matrix, training: &[usize]) -> Vec<f32> {
    let Block::Ngrams(ngrams) = block else { return Vec::new() };
    let mut document_frequencies = vec![0_u32; values.columns];
    for &row in training {
        for &(column, _) in values.row(row) {
            document_frequencies[column as usize] += 1;
        }
    }
    let factor = |documents: u32| match ngrams.plan.weighting {
        _ if documents < ngrams.plan.min_documents.max(1) => 0.0,
        Weighting::Count | Weighting::Binary => 1.0,
        _ => ((1 + training.len()) as f32 / (1 + documents) as f32).ln() + 1.0,
    };
    document_frequencies.into_iter().map(factor).collect()
}

impl Space {
    fn offset(&self, block: usize) -> u32 {
        self.blocks[..block].iter().map(Block::columns).sum::<usize>() as u32
    }

    /// Appends the weighted form of one block's raw cells.
    fn append(&self, block: usize, raw: &[Cell], cells: &mut Vec<Cell>) {
        let offset = self.offset(block);
        let factors = &self.factors[block];
        let start = cells.len();
        let has_unit_length = match &self.blocks[block] {
            Block::Ngrams(ngrams) => {
                let frequency = |count: f32| match ngrams.plan.weighting {
                    Weighting::Count | Weighting::Tfidf => count,
                    Weighting::LogTfidf if count > 1.0 => 1.0 + count.ln(),
                    _ => 1.0,
                };
                for &(column, count) in raw {
                    let value = frequency(count) * factors[column as usize];
                    if value != 0.0 {
                        cells.push((offset + column, value));
                    }
                }
                !matches!(ngrams.plan.weighting, Weighting::Count | Weighting::Binary)
            }
            other => {
                cells.extend(raw.iter().map(|&(column, value)| (offset + column, value)));
                matches!(other, Block::MeanVector(_))
            }
        };
        if has_unit_length {
            let scale = squared_length(&cells[start..]).max(f32::MIN_POSITIVE).sqrt().recip();
            for (_, value) in cells[start..].iter_mut() {
                *value *= scale;
            }
        }
    }

    /// Nothing for a column that means nothing to a reader.
    pub fn name(&self, column: u32, resources: &Resources) -> Option<String> {
        let block = (0..self.blocks.len()).rfind(|&block| self.offset(block) <= column)?;
        self.blocks[block].name(column - self.offset(block), resources)
    }

    /// The names of the word lists that are counted.
    pub fn list_names<'a>(&'a self, resources: &'a Resources) -> impl Iterator<Item = &'a String> {
        let lists =
            self.blocks.iter().filter_map(|block| if let Block::Lexicon(lists) = block { Some(lists) } else { None });
        lists.flatten().map(|&list| &resources.lexicon.names[list as usize])
    }

    pub fn extractor<'a>(&'a self, resources: &'a Resources) -> Extractor<'a> {
        Extractor {
            space: self,
            readers: self.blocks.iter().map(|block| block.reader(resources)).collect(),
            raw: Vec::new(),
            cells: Vec::new(),
        }
    }
}

/// One thread's means of making vectors.
pub(crate) struct Extractor<'a> {
    space: &'a Space,
    readers: Vec<BlockReader<'a>>,
    raw: Vec<Cell>,
    cells: Vec<Cell>,
}

impl Extractor<'_> {
    /// The cells are in the order of their columns.
    pub fn vector(&mut self, text: &[u8]) -> &[Cell] {
        self.cells.clear();
        for (block, reader) in self.readers.iter_mut().enumerate() {
            self.raw.clear();
            reader.read(text, &mut self.raw);
            self.space.append(block, &self.raw, &mut self.cells);
        }
        &self.cells
    }

    /// For the last document, in the order of [`Space::list_names`].
    pub fn list_counts(&self) -> impl Iterator<Item = f32> {
        self.readers.iter().flat_map(BlockReader::list_counts).copied()
    }

    /// Which tokens each column comes from.
    pub fn trace(&mut self, spans: &Spans) -> Vec<Trace> {
        let mut traces = Vec::new();
        for (block, reader) in self.readers.iter_mut().enumerate() {
            let offset = self.space.offset(block);
            for trace in reader.trace(spans) {
                traces.push(Trace { column: offset + trace.column, ..trace });
            }
        }
        traces
    }
}
