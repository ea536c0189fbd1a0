//! The codes of one order's back-offs. Most contexts occur once and so have the same, which takes only a bit.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::cpu::prefetch;
use crate::error::Result;
use crate::lm::storage::bits::mask;
use crate::store::{Array, ModelFile, ModelWriter, Scratch, Section, SpillBuffer, SpillWriter};

const GROUP: usize = 64;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct SavedBackoffs {
    usual: u8,
    groups: Section,
    exceptions: Section,
}

/// Consecutive contexts.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Group {
    is_exception: u64,
    exceptions_before: u32,
}

pub(super) struct Backoffs {
    usual: u8,
    groups: Array<Group>,
    exceptions: Array<u8>,
}

impl Backoffs {
    pub fn open(file: &ModelFile, saved: SavedBackoffs) -> Result<Self> {
        Ok(Self { usual: saved.usual, groups: file.array(saved.groups)?, exceptions: file.array(saved.exceptions)? })
    }

    /// `codes` has a byte for each context.
    pub fn write(codes: &SpillBuffer, file: &ModelWriter, scratch: &Arc<Scratch>) -> Result<SavedBackoffs> {
        let mut counts = [0_u64; 256];
        for page in codes.pages::<u8>() {
            page?.iter().for_each(|&code| counts[usize::from(code)] += 1);
        }
        let usual = counts.iter().position_max().unwrap_or(0) as u8;
        let mut groups = SpillWriter::new(scratch);
        let mut exceptions = SpillWriter::new(scratch);
        for page in codes.pages::<u8>() {
            // Only the last page has part of a group.
            for codes in page?.chunks(GROUP) {
                let is_exception = codes.iter().rfold(0, |bits, &code| bits << 1 | u64::from(code != usual));
                groups.push(Group { is_exception, exceptions_before: exceptions.len() as u32 });
                codes.iter().filter(|&&code| code != usual).for_each(|&code| exceptions.push(code));
            }
        }
        let groups = file.section_of_buffers(&[groups.finish()?])?;
        Ok(SavedBackoffs { usual, groups, exceptions: file.section_of_buffers(&[exceptions.finish()?])? })
    }

    #[inline(always)]
    pub fn prefetch(&self, id: u32) {
        prefetch(&self.groups, id as usize / GROUP);
    }

    #[inline(always)]
    pub fn code(&self, id: u32) -> u8 {
        let Group { is_exception, exceptions_before } =
            self.groups.get(id as usize / GROUP).copied().unwrap_or_default();
        let bit = id % GROUP as u32;
        let index = exceptions_before as usize + (is_exception & mask(bit)).count_ones() as usize;
        let exception = self.exceptions.get(index).copied().unwrap_or(0);
        std::hint::select_unpredictable(is_exception >> bit & 1 == 1, exception, self.usual)
    }
}
