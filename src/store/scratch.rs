//! A pool of fixed-size pages, held in memory up to a budget and in a nameless file beyond it.

mod cgroup;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sysinfo::System;

use crate::error::{Error, Result, ensure};
use crate::parallel::lock;

pub(crate) const PAGE_BYTES: usize = 32 << 10;
const MIN_MEMORY: u64 = 1 << 20;

/// Words rather than bytes, so that any record can be cast from a page.
pub(super) type Page = Box<[u64]>;

/// How much memory building and training may use, and where they put what does not fit.
/// Neither changes the result.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// Bytes of working memory. By default, three quarters of what the machine or container has free.
    pub memory: Option<u64>,
    /// The folder for temporary files. By default, the system's.
    pub temp_dir: Option<PathBuf>,
}

pub(crate) struct Scratch {
    memory: usize,
    /// Whether `memory` was asked for, and is not just what the machine has.
    is_chosen: bool,
    folder: PathBuf,
    pool: Mutex<Pool>,
    disk: Mutex<Disk>,
}

struct Pool {
    free: Vec<Page>,
    lent: usize,
    /// Past so many bytes of pages, full ones go to disk.
    max_bytes: usize,
}

#[derive(Default)]
struct Disk {
    file: Option<File>,
    free_slots: Vec<u64>,
    slots: u64,
}

impl Scratch {
    pub fn new(limits: &Limits) -> Result<Arc<Self>> {
        let memory = limits.memory.unwrap_or_else(|| (free_memory() / 4 * 3).max(MIN_MEMORY));
        ensure!(
            memory >= MIN_MEMORY,
            Error::settings(format_args!("a memory limit of {memory} bytes is too small; give at least 1M"))
        );
        if let Some(folder) = &limits.temp_dir {
            ensure!(
                folder.is_dir(),
                Error::settings(format_args!("the temporary folder {} does not exist", folder.display()))
            );
        }
        let memory = usize::try_from(memory).unwrap_or(usize::MAX);
        Ok(Arc::new(Self {
            memory,
            is_chosen: limits.memory.is_some(),
            folder: limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
            pool: Mutex::new(Pool { free: Vec::new(), lent: 0, max_bytes: memory / 2 }),
            disk: Mutex::default(),
        }))
    }

    /// Gives pages a quarter of the memory in place of half, for work that has tables of its own beside them. Unless
    /// a limit was asked for, they also get no more than `useful_bytes`.
    pub fn reduce_pages(&self, useful_bytes: Option<usize>) {
        let useful_bytes = useful_bytes.filter(|_| !self.is_chosen).unwrap_or(usize::MAX);
        lock(&self.pool).max_bytes = useful_bytes.min(self.memory / 4);
    }

    pub fn limits(&self) -> Limits {
        Limits { memory: Some(self.memory as u64), temp_dir: Some(self.folder.clone()) }
    }

    /// What all workers together may hold outside pages. Pages get half of the memory; the last
    /// quarter is left for the vocabulary and for buffers of fixed size.
    pub fn working_bytes(&self) -> usize {
        self.memory / 4
    }

    /// How many threads can work at once if each needs `bytes` of working memory.
    pub fn workers(&self, bytes: usize) -> usize {
        (self.working_bytes() / bytes.max(1)).clamp(1, rayon::current_num_threads())
    }

    /// A file with no name, which therefore vanishes however the process ends.
    pub fn temporary_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.folder).map_err(|cause| self.explain(cause))
    }

    /// Says that a temporary file failed, and where.
    pub fn explain(&self, cause: std::io::Error) -> Error {
        let context = format!("cannot keep temporary files in {}", self.folder.display());
        Error::from(cause).context(context).with_advice("`temp_dir` names another folder")
    }

    pub(super) fn lend(&self) -> Page {
        let mut pool = lock(&self.pool);
        pool.lent += 1;
        let recycled = pool.free.pop();
        drop(pool);
        recycled.unwrap_or_else(|| vec![0; PAGE_BYTES / 8].into_boxed_slice())
    }

    pub(super) fn take_back(&self, page: Page) {
        let mut pool = lock(&self.pool);
        pool.lent -= 1;
        pool.free.push(page);
    }

    pub(super) fn is_full(&self) -> bool {
        let pool = lock(&self.pool);
        pool.lent * PAGE_BYTES > pool.max_bytes
    }

    /// Writes at most a page to disk and returns its slot.
    pub(super) fn spill(&self, bytes: &[u8]) -> Result<u64> {
        let mut disk = lock(&self.disk);
        if disk.file.is_none() {
            disk.file = Some(self.temporary_file()?);
        }
        let slot = disk.free_slots.pop().unwrap_or(disk.slots);
        disk.slots = disk.slots.max(slot + 1);
        disk.at(slot, 0).and_then(|file| file.write_all(bytes)).map_err(|cause| self.explain(cause))?;
        Ok(slot)
    }

    pub(super) fn fetch(&self, slot: u64, offset: usize, bytes: &mut [u8]) -> Result<()> {
        lock(&self.disk).at(slot, offset).and_then(|file| file.read_exact(bytes)).map_err(|cause| self.explain(cause))
    }

    pub(super) fn release(&self, slot: u64) {
        lock(&self.disk).free_slots.push(slot);
    }
}

impl Disk {
    fn at(&mut self, slot: u64, offset: usize) -> std::io::Result<&mut File> {
        let file = self.file.as_mut().expect("the file is made before its first slot");
        file.seek(SeekFrom::Start(slot * PAGE_BYTES as u64 + offset as u64))?;
        Ok(file)
    }
}

/// The memory that the machine has free, or the limit of this process's container if that is less.
pub(crate) fn free_memory() -> u64 {
    const WHEN_UNKNOWN: u64 = 2 << 30;
    let mut system = System::new();
    system.refresh_memory();
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0).unwrap_or(WHEN_UNKNOWN);
    cgroup::free_memory().map_or(machine, |container| machine.min(container))
}
