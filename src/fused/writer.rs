//! Makes a table of sorted terms.

use super::pruning::{Price, Usage};
use super::row_writer::RowWriter;
use super::rows::{CHECK_BYTES, PADDING, RowShape};
use super::terms::{NgramSymbols, Terms};
use super::{IndexBuilder, SavedTable, max_length};
use crate::error::Result;
use crate::store::{ModelWriter, SpillBuffer};
use crate::text::{END, UNKNOWN};

/// The places in a [`RowWriter`] of the row of zeros and of the empty n-gram's. Each length has the one after the last.
const NOTHING: usize = 0;
const ROOT: usize = 1;

/// For speed, a row is dense if it would have a pair for more than one class in this many.
const DENSE_SHARE: usize = 6;
/// One slot in this many stays empty. More would make the table sooner.
const EMPTY_SHARE: usize = 20;

/// What a table is to be good at.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Aim {
    Speed,
    Size,
}

/// A table that is not in a file yet.
pub(crate) struct Draft<'a> {
    terms: &'a Terms,
    order: usize,
    step: f32,
    includes_suffixes: bool,
    shape: RowShape,
    pilots: Vec<u16>,
    slots: Vec<u8>,
    /// The dense rows and the sparse ones. None if rows are short.
    rows: Vec<SpillBuffer>,
}

impl Terms {
    /// Without a `pruning`, it has all the terms.
    pub fn draft(&self, pruning: Option<(&Usage, Price)>, aim: Aim) -> Result<Draft<'_>> {
        let mut writer = NgramWriter::new(self, aim);
        match pruning {
            Some((usage, price)) => usage.for_each_kept(self, price, |ngram, weights| writer.write(ngram, weights))?,
            None => self.for_each_ngram(|ngram, weights| writer.write(ngram, weights))?,
        }
        writer.finish()
    }
}

impl Draft<'_> {
    /// Those of its sections.
    pub fn bytes(&self) -> u64 {
        (size_of_val(&self.pilots[..]) + self.slots.len() + self.rows.iter().map(SpillBuffer::bytes).sum::<usize>())
            as u64
    }

    pub fn write(self, file: &ModelWriter) -> Result<SavedTable> {
        let (dense, sparse) = self.rows.split_at(self.rows.len() / 2);
        Ok(SavedTable {
            preprocessing: self.terms.preprocessing.clone(),
            order: self.order,
            step: self.step,
            growth: self.terms.growth,
            includes_suffixes: self.includes_suffixes,
            shape: self.shape,
            pilots: file.section(&self.pilots)?,
            slots: file.section(&self.slots)?,
            dense: file.section_of_buffers(dense)?,
            sparse: file.section_of_buffers(sparse)?,
        })
    }
}

/// Takes n-grams after their suffixes.
struct NgramWriter<'a> {
    /// It lacks its arrays until the end.
    draft: Draft<'a>,
    rows: RowWriter,
    index: IndexBuilder,
    max_id: u32,
    /// The last n-gram and those of its suffixes that have rows, shortest first.
    path: Vec<NgramSymbols>,
}

impl<'a> NgramWriter<'a> {
    fn new(terms: &'a Terms, aim: Aim) -> Self {
        let classes = terms.classes();
        let mut shape = RowShape { classes, id_bytes: 0, header_bytes: 0 };
        // A short row is no larger for it.
        let includes_suffixes = !terms.preprocessing.distinct && (aim == Aim::Speed || shape.is_short());
        if !shape.is_short() {
            // Without suffixes, a sparse row builds on one of the first two dense ones.
            shape.header_bytes = if includes_suffixes { 4 } else { 2 };
        }
        let max_pairs = match aim {
            Aim::Speed => classes / DENSE_SHARE,
            Aim::Size => classes / shape.pair_bytes(),
        };
        // The weights of a short row are differences.
        let step = (2.0 * terms.bound / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
        let places = ROOT + 1 + max_length(terms.preprocessing.unit);
        let mut rows = RowWriter::new(shape, max_pairs, step, places, &terms.scratch);
        rows.write(NOTHING, &Vec::from_iter((0..).zip(terms.root.iter().copied())), ROOT, true);
        let (pilots, slots, no_rows) = Default::default();
        let draft = Draft { terms, order: 1, step, includes_suffixes, shape, pilots, slots, rows: no_rows };
        Self { draft, rows, index: IndexBuilder::default(), max_id: 0, path: Vec::new() }
    }

    fn write(&mut self, ngram: &[u32], weights: &[(u16, f32)]) {
        let Draft { terms, order, includes_suffixes, .. } = &mut self.draft;
        while self.path.pop_if(|last| !ngram.ends_with(last)).is_some() {}
        // What is not scored does not get the root's weights either. See `ClassTotals`.
        let parent = match *ngram {
            [symbol] if symbol >= END => ROOT,
            [UNKNOWN, END] if !*includes_suffixes => return,
            [_] | [UNKNOWN, END] => NOTHING,
            _ if *includes_suffixes => ROOT + self.path.last().map_or(0, NgramSymbols::len),
            _ => NOTHING,
        };
        let id = self.rows.write(parent, weights, ROOT + ngram.len(), false);
        self.index.add(&terms.hashed(ngram), id);
        self.max_id = self.max_id.max(id);
        *order = ngram.len().max(*order);
        self.path.push(NgramSymbols::from_slice(ngram));
    }

    fn finish(self) -> Result<Draft<'a>> {
        let Self { mut draft, rows, index, max_id, .. } = self;
        let mut rows = Vec::from(rows.finish()?);
        let mut short_rows = Vec::new();
        if draft.shape.is_short() {
            for page in std::mem::take(&mut rows)[0].pages::<u8>() {
                short_rows.extend_from_slice(&page?);
            }
        } else {
            draft.shape.id_bytes = bytes_for(max_id.into());
        }
        let RowShape { classes, id_bytes, .. } = draft.shape;
        let slot_bytes = draft.shape.slot_bytes();
        let arrangement = index.arrange(EMPTY_SHARE);
        let mut slots = vec![0; (1 + arrangement.slots) * slot_bytes + PADDING];
        for (probe, id) in arrangement.entries() {
            let slot = &mut slots[(1 + probe.slot as usize) * slot_bytes..][..slot_bytes];
            let (check, rest) = slot.split_at_mut(CHECK_BYTES);
            check.copy_from_slice(&probe.check.to_le_bytes()[..CHECK_BYTES]);
            if draft.shape.is_short() {
                rest.copy_from_slice(&short_rows[id as usize / 2 * classes..][..classes]);
            } else {
                rest.copy_from_slice(&id.to_le_bytes()[..id_bytes]);
            }
        }
        Ok(Draft { pilots: arrangement.pilots, slots, rows, ..draft })
    }
}

fn bytes_for(max: u64) -> usize {
    (max | 1).ilog2() as usize / 8 + 1
}
