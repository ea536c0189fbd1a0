//! The model file as it is written. Sections are reserved in a fixed order and filled in any.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use serde::Serialize;

use super::file::{ALIGNMENT, Header, MAGIC, Manifest, VERSION};
use super::mapping::HUGE_PAGE_BYTES;
use super::{Mapping, ModelFile, Output, Scratch, Section, SpillBuffer};
use crate::error::{Context, Result};
use crate::parallel::lock;

/// Higher levels gain a few percent, in several times as long.
const COMPRESSION_LEVEL: i32 = 5;
/// What the manifest takes for a section, besides what the model's description does.
const MAX_LISTING_BYTES: usize = 72;

pub(crate) struct ModelWriter {
    state: Mutex<State>,
    /// Writes that cover whole huge pages let the system cache the file in those.
    block_bytes: usize,
    scratch: Arc<Scratch>,
}

struct State {
    target: Target,
    sections: Vec<Section>,
    end: u64,
}

enum Target {
    Output(Output),
    /// A nameless file, with the pipe or device that gets a copy of it at the end.
    Temporary(File, Option<Output>),
    Memory(Vec<u8>),
}

impl ModelWriter {
    /// Without an output, the model lives in a temporary file.
    pub fn new(output: Option<Output>, scratch: &Arc<Scratch>) -> Result<Self> {
        if let Some(output) = &output {
            output.check_gram()?;
        }
        let target = match output {
            Some(output) if output.is_seekable() => Target::Output(output),
            other => Target::Temporary(scratch.temporary_file()?, other),
        };
        Ok(Self::with_target(target, scratch))
    }

    pub fn in_memory(scratch: &Arc<Scratch>) -> Self {
        Self::with_target(Target::Memory(Vec::new()), scratch)
    }

    fn with_target(target: Target, scratch: &Arc<Scratch>) -> Self {
        Self {
            state: Mutex::new(State { target, sections: Vec::new(), end: ALIGNMENT }),
            block_bytes: HUGE_PAGE_BYTES.min((scratch.working_bytes() / 128).next_power_of_two()),
            scratch: scratch.clone(),
        }
    }

    /// The most bytes that the file takes if it gets this description, and so many more sections that are empty.
    pub fn bytes_with(&self, model: &impl Serialize, more_sections: usize) -> u64 {
        let state = lock(&self.state);
        let description = serde_json::to_vec(model).expect("a description is plain data").len();
        let listed = state.sections.len() + more_sections;
        state.end + (description + listed * MAX_LISTING_BYTES) as u64 + more_sections as u64 * ALIGNMENT
    }

