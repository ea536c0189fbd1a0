//! Writes a trie, with the bytes that KenLM gives.

use std::io::{Read, Write};
use std::sync::Arc;

use itertools::Itertools;

use super::quantise::Quantiser;
use super::shape::{POINTER_VERSION, QUANTISATION_VERSION, Shape, pointer_table_margins};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::arpa;
use crate::lm::pipeline::import::{ImportSettings, Imported, import};
use crate::lm::pipeline::source::Source;
use crate::lm::pipeline::tree::{Node, Walk};
use crate::lm::pipeline::trie_order::{Direction, Payloads, Record, TrieOrder};
use crate::lm::storage::bits::{BitWriter, mask};
use crate::lm::storage::kenlm::format::{KenlmFormat, TrieFormat};
use crate::lm::storage::kenlm::{BackoffBits, SIGN, hash_word, header};
use crate::store::{Scratch, SpillBuffer, SpillWriter};
use crate::text::{Interner, UNKNOWN};

/// A payload is a weight as the file has it, and this bit if it is a probability. So a back-off comes just before the
/// probability of the same n-gram. One that would be that of a dead end is left out.
const IS_PROBABILITY: u64 = 1 << 32;
const PAYLOAD_BITS: u32 = 33;

/// Returns warnings.
pub(crate) fn write(
    source: Source,
    (format, trie): (&KenlmFormat, TrieFormat),
    settings: &ImportSettings,
    scratch: &Arc<Scratch>,
    out: &mut dyn Write,
) -> Result<Vec<Message>> {
    let lacks_unknown = source.unigrams[UNKNOWN as usize].is_none();
    let Imported { tree, symbols, warnings } = import(vec![source], settings, scratch)?;
    let counts = tree.counts.ngrams.clone();
    let (ids, words) = in_hash_order(&symbols, tree.walk.root())?;
    let quantisers = trie.quantisation.map(|bits| Quantiser::for_each_order(&tree, bits, scratch)).transpose()?;
    let coder = Coder { quantisers: quantisers.unwrap_or_default(), lacks_unknown };

    let mut writer = TrieWriter::new(trie, &counts, scratch);
    let order = TrieOrder { direction: Direction::Backwards, ids: &ids, payload_bits: PAYLOAD_BITS };
    let describe = |(): &mut (), length, node: &Node, payloads: &mut Payloads| coder.describe(length, node, payloads);
    order.sort(tree, scratch, || (), describe, |records| records.iter().for_each(|record| writer.add(record)))?;

    let mut front = Vec::from((words.len() as u64 - 1).to_le_bytes());
    front.extend(words[1..].iter().map(|word| hash_word(word)).chain([0]).flat_map(u64::to_le_bytes));
    if let Some(bits) = trie.quantisation {
        front.extend([QUANTISATION_VERSION, bits.probability_bits, bits.backoff_bits, 0, 0, 0, 0, 0]);
        front.extend(coder.quantisers.iter().flat_map(Quantiser::values).flat_map(|value| value.to_le_bytes()));
    }
    let offset = header::write(format, &counts, out)? + front.len();
    out.write_all(&front)?;
    writer.finish(offset, out)?;
    header::write_words(format, &words, out)?;
    Ok(warnings)
}

/// KenLM's id for each of ours, and the words by those.
fn in_hash_order(symbols: &Interner, root: &Node) -> Result<(Vec<u32>, Vec<Vec<u8>>)> {
    let key = |word: u32, spelling: &[u8]| (word != UNKNOWN).then(|| hash_word(spelling));
    let spelled = root.listed().map(|(word, _)| (word, arpa::spell(symbols, word)));
    let sorted = spelled.map(|(word, spelling)| (key(word, &spelling), word, spelling)).sorted_unstable().collect_vec();
    ensure!(
        sorted.iter().tuple_windows().all(|(a, b)| a.0 != b.0),
        Error::input("two words have the same hash, so a KenLM trie cannot tell them apart")
    );
    let mut ids = vec![0; symbols.len()];
    for (&(_, word, _), id) in sorted.iter().zip(0..) {
        ids[word as usize] = id;
    }
    Ok((ids, sorted.into_iter().map(|(.., spelling)| spelling).collect()))
}

/// Turns weights into what the file has.
struct Coder {
    /// From order 2 up, or empty.
    quantisers: Vec<Quantiser>,
    lacks_unknown: bool,
}

impl Coder {
    fn quantiser(&self, order: usize) -> Option<&Quantiser> {
        self.quantisers.get(order.checked_sub(2)?)
    }

