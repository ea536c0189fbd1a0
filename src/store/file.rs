//! The model file as it is read: a header, checksummed sections, and a manifest that lists them.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use super::{Array, Mapping, Output, foreign_format};
use crate::error::{Context, Error, Result, ensure};

pub(super) const MAGIC: [u8; 8] = *b"\x89gramlet";
/// That of new files. Each version can hold all that the earlier ones could.
pub(super) const VERSION: u32 = 2;
/// Sections start on cache lines.
pub(super) const ALIGNMENT: u64 = 64;
/// How much is checksummed between looks at the clock.
const CHECKSUM_BLOCK_BYTES: usize = 4 << 20;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Header {
    pub magic: [u8; 8],
    pub version: u32,
    pub manifest_checksum: u32,
    pub manifest_offset: u64,
    pub file_bytes: u64,
}

impl Header {
    /// Checks the signature, the version and the length.
    fn read(map: &Mapping) -> Result<Self> {
        let refuse = |fault: &str| Err(Error::corrupt_model(map.name(), fault));
        if !ModelFile::recognises(map) {
            let format = foreign_format(&map[..map.len().min(1 << 16)]).unwrap_or("not a gramlet model");
            return refuse(&format!("is {format}"));
        }
        let Some(bytes) = map.get(..size_of::<Self>()) else { return refuse("is cut short") };
        let header: Self = bytemuck::pod_read_unaligned(bytes);
        let Self { version, file_bytes: expected, .. } = header;
        let found = map.len() as u64;
        let known = 1..=VERSION;
        if known.contains(&version.swap_bytes()) {
            refuse("was built on a machine of the other byte order")
        } else if !known.contains(&version) {
            refuse(&format!(
                "has format version {version}, and this gramlet reads up to {VERSION}; it is newer or damaged"
            ))
        } else if found < expected {
            refuse(&format!("is cut short: it has {found} of {expected} bytes"))
        } else if found > expected {
            refuse(&format!("is damaged: it has {found} bytes instead of {expected}"))
        } else {
            Ok(header)
        }
    }
}

/// Where a section lies. Models keep these in their part of the manifest.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Section {
    pub(super) offset: u64,
    pub(super) bytes: u64,
    pub(super) checksum: u32,
}

impl Section {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub kind: String,
    pub sections: Vec<Section>,
    pub model: serde_json::Value,
}

/// A `.gram` file of any kind, mapped into memory. Clones share the mapping.
#[derive(Clone)]
pub struct ModelFile(Arc<Mapped>);

struct Mapped {
    map: Arc<Mapping>,
    version: u32,
    manifest: Manifest,
    manifest_offset: usize,
    schedule: Schedule,
}

