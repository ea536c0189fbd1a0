//! Sequences of plain values that are written once, mostly read front to back, and may lie on disk.

use std::borrow::Cow;
use std::io::ErrorKind::UnexpectedEof;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::scratch::{PAGE_BYTES, Page, Scratch};
use crate::error::{Error, ErrorKind, Result};

enum Place {
    Memory(Page),
    Disk(u64),
}

/// A finished sequence. It must be read as the type that it was written as.
pub(crate) struct SpillBuffer {
    scratch: Arc<Scratch>,
    /// Each page with the number of its bytes in use.
    pages: Vec<(Place, usize)>,
}

impl SpillBuffer {
    pub fn bytes(&self) -> usize {
        self.pages.iter().map(|(_, used)| used).sum()
    }

    pub fn pages<T: Pod>(&self) -> impl Iterator<Item = Result<Cow<'_, [T]>>> {
        (0..self.pages.len()).map(|index| self.page(index))
    }

    pub fn reader<T: Pod>(&self) -> SpillReader<'_, T> {
        SpillReader { buffer: self, page: Cow::Borrowed(&[]), position: 0, next_page: 0 }
    }

    /// Some of the items. They are copied to `copy` unless they lie in one page in memory.
    #[inline(always)]
    pub fn slice<'a, T: Pod>(&'a self, items: Range<usize>, copy: &'a mut Vec<T>) -> Result<&'a [T]> {
        const { assert!(PAGE_BYTES.is_multiple_of(size_of::<T>())) };
        let per_page = PAGE_BYTES / size_of::<T>();
        if let Some((Place::Memory(page), _)) = self.pages.get(items.start / per_page)
            && let Some(slice) = bytemuck::cast_slice(page)[items.start % per_page..].get(..items.len())
        {
            return Ok(slice);
        }
        copy.resize(items.len(), T::zeroed());
        self.read_at(items.start * size_of::<T>(), bytemuck::cast_slice_mut(copy))?;
        Ok(copy)
    }

    fn read_at(&self, mut start: usize, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            let offset = start % PAGE_BYTES;
            let (now, later) = bytes.split_at_mut(bytes.len().min(PAGE_BYTES - offset));
            match &self.pages[start / PAGE_BYTES].0 {
                Place::Memory(page) => now.copy_from_slice(&bytemuck::cast_slice(page)[offset..][..now.len()]),
                Place::Disk(slot) => self.scratch.fetch(*slot, offset, now)?,
            }
            start += now.len();
            bytes = later;
        }
        Ok(())
    }

    fn page<T: Pod>(&self, index: usize) -> Result<Cow<'_, [T]>> {
        let (place, used) = self
            .pages
            .get(index)
            .ok_or_else(|| Error::new(ErrorKind::Io(UnexpectedEof), "a temporary file ends early"))?;
        Ok(match place {
            Place::Memory(page) => Cow::Borrowed(bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(page)[..*used])),
            Place::Disk(slot) => {
                let mut items = vec![T::zeroed(); used / size_of::<T>()];
                self.scratch.fetch(*slot, 0, bytemuck::cast_slice_mut(&mut items))?;
                Cow::Owned(items)
            }
        })
    }
}

impl Drop for SpillBuffer {
    fn drop(&mut self) {
        for (place, _) in self.pages.drain(..) {
            match place {
                Place::Memory(page) => self.scratch.take_back(page),
                Place::Disk(slot) => self.scratch.release(slot),
            }
        }
    }
}

/// Appends to a buffer. A failure to spill is held until [`finish`](Self::finish), which keeps
/// error handling out of hot loops.
pub(crate) struct SpillWriter<T> {
    buffer: SpillBuffer,
    /// Empty until the first item, so that an unused writer costs no page.
    page: Page,
    used: usize,
    sealed_items: usize,
    outcome: Result<()>,
    item: PhantomData<T>,
}

impl<T: Pod> SpillWriter<T> {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        let buffer = SpillBuffer { scratch: scratch.clone(), pages: Vec::new() };
        Self { buffer, page: Page::default(), used: 0, sealed_items: 0, outcome: Ok(()), item: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.sealed_items + self.used / size_of::<T>()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.used + size_of::<T>() > self.page.len() * 8 {
            self.turn_page();
        }
        self.copy_in(bytemuck::bytes_of(&item));
    }

