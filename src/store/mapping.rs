//! A file mapped into memory, which notices when another program overwrites it in place.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, SystemTime};

use memmap2::{Mmap, MmapMut};

use super::truncation::Shield;
use crate::error::{Context, Error, Result, ensure};
use crate::parallel::lock;

/// A look at the file costs as much as scoring a sentence, and copying over one takes longer than this.
const MICROSECONDS_BETWEEN_LOOKS: u64 = 50;
/// Look-ups land all over a model, so they are much quicker if it is mapped in pages of this size.
pub(super) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Its bytes can change at any time, as after `cp` over the file. So no value read from them may be
/// trusted as an index, and results count only once [`check`](Self::check) has passed after them.
pub(crate) struct Mapping {
    /// Dropped before the map, whose addresses may then be reused.
    watch: Option<Watch>,
    map: Mmap,
    name: String,
}

/// For a file that others can reach.
struct Watch {
    file: File,
    stamp: Mutex<Stamp>,
    shield: Shield,
    opened: Instant,
    /// In microseconds since opening.
    next_look: AtomicU64,
}

/// What writing to a file changes, and renaming or replacing it does not.
#[derive(PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

impl Mapping {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        ensure!(
            file.metadata()?.is_file(),
            Error::corrupt_model(name, "is not a file, so it cannot be mapped as a model")
        );
        let stamp = Mutex::new(Stamp::of(&file)?);
        let map = map(&file).with_context(|| format!("cannot map {name}"))?;
        let watch =
            Watch { file, stamp, shield: Shield::new(&map), opened: Instant::now(), next_look: AtomicU64::new(0) };
        Ok(Self { watch: Some(watch), map, name })
    }

    /// A file that has no name, so that nobody else can change it.
    pub(super) fn of_private_file(file: &File, name: &str) -> io::Result<Self> {
        Ok(Self { watch: None, map: map(file)?, name: name.into() })
    }

    /// The copy starts on a page, as a file does.
    pub(super) fn copy_of(bytes: &[u8], name: &str) -> io::Result<Self> {
        let mut map = zeroed_pages(bytes.len())?;
        map.copy_from_slice(bytes);
        Ok(Self { watch: None, map: map.make_read_only()?, name: name.into() })
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Fails if the file has been written to since it was opened. A new time alone, as `touch` gives,
    /// is let through if the contents `are_intact`. Each look at the file ends with `further`.
    pub fn check(&self, are_intact: impl FnOnce() -> bool, further: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(watch) = &self.watch else { return Ok(()) };
        let now = watch.opened.elapsed().as_micros() as u64;
        if now < watch.next_look.load(Ordering::Relaxed) && !watch.shield.was_hit() {
            return Ok(());
        }
        let mut stamp = lock(&watch.stamp);
        let current = Stamp::of(&watch.file).with_context(|| format!("cannot read {}", self.name))?;
        let is_same = current == *stamp || current.bytes == stamp.bytes && are_intact();
        ensure!(
            is_same && !watch.shield.was_hit(),
            Error::corrupt_model(
                &self.name,
                "was overwritten while it was in use; to replace a model that is in use, move the new file over it"
            )
        );
        *stamp = current;
        further()?;
        watch.next_look.store(now + MICROSECONDS_BETWEEN_LOOKS, Ordering::Relaxed);
        Ok(())
    }
}

impl Deref for Mapping {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

/// Memory that belongs to no file, in huge pages where the system has them.
pub(crate) fn zeroed_pages(bytes: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    // It is only for speed, so it may fail.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: gramlet never changes a model in place. If another program does, the bytes are only
    // ever read as plain numbers behind bounds checks, and the shield keeps their pages readable.
    let map = unsafe { Mmap::map(file) }?;
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(&map);
    Ok(map)
}

/// Without this advice, Linux reads a file from disk into small pages, and keeps it in them for later runs.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(map: &Mmap) {
    // Each fault then reads megabytes, which is a waste for a file that cannot stay in memory.
    if map.len() >= HUGE_PAGE_BYTES && map.len() as u64 <= super::scratch::free_memory() {
        let _ = map.advise(memmap2::Advice::HugePage);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Whether the kernel lists the advice among the mapping's flags. See `proc_pid_smaps(5)`.
    fn asks_for_huge_pages(mapping: &Mapping) -> bool {
        let address = mapping.as_ptr().addr();
        let ends_after_it = |line: &str| {
            let Some((_, after_start)) = line.split_once('-') else { return false };
            let end = after_start.split(' ').next().unwrap();
            usize::from_str_radix(end, 16).unwrap() > address
        };
        let regions = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let mut region = regions.lines().skip_while(|line| !ends_after_it(line));
        let flags = region.find_map(|line| line.strip_prefix("VmFlags:")).unwrap();
        flags.split_whitespace().any(|flag| flag == "hg")
    }

    fn file_of(bytes: u64) -> Mapping {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(bytes).unwrap();
        Mapping::open(file.path()).unwrap()
    }

    #[test]
    fn huge_pages_are_asked_for_unless_the_file_is_larger_than_memory() {
        let kernel_has_them = Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        let file = file_of(HUGE_PAGE_BYTES as u64);
        assert_eq!(asks_for_huge_pages(&file), kernel_has_them);
        assert_eq!(asks_for_huge_pages(&Mapping::copy_of(&file, "a copy").unwrap()), kernel_has_them);
        assert!(!asks_for_huge_pages(&file_of(2 * crate::store::scratch::free_memory())));
    }
}
