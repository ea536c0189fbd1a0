//! Sorts weights by their words and writes them as ARPA. Some toolkits read only sorted files.

use std::io::Write;
use std::sync::Arc;

use super::spelling;
use crate::corpus::write_float;
use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::pipeline::packed::{Packed, bits_for};
use crate::lm::pipeline::sort::{Scatter, Shards, Sorter};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillWriter};
use crate::text::{END, Interner};

/// A record is an n-gram on top, and in its low bits one of these above the weight itself.
#[derive(Clone, Copy)]
pub(super) enum Weight {
    Probability,
    Backoff,
}

const WEIGHT_BITS: u32 = 33;
const RECORDS_PER_CHUNK: usize = 128;
/// Dealing records to more shards than this costs more in cache misses than it saves in sorting.
const MAX_SHARDS: usize = 96;

pub(super) struct Export<'a> {
    comment: String,
    symbols: &'a Interner,
    /// By order.
    ngrams: Vec<u64>,
    pub word_bits: u32,
    /// By order, the back-off of an n-gram that has no record of one and does not end in `</s>`.
    /// Most contexts occur once and have the same, so this saves a third of the records.
    pub usual_backoffs: Vec<f32>,
    slots: Vec<Slot>,
    shards: Shards,
    workers: usize,
    scratch: &'a Arc<Scratch>,
}

/// One thread's weights, by order.
pub(super) struct Collector<'a, const W: usize>(Vec<Scatter<'a, W>>);

impl<const W: usize> Collector<'_, W> {
    /// A back-off needs a probability for the same n-gram, from any thread.
    #[inline(always)]
    pub fn push(&mut self, order: usize, ngram: Packed<W>, kind: Weight, weight: f32) {
        self.0[order - 1].push(ngram.with_tail((kind as u64) << 32 | u64::from(weight.to_bits())));
    }
}

impl<'a> Export<'a> {
    pub fn new(
        comment: String,
        symbols: &'a Interner,
        ngrams: &[u64],
        frequencies: &[u64],
        workers: usize,
        scratch: &'a Arc<Scratch>,
    ) -> Self {
        let shards = Shards::new(frequencies, MAX_SHARDS.max(8 * workers), 2 * workers * ngrams.len(), scratch);
        let slots = (0..symbols.len() as u32).map(|id| slot(&spell(symbols, id))).collect();
        Self {
            comment,
            symbols,
            ngrams: ngrams.to_vec(),
            word_bits: bits_for(symbols.len()),
            usual_backoffs: vec![0.0; ngrams.len()],
            slots,
            shards,
            workers,
            scratch,
        }
    }

    pub fn order(&self) -> usize {
        self.ngrams.len()
    }

    pub fn record_bits(&self) -> u32 {
        self.ngrams.len() as u32 * self.word_bits + WEIGHT_BITS
    }

    pub fn collectors<const W: usize>(&self) -> Vec<Collector<'_, W>> {
        let scatter = |_| Scatter::new(&self.shards, self.word_bits, self.scratch);
        (0..self.workers).map(|_| Collector(self.ngrams.iter().map(scatter).collect())).collect()
    }

    pub fn write<const W: usize>(&self, mut collectors: Vec<Collector<W>>, out: &mut (dyn Write + Send)) -> Result<()> {
        let next_order = |_| Scatter::gather(collectors.iter_mut().map(|collector| collector.0.remove(0)));
        let orders = self.ngrams.iter().map(next_order).collect::<Result<Vec<_>>>()?;
        let mut header = format!("{}\\data\\\n", self.comment);
        for (count, order) in self.ngrams.iter().zip(1..) {
            header += &format!("ngram {order}={count}\n");
        }
        out.write_all(header.as_bytes())?;
        let shards = orders.into_iter().zip(1..).flat_map(|(shards, order)| {
            shards.into_iter().enumerate().map(move |(shard, buffers)| Ok((order, shard == 0, buffers)))
        });
        parallel::in_order(
            shards,
            &mut (0..self.workers).map(|_| Sorter::<W>::new(self.workers, self.scratch)).collect::<Vec<_>>(),
            |sorter, (order, opens_section, buffers)| self.format(sorter, order, opens_section, &buffers),
            |text| text.pages().try_for_each(|page| Ok(out.write_all(&page?)?)),
        )?;
        Ok(out.write_all(b"\n\\end\\\n")?)
    }

    fn format<const W: usize>(
        &self,
        sorter: &mut Sorter<W>,
        order: usize,
        opens_section: bool,
        buffers: &[SpillBuffer],
    ) -> Result<SpillBuffer> {
        let mut text = SpillWriter::new(self.scratch);
        if opens_section {
            text.extend(format!("\n\\{order}-grams:\n").as_bytes());
        }
        let mut lines = LineWriter::new(self, order);
        sorter.sort(buffers, |records| {
            for records in records.chunks(RECORDS_PER_CHUNK) {
                text.extend(lines.format(records));
            }
            Ok(())
        })?;
        text.extend(lines.finish());
        text.finish()
    }
}