    pub fn extend(&mut self, mut items: &[T]) {
        loop {
            let room = (self.page.len() * 8 - self.used) / size_of::<T>();
            let (now, later) = items.split_at(room.min(items.len()));
            self.copy_in(bytemuck::cast_slice(now));
            if later.is_empty() {
                return;
            }
            items = later;
            self.turn_page();
        }
    }

    pub fn finish(mut self) -> Result<SpillBuffer> {
        self.seal();
        self.outcome.map(|()| self.buffer)
    }

    #[inline(always)]
    fn copy_in(&mut self, bytes: &[u8]) {
        let end = self.used + bytes.len();
        bytemuck::cast_slice_mut(&mut self.page)[self.used..end].copy_from_slice(bytes);
        self.used = end;
    }

    #[cold]
    fn turn_page(&mut self) {
        const { assert!(size_of::<T>() <= PAGE_BYTES) };
        self.seal();
        self.page = self.buffer.scratch.lend();
    }

    fn seal(&mut self) {
        let page = std::mem::take(&mut self.page);
        let used = std::mem::take(&mut self.used);
        if page.is_empty() {
            return;
        }
        self.sealed_items += used / size_of::<T>();
        let SpillBuffer { scratch, pages } = &mut self.buffer;
        if !scratch.is_full() {
            return pages.push((Place::Memory(page), used));
        }
        if self.outcome.is_ok() {
            let slot = scratch.spill(&bytemuck::cast_slice(&page)[..used]);
            self.outcome = slot.map(|slot| pages.push((Place::Disk(slot), used)));
        }
        scratch.take_back(page);
    }
}

pub(crate) struct SpillReader<'a, T: Pod> {
    buffer: &'a SpillBuffer,
    page: Cow<'a, [T]>,
    position: usize,
    next_page: usize,
}

impl<T: Pod> SpillReader<'_, T> {
    #[inline(always)]
    pub fn at_end(&self) -> bool {
        self.position >= self.page.len() && self.next_page == self.buffer.pages.len()
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Result<T> {
        if self.position >= self.page.len() {
            self.turn_page()?;
        }
        Ok(self.page[self.position])
    }

    #[inline(always)]
    pub fn read(&mut self) -> Result<T> {
        let item = self.peek()?;
        self.position += 1;
        Ok(item)
    }

    pub fn read_into(&mut self, mut items: &mut [T]) -> Result<()> {
        while !items.is_empty() {
            self.peek()?;
            let available = &self.page[self.position..];
            let (now, later) = items.split_at_mut(available.len().min(items.len()));
            now.copy_from_slice(&available[..now.len()]);
            self.position += now.len();
            items = later;
        }
        Ok(())
    }

    #[cold]
    fn turn_page(&mut self) -> Result<()> {
        self.page = self.buffer.page(self.next_page)?;
        self.position = 0;
        self.next_page += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Limits;

    #[test]
    fn any_slice_reads_the_same_from_memory_and_from_disk() {
        let items = Vec::from_iter(0..300_000_u32);
        let scratch = Scratch::new(&Limits { memory: Some(1 << 20), ..Limits::default() }).unwrap();
        let mut writer = SpillWriter::new(&scratch);
        writer.extend(&items);
        let buffer = writer.finish().unwrap();
        assert!(matches!(buffer.pages[..], [(Place::Memory(_), _), .., (Place::Disk(_), _)]));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let start = random.usize(..=items.len());
            let range = start..items.len().min(start + random.usize(..20_000));
            assert_eq!(buffer.slice::<u32>(range.clone(), &mut Vec::new()).unwrap(), &items[range]);
        }
    }

    #[test]
    fn items_come_back_in_order_from_memory_and_from_disk() {
        // Twelve bytes do not divide a page.
        let items: Vec<[u32; 3]> = (0..200_000).map(|index| [index, index + 1, index + 2]).collect();
        for (memory, spills) in [(1 << 28, false), (1 << 20, true)] {
            let scratch = Scratch::new(&Limits { memory: Some(memory), temp_dir: None }).unwrap();
            let mut writer = SpillWriter::new(&scratch);
            writer.push(items[0]);
            writer.extend(&items[1..]);
            assert_eq!(writer.len(), items.len());
            let buffer = writer.finish().unwrap();
            assert_eq!(buffer.pages.iter().any(|(place, _)| matches!(place, Place::Disk(_))), spills);

            let mut reader = buffer.reader();
            let mut found = vec![[0; 3]; items.len()];
            found[0] = reader.read().unwrap();
            reader.read_into(&mut found[1..]).unwrap();
            assert!(found == items);
            assert!(reader.at_end() && reader.read().is_err());
        }
    }
}
