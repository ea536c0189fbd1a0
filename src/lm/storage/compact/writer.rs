//! Writes a tree as a compact table.

use std::sync::Arc;

use itertools::Itertools;

use super::backoffs::Backoffs;
use super::level::SavedLevel;
use super::quantise::{NO_BACKOFF, Quantiser};
use super::sequence::SequenceWriter;
use super::table::SavedCompact;
use crate::error::Result;
use crate::lm::pipeline::packed::bits_for;
use crate::lm::pipeline::tree::{Node, Tree, Walk};
use crate::lm::pipeline::trie_order::{Direction, Payloads, Record, TrieOrder};
use crate::store::{ModelWriter, Scratch, SpillWriter};
use crate::text::{END, Interner, MARKS, Transducer};

/// A payload has the code of a weight in its low bits. Above them a probability has its suffix's rank plus one. So a
/// back-off comes just before the probability of the same n-gram. One of 0 is left out.
const CODE_BITS: u32 = u8::BITS;

/// The tree must have words.
pub(crate) fn write<T: Walk>(
    tree: Tree<T>,
    symbols: Interner,
    file: &ModelWriter,
    scratch: &Arc<Scratch>,
) -> Result<SavedCompact> {
    let ngrams = tree.counts.ngrams.clone();
    let root = tree.walk.root();
    let has_end = root.listed().any(|(word, _)| word == END);
    let ids = likeliest_first(root, symbols.len());
    let words = root.listed().map(|(word, _)| word).filter(|&word| word as usize >= MARKS.len());
    let transduce = || Transducer::build(words.map(|word| (symbols.symbol(word), ids[word as usize])));
    let (transducer, quantisers) = rayon::join(transduce, || Quantiser::for_each_order(&tree));
    drop(symbols);
    let vocabulary = file.section(&transducer)?;
    let quantisers = quantisers?;

    let root_ranks = root.successors.iter().map(|successor| ids[successor.word as usize]).collect();
    let coder = Coder { quantisers: &quantisers, root_ranks, has_end };
    let mut writer = TableWriter::new(ngrams.len(), scratch);
    let order = TrieOrder { direction: Direction::Forwards, ids: &ids, payload_bits: bits_for(ids.len()) + CODE_BITS };
    order.sort(
        tree,
        scratch,
        || Ranks { by_length: vec![Vec::new(); ngrams.len()], sorted: Vec::new() },
        |ranks, length, node, payloads| coder.describe(ranks, length, node, payloads),
        |records| records.iter().for_each(|record| writer.add(record)),
    )?;
    Ok(SavedCompact { levels: writer.finish(&quantisers, file, scratch)?, ngrams, vocabulary, has_end })
}

/// The table's id for each of the tree's. Likely words then have low ranks everywhere.
fn likeliest_first(root: &Node, symbols: usize) -> Vec<u32> {
    let ordinary = root.listed().filter(|&(word, _)| word as usize >= MARKS.len());
    let sorted = ordinary.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(word, _)| word);
    let mut ids = vec![0; symbols];
    for (word, id) in (0..MARKS.len() as u32).chain(sorted).zip(0..) {
        ids[word as usize] = id;
    }
    ids
}

/// Turns nodes into ranks and codes.
struct Coder<'a> {
    /// By order less one.
    quantisers: &'a [Quantiser],
    root_ranks: Vec<u32>,
    has_end: bool,
}

/// What one thread remembers of the context in hand and of its suffixes.
struct Ranks {
    /// By length, the rank of each successor among those that are listed. The root's are shared.
    by_length: Vec<Vec<u32>>,
    /// The rank of each listed successor's suffix, with its own index.
    sorted: Vec<(u32, u32)>,
}

