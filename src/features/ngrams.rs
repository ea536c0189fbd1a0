//! Counts of the n-grams of a view.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::dictionary::{Dictionary, Key, MISSING, ROOT};
use crate::corpus::Batches;
use crate::error::Result;
use crate::learn::matrix::{Cell, Matrix};
use crate::lm::Order;
use crate::resources::{Resources, Rewriter, View};
use crate::text::{BEGIN, Deferred, END, Encoder, Interner, Resolve, SPACE, Spans, Symbols, WordIndex};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Weighting {
    Count,
    Binary,
    /// The three kinds of TF-IDF are scaled to length 1.
    #[default]
    Tfidf,
    LogTfidf,
    BinaryTfidf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct NgramPlan {
    pub view: View,
    /// The shortest and the longest.
    pub orders: [Order; 2],
    #[serde(default)]
    pub lowercase: bool,
    /// Whether character n-grams stay within one word and the gaps around it.
    #[serde(default)]
    within_words: bool,
    #[serde(default)]
    pub weighting: Weighting,
    /// N-grams in fewer training documents are left out.
    #[serde(default)]
    pub min_documents: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ngrams {
    pub plan: NgramPlan,
    symbols: Symbols,
    /// The numbers of n-grams are their columns. Those below the lowest order stay empty.
    dictionary: Dictionary,
}

/// A token's part in a column's value, in proportion to its share.
pub(crate) struct Trace {
    pub column: u32,
    pub token: usize,
    pub share: f32,
}

/// Cuts documents into runs of symbols, and finds the n-grams in them an order at a time.
struct NgramFinder<'a, R> {
    plan: &'a NgramPlan,
    rewriter: Rewriter<'a>,
    encoder: Encoder<R>,
    ids: Vec<u32>,
    /// Each symbol with its position in `ids`. [`MISSING`] parts the runs.
    symbols: Vec<(u32, u32)>,
    /// The n-grams that can grow: the key of each, and the index of its last symbol.
    growing: Vec<(Key, u32)>,
    found: Vec<u32>,
}

/// A dictionary that is being filled or one that is finished.
trait Numbering {
    fn prefetch(&self, key: Key);
    fn number(&mut self, key: Key) -> u32;
}

impl Numbering for &mut Dictionary {
    fn prefetch(&self, key: Key) {
        Dictionary::prefetch(self, key);
    }

    #[inline(always)]
    fn number(&mut self, key: Key) -> u32 {
        self.add(key)
    }
}

impl Numbering for &Dictionary {
    fn prefetch(&self, key: Key) {
        Dictionary::prefetch(self, key);
    }

    #[inline(always)]
    fn number(&mut self, key: Key) -> u32 {
        self.find(key)
    }
}

impl<'a, R: Resolve> NgramFinder<'a, R> {
    fn new(plan: &'a NgramPlan, resources: &'a Resources, resolver: R) -> Self {
        let rewriter = Rewriter::new(plan.view, resources);
        let encoder = Encoder::new(&plan.view.preprocessing(plan.lowercase), resolver);
        Self { plan, rewriter, encoder, ids: Vec::new(), symbols: Vec::new(), growing: Vec::new(), found: Vec::new() }
    }

    fn encode(&mut self, text: &[u8]) {
        self.ids.clear();
        self.encoder.document(&self.rewriter.text(text), &mut self.ids);
        self.encoder.settle(&mut self.ids);
        let gap = (self.plan.view == View::Char).then(|| self.encoder.resolver.id(SPACE));
        self.symbols.clear();
        for (position, &id) in (0..).zip(&self.ids) {
            let is_empty_line = || self.ids[position as usize - usize::from(id == END)..].starts_with(&[BEGIN, END]);
            // A line of characters has a gap at each end, as each word has.
            let symbols: &[u32] = match (id, gap) {
                (BEGIN | END, _) if is_empty_line() => &[],
                (BEGIN, Some(gap)) => &[gap],
                (BEGIN, None) => &[],
                (END, Some(gap)) => &[gap, MISSING],
                (END, None) => &[MISSING],
                (_, Some(gap)) if id == gap && self.plan.within_words => &[gap, MISSING, gap],
                _ => &[id],
            };
            self.symbols.extend(symbols.iter().map(|&symbol| (symbol, position)));
        }
    }

    /// Appends a cell for each distinct n-gram, and shows `visit` each occurrence with its symbols.
    fn count(
        &mut self,
        text: &[u8],
        mut numbers: impl Numbering,
        cells: &mut Vec<Cell>,
        mut visit: impl FnMut(u32, Range<usize>),
    ) {
        self.encode(text);
        let Self { symbols, growing, found, .. } = self;
        let [shortest, longest] = self.plan.orders.map(Order::get);
        growing.clear();
        for (index, &(symbol, _)) in (0..).zip(symbols.iter()) {
            if symbol != MISSING {
                growing.push(([ROOT, symbol], index));
            }
        }
        found.clear();
        for order in 1..=longest {
            let mut kept = 0;
            for index in 0..growing.len() {
                let (key, last) = growing[index];
                let number = numbers.number(key);
                let next = symbols[last as usize + 1].0;
                if number != MISSING && order >= shortest {
                    found.push(number);
                    visit(number, last as usize + 1 - order..last as usize + 1);
                }
                if number != MISSING && next != MISSING && order < longest {
                    numbers.prefetch([number, next]);
                    growing[kept] = ([number, next], last + 1);
                    kept += 1;
                }
            }
            growing.truncate(kept);
        }
        found.sort_unstable();
        cells.extend(found.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f32)));
    }
}

