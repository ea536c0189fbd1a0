//! Outputs, and the inputs that they must not replace.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crate::corpus::Input;
use crate::store::Guard;

/// The type of an argument that names something to write. Any other path is an input.
#[derive(Clone)]
pub struct OutputPath(PathBuf);

impl From<OsString> for OutputPath {
    fn from(name: OsString) -> Self {
        Self(name.into())
    }
}

impl AsRef<Path> for OutputPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// Protects standard input and every path among a command's arguments. Going by the type of each
/// argument means that no command can forget one.
pub fn guard(arguments: &ArgMatches) -> Guard {
    let mut guard = Guard::default();
    guard.protect(["-"]);
    for id in arguments.ids() {
        if let Ok(Some(paths)) = arguments.try_get_many::<PathBuf>(id.as_str()) {
            guard.protect(paths);
        }
        if let Ok(Some(inputs)) = arguments.try_get_many::<OsString>(id.as_str()) {
            guard.protect(inputs.map(|input| Input::parse(input).path));
        }
    }
    guard
}