    pub fn reserve(&self, bytes: usize) -> SectionWriter<'_> {
        let mut state = lock(&self.state);
        let offset = state.end;
        state.end = (offset + bytes as u64).next_multiple_of(ALIGNMENT);
        state.sections.push(Section { offset, bytes: bytes as u64, checksum: 0 });
        SectionWriter {
            model: self,
            index: state.sections.len() - 1,
            position: offset,
            block: Vec::with_capacity(self.block_bytes.min(bytes)),
            checksum: crc32fast::Hasher::new(),
        }
    }

    pub fn section<T: Pod>(&self, items: &[T]) -> Result<Section> {
        let mut section = self.reserve(size_of_val(items));
        section.write(items)?;
        section.finish()
    }

    /// A section for data that is read into memory, not used in place.
    pub fn value(&self, value: &impl Serialize) -> Result<Section> {
        self.section(&postcard::to_stdvec(value).expect("a model is plain data"))
    }

    /// A section for data that is seldom read.
    pub fn compressed(&self, bytes: &[u8]) -> Result<Section> {
        self.section(&zstd::bulk::compress(bytes, COMPRESSION_LEVEL)?)
    }

    pub fn section_of_buffers(&self, buffers: &[SpillBuffer]) -> Result<Section> {
        let mut section = self.reserve(buffers.iter().map(SpillBuffer::bytes).sum());
        buffers.iter().try_for_each(|buffer| section.write_buffer(buffer))?;
        section.finish()
    }

    /// Adds the manifest, commits the output if there is one, and opens what was written.
    pub fn finish(self, kind: &str, model: &impl Serialize) -> Result<ModelFile> {
        let (sections, manifest_offset) = {
            let state = lock(&self.state);
            (state.sections.clone(), state.end)
        };
        let model = serde_json::to_value(model).expect("a description is plain data");
        let manifest = serde_json::to_vec(&Manifest { kind: kind.into(), sections, model }).expect("so is a manifest");
        let header = Header {
            magic: MAGIC,
            version: VERSION,
            manifest_checksum: crc32fast::hash(&manifest),
            manifest_offset,
            file_bytes: manifest_offset + manifest.len() as u64,
        };
        self.write_at(manifest_offset, &manifest)?;
        self.write_at(0, bytemuck::bytes_of(&header))?;
        match self.state.into_inner().expect("no writer panicked").target {
            Target::Output(output) => {
                let path = output.path().to_owned();
                output.commit()?;
                ModelFile::just_written(Mapping::open(&path)?)
            }
            Target::Temporary(file, device) => {
                let model = ModelFile::just_written(
                    Mapping::of_private_file(&file, "the new model").map_err(|cause| self.scratch.explain(cause))?,
                )?;
                device.map_or(Ok(()), |device| model.save(device))?;
                Ok(model)
            }
            Target::Memory(bytes) => ModelFile::just_written(Mapping::copy_of(&bytes, "the model in memory")?),
        }
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        match &mut lock(&self.state).target {
            Target::Output(output) => {
                output.seek(offset).and_then(|_| output.write_all(bytes)).with_context(|| output.error_context())
            }
            Target::Temporary(file, _) => file
                .seek(SeekFrom::Start(offset))
                .and_then(|_| file.write_all(bytes))
                .map_err(|cause| self.scratch.explain(cause)),
            Target::Memory(all) => {
                let end = offset as usize + bytes.len();
                all.resize(all.len().max(end), 0);
                all[offset as usize..end].copy_from_slice(bytes);
                Ok(())
            }
        }
    }
}

/// Fills one reserved section, front to back.
pub(crate) struct SectionWriter<'a> {
    model: &'a ModelWriter,
    index: usize,
    /// Where in the file `block` belongs.
    position: u64,
    block: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl SectionWriter<'_> {
    pub fn write<T: Pod>(&mut self, items: &[T]) -> Result<()> {
        let mut bytes: &[u8] = bytemuck::cast_slice(items);
        self.checksum.update(bytes);
        let block_bytes = self.model.block_bytes;
        loop {
            let room = block_bytes - (self.position % block_bytes as u64) as usize - self.block.len();
            let Some((now, later)) = bytes.split_at_checked(room) else {
                self.block.extend_from_slice(bytes);
                return Ok(());
            };
            self.block.extend_from_slice(now);
            self.flush()?;
            bytes = later;
        }
    }

    pub fn write_buffer(&mut self, buffer: &SpillBuffer) -> Result<()> {
        buffer.pages::<u8>().try_for_each(|page| self.write(&page?))
    }

    pub fn finish(mut self) -> Result<Section> {
        self.flush()?;
        let section = &mut lock(&self.model.state).sections[self.index];
        assert_eq!(self.position, section.offset + section.bytes, "a section is filled exactly");
        section.checksum = self.checksum.finalize();
        Ok(*section)
    }

    fn flush(&mut self) -> Result<()> {
        self.model.write_at(self.position, &self.block)?;
        self.position += self.block.len() as u64;
        self.block.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Limits;

    #[test]
    fn sections_filled_in_any_order_are_read_back_aligned() {
        let file = ModelWriter::new(None, &Scratch::new(&Limits::default()).unwrap()).unwrap();
        let mut first = file.reserve(3);
        let second = file.section(&[7_u64, 8]).unwrap();
        first.write(b"abc").unwrap();
        let first = first.finish().unwrap();
        let file = file.finish("test", &[first, second]).unwrap();

        file.verify().unwrap();
        let [first, second]: [Section; 2] = file.description("test").unwrap();
        assert_eq!(file.checked::<u8>(first).unwrap(), b"abc");
        assert_eq!(*file.array::<u64>(second).unwrap(), [7, 8]);
        assert_eq!(second.offset % ALIGNMENT, 0);
        assert!(file.array::<u64>(first).is_err());
        assert!(file.description::<[Section; 2]>("classifier").is_err());
    }
}
