//! The first pass: a corpus as symbol ids, with its vocabulary.

use std::sync::Arc;

use bytemuck::Pod;

use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result, ensure};
use crate::parallel;
use crate::store::{Scratch, SpillBuffer, SpillReader, SpillWriter};
use crate::text::{CachedInterner, Encoder, Interner, Preprocessing};

/// The most distinct symbols in a model. Later passes keep two flags beside an id.
const MAX_SYMBOLS: usize = (1 << 30) - 1;
/// The memory that a thread needs to read text, apart from its vocabulary.
const READER_BYTES: usize = 16 << 20;
/// Ids that are stored, and later read, together.
const SEGMENT_IDS: usize = 1 << 12;
/// The size of one unit of work for the next pass.
const CHUNK_BYTES: usize = 1 << 18;
/// Shards need only rough frequencies, so one token in this many is counted.
const SAMPLE_STEP: usize = 7;

/// Whose text a run of tokens is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Tag {
    pub class: u16,
    /// From 1 to 7, or 0 for text that is never held out.
    pub fold: u16,
}

impl Tag {
    fn max_each(self, other: Self) -> Self {
        Self { class: self.class.max(other.class), fold: self.fold.max(other.fold) }
    }
}

#[derive(Clone, Copy, Default, Pod, bytemuck::Zeroable)]
#[repr(C)]
struct SegmentHeader {
    tag: Tag,
    ids: u16,
    bytes_per_id: u16,
}

/// One thread's share of the first pass. It numbers symbols in its own way until the end.
struct TokenWriter {
    encoder: Encoder<CachedInterner>,
    pending: Vec<u32>,
    tag: Tag,
    highest: Tag,
    frequencies: Vec<u64>,
    chunk: SpillWriter<u8>,
    chunks: Vec<SpillBuffer>,
    scratch: Arc<Scratch>,
}

impl TokenWriter {
    fn new(preprocessing: &Preprocessing, scratch: &Arc<Scratch>) -> Self {
        Self {
            encoder: Encoder::new(preprocessing, Interner::new().cached()),
            pending: Vec::new(),
            tag: Tag::default(),
            highest: Tag::default(),
            frequencies: Vec::new(),
            chunk: SpillWriter::new(scratch),
            chunks: Vec::new(),
            scratch: scratch.clone(),
        }
    }

    fn add(&mut self, document: &[u8], tag: Tag) -> Result<()> {
        if tag != self.tag || self.pending.len() >= SEGMENT_IDS {
            self.flush(CHUNK_BYTES)?;
        }
        self.tag = tag;
        self.highest = self.highest.max_each(tag);
        self.encoder.document(document, &mut self.pending);
        Ok(())
    }

    /// Stores the pending ids, and starts a new chunk if this one has reached `chunk_bytes`.
    fn flush(&mut self, chunk_bytes: usize) -> Result<()> {
        let symbols = self.encoder.resolver.interner.len();
        check_symbols(symbols)?;
        self.frequencies.resize(symbols, 0);
        for &id in self.pending.iter().step_by(SAMPLE_STEP) {
            self.frequencies[id as usize] += SAMPLE_STEP as u64;
        }
        for ids in self.pending.chunks(SEGMENT_IDS) {
            match symbols - 1 {
                0..=0xFF => write_segment(&mut self.chunk, self.tag, ids, |id| id as u8),
                0x100..=0xFFFF => write_segment(&mut self.chunk, self.tag, ids, |id| id as u16),
                _ => write_segment(&mut self.chunk, self.tag, ids, |id| id),
            }
        }
        self.pending.clear();
        if self.chunk.len() >= chunk_bytes {
            self.chunks.push(std::mem::replace(&mut self.chunk, SpillWriter::new(&self.scratch)).finish()?);
        }
        Ok(())
    }
}

fn check_symbols(symbols: usize) -> Result<()> {
    ensure!(
        symbols <= MAX_SYMBOLS,
        Error::input(format_args!("the text has more than {MAX_SYMBOLS} distinct words, the most a model holds"))
    );
    Ok(())
}

fn write_segment<T: Pod>(chunk: &mut SpillWriter<u8>, tag: Tag, ids: &[u32], narrow: impl Fn(u32) -> T) {
    chunk.extend(bytemuck::bytes_of(&SegmentHeader {
        tag,
        ids: ids.len() as u16,
        bytes_per_id: size_of::<T>() as u16,
    }));
    chunk.extend(bytemuck::cast_slice(&ids.iter().map(|&id| narrow(id)).collect::<Vec<_>>()));
}

