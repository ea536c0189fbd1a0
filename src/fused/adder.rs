//! Sums of rows. Whole numbers add exactly, so a sum does not depend on the order of its rows.

use super::rows::{CHECK_BYTES, COUNT_BITS, FusedRows, LANES, MAX_SHIFT, ROOT, SHIFT_BITS, ZEROS, read, read_u64};
use crate::cpu::{prefetch, with_avx2};

/// Rows that are added at a time: few enough that they stay in the cache.
const ROWS_PER_STEP: usize = 256;
/// With no more rows than this, a sum fits 32 bits.
const ROWS_PER_SUM: usize = 1 << 14;
/// How many rows ahead memory is asked for.
const PREFETCH_DISTANCE: usize = 32;
/// The pairs of a sparse row are added so many at a time, so that the length of the loop is easy to predict.
const PAIRS_PER_GROUP: usize = 4;

/// One thread's running sum.
pub(super) struct RowAdder<'a> {
    rows: &'a FusedRows,
    /// The sum of the last `count` rows, by class. What lies past the last class means nothing.
    sums: Vec<i32>,
    count: usize,
    /// The sum of those before them. Empty if there are none.
    earlier: Vec<i64>,
    /// Long rows wait until there are enough to add: dense ones by number, and sparse ones by offset.
    dense: Waiting,
    sparse: Waiting,
}

/// A list that takes an item or not without a branch, since that cannot be predicted.
struct Waiting {
    items: Box<[u32; ROWS_PER_STEP]>,
    count: usize,
}

impl Waiting {
    fn new() -> Self {
        Self { items: Box::new([0; ROWS_PER_STEP]), count: 0 }
    }

    /// There must be room for the item.
    #[inline(always)]
    fn push_if(&mut self, item: u32, is_wanted: bool) {
        self.items[self.count % ROWS_PER_STEP] = item;
        self.count += usize::from(is_wanted);
    }

    #[inline(always)]
    fn take(&mut self) -> &[u32] {
        &self.items[..std::mem::take(&mut self.count)]
    }
}

impl<'a> RowAdder<'a> {
    pub fn new(rows: &'a FusedRows) -> Self {
        Self {
            rows,
            sums: vec![0; rows.shape.classes.next_multiple_of(256) + 1],
            count: 0,
            earlier: Vec::new(),
            dense: Waiting::new(),
            sparse: Waiting::new(),
        }
    }

    /// Adds the first `count` rows of `ids`. Those after them are expected next.
    #[inline]
    pub fn add(&mut self, ids: &[u32], count: usize) {
        for start in (0..count).step_by(ROWS_PER_STEP) {
            let count = ROWS_PER_STEP.min(count - start);
            let ids = &ids[start..];
            match self.rows.shape.classes {
                2 => self.add_single(ids, count),
                3..=9 => self.add_short::<8>(ids, count),
                10..=17 => self.add_short::<16>(ids, count),
                18..=LANES => self.add_short::<LANES>(ids, count),
                _ => self.add_long(ids, count),
            }
            self.count += count;
            if self.count >= ROWS_PER_SUM {
                self.widen();
            }
        }
    }

    /// Adds the sum times `factor` to `totals`, and starts again.
    #[inline]
    pub fn move_to(&mut self, totals: &mut [f64], factor: f64) {
        self.add_waiting();
        with_avx2(
            #[inline(always)]
            || {
                for (total, sum) in totals.iter_mut().zip(&mut self.sums) {
                    *total += factor * f64::from(std::mem::take(sum));
                }
            },
        );
        for (total, sum) in totals.iter_mut().zip(self.earlier.drain(..)) {
            *total += factor * sum as f64;
        }
        self.count = 0;
    }

    #[cold]
    fn widen(&mut self) {
        self.add_waiting();
        self.earlier.resize(self.rows.shape.classes, 0);
        for (earlier, sum) in self.earlier.iter_mut().zip(&mut self.sums) {
            *earlier += i64::from(std::mem::take(sum));
        }
        self.count = 0;
    }