impl Coder<'_> {
    fn describe(&self, ranks: &mut Ranks, length: usize, node: &Node, payloads: &mut Payloads) {
        let Ranks { by_length, sorted } = ranks;
        let suffix_ranks = if length <= 1 { &self.root_ranks } else { &by_length[length - 1] };
        sorted.clear();
        for (successor, index) in node.successors.iter().zip(0..).filter(|(successor, _)| successor.listed) {
            let suffix_rank = if length == 0 { 0 } else { suffix_ranks[successor.suffix as usize] };
            let code = self.quantisers[length].probability_code(successor.weight);
            payloads.successors.push((successor.word, probability_payload(suffix_rank, code)));
            sorted.push((suffix_rank, index));
        }
        if length == 0 {
            if !self.has_end {
                payloads.successors.push((END, probability_payload(0, 0)));
            }
            return;
        }
        let backoff = self.quantisers[length - 1].backoff_code(node.only_backoff());
        payloads.context = (backoff != NO_BACKOFF).then_some(backoff.into());
        if length + 1 < by_length.len() {
            sorted.sort_unstable();
            by_length[length].resize(node.successors.len(), 0);
            for (&(_, index), rank) in sorted.iter().zip(0..) {
                by_length[length][index as usize] = rank;
            }
        }
    }
}

fn probability_payload(suffix_rank: u32, code: u8) -> u64 {
    (u64::from(suffix_rank) + 1) << CODE_BITS | u64::from(code)
}

/// Takes records depth first.
struct TableWriter {
    /// By order less one.
    levels: Vec<LevelWriter>,
    /// That of the next n-gram.
    backoff: u8,
}

struct LevelWriter {
    probabilities: SpillWriter<u8>,
    backoffs: SpillWriter<u8>,
    ranks: SequenceWriter,
    children: SequenceWriter,
    count: u64,
    /// The last number among the ranks, and the last before the children of the context in hand.
    last_number: u64,
    origin: u64,
}

impl TableWriter {
    fn new(order: usize, scratch: &Arc<Scratch>) -> Self {
        let new_level = |_| LevelWriter {
            probabilities: SpillWriter::new(scratch),
            backoffs: SpillWriter::new(scratch),
            ranks: SequenceWriter::new(scratch),
            children: SequenceWriter::new(scratch),
            count: 0,
            last_number: 0,
            origin: 0,
        };
        let mut levels = (0..order).map(new_level).collect_vec();
        levels[1..].iter_mut().for_each(|level| level.ranks.push(0));
        Self { levels, backoff: NO_BACKOFF }
    }

    #[inline(always)]
    fn add(&mut self, record: &Record) {
        let (rank_plus_one, code) = (record.payload >> CODE_BITS, record.payload as u8);
        if rank_plus_one == 0 {
            self.backoff = code;
            return;
        }
        let [level, longer @ ..] = &mut self.levels[record.length as usize - 1..] else { return };
        level.probabilities.push(code);
        if record.length > 1 {
            level.last_number = level.origin + rank_plus_one;
            level.ranks.push(level.last_number);
        }
        if let Some(longer) = longer.first_mut() {
            level.backoffs.push(std::mem::replace(&mut self.backoff, NO_BACKOFF));
            level.children.push(level.count + longer.count);
            longer.origin = longer.last_number;
        }
        level.count += 1;
    }

    fn finish(self, quantisers: &[Quantiser], file: &ModelWriter, scratch: &Arc<Scratch>) -> Result<Vec<SavedLevel>> {
        let counts = self.levels.iter().map(|level| level.count).collect_vec();
        let finish = |(index, mut level): (usize, LevelWriter)| {
            if let Some(longer) = counts.get(index + 1) {
                level.children.push(level.count + longer);
            }
            Ok(SavedLevel {
                values: file.section(&quantisers[index].values())?,
                probabilities: file.section_of_buffers(&[level.probabilities.finish()?])?,
                ranks: level.ranks.finish(file)?,
                children: level.children.finish(file)?,
                backoffs: Backoffs::write(&level.backoffs.finish()?, file, scratch)?,
            })
        };
        self.levels.into_iter().enumerate().map(finish).collect()
    }
}
