//! The check that no output takes the place of an input.

use std::path::{Path, PathBuf};

use super::Output;
use crate::error::{Error, Result, ensure};

/// Knows the files and folders that a job reads, and starts only outputs that are none of them.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// With links resolved.
    inputs: Vec<PathBuf>,
}

impl Guard {
    /// Adds inputs. A folder stands for all that is in it, and `-` for standard input.
    pub fn protect(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = if path.as_ref() == Path::new("-") { Path::new("/dev/stdin") } else { path.as_ref() };
            self.inputs.extend(path.canonicalize());
        }
    }

    /// Starts an output, as [`Output::create`] does. `-` is standard output.
    pub fn create(&self, path: impl AsRef<Path>) -> Result<Output> {
        let path = path.as_ref();
        if path == Path::new("-") {
            self.check_stdout()?;
            return Ok(Output::stdout());
        }
        ensure!(
            self.input_at(path).is_none(),
            Error::settings(format_args!("{} is both input and output; name another output", path.display()))
        );
        Output::create(path)
    }

    /// Fails if what is written in this folder, which need not exist yet, would be part of an input.
    pub(crate) fn check_folder(&self, folder: &Path) -> Result<()> {
        let nearest = std::path::absolute(folder)?.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        ensure!(
            !nearest.is_some_and(|nearest| self.inputs.iter().any(|input| holds(input, &nearest))),
            Error::settings(format_args!("{} is part of the input; name a folder outside it", folder.display()))
        );
        Ok(())
    }

    /// Fails if standard output leads into an input, which would then be read as it grows.
    pub fn check_stdout(&self) -> Result<()> {
        let Some(file) = self.input_at(Path::new("/dev/stdout")) else { return Ok(()) };
        Err(Error::settings(format_args!("{} is both input and output; redirect to another file", file.display())))
    }

    /// The file that `path` leads to, if it is an input. Pipes and devices hold nothing to lose.
    fn input_at(&self, path: &Path) -> Option<PathBuf> {
        let file = path.canonicalize().ok().filter(|file| file.is_file())?;
        self.inputs.iter().any(|input| holds(input, &file)).then_some(file)
    }
}

/// Whether `input` is this file, or a folder with the file or a link to it inside.
fn holds(input: &Path, file: &Path) -> bool {
    if file.starts_with(input) {
        return true;
    }
    let entries = walkdir::WalkDir::new(input).follow_links(true).into_iter().flatten();
    let mut targets = entries.filter(|entry| entry.path_is_symlink()).flat_map(|link| link.path().canonicalize());
    targets.any(|target| file.starts_with(target))
}
