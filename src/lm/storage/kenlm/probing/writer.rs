//! Writes the probing layout. N-grams go in as their source lists them, which gives the bytes that KenLM gives.

use std::io::Write;

use itertools::Itertools;

use super::table::Table;
use super::{LONG, SHORT, extend};
use crate::error::{Error, Message, Result, ensure};
use crate::lm::arpa;
use crate::lm::pipeline::source::{NgramBlock, Sink, Source, Weights};
use crate::lm::storage::PREFETCH_DISTANCE;
use crate::lm::storage::kenlm::format::KenlmFormat;
use crate::lm::storage::kenlm::{BackoffBits, SIGN, hash_word, header};
use crate::parallel;
use crate::text::{BEGIN, UNKNOWN};

/// A table is made once one in this many of the n-grams that were promised have come, so that a wrong count in a small
/// file costs no memory.
const PROOF_SHARE: u64 = 32;

/// `unknown` is the log probability of `<unk>` if the source lacks it. Returns warnings.
pub(crate) fn write(source: Source, format: &KenlmFormat, unknown: f32, out: &mut dyn Write) -> Result<Vec<Message>> {
    let (ids, mut writer) = Writer::new(&source, format, unknown);
    let mut threads = parallel::per_thread(|| ());
    let mut sinks = threads.iter_mut().map(|sink| sink as &mut dyn Sink).collect_vec();
    let warnings = source.longer.read(&ids, &mut sinks, &mut |block| writer.add(block))?;
    writer.finish(out)?;
    Ok(warnings)
}

/// A log probability and a back-off. The probability's sign is cleared if the n-gram is the suffix of another.
type Values = [u32; 2];

struct Writer {
    name: String,
    format: KenlmFormat,
    /// By order. For the unigrams, it leaves out an `<unk>` that was added.
    counts: Vec<u64>,
    /// Both by KenLM's id.
    words: Vec<Vec<u8>>,
    unigrams: Vec<Values>,
    /// From order 2 up, as far as they have been made.
    tables: Vec<Table>,
    /// The blocks that wait for the next table.
    waiting: Vec<NgramBlock>,
    waiting_ngrams: u64,
}

impl Writer {
    /// Also returns KenLM's id for each of the source's.
    fn new(source: &Source, format: &KenlmFormat, unknown: f32) -> (Vec<u32>, Self) {
        let listed = source.unigram_order.iter().copied().filter(|&word| word != UNKNOWN);
        let added_begin = source.unigrams[BEGIN as usize].is_none().then_some(BEGIN);
        let words = [UNKNOWN].into_iter().chain(listed).chain(added_begin).collect_vec();
        let mut ids = vec![0; source.unigrams.len()];
        for (&word, id) in words.iter().zip(0..) {
            ids[word as usize] = id;
        }
        let unigram = |&word: &u32| match source.unigrams[word as usize] {
            Some(weights) => values(weights),
            None if word == UNKNOWN => [unknown.to_bits(), 0],
            None => values(Weights::ADDED_BEGIN),
        };
        let mut counts = source.counts.clone();
        counts[0] = words.len() as u64 - u64::from(source.unigrams[UNKNOWN as usize].is_none());
        let writer = Self {
            name: source.name.clone(),
            format: *format,
            counts,
            unigrams: words.iter().map(unigram).collect(),
            words: words.iter().map(|&word| arpa::spell(&source.symbols, word)).collect(),
            tables: Vec::new(),
            waiting: Vec::new(),
            waiting_ngrams: 0,
        };
        (ids, writer)
    }

    /// The order of the last table.
    fn open_order(&self) -> usize {
        self.tables.len() + 1
    }

    fn add(&mut self, block: NgramBlock) -> Result<()> {
        self.open_up_to(block.order - 1)?;
        if block.order == self.open_order() {
            return self.insert(&block);
        }
        let promised = self.counts[block.order - 1];
        self.waiting_ngrams += block.weights.len() as u64;
        self.waiting.push(block);
        if self.waiting_ngrams >= promised / PROOF_SHARE { self.open_next(promised) } else { Ok(()) }
    }

    /// For orders that have ended with too few n-grams to be believed.
    fn open_up_to(&mut self, order: usize) -> Result<()> {
        while self.open_order() < order {
            self.open_next(self.waiting_ngrams)?;
        }
        Ok(())
    }

    fn open_next(&mut self, count: u64) -> Result<()> {
        let slot_bytes = if self.open_order() + 1 == self.counts.len() { SHORT } else { LONG };
        self.tables.push(Table::new(count, self.format.multiplier, slot_bytes)?);
        self.waiting_ngrams = 0;
        std::mem::take(&mut self.waiting).iter().try_for_each(|block| self.insert(block))
    }

