//! A tree of several classes, to columns.

use itertools::Itertools;
use serde::Serialize;

use super::{COLUMNS, Column, PackedMulticlass, Usual};
use crate::error::Result;
use crate::lm::multiclass::MulticlassEstimator;
use crate::lm::multiclass::writer::Extras;
use crate::lm::pipeline::tree::{self, Branch, Node, Tree, Walk};
use crate::store::{ModelWriter, Section};
use crate::text::Interner;

impl MulticlassEstimator {
    /// Writes the models of all the text into `file`.
    pub fn pack(&self, file: &ModelWriter) -> Result<PackedMulticlass> {
        let tree = self.count(None, true)?;
        let Extras { preprocessing, symbols, base, fallbacks, scores_unknown } = self.extras(&tree);
        let Tree { counts, classes, walk, shards, .. } = tree;
        let mut packer = Packer {
            columns: Columns::default(),
            usual: Usual::for_tree(counts.order(), classes),
            places: (0..classes as u32).collect(),
            backoffs: Vec::new(),
            last_word: 0,
        };
        packer.columns.add_symbols(symbols);
        packer.columns.push(Column::Base, &base);
        packer.add(0, walk.root());
        let add = |packer: &mut &mut Packer, branch: Branch<_>| {
            branch.for_each_dyn(&mut |length, node| packer.add(length, node))
        };
        tree::walk_shards(&walk, shards, &mut [&mut packer], add, Ok)?;
        let columns = packer.columns.write(file)?;
        let symbols = symbols.len();
        Ok(PackedMulticlass { preprocessing, ngrams: counts.ngrams, fallbacks, scores_unknown, symbols, columns })
    }
}

#[derive(Default)]
struct Columns([Vec<u8>; COLUMNS]);

impl Columns {
    #[inline(always)]
    fn push(&mut self, column: Column, value: impl Serialize) {
        let bytes = &mut self.0[column as usize];
        *bytes = postcard::to_extend(&value, std::mem::take(bytes)).expect("numbers are plain data");
    }

    fn add_symbols(&mut self, symbols: &Interner) {
        let mut last: &[u8] = &[];
        for symbol in symbols.ordinary() {
            let shared = symbol.iter().zip(last).take_while(|(a, b)| a == b).count();
            self.push(Column::SharedBytes, shared);
            self.push(Column::OwnBytes, symbol.len() - shared);
            self.0[Column::Spellings as usize].extend_from_slice(&symbol[shared..]);
            last = symbol;
        }
    }

    fn write(self, file: &ModelWriter) -> Result<[Section; COLUMNS]> {
        let sections: Vec<_> = self.0.iter().map(|column| file.compressed(column)).try_collect()?;
        Ok(sections.try_into().expect("each column has a section"))
    }
}

struct Packer {
    columns: Columns,
    usual: Vec<Vec<[Usual; 2]>>,
    /// By class, its place among those of the context in hand. For the root that is the class itself.
    places: Vec<u32>,
    backoffs: Vec<(u32, f32)>,
    /// That of the last context of one word.
    last_word: u32,
}

impl Packer {
    fn add(&mut self, length: usize, node: &Node) {
        let Self { columns, usual, places, backoffs, last_word } = self;
        let usual = &mut usual[length];
        let words = || node.successors.chunk_by(|a, b| a.word == b.word).filter(|classes| classes[0].listed);
        columns.push(Column::Contexts, length);
        if length == 1 {
            columns.push(Column::Contexts, step(last_word, node.word));
        }
        columns.push(Column::Contexts, (node.backoffs.len(), words().count()));

        backoffs.clone_from(&node.backoffs);
        backoffs.sort_unstable_by_key(|&(class, _)| class);
        let mut last_class = 0;
        for (&(class, backoff), place) in backoffs.iter().zip(0..) {
            columns.push(Column::ContextClasses, step(&mut last_class, class));
            columns.push(Column::Backoffs, usual[class as usize][0].encode(backoff));
            if length > 0 {
                places[class as usize] = place;
            }
        }

        let mut last_word = 0;
        for successors in words() {
            columns.push(Column::Words, step(&mut last_word, successors[0].word));
            columns.push(Column::ClassCounts, successors.len());
            let mut last_place = 0;
            for successor in successors {
                let class = successor.class as usize;
                columns.push(Column::ClassPlaces, step(&mut last_place, places[class]));
                columns.push(Column::Weights, usual[class][1].encode(successor.weight));
            }
        }
    }
}

/// How far a rising list goes from `last`, which becomes `next`.
fn step(last: &mut u32, next: u32) -> u32 {
    next - std::mem::replace(last, next)
}
