//! Inputs cut into parts that can be read at the same time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::Xxh3;

use super::fault::cannot_read;
use super::folder::Folder;
use super::formats::{Listing, list_folder};
use super::reader::check_inputs;
use super::{Corpus, Input, Options};
use crate::error::Result;

/// An input, or some consecutive files of a folder. End to end, shards give what a [`Corpus`] of their inputs does.
pub(crate) struct Shard {
    input: Arc<Input>,
    /// Empty if it is the whole input.
    files: Vec<PathBuf>,
    one_of_several: bool,
    checksum: OnceLock<Result<Option<u64>>>,
}

impl Shard {
    /// Files of a folder share a shard until it has `min_bytes`.
    pub fn list(inputs: &[Input], options: &Options, min_bytes: u64) -> Result<Vec<Self>> {
        check_inputs(inputs)?;
        let mut shards = Vec::new();
        for input in inputs.iter().cloned().map(Arc::new) {
            let one_of_several = inputs.len() > 1;
            let shard = |files| Self { input: input.clone(), files, one_of_several, checksum: OnceLock::new() };
            let listing = input.is_folder().then(|| list_folder(&input.path, options)).transpose()?;
            let Some(Listing::Files(files)) = listing else {
                shards.push(shard(Vec::new()));
                continue;
            };
            let mut group = Vec::new();
            let mut bytes = 0;
            for file in files {
                // Opening a file costs about as much as scoring a page of it.
                bytes += file.metadata().map_or(0, |file| file.len()).max(4 << 10);
                group.push(file);
                if bytes >= min_bytes {
                    shards.push(shard(std::mem::take(&mut group)));
                    bytes = 0;
                }
            }
            if !group.is_empty() {
                shards.push(shard(group));
            }
        }
        Ok(shards)
    }

    pub fn open(&self, options: &Options) -> Corpus {
        let input = Input::clone(&self.input);
        if self.files.is_empty() {
            return Corpus::new(vec![input], None, self.one_of_several, options.clone());
        }
        Corpus::new(Vec::new(), Some(Folder::new(input, self.files.clone(), options)), true, options.clone())
    }

    /// That of its first file.
    fn path(&self) -> &Path {
        self.files.first().unwrap_or(&self.input.path)
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        Input::from(self.path()).name()
    }

    /// Its path below the folder that it was found in, or else the name of its file.
    pub fn relative_path(&self) -> &Path {
        if self.input.is_stdin() {
            return Path::new("stdin");
        }
        let below = self.files.first().and_then(|file| file.strip_prefix(&self.input.path).ok());
        below.unwrap_or_else(|| Path::new(self.input.path.file_name().unwrap_or("documents".as_ref())))
    }

    /// Whether it can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.files.is_empty() && !self.input.is_folder() && (self.input.is_stdin() || !self.input.path.is_file())
    }

    /// That of the bytes of a shard that is one file. They are read when it is first asked for.
    pub fn checksum(&self) -> Result<Option<u64>> {
        let read = || {
            if self.is_pipe() || !self.path().is_file() {
                return Ok(None);
            }
            let mut hasher = Xxh3::new();
            let copied = File::open(self.path()).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
            copied.map(|_| Some(hasher.digest())).map_err(|cause| cannot_read(&self.name(), cause))
        };
        self.checksum.get_or_init(read).clone()
    }
}
