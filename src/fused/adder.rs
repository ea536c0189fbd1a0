//! Sums of rows. Whole numbers add exactly, so a sum does not depend on the order of its rows.

use super::rows::{LINE, PAIRS_PER_GROUP, ROOT, Rows, ZEROS, stride};
use crate::cpu::{prefetch, with_avx2};

/// Rows that are added at a time: few enough that they stay in the cache.
const ROWS_PER_STEP: usize = 256;
/// With no more rows than this, a sum fits 32 bits.
const ROWS_PER_SUM: usize = 1 << 14;
/// How many rows ahead memory is asked for.
const PREFETCH_DISTANCE: usize = 32;

/// One thread's running sum.
pub(super) struct RowAdder<'a> {
    rows: &'a Rows,
    /// The sum of the last `count` rows.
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
    pub fn new(rows: &'a Rows) -> Self {
        Self {
            rows,
            sums: vec![0; stride(rows.classes)],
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
            match self.sums.len() {
                2 => self.add_short::<2>(ids, count),
                4 => self.add_short::<4>(ids, count),
                8 => self.add_short::<8>(ids, count),
                16 => self.add_short::<16>(ids, count),
                LINE => self.add_short::<LINE>(ids, count),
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
        self.earlier.resize(self.sums.len(), 0);
        for (earlier, sum) in self.earlier.iter_mut().zip(&mut self.sums) {
            *earlier += i64::from(std::mem::take(sum));
        }
        self.count = 0;
    }

    /// For rows that are all dense and `LANES` long. That is a constant so that the sums stay in registers.
    #[inline(never)]
    fn add_short<const LANES: usize>(&mut self, ids: &[u32], count: usize) {
        let (rows, _) = self.rows.dense.as_chunks::<LANES>();
        let Some(sums) = self.sums.first_chunk_mut::<LANES>() else { return };
        let ahead = ids.get(PREFETCH_DISTANCE..).unwrap_or_default();
        let (most, last) = ids[..count].split_at(count.min(ahead.len()));
        with_avx2(
            #[inline(always)]
            || {
                let mut lanes = *sums;
                for (&id, &ahead) in most.iter().zip(ahead) {
                    prefetch(rows, ahead as usize / 2);
                    add_lanes(&mut lanes, rows.get(id as usize / 2));
                }
                for &id in last {
                    add_lanes(&mut lanes, rows.get(id as usize / 2));
                }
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
        if self.sparse.count > 0 {
            self.add_sparse();
        }
        if self.dense.count > 0 {
            self.add_dense();
        }
    }

    /// Adds the sparse rows' own weights, and lets their dense rows wait with the others.
    #[inline(never)]
    fn add_sparse(&mut self) {
        let Self { rows, sums, dense, sparse, .. } = self;
        let (lines, _) = rows.dense.as_chunks::<LINE>();
        let records = &rows.sparse[..];
        let sums = &mut sums[..];
        let lines_per_row = sums.len() / LINE;
        let mut roots = 0;
        for &offset in sparse.take() {
            let Some(&[number, groups, ref pairs @ ..]) = records.get(offset as usize..) else { continue };
            prefetch(lines, number as usize * lines_per_row);
            dense.push_if(number, number > ROOT);
            roots += i32::from(number == ROOT);
            for &group in pairs.as_chunks::<PAIRS_PER_GROUP>().0.iter().take(groups as usize) {
                for pair in group {
                    if let Some(sum) = sums.get_mut(pair as usize >> 16) {
                        *sum = sum.wrapping_add(i32::from(pair as i16));
                    }
                }
            }
        }
        let root = rows.dense.get(ROOT as usize * sums.len()..).unwrap_or_default();
        with_avx2(
            #[inline(always)]
            || {
                for (sum, &weight) in sums.iter_mut().zip(root) {
                    *sum = sum.wrapping_add(roots * i32::from(weight));
                }
            },
        );
    }

    /// Takes a cache line of all rows at a time, so that its sums stay in registers.
    #[inline(never)]
    fn add_dense(&mut self) {
        let (lines, _) = self.rows.dense.as_chunks::<LINE>();
        let (sums, _) = self.sums.as_chunks_mut::<LINE>();
        let lines_per_row = sums.len();
        let numbers = self.dense.take();
        for &number in numbers {
            prefetch(lines, number as usize * lines_per_row);
        }
        with_avx2(
            #[inline(always)]
            || {
                for (line, sums) in sums.iter_mut().enumerate() {
                    let next = usize::from(line + 1 < lines_per_row);
                    let mut lanes = *sums;
                    for &number in numbers {
                        let index = number as usize * lines_per_row + line;
                        prefetch(lines, index + next);
                        add_lanes(&mut lanes, lines.get(index));
                    }
                    *sums = lanes;
                }
            },
        );
    }
}

#[inline(always)]
fn add_lanes<const LANES: usize>(sums: &mut [i32; LANES], weights: Option<&[i16; LANES]>) {
    if let Some(weights) = weights {
        for lane in 0..LANES {
            sums[lane] = sums[lane].wrapping_add(i32::from(weights[lane]));
        }
    }
}