/// A whole corpus, in no particular order of sentences.
pub(crate) struct Tokens {
    pub(crate) symbols: Interner,
    /// Roughly how often each symbol occurs.
    pub(crate) frequencies: Vec<u64>,
    pub(super) highest: Tag,
    pub(super) chunks: Vec<Chunk>,
    pub(crate) scratch: Arc<Scratch>,
}

/// Whole sentences, in the ids of the thread that wrote them.
pub(super) struct Chunk {
    buffer: SpillBuffer,
    renumbering: Arc<Vec<u32>>,
}

impl Tokens {
    /// `tag` is given each document's `line`.
    pub fn read(
        corpus: impl Batches,
        preprocessing: &Preprocessing,
        tag: impl Fn(u64) -> Tag + Sync,
        scratch: &Arc<Scratch>,
    ) -> Result<Self> {
        let mut writers: Vec<_> =
            (0..scratch.workers(READER_BYTES)).map(|_| TokenWriter::new(preprocessing, scratch)).collect();
        let add = |writer: &mut TokenWriter, batch: Batch| {
            batch.lines_and_texts().try_for_each(|(line, text)| writer.add(text, tag(line)))
        };
        parallel::in_order(corpus, &mut writers, add, Ok)?;
        writers.iter_mut().try_for_each(|writer| writer.flush(1))?;
        ensure!(
            writers.iter().any(|writer| !writer.chunks.is_empty()),
            Error::input("there is no text to build a model from")
        );
        let (interners, parts): (_, Vec<_>) = writers
            .into_iter()
            .map(|writer| (writer.encoder.resolver.interner, (writer.frequencies, writer.highest, writer.chunks)))
            .unzip();
        let (symbols, renumberings) = Interner::merge(interners);
        check_symbols(symbols.len())?;
        let frequencies = vec![0; symbols.len()];
        let mut tokens =
            Self { symbols, frequencies, highest: Tag::default(), chunks: Vec::new(), scratch: scratch.clone() };
        for ((frequencies, highest, buffers), renumbering) in parts.into_iter().zip(renumberings) {
            for (&id, count) in renumbering.iter().zip(frequencies) {
                tokens.frequencies[id as usize] += count;
            }
            tokens.highest = tokens.highest.max_each(highest);
            let renumbering = Arc::new(renumbering);
            tokens.chunks.extend(buffers.into_iter().map(|buffer| Chunk { buffer, renumbering: renumbering.clone() }));
        }
        Ok(tokens)
    }

    /// Makes these the symbols. `ids` has the id among them of each of the old ones.
    pub fn restrict(&mut self, symbols: Interner, ids: &[u32]) {
        let frequencies = std::mem::replace(&mut self.frequencies, vec![0; symbols.len()]);
        for (&id, count) in ids.iter().zip(frequencies) {
            self.frequencies[id as usize] += count;
        }
        // A thread's chunks lie together, and share their renumbering.
        for chunks in self.chunks.chunk_by_mut(|a, b| Arc::ptr_eq(&a.renumbering, &b.renumbering)) {
            let renumbering = Arc::new(Vec::from_iter(chunks[0].renumbering.iter().map(|&id| ids[id as usize])));
            chunks.iter_mut().for_each(|chunk| chunk.renumbering = renumbering.clone());
        }
        self.symbols = symbols;
    }
}

impl Chunk {
    /// Gives the ids to `consume` a few thousand at a time. A sentence may span two calls.
    pub fn read(&self, mut consume: impl FnMut(Tag, &[u32])) -> Result<()> {
        let mut reader = self.buffer.reader();
        let mut ids = Vec::new();
        while !reader.at_end() {
            let mut header = SegmentHeader::default();
            reader.read_into(bytemuck::bytes_of_mut(&mut header))?;
            ids.clear();
            match header.bytes_per_id {
                1 => self.read_segment::<u8>(&mut reader, header.ids, &mut ids),
                2 => self.read_segment::<u16>(&mut reader, header.ids, &mut ids),
                _ => self.read_segment::<u32>(&mut reader, header.ids, &mut ids),
            }?;
            consume(header.tag, &ids);
        }
        Ok(())
    }

    fn read_segment<T: Pod + Into<u32>>(
        &self,
        reader: &mut SpillReader<u8>,
        count: u16,
        ids: &mut Vec<u32>,
    ) -> Result<()> {
        let mut narrow = vec![T::zeroed(); count.into()];
        reader.read_into(bytemuck::cast_slice_mut(&mut narrow))?;
        ids.extend(narrow.into_iter().map(|id| self.renumbering[id.into() as usize]));
        Ok(())
    }
}
