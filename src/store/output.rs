//! Output files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// How much is written between requests to flush in the background.
const FLUSH_BYTES: usize = 16 << 20;

/// A file being written. It takes its name on [`commit`](Self::commit); until then any older
/// file of that name is untouched. Devices and pipes are written in place.
pub struct Output {
    target: Target,
    path: PathBuf,
    unflushed: usize,
    flusher: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

enum Target {
    Atomic(AtomicWriteFile),
    Stream(Box<dyn Write + Send>),
}

impl Output {
    /// Starts a file, which shows early whether its folder can be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // These name an open stream even if it leads to a regular file.
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
        let target = match path.metadata() {
            Ok(metadata) if is_descriptor || !metadata.is_file() => {
                File::options().append(true).open(path).map(|device| Target::Stream(Box::new(device)))
            }
            // A symbolic link is followed, not replaced.
            Ok(_) => path.canonicalize().and_then(AtomicWriteFile::open).map(Target::Atomic),
            Err(_) => AtomicWriteFile::open(path).map(Target::Atomic),
        };
        Ok(Self { target: target.with_context(|| trouble(path))?, path: path.into(), unflushed: 0, flusher: None })
    }

    /// Standard output.
    pub fn stdout() -> Self {
        Self {
            target: Target::Stream(Box::new(io::stdout())),
            path: "to standard output".into(),
            unflushed: 0,
            flusher: None,
        }
    }

    /// Waits until the file is on disk, then gives it its name.
    pub fn commit(self) -> Result<()> {
        crate::parallel::check_interrupt()?;
        let commit = || {
            if let Some((requests, thread)) = self.flusher {
                drop(requests);
                thread.join().expect("flushing does not panic")?;
            }
            match self.target {
                Target::Atomic(file) => file.commit(),
                Target::Stream(mut stream) => stream.flush(),
            }
        };
        commit().with_context(|| trouble(&self.path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn trouble(&self) -> String {
        trouble(&self.path)
    }

    pub(crate) fn is_seekable(&self) -> bool {
        matches!(self.target, Target::Atomic(_))
    }

    fn file(&self) -> io::Result<&File> {
        match &self.target {
            Target::Atomic(file) => Ok(file.as_file()),
            Target::Stream(_) => Err(io::ErrorKind::NotSeekable.into()),
        }
    }

    pub(super) fn seek(&self, offset: u64) -> io::Result<u64> {
        self.file()?.seek(SeekFrom::Start(offset))
    }

    /// Keeps the disk busy while we compute, so that little is left to wait for at the end.
    fn flush_in_background(&mut self) -> io::Result<()> {
        if self.flusher.is_none() {
            let (file, (requests, inbox)) = (self.file()?.try_clone()?, sync_channel(1));
            let thread = std::thread::Builder::new().spawn(move || inbox.iter().try_for_each(|()| file.sync_data()))?;
            self.flusher = Some((requests, thread));
        }
        if let Some((requests, _)) = &self.flusher {
            // A full channel means that a flush is already due; a failure is reported by `commit`.
            let _ = requests.try_send(());
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = match &mut self.target {
            Target::Atomic(file) => file.write(bytes)?,
            Target::Stream(stream) => return stream.write(bytes),
        };
        self.unflushed += written;
        if self.unflushed >= FLUSH_BYTES {
            self.unflushed = 0;
            self.flush_in_background()?;
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn trouble(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