impl Ngrams {
    /// Also returns the counts of each document.
    pub fn learn(plan: NgramPlan, resources: &Resources, corpus: impl Batches) -> Result<(Self, Matrix)> {
        let mut finder = NgramFinder::new(&plan, resources, Interner::new().cached());
        let mut dictionary = Dictionary::from(Vec::new());
        let mut counts = Matrix::default();
        for batch in corpus {
            for text in batch?.texts() {
                finder.count(text, &mut dictionary, &mut counts.cells, |_, _| {});
                counts.end_row();
            }
        }
        if plan.min_documents > 1 {
            (dictionary, counts) = without_rare(&dictionary, &counts, plan.min_documents);
        }
        counts.columns = dictionary.keys.len();
        let symbols = Symbols::from(finder.encoder.resolver.interner);
        Ok((Self { plan, symbols, dictionary }, counts))
    }

    pub fn columns(&self) -> usize {
        self.dictionary.keys.len()
    }

    pub fn name(&self, column: u32) -> String {
        self.symbols.interner.spell(&self.dictionary.symbols(column), self.plan.view == View::Char)
    }

    pub fn counter<'a>(&'a self, resources: &'a Resources) -> NgramCounter<'a> {
        NgramCounter {
            finder: NgramFinder::new(&self.plan, resources, self.symbols.resolver()),
            dictionary: &self.dictionary,
        }
    }
}

fn without_rare(dictionary: &Dictionary, counts: &Matrix, min_documents: u32) -> (Dictionary, Matrix) {
    let mut documents = vec![0; dictionary.keys.len()];
    for &(column, _) in counts.cells.iter() {
        documents[column as usize] += 1;
    }
    // A prefix stays if any n-gram that extends it does.
    for (number, &[prefix, _]) in dictionary.keys.iter().enumerate().rev() {
        if prefix != ROOT {
            documents[prefix as usize] = documents[prefix as usize].max(documents[number]);
        }
    }
    let mut keys = Vec::new();
    let mut new_numbers = vec![MISSING; documents.len()];
    for (old, &[prefix, symbol]) in dictionary.keys.iter().enumerate() {
        if documents[old] >= min_documents {
            let new_prefix = if prefix == ROOT { ROOT } else { new_numbers[prefix as usize] };
            new_numbers[old] = keys.len() as u32;
            keys.push([new_prefix, symbol]);
        }
    }
    let mut kept = Matrix::default();
    for row in 0..counts.rows() {
        for &(column, count) in counts.row(row) {
            let new_column = new_numbers[column as usize];
            if new_column != MISSING {
                kept.cells.push((new_column, count));
            }
        }
        kept.end_row();
    }
    (keys.into(), kept)
}

pub(super) struct NgramCounter<'a> {
    finder: NgramFinder<'a, Deferred<WordIndex<'a>>>,
    dictionary: &'a Dictionary,
}

impl NgramCounter<'_> {
    pub fn count(&mut self, text: &[u8], cells: &mut Vec<Cell>) {
        self.finder.count(text, self.dictionary, cells, |_, _| {});
    }

    /// Each n-gram is shared evenly among its symbols.
    pub fn trace(&mut self, spans: &Spans) -> Vec<Trace> {
        let text = spans.text.as_bytes();
        let mut occurrences = Vec::new();
        let record = |column, symbols| occurrences.push((column, symbols));
        self.finder.count(text, self.dictionary, &mut Vec::new(), record);
        let NgramFinder { rewriter, encoder, symbols, .. } = &mut self.finder;
        let owners = encoder.owners(&rewriter.text(text), spans);
        let owners = rewriter.align(spans, owners);
        let mut traces = Vec::new();
        for (column, range) in occurrences {
            for &(_, position) in &symbols[range] {
                traces.push(Trace { column, token: owners[position as usize], share: 1.0 });
            }
        }
        traces
    }
}
