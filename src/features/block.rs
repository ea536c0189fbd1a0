//! One kind of feature: how a recipe asks for it, and its raw values for a document.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::ngrams::{NgramCounter, NgramPlan, Ngrams, Trace};
use crate::corpus::Batches;
use crate::error::{Error, Result, ensure};
use crate::learn::matrix::{Cell, Matrix};
use crate::resources::{Needs, Resources};
use crate::text::{Spans, Words};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum FeaturePlan {
    Ngrams(NgramPlan),
    /// The built-in lists that are named, and all of the user's own.
    Lexicon {
        lists: Vec<String>,
    },
    MeanVector {},
}

impl FeaturePlan {
    pub fn add_needs(&self, needs: &mut Needs) {
        match self {
            Self::Ngrams(plan) => plan.view.add_needs(needs),
            Self::Lexicon { .. } => needs.lexicon = true,
            Self::MeanVector {} => needs.vectors = true,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Ngrams(plan) => {
                let orders = plan.orders.iter().map(|order| order.get()).dedup().join("-");
                format!("{}{orders}", plan.view.name())
            }
            Self::Lexicon { lists } => format!("lexicon({})", lists.join(",")),
            Self::MeanVector {} => "mean-vector".into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Block {
    Ngrams(Box<Ngrams>),
    /// The list that each column counts.
    Lexicon(Vec<u32>),
    MeanVector(usize),
}

impl Block {
    /// Also returns the raw values of each document.
    pub fn learn(
        plan: &FeaturePlan,
        lowercase: bool,
        resources: &Resources,
        corpus: impl Batches,
    ) -> Result<(Self, Matrix)> {
        let block = match plan {
            FeaturePlan::Ngrams(plan) => {
                ensure!(
                    plan.orders[0].get() <= plan.orders[1].get(),
                    Error::settings("orders should give the shortest n-gram first")
                );
                let mut plan = plan.clone();
                plan.lowercase |= lowercase;
                let (ngrams, counts) = Ngrams::learn(plan, resources, corpus)?;
                return Ok((Self::Ngrams(Box::new(ngrams)), counts));
            }
            FeaturePlan::Lexicon { lists } => {
                let names = lists.iter().chain(resources.own_lists()).unique();
                Self::Lexicon(names.map(|name| list_number(name, resources)).try_collect()?)
            }
            FeaturePlan::MeanVector {} => Self::MeanVector(resources.dimensions),
        };
        let mut reader = block.reader(resources);
        let mut values = Matrix::new(block.columns());
        for batch in corpus {
            for text in batch?.texts() {
                reader.read(text, &mut values.cells);
                values.end_row();
            }
        }
        drop(reader);
        Ok((block, values))
    }

    pub fn columns(&self) -> usize {
        match self {
            Self::Ngrams(ngrams) => ngrams.columns(),
            Self::Lexicon(lists) => lists.len(),
            Self::MeanVector(dimensions) => *dimensions,
        }
    }

    /// Nothing for a column that means nothing to a reader.
    pub fn name(&self, column: u32, resources: &Resources) -> Option<String> {
        match self {
            Self::Ngrams(ngrams) => Some(ngrams.name(column)),
            Self::Lexicon(lists) => Some(format!("[{}]", resources.lexicon.names[lists[column as usize] as usize])),
            Self::MeanVector(_) => None,
        }
    }

    pub fn reader<'a>(&'a self, resources: &'a Resources) -> BlockReader<'a> {
        match self {
            Self::Ngrams(ngrams) => BlockReader::Ngrams(Box::new(ngrams.counter(resources))),
            Self::Lexicon(lists) => BlockReader::Tokens(Box::new(TokenSummer {
                resources,
                lists: Some(lists),
                words: Words::new(false),
                sums: vec![0.0; lists.len()],
            })),
            Self::MeanVector(dimensions) => BlockReader::Tokens(Box::new(TokenSummer {
                resources,
                lists: None,
                words: Words::new(true),
                sums: vec![0.0; *dimensions],
            })),
        }
    }
}

fn list_number(list: &str, resources: &Resources) -> Result<u32> {
    let names = &resources.lexicon.names;
    match names.iter().position(|name| name == list) {
        Some(number) => Ok(number as u32),
        None => Err(Error::settings(format_args!("there is no word list {list:?}; there are {}", names.join(", ")))),
    }
}

/// One thread's means of reading a block's values.
pub(super) enum BlockReader<'a> {
    Ngrams(Box<NgramCounter<'a>>),
    Tokens(Box<TokenSummer<'a>>),
}

/// Sums something over the tokens of a document: the lists that they are in, or else their vectors.
pub(super) struct TokenSummer<'a> {
    resources: &'a Resources,
    lists: Option<&'a [u32]>,
    words: Words,
    pub sums: Vec<f32>,
}

impl TokenSummer<'_> {
    /// Returns the number of tokens.
    fn run(&mut self, text: &[u8], mut visit: impl FnMut(Trace)) -> usize {
        let Self { resources, lists, words, sums } = self;
        let mut seen = 0;
        sums.fill(0.0);
        let mut add = |column: usize, token, share| {
            sums[column] += share;
            visit(Trace { column: column as u32, token, share });
        };
        words.for_each_line(text, |tokens| {
            if let Some(lists) = lists {
                resources.lexicon.find(tokens, |list, at| {
                    for column in lists.iter().positions(|&wanted| wanted == list) {
                        add(column, seen + at, 1.0);
                    }
                });
            } else {
                for (at, token) in tokens.iter().enumerate() {
                    let Some(vector) = resources.vector(token) else { continue };
                    for (column, &value) in vector.iter().enumerate() {
                        add(column, seen + at, value);
                    }
                }
            }
            seen += tokens.len();
        });
        seen
    }
}

impl BlockReader<'_> {
    /// Appends the cells of a document. A list's value is the root of its share of the tokens.
    pub fn read(&mut self, text: &[u8], cells: &mut Vec<Cell>) {
        match self {
            Self::Ngrams(counter) => counter.count(text, cells),
            Self::Tokens(summer) => {
                let tokens = summer.run(text, drop) as f32;
                for (column, &sum) in (0..).zip(&summer.sums) {
                    if sum != 0.0 {
                        let mean = sum / tokens;
                        cells.push((column, if summer.lists.is_some() { mean.sqrt() } else { mean }));
                    }
                }
            }
        }
    }

    /// After [`read`](Self::read), the counts of the word lists.
    pub fn list_counts(&self) -> &[f32] {
        match self {
            Self::Tokens(summer) if summer.lists.is_some() => &summer.sums,
            _ => &[],
        }
    }

    pub fn trace(&mut self, spans: &Spans) -> Vec<Trace> {
        match self {
            Self::Ngrams(counter) => counter.trace(spans),
            Self::Tokens(summer) => {
                let mut traces = Vec::new();
                summer.run(spans.text.as_bytes(), |trace| traces.push(trace));
                traces
            }
        }
    }
}
