//! Columns, back to a tree and then to a table.

use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::{COLUMNS, Column, PackedMulticlass, Usual};
use crate::error::{Error, Result, ensure};
use crate::lm::MAX_ORDER;
use crate::lm::multiclass::MulticlassModel;
use crate::lm::multiclass::writer::{self, Extras};
use crate::lm::pipeline::counts::ModelCounts;
use crate::lm::pipeline::tree::{Node, Successor, Tree, Walk};
use crate::store::{Limits, ModelFile, ModelWriter, Scratch};
use crate::text::{Interner, MARKS};

impl PackedMulticlass {
    /// The models of so many classes, in memory.
    pub fn unpack(&self, file: &ModelFile, classes: usize) -> Result<MulticlassModel> {
        let damaged = || file.damaged("its language models cannot be unpacked");
        ensure!((1..=MAX_ORDER).contains(&self.ngrams.len()), damaged());
        let columns: Vec<_> = self.columns.iter().map(|&column| file.decompressed(column)).try_collect()?;
        let mut reader = Reader {
            columns: Columns(std::array::from_fn(|column| &columns[column][..])),
            usual: Usual::for_tree(self.ngrams.len(), classes),
            symbols: self.symbols,
            last_word: 0,
        };
        let symbols = reader.columns.symbols(self.symbols).ok_or_else(damaged)?;
        let base = reader.columns.next(Column::Base).ok_or_else(damaged)?;
        let mut root = Node::default();
        reader
            .columns
            .next::<usize>(Column::Contexts)
            .and_then(|_| reader.read(0, &mut root, None))
            .ok_or_else(damaged)?;
        root.index_successors(self.symbols);

        let walk = Unpacker { root, reader, error: damaged() };
        let tree = Tree { counts: walk.count()?, classes, walk, shards: vec![(0, ())], workers: 1 };
        let Self { preprocessing, fallbacks, scores_unknown, .. } = self.clone();
        let extras = Extras { preprocessing, symbols: &symbols, base, fallbacks, scores_unknown };
        let scratch = Scratch::new(&Limits::default())?;
        let unpacked = ModelWriter::in_memory(&scratch);
        let saved = writer::write(tree, extras, &unpacked, &scratch)?;
        MulticlassModel::open(&unpacked.finish("unpacked", &())?, saved, classes)
    }
}

/// What is left of each. Here and below, nothing is given for damaged ones.
#[derive(Clone)]
struct Columns<'a>([&'a [u8]; COLUMNS]);

impl Columns<'_> {
    #[inline(always)]
    fn next<T: DeserializeOwned>(&mut self, column: Column) -> Option<T> {
        let value;
        (value, self.0[column as usize]) = postcard::take_from_bytes(self.0[column as usize]).ok()?;
        Some(value)
    }

    /// The next of a rising list.
    #[inline(always)]
    fn step(&mut self, column: Column, last: &mut u32) -> Option<u32> {
        *last = last.checked_add(self.next(column)?)?;
        Some(*last)
    }

    fn symbols(&mut self, count: usize) -> Option<Interner> {
        let mut symbols = Interner::new();
        let mut symbol = Vec::new();
        for _ in 0..count.checked_sub(MARKS.len())? {
            symbol.truncate(self.next(Column::SharedBytes)?);
            let own = self.next(Column::OwnBytes)?;
            symbol.extend_from_slice(self.0[Column::Spellings as usize].split_off(..own)?);
            symbols.append(&symbol);
        }
        symbols.ordinary().is_sorted_by(|a, b| a < b).then_some(symbols)
    }
}

#[derive(Clone)]
struct Reader<'a> {
    columns: Columns<'a>,
    usual: Vec<Vec<[Usual; 2]>>,
    symbols: usize,
    /// That of the last context of one word.
    last_word: u32,
}

impl Reader<'_> {
    /// Reads a context whose length has been read.
    fn read(&mut self, length: usize, node: &mut Node, parent: Option<&Node>) -> Option<()> {
        let Self { columns, usual, symbols, last_word } = self;
        let usual = usual.get_mut(length)?;
        let is_symbol = |&word: &u32| (word as usize) < *symbols;
        if length == 1 {
            node.word = columns.step(Column::Contexts, last_word).filter(is_symbol)?;
        }
        let (classes, words): (usize, usize) = columns.next(Column::Contexts)?;
        node.backoffs.clear();
        let mut class = 0;
        for _ in 0..classes {
            let [backoffs, _] = usual.get_mut(columns.step(Column::ContextClasses, &mut class)? as usize)?;
            node.backoffs.push((class, backoffs.decode(columns.next(Column::Backoffs)?)));
        }
        node.successors.clear();
        let mut last_word = 0;
        for _ in 0..words {
            let word = columns.step(Column::Words, &mut last_word).filter(is_symbol)?;
            let mut place = 0;
            for _ in 0..columns.next::<usize>(Column::ClassCounts)? {
                columns.step(Column::ClassPlaces, &mut place)?;
                let class = if length == 0 { place } else { node.backoffs.get(place as usize)?.0 };
                let [_, weights] = usual.get_mut(class as usize)?;
                let weight = weights.decode(columns.next(Column::Weights)?);
                let (suffix, _) = parent.map_or(Some((0, 0.0)), |parent| parent.find::<true>(word, class))?;
                node.successors.push(Successor { word, class, weight, probability: 0.0, suffix, listed: true });
            }
        }
        Some(())
    }
}

/// The tree, as one shard.
struct Unpacker<'a> {
    root: Node,
    /// It stands just after the root.
    reader: Reader<'a>,
    error: Error,
}

impl Unpacker<'_> {
    fn count(&self) -> Result<ModelCounts> {
        let order = self.reader.usual.len();
        let mut ngrams = vec![0; order];
        let mut contexts = vec![vec![0; self.reader.symbols]; order - 1];
        let mut last_word = 0;
        ngrams[0] = self.root.distinct_words();
        self.walk(&(), &mut Vec::new(), |length, node| {
            last_word = if length == 1 { node.word } else { last_word };
            ngrams[length] += node.distinct_words();
            contexts[length - 1][last_word as usize] += 1;
        })?;
        ModelCounts::new(self.reader.symbols, ngrams, contexts)
    }
}

impl Walk for Unpacker<'_> {
    type Shard = ();
    /// By length of context, less one.
    type Path = Vec<Node>;

    fn root(&self) -> &Node {
        &self.root
    }

    fn walk(&self, (): &(), path: &mut Vec<Node>, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        let mut reader = self.reader.clone();
        path.resize_with(reader.usual.len() - 1, Node::default);
        let mut last_length = 0;
        while let Some(length) = reader.columns.next::<usize>(Column::Contexts) {
            ensure!((1..=path.len().min(last_length + 1)).contains(&length), self.error.clone());
            let (shorter, rest) = path.split_at_mut(length - 1);
            if length > last_length
                && let Some(parent) = shorter.last_mut()
            {
                parent.index_successors(reader.symbols);
            }
            let parent = shorter.last().unwrap_or(&self.root);
            reader.read(length, &mut rest[0], Some(parent)).ok_or_else(|| self.error.clone())?;
            visit(length, &rest[0]);
            last_length = length;
        }
        Ok(())
    }
}