    fn insert(&mut self, block: &NgramBlock) -> Result<()> {
        let NgramBlock { order, words, weights } = block;
        let ngrams = || words.chunks_exact(*order);
        let is_top = *order == self.counts.len();
        self.for_each_key(ngrams(), |writer, index, words, key| {
            let [log10, backoff] = values(weights[index]);
            let values = [log10 | SIGN, if is_top { 0 } else { backoff }];
            let table = &mut writer.tables[order - 2];
            let slot = table.insert(key, values)?;
            ensure!(table.values(slot) == values, writer.conflict(words));
            Ok(())
        })?;
        let suffixes = ngrams().map(|words| &words[1..]);
        self.for_each_key(suffixes, |writer, _, words, key| writer.update(words, key, mark_as_suffix).map(drop))?;
        let contexts = ngrams().map(|words| &words[..order - 1]);
        self.for_each_key(contexts, |writer, _, words, key| writer.update(words, key, mark_as_context).map(drop))
    }

    /// Visits n-grams of one order with their indices and keys, and asks for the memory of each in good time.
    #[inline(always)]
    fn for_each_key<'a>(
        &mut self,
        ngrams: impl Iterator<Item = &'a [u32]>,
        mut visit: impl FnMut(&mut Self, usize, &[u32], u64) -> Result<()>,
    ) -> Result<()> {
        let keyed = ngrams.map(|words| (words, key(words))).collect_vec();
        for (index, &(words, key)) in keyed.iter().enumerate() {
            if let Some(&(_, ahead)) = keyed.get(index + PREFETCH_DISTANCE)
                && words.len() > 1
            {
                self.tables[words.len() - 2].prefetch(ahead);
            }
            visit(self, index, words, key)?;
        }
        Ok(())
    }

    /// Changes the values of an n-gram below the top order, and returns them as they were.
    #[inline(always)]
    fn update(&mut self, words: &[u32], key: u64, change: impl Fn(Values) -> Values) -> Result<Values> {
        if let [word] = *words {
            let unigram = &mut self.unigrams[word as usize];
            return Ok(std::mem::replace(unigram, change(*unigram)));
        }
        let slot = self.tables[words.len() - 2].find(key).or_else(|_| self.add_implied(words))?;
        let table = &mut self.tables[words.len() - 2];
        let values = table.values(slot);
        table.set_values(slot, change(values));
        Ok(values)
    }

    /// Adds an n-gram that pruning left out, with the probability that backing off gives. Returns its slot.
    #[cold]
    fn add_implied(&mut self, words: &[u32]) -> Result<usize> {
        let (suffix, context) = (&words[1..], &words[..words.len() - 1]);
        let [lower, _] = self.update(suffix, key(suffix), mark_as_suffix)?;
        let [_, backoff] = self.update(context, key(context), mark_as_context)?;
        let log10 = f32::from_bits(lower | SIGN) + f32::from_bits(backoff);
        self.tables[words.len() - 2].insert(key(words), [log10.to_bits() | SIGN, BackoffBits::DEAD_END.0])
    }

    #[cold]
    fn conflict(&self, words: &[u32]) -> Error {
        let ngram = words.iter().map(|&word| String::from_utf8_lossy(&self.words[word as usize])).join(" ");
        Source::conflict(&self.name, &ngram)
    }

    fn finish(mut self, out: &mut dyn Write) -> Result<()> {
        self.open_up_to(self.counts.len())?;
        for (table, count) in self.tables.iter_mut().zip(&mut self.counts[1..]) {
            table.finish()?;
            *count = table.count;
        }
        let mut vocabulary = Table::new(self.counts[0], self.format.multiplier, SHORT)?;
        for (word, id) in self.words.iter().zip(0..).skip(1) {
            vocabulary.insert(hash_word(word), [id, 0])?;
        }
        // There is always room for an added `<unk>`.
        self.unigrams.resize(self.counts[0] as usize + 1, [0, 0]);

        header::write(&self.format, &self.counts, out)?;
        let version_and_words = [0, self.words.len() as u32];
        out.write_all(version_and_words.map(u32::to_le_bytes).as_flattened())?;
        out.write_all(vocabulary.as_bytes())?;
        for value in self.unigrams.as_flattened() {
            out.write_all(&value.to_le_bytes())?;
        }
        for table in self.tables {
            // In pieces, so that the disk can start on the first.
            table.as_bytes().chunks(4 << 20).try_for_each(|piece| out.write_all(piece))?;
        }
        header::write_words(&self.format, &self.words, out)
    }
}

#[inline(always)]
fn key(words: &[u32]) -> u64 {
    let (&last, earlier) = words.split_last().expect("an n-gram has a word");
    earlier.iter().rfold(last.into(), |key, &word| extend(key, word))
}

#[inline(always)]
fn values(weights: Weights) -> Values {
    [weights.log10.to_bits(), BackoffBits::new(weights.backoff, false).0]
}

#[inline(always)]
fn mark_as_suffix([log10, backoff]: Values) -> Values {
    [log10 & !SIGN, backoff]
}

#[inline(always)]
fn mark_as_context([log10, backoff]: Values) -> Values {
    [log10, BackoffBits::new(f32::from_bits(backoff), true).0]
}
