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
    /// The numbers of a step's dense rows, and the offsets of its sparse ones.
    dense: Box<[u32; ROWS_PER_STEP]>,
    sparse: Box<[u32; ROWS_PER_STEP]>,
}

impl<'a> RowAdder<'a> {
    pub fn new(rows: &'a Rows) -> Self {
        Self {
            rows,
            sums: vec![0; stride(rows.classes)],
            count: 0,
            earlier: Vec::new(),
            dense: Box::new([0; ROWS_PER_STEP]),
            sparse: Box::new([0; ROWS_PER_STEP]),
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

    #[inline(always)]
    fn add_long(&mut self, ids: &[u32], count: usize) {
        let (dense, sparse) = self.partition(ids, count);
        let dense = self.add_sparse(dense, sparse);
        self.add_dense(dense);
    }

    /// Lists the rows of each kind, and returns how many there are. It has no branch, as the kinds come at random.
    #[inline(never)]
    fn partition(&mut self, ids: &[u32], count: usize) -> (usize, usize) {
        let records = &self.rows.sparse[..];
        for &ahead in ids.iter().skip(PREFETCH_DISTANCE).take(count) {
            prefetch(records, (ahead / 2 * (ahead % 2)) as usize);
        }
        let mut dense = 0;
        let mut sparse = 0;
        for &id in &ids[..count] {
            self.dense[dense % ROWS_PER_STEP] = id / 2;
            self.sparse[sparse % ROWS_PER_STEP] = id / 2;
            dense += usize::from((id % 2 == 0) & (id != ZEROS));
            sparse += (id % 2) as usize;
        }
        (dense, sparse)
    }

    /// Adds the sparse rows' own weights, and lists their dense rows after the others. Returns how many that makes.
    #[inline(never)]
    fn add_sparse(&mut self, mut dense: usize, sparse: usize) -> usize {
        let records = &self.rows.sparse[..];
        let sums = &mut self.sums[..];
        let mut roots = 0;
        for &offset in &self.sparse[..sparse] {
            let Some(&[number, groups, ref pairs @ ..]) = records.get(offset as usize..) else { continue };
            self.dense[dense % ROWS_PER_STEP] = number;
            dense += usize::from(number > ROOT);
            roots += i32::from(number == ROOT);
            for &group in pairs.as_chunks::<PAIRS_PER_GROUP>().0.iter().take(groups as usize) {
                for pair in group {
                    if let Some(sum) = sums.get_mut(pair as usize >> 16) {
                        *sum = sum.wrapping_add(i32::from(pair as i16));
                    }
                }
            }
        }
        if roots > 0 {
            let root = self.rows.dense.get(ROOT as usize * sums.len()..).unwrap_or_default();
            with_avx2(
                #[inline(always)]
                || {
                    sums.iter_mut()
                        .zip(root)
                        .for_each(|(sum, &weight)| *sum = sum.wrapping_add(roots * i32::from(weight)))
                },
            );
        }
        dense
    }

    /// Takes a cache line of all rows at a time, so that its sums stay in registers.
    #[inline(never)]
    fn add_dense(&mut self, count: usize) {
        let (lines, _) = self.rows.dense.as_chunks::<LINE>();
        let (sums, _) = self.sums.as_chunks_mut::<LINE>();
        let lines_per_row = sums.len();
        let numbers = &self.dense[..count];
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