    /// Visits short rows by where they start among the slots.
    #[inline(always)]
    fn for_each_short(rows: &FusedRows, ids: &[u32], count: usize, mut visit: impl FnMut(&[u8], usize)) {
        let (slots, slot_bytes) = (&rows.slots[..], rows.shape.slot_bytes());
        let ahead = ids.get(PREFETCH_DISTANCE..).unwrap_or_default();
        let (most, last) = ids[..count].split_at(count.min(ahead.len()));
        for (&id, &ahead) in most.iter().zip(ahead) {
            prefetch(slots, (ahead as usize + 1) * slot_bytes - 1);
            visit(slots, id as usize * slot_bytes + CHECK_BYTES);
        }
        for &id in last {
            visit(slots, id as usize * slot_bytes + CHECK_BYTES);
        }
    }

    #[inline(never)]
    fn add_single(&mut self, ids: &[u32], count: usize) {
        let mut sum = self.sums[1];
        Self::for_each_short(self.rows, ids, count, |slots, start| {
            sum = sum.wrapping_add(i16::from_le_bytes(*read(slots, start)).into());
        });
        self.sums[1] = sum;
    }

    /// For short rows of at most `COUNT` weights. That is a constant so that the sums stay in registers.
    #[inline(never)]
    fn add_short<const COUNT: usize>(&mut self, ids: &[u32], count: usize) {
        let rows = self.rows;
        let Some(sums) = self.sums[1..].first_chunk_mut::<COUNT>() else { return };
        with_avx2(
            #[inline(always)]
            || {
                let mut lanes = *sums;
                Self::for_each_short(
                    rows,
                    ids,
                    count,
                    #[inline(always)]
                    |slots, start| add_lanes(&mut lanes, read::<{ 1 + LANES }>(slots, start)),
                );
                *sums = lanes;
            },
        );
    }

    #[inline(never)]
    fn add_long(&mut self, ids: &[u32], count: usize) {
        if self.dense.count + self.sparse.count + count > ROWS_PER_STEP {
            self.add_waiting();
        }
        let records = &self.rows.sparse[..];
        for &ahead in ids.iter().skip(PREFETCH_DISTANCE).take(count) {
            prefetch(records, (ahead / 2 * (ahead % 2)) as usize);
        }
        let Self { dense, sparse, .. } = self;
        for &id in &ids[..count] {
            dense.push_if(id / 2, (id % 2 == 0) & (id != ZEROS));
            sparse.push_if(id / 2, id % 2 == 1);
        }
    }

    #[inline(always)]
    fn add_waiting(&mut self) {
        match (self.sparse.count, self.rows.shape.pair_bytes()) {
            (0, _) => {}
            (_, 2) => self.add_sparse::<2>(),
            _ => self.add_sparse::<3>(),
        }
        if self.dense.count > 0 {
            self.add_dense();
        }
    }

