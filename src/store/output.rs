//! Output files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use atomic_write_file::AtomicWriteFile;

use super::name::{Compressor, OutputKind};
use crate::error::{Context, Error, ErrorKind, Result, ensure};

/// How much is written between requests to flush in the background.
const FLUSH_BYTES: usize = 16 << 20;
/// The longest chain of symbolic links that Linux follows.
const MAX_LINKS: usize = 40;

/// A file being written. It takes its name on [`commit`](Self::commit); until then any older
/// file of that name is untouched. Devices and pipes are written in place.
pub struct Output {
    target: Target,
    path: PathBuf,
    kind: OutputKind,
    is_terminal: bool,
    unflushed: usize,
    flusher: Option<(SyncSender<()>, JoinHandle<io::Result<()>>)>,
}

enum Target {
    Atomic(AtomicWriteFile),
    Stream(Box<dyn Write + Send>),
}

impl Target {
    fn open(path: &Path) -> Result<Self> {
        ensure!(
            !names_folder(path),
            Error::new(ErrorKind::Io(io::ErrorKind::IsADirectory), "it names a folder; add a file name")
        );
        // These name an open stream even if it leads to a regular file.
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|name| path.starts_with(name));
        if let Ok(metadata) = path.metadata() {
            if is_descriptor || !metadata.is_file() {
                return Ok(Self::Stream(Box::new(File::options().append(true).open(path)?)));
            }
            // Renaming over a file asks only for the right to write its folder.
            ensure!(
                !metadata.permissions().readonly(),
                Error::new(ErrorKind::Io(io::ErrorKind::PermissionDenied), "it is read-only")
            );
            File::options().append(true).open(path)?;
        }
        let file = follow_links(path)?;
        ensure!(!names_folder(&file), Error::settings("it is a link to a folder"));
        Ok(Self::Atomic(AtomicWriteFile::open(file)?))
    }
}

fn names_folder(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let last_part = name.rsplit(std::path::is_separator).next().unwrap_or_default();
    matches!(last_part, "" | "." | "..") || path.is_dir()
}

/// The end of a chain of symbolic links, which need not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(Error::settings("its symbolic links go round in a circle"))
}

impl Output {
    /// Starts a file, which shows early whether it can be written. A symbolic link is followed, not
    /// replaced. [`Guard::create`](super::Guard::create) also keeps it off a job's inputs.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let kind = OutputKind::of(path).with_context(|| error_context(path))?;
        let target = Target::open(path).with_context(|| error_context(path))?;
        Ok(Self { target, path: path.into(), kind, is_terminal: false, unflushed: 0, flusher: None })
    }

    /// Standard output.
    pub fn stdout() -> Self {
        Self {
            target: Target::Stream(Box::new(io::stdout())),
            path: "to standard output".into(),
            kind: OutputKind::default(),
            is_terminal: io::stdout().is_terminal(),
            unflushed: 0,
            flusher: None,
        }
    }

    /// Whether text under this name is compressed.
    pub(crate) fn compresses(path: &Path) -> bool {
        OutputKind::of(path).is_ok_and(|kind| kind.compression.is_some())
    }

    /// Whether the name asks for ARPA text, as `*.arpa` and `*.arpa.gz` do.
    pub fn is_arpa(&self) -> bool {
        self.kind.is_arpa
    }

    /// Fails if the name promises something other than a `.gram` file. Writing one checks this too;
    /// calling it first spares the work before that.
    pub fn check_gram(&self) -> Result<()> {
        self.check_mapped("a .gram file", "*.gram")
    }

    /// The same for any kind of file that is used in place. `pattern` is a good name for it.
    pub(crate) fn check_mapped(&self, kind: &str, pattern: &str) -> Result<()> {
        let error_context = self.error_context();
        ensure!(
            !self.is_arpa(),
            Error::settings(format_args!("{error_context}: this gives {kind}, not ARPA; name it {pattern}"))
        );
        ensure!(
            self.kind.compression.is_none(),
            Error::settings(format_args!(
                "{error_context}: {kind} is used in place, so it is never compressed; name it {pattern}, \
                 or *.arpa.gz for a language model as compressed ARPA"
            ))
        );
        Ok(())
    }

    /// Lets `write` fill a text file, compressed if its name says so, and commits it.
    pub fn write_text<T>(self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
        let mut text = self.into_text()?;
        let written = write(text.encoder.input());
        // A bare failure to write is this file's; any other already names its cause.
        let outcome =
            written.map_err(|error| if error.is_bare_io() { error.context(&text.error_context) } else { error })?;
        text.commit()?;
        Ok(outcome)
    }

    /// The same for text that comes in turns.
    pub(crate) fn into_text(self) -> Result<TextOutput> {
        let (error_context, compression) = (self.error_context(), self.kind.compression);
        let flushes_each_write = !self.is_seekable() && compression.is_none();
        let encoder =
            Compressor::new(BufWriter::with_capacity(1 << 20, self), compression).with_context(|| &error_context)?;
        Ok(TextOutput { encoder, error_context, flushes_each_write })
    }

    /// The size of the file that [`write_text`](Self::write_text) would give.
    pub(crate) fn measure_text(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>) -> Result<u64> {
        let mut encoder = Compressor::new(ByteCounter(0), self.kind.compression)?;
        write(encoder.input())?;
        Ok(encoder.finish()?.0)
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.kind.compression.is_some()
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
        commit().with_context(|| error_context(&self.path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn error_context(&self) -> String {
        error_context(&self.path)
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
            let file = self.file()?.try_clone()?;
            let (requests, inbox) = sync_channel(1);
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
        match &mut self.target {
            Target::Atomic(_) => Ok(()),
            Target::Stream(stream) => stream.flush(),
        }
    }
}

/// An [`Output`] of text, compressed if its name says so.
pub(crate) struct TextOutput {
    encoder: Compressor<BufWriter<Output>>,
    error_context: String,
    /// Whether a reader may be waiting for each part.
    flushes_each_write: bool,
}

impl TextOutput {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let out = self.encoder.input();
        let written = out.write_all(bytes).and_then(|()| if self.flushes_each_write { out.flush() } else { Ok(()) });
        written.with_context(|| &self.error_context)
    }

    pub fn commit(self) -> Result<()> {
        let output = self.encoder.finish().and_then(|buffer| Ok(buffer.into_inner()?));
        output.with_context(|| &self.error_context)?.commit()
    }
}

struct ByteCounter(u64);

impl Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn error_context(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