/// A space and a word, and in the last byte their length, or 0 if they do not fit. Copying a whole
/// slot is quicker than copying a varying length.
type Slot = [u8; 16];

fn spell(symbols: &Interner, id: u32) -> Vec<u8> {
    [&b" "[..], &spelling::spell(symbols, id)].concat()
}

fn slot(text: &[u8]) -> Slot {
    let mut slot = Slot::default();
    if text.len() < slot.len() {
        slot[..text.len()].copy_from_slice(text);
        slot[15] = text.len() as u8;
    }
    slot
}

struct LineWriter<'a> {
    export: &'a Export<'a>,
    order: usize,
    words: Vec<u32>,
    text: Vec<u8>,
    /// How a line ends unless a back-off follows: for most words, and for `</s>`.
    usual_endings: [Vec<u8>; 2],
    /// Where the last line's ending starts. It is held back until the next record has been seen.
    ending: usize,
}

impl<'a> LineWriter<'a> {
    fn new(export: &'a Export<'a>, order: usize) -> Self {
        let ending = |backoff: f32| {
            let mut text = Vec::new();
            if order < export.ngrams.len() {
                text.push(b'\t');
                write_float(backoff, &mut text);
            }
            [text, vec![b'\n']].concat()
        };
        let usual_endings = [ending(export.usual_backoffs[order - 1]), ending(0.0)];
        Self { export, order, words: Vec::new(), text: Vec::new(), usual_endings, ending: 0 }
    }

    fn format<const W: usize>(&mut self, records: &[Packed<W>]) -> &[u8] {
        let Self { export, order, words, text, usual_endings, ending } = self;
        text.drain(..*ending);
        *ending = 0;
        words.clear();
        for record in records {
            let ids = (0..*order).map(|index| record.word(index, export.word_bits));
            words.extend(ids.inspect(|&id| prefetch(&export.slots, id as usize)));
        }
        for (record, words) in records.iter().zip(words.chunks_exact(*order)) {
            let weight = f32::from_bits(record.tail() as u32);
            let is_backoff = record.tail() >> 32 & 1 == Weight::Backoff as u64;
            if is_backoff {
                text.truncate(*ending);
                text.push(b'\t');
                write_float(weight, text);
                text.push(b'\n');
                continue;
            }
            write_float(weight, text);
            let first_word = text.len();
            for &id in words {
                match &export.slots[id as usize] {
                    [.., 0] => text.extend(spell(export.symbols, id)),
                    slot => {
                        let end = text.len() + usize::from(slot[15]);
                        text.extend_from_slice(slot);
                        text.truncate(end);
                    }
                }
            }
            text[first_word] = b'\t';
            *ending = text.len();
            text.extend_from_slice(&usual_endings[usize::from(words[*order - 1] == END)]);
        }
        &text[..*ending]
    }

    fn finish(&self) -> &[u8] {
        &self.text[self.ending..]
    }
}