    /// Adds the sparse rows' own weights, and lets their dense rows wait with the others.
    #[inline(never)]
    fn add_sparse<const PAIR_BYTES: usize>(&mut self) {
        let Self { rows, sums, dense, sparse, .. } = self;
        let (records, dense_rows) = (&rows.sparse[..], &rows.dense[..]);
        let (header_bytes, dense_bytes) = (rows.shape.header_bytes, rows.shape.dense_bytes());
        // So that a class of one byte needs no check.
        let Some(sums) = Some(&mut sums[..]).filter(|sums| sums.len() > 256) else { return };
        let mut roots = 0;
        with_avx2(
            #[inline(always)]
            || {
                let offsets = sparse.take();
                for (index, &offset) in offsets.iter().enumerate() {
                    // A row's first line was asked for long ago. Its pairs often run on into the next.
                    let ahead = offsets.get(index + PREFETCH_DISTANCE / 4).unwrap_or(&offset);
                    prefetch(records, *ahead as usize + 32);
                    let header = read_u64(records, offset as usize) & u64::MAX >> (64 - 8 * header_bytes);
                    let count = header as usize % (1 << COUNT_BITS);
                    let shift = (header >> COUNT_BITS) as u32 % (1 << SHIFT_BITS);
                    let number = (header >> (COUNT_BITS + SHIFT_BITS)) as u32;
                    prefetch(dense_rows, number as usize * dense_bytes);
                    dense.push_if(number, number > ROOT);
                    roots += i32::from(number == ROOT);
                    add_pairs::<PAIR_BYTES>(sums, records, offset as usize + header_bytes, count, shift);
                }
                let root = dense_rows.get(ROOT as usize * dense_bytes..).and_then(<[u8]>::split_first);
                let Some((&shift, weights)) = root.filter(|_| roots > 0) else { return };
                let factor = roots << u32::from(shift).min(MAX_SHIFT);
                for (sum, &weight) in sums.iter_mut().zip(weights).take(dense_bytes - 1) {
                    *sum = sum.wrapping_add(factor * i32::from(weight.cast_signed()));
                }
            },
        );
    }

    /// Takes some classes of all rows at a time, so that their sums stay in registers.
    #[inline(never)]
    fn add_dense(&mut self) {
        let (rows, row_bytes) = (&self.rows.dense[..], self.rows.shape.dense_bytes());
        let (sums, _) = self.sums[..self.rows.shape.classes.next_multiple_of(LANES)].as_chunks_mut::<LANES>();
        let mut starts_and_shifts = [(0, 0); ROWS_PER_STEP];
        let numbers = self.dense.take();
        for (place, &number) in starts_and_shifts.iter_mut().zip(numbers) {
            let start = number as usize * row_bytes;
            prefetch(rows, start + 64);
            *place = (start + 1, read::<1>(rows, start)[0]);
        }
        with_avx2(
            #[inline(always)]
            || {
                for (part, sums) in sums.iter_mut().enumerate() {
                    let mut lanes = *sums;
                    for &(start, shift) in &starts_and_shifts[..numbers.len()] {
                        prefetch(rows, start + (part * LANES + 128).min(row_bytes - 2));
                        add_shifted(&mut lanes, read::<LANES>(rows, start + part * LANES), shift);
                    }
                    *sums = lanes;
                }
            },
        );
    }
}

/// What follows the last pair of a group goes to its classes as 0, so that one addition need not wait for another.
#[inline(always)]
fn add_pairs<const PAIR_BYTES: usize>(sums: &mut [i32], records: &[u8], start: usize, count: usize, shift: u32) {
    for first in (0..count).step_by(PAIRS_PER_GROUP) {
        let group = read::<{ 3 * PAIRS_PER_GROUP }>(records, start + first * PAIR_BYTES);
        for (pair, index) in group.as_chunks::<PAIR_BYTES>().0[..PAIRS_PER_GROUP].iter().zip(first..) {
            let class = pair[1..].iter().rfold(0, |class, &byte| class << 8 | usize::from(byte));
            let weight = i32::from(pair[0].cast_signed()) << shift;
            let sum = &mut sums[if PAIR_BYTES == 2 { class } else { class.min(sums.len() - 1) }];
            *sum = sum.wrapping_add(weight & -i32::from(index < count));
        }
    }
}

/// For a short row: its shift, and then its weights.
#[inline(always)]
fn add_lanes<const COUNT: usize>(sums: &mut [i32; COUNT], row: &[u8; 1 + LANES]) {
    add_shifted(sums, &row[1..], row[0]);
}

#[inline(always)]
fn add_shifted<const COUNT: usize>(sums: &mut [i32; COUNT], weights: &[u8], shift: u8) {
    for lane in 0..COUNT {
        sums[lane] = sums[lane].wrapping_add(i32::from(weights[lane].cast_signed()).wrapping_shl(shift.into()));
    }
}