    fn describe(&self, length: usize, node: &Node, payloads: &mut Payloads) {
        let quantiser = self.quantiser(length + 1);
        for (word, log10) in node.listed() {
            let code = match quantiser {
                Some(quantiser) => quantiser.probability_code(log10),
                None if length == 0 => log10.to_bits(),
                None => log10.to_bits() & !SIGN,
            };
            payloads.successors.push((word, IS_PROBABILITY | u64::from(code)));
        }
        let is_added = self.lacks_unknown && length == 1 && node.word == UNKNOWN;
        let backoff = BackoffBits::new(node.only_backoff(), is_added || !payloads.successors.is_empty());
        if length > 0 && backoff != BackoffBits::DEAD_END {
            let code = self.quantiser(length).map_or(backoff.0, |quantiser| quantiser.backoff_code(backoff));
            payloads.context = Some(code.into());
        }
    }
}

/// Takes records depth first.
struct TrieWriter {
    format: TrieFormat,
    unigrams: Vec<[u64; 2]>,
    /// From order 2 up.
    levels: Vec<LevelWriter>,
    /// That of the next n-gram, if it has one.
    backoff: Option<u64>,
}

impl TrieWriter {
    fn new(format: TrieFormat, counts: &[u64], scratch: &Arc<Scratch>) -> Self {
        let new_level = |order| LevelWriter {
            shape: Shape::new(format, counts, order),
            entries: BitWriter::new(scratch),
            count: 0,
            pointer_table: SpillWriter::new(scratch),
        };
        Self { format, unigrams: Vec::new(), levels: (2..=counts.len()).map(new_level).collect(), backoff: None }
    }

    #[inline(always)]
    fn add(&mut self, record: &Record) {
        if record.payload & IS_PROBABILITY == 0 {
            self.backoff = Some(record.payload);
            return;
        }
        let probability = record.payload & !IS_PROBABILITY;
        let order = record.length as usize;
        let is_quantised = order > 1 && self.format.quantisation.is_some();
        let dead_end = if is_quantised { 0 } else { BackoffBits::DEAD_END.0.into() };
        let backoff = self.backoff.take().unwrap_or(dead_end);
        let first_child = self.levels.get(order - 1).map_or(0, |longer| longer.count);
        match order.checked_sub(2) {
            Some(level) => self.levels[level].add(record.word, probability, backoff, first_child),
            None => self.unigrams.push([probability | backoff << 32, first_child]),
        }
    }

    /// `offset` is where in the file the unigrams start.
    fn finish(mut self, mut offset: usize, out: &mut dyn Write) -> Result<()> {
        let counts = self.levels.iter().map(|level| level.count).collect_vec();
        self.unigrams.extend([[0, counts[0]], [0, 0]]);
        for number in self.unigrams.as_flattened() {
            out.write_all(&number.to_le_bytes())?;
        }
        offset += size_of_val(&self.unigrams[..]);
        for (mut level, &longer) in self.levels.into_iter().zip(counts[1..].iter().chain(&[0])) {
            // The entry that holds the last pointer.
            level.add(0, 0, 0, longer);
            if let Some(bits) = self.format.pointer_bits.filter(|_| level.shape.pointer_table > 0) {
                let (before, after) = pointer_table_margins(offset);
                let table = level.pointer_table.finish()?;
                out.write_all(&[&[POINTER_VERSION, bits][..], &vec![0; before - 2]].concat())?;
                offset += before + write_exactly(&table, table.bytes() + after, out)?;
            }
            offset += write_exactly(&level.entries.finish()?, level.shape.bytes() as usize, out)?;
        }
        Ok(())
    }
}

/// Writes so many bytes of a buffer that goes on with zeros, and returns that number.
fn write_exactly(buffer: &SpillBuffer, bytes: usize, out: &mut dyn Write) -> Result<usize> {
    let mut left = bytes;
    for page in buffer.pages::<u8>() {
        let page = page?;
        let part = &page[..left.min(page.len())];
        out.write_all(part)?;
        left -= part.len();
    }
    std::io::copy(&mut std::io::repeat(0).take(left as u64), out)?;
    Ok(bytes)
}

struct LevelWriter {
    shape: Shape,
    entries: BitWriter,
    count: u64,
    pointer_table: SpillWriter<[u8; 8]>,
}

impl LevelWriter {
    #[inline(always)]
    fn add(&mut self, word: u32, probability: u64, backoff: u64, first_child: u64) {
        let Shape { word_bits, pointer, .. } = self.shape;
        let backoff = backoff & mask(self.shape.backoff.bits);
        let weights = probability << (self.shape.probability.offset - word_bits)
            | backoff << (self.shape.backoff.offset - word_bits);
        self.entries.write(word.into(), word_bits);
        self.entries.write(weights, pointer.offset - word_bits);
        self.entries.write(first_child & mask(pointer.bits), pointer.bits);
        while self.pointer_table.len() as u64 <= first_child >> pointer.bits {
            self.pointer_table.push(self.count.to_le_bytes());
        }
        self.count += 1;
    }
}