impl ModelFile {
    /// Maps a file and checks its header, its length and its manifest. A file of up to
    /// 100 MB is verified whole; a larger one later, by [`check`](Self::check).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let map = Mapping::open(path.as_ref())?;
        let file = Self::new(Schedule::new(map.len()), map)?;
        file.check()?;
        Ok(file)
    }

    /// Copies the bytes of a file, so that its sections are aligned, and verifies them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let file = Self::new(Schedule::done(), Mapping::copy_of(bytes, "the model in memory")?)?;
        file.verify()?;
        Ok(file)
    }

    /// A file whose checksums were computed a moment ago.
    pub(super) fn just_written(map: Mapping) -> Result<Self> {
        Self::new(Schedule::done(), map)
    }

    /// The whole file, as [`from_bytes`](Self::from_bytes) takes it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.map
    }

    /// A section that [`ModelWriter::value`](super::ModelWriter::value) wrote, read into memory.
    pub(crate) fn value<T: DeserializeOwned>(&self, section: Section) -> Result<T> {
        postcard::from_bytes(self.checked(section)?).map_err(|_| self.damaged("a section cannot be read"))
    }

    /// What [`ModelWriter::compressed`](super::ModelWriter::compressed) was given.
    pub(crate) fn decompressed(&self, section: Section) -> Result<Vec<u8>> {
        zstd::decode_all(self.checked::<u8>(section)?).map_err(|_| self.damaged("a section cannot be read"))
    }

    /// Whether a file that opens with these bytes is a `.gram` file, or what is left of one.
    pub(crate) fn recognises(opening: &[u8]) -> bool {
        !opening.is_empty() && opening.iter().zip(MAGIC).all(|(&found, expected)| found == expected)
    }

    fn new(schedule: Schedule, map: Mapping) -> Result<Self> {
        let header = Header::read(&map)?;
        let manifest_offset = header.manifest_offset.min(header.file_bytes) as usize;
        let manifest = Some(&map[manifest_offset..])
            .filter(|json| crc32fast::hash(json) == header.manifest_checksum)
            .and_then(|json| serde_json::from_slice(json).ok())
            .ok_or_else(|| Error::corrupt_model(map.name(), "is damaged: its manifest fails its checksum"))?;
        Ok(Self(Arc::new(Mapped { map: Arc::new(map), version: header.version, manifest, manifest_offset, schedule })))
    }

    /// What the file holds: `language model` or `classifier`.
    pub fn kind(&self) -> &str {
        &self.0.manifest.kind
    }

    /// The version of the file's format.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// The size of the file.
    pub fn bytes(&self) -> u64 {
        self.0.map.len() as u64
    }

    /// Checks every byte of the file, including the tables that opening leaves unread.
    pub fn verify(&self) -> Result<()> {
        self.verify_before(None).map(drop)
    }

    /// Fails if what has been read from the file may be wrong. Call it after computing results and
    /// before using them; it takes some tens of nanoseconds.
    ///
    /// It notices a file that was overwritten in place. It also verifies a large file, once, when
    /// that takes no more than a twentieth of the time for which the file has been open.
    pub fn check(&self) -> Result<()> {
        let verify_if_due = || self.0.schedule.run_if_due(|deadline| self.verify_before(deadline));
        self.0.map.check(|| self.verify().is_ok(), verify_if_due)
    }

    /// Returns whether it got to the end in time.
    fn verify_before(&self, deadline: Option<Instant>) -> Result<bool> {
        let mut end = size_of::<Header>();
        let is_padding = |range| self.0.map.get(range).is_some_and(|gap: &[u8]| gap.iter().all(|&byte| byte == 0));
        for &section in &self.0.manifest.sections {
            let range = self.range(section)?;
            let mut checksum = crc32fast::Hasher::new();
            for block in self.0.map[range.clone()].chunks(CHECKSUM_BLOCK_BYTES) {
                if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    return Ok(false);
                }
                checksum.update(block);
            }
            self.compare_checksum(section, checksum.finalize())?;
            ensure!(is_padding(end..range.start), self.damaged("the padding between sections is not blank"));
            end = range.end;
        }
        ensure!(is_padding(end..self.0.manifest_offset), self.damaged("the padding before the manifest is not blank"));
        Ok(true)
    }

    fn compare_checksum(&self, section: Section, found: u32) -> Result<()> {
        ensure!(
            found == section.checksum,
            self.damaged(&format!("the section at byte {} fails its checksum", section.offset))
        );
        Ok(())
    }

    /// Writes a copy of the file, atomically.
    pub fn save(&self, mut output: Output) -> Result<()> {
        output.check_gram()?;
        let written = self.0.map.chunks(2 << 20).try_for_each(|block| output.write_all(block));
        self.check()?;
        written.with_context(|| output.error_context())?;
        output.commit()
    }

    /// That of the whole file: its header has the checksum of its manifest, which has that of each section.
    pub(crate) fn checksum(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.as_bytes()[..size_of::<Header>()])
    }

    /// For messages.
    pub(crate) fn name(&self) -> &str {
        self.0.map.name()
    }

    pub(crate) fn damaged(&self, how: &str) -> Error {
        Error::corrupt_model(self.name(), format_args!("is damaged: {how}"))
    }

    /// The model's part of the manifest, if the model is of this kind.
    pub(crate) fn description<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        ensure!(
            self.kind() == kind,
            Error::corrupt_model(self.name(), format_args!("is a {}, and this needs a {kind}", self.kind()))
        );
        T::deserialize(&self.0.manifest.model).map_err(|_| self.damaged("its description cannot be read"))
    }

    /// A section whose bytes match their checksum.
    pub(crate) fn checked<T: Pod>(&self, section: Section) -> Result<&[T]> {
        self.compare_checksum(section, crc32fast::hash(self.unchecked(section)?))?;
        self.unchecked(section)
    }

    /// A section that is not read until it is used, so its values cannot be trusted as indices.
    pub(crate) fn unchecked<T: Pod>(&self, section: Section) -> Result<&[T]> {
        let items = bytemuck::try_cast_slice(&self.0.map[self.range(section)?]);
        items.map_err(|_| self.damaged("a section has the wrong size"))
    }

    /// The same, for a reader that outlives the borrow.
    pub(crate) fn array<T: Pod>(&self, section: Section) -> Result<Array<T>> {
        Array::new(&self.0.map, self.range(section)?).ok_or_else(|| self.damaged("a section has the wrong size"))
    }

    fn range(&self, section: Section) -> Result<Range<usize>> {
        let end = section.offset.checked_add(section.bytes).filter(|&end| end <= self.bytes());
        let end = end.ok_or_else(|| self.damaged("a section lies outside the file"))?;
        Ok(section.offset as usize..end as usize)
    }
}
