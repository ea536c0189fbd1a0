//! Folders: which of their files are read, and what their paths say about the documents.

use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use super::columns::{ColumnNames, ID, LABEL};
use super::inherited::{Inheritance, Inherited};
use super::{Format, Input, Options};
use crate::error::{Context, Result};

/// What file managers, archivers and editors leave behind.
fn is_junk(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || ["thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r"]
            .iter()
            .any(|litter| name.eq_ignore_ascii_case(litter))
}

/// What Spark and Hadoop write beside the data.
fn is_bookkeeping(name: &str) -> bool {
    ["_SUCCESS", "_metadata", "_common_metadata", "_temporary", "_spark_metadata"].contains(&name)
        || ["_started_", "_committed_"].iter().any(|start| name.starts_with(start))
        || [".crc", "_$folder$"].iter().any(|end| name.ends_with(end))
}

fn is_note(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default();
    ["readme", "license", "licence"].iter().any(|note| stem.eq_ignore_ascii_case(note))
}

/// The files in and below a folder, in the order of their paths.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !is_junk(&name) && !is_bookkeeping(&name)
    });
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry.map_err(io::Error::from).with_context(|| format!("cannot read {}", folder.display()))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// A README or licence is no document beside class folders, or beside files of records.
pub(super) fn without_notes(folder: &Path, mut files: Vec<PathBuf>, options: &Options) -> Vec<PathBuf> {
    let at_top = |file: &PathBuf| file.parent() == Some(folder);
    let has_records = |file: &PathBuf| options.format.or_else(|| Format::of_path(file)).is_some();
    if !files.iter().all(at_top) || !options.per_file && files.iter().any(has_records) {
        files.retain(|file| !(at_top(file) && is_note(file)));
    }
    files
}

/// A file in a folder, and how it is to be read.
pub(super) struct InputFile {
    pub input: Input,
    pub options: Options,
    pub inherited: Inherited,
}

pub(super) struct Folder {
    root: Input,
    files: std::vec::IntoIter<PathBuf>,
    names: ColumnNames,
    options: Options,
}

impl Folder {
    pub fn new(root: Input, files: Vec<PathBuf>, options: &Options) -> Self {
        Self { root, files: files.into_iter(), names: ColumnNames::new(options), options: options.clone() }
    }

    /// Takes a folder named `key=value` as a column that the files in it lack.
    fn add_partition(&self, key: &str, value: &str, file: &mut InputFile) {
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
        let value = percent_decode_str(value).decode_utf8_lossy();
        let fields = self.names.fields(key);
        let columns = &mut file.options.columns;
        let given = [&mut columns.id, &mut columns.label, &mut columns.genre, &mut columns.author];
        for (field, given) in (ID..).zip(given).filter(|(field, _)| fields & 1 << field != 0) {
            let rule = if given.take().is_some() { Inheritance::Override } else { Inheritance::Fallback };
            file.inherited.0[field] = rule(value.to_string());
        }
    }
}

/// The key and value in the name of a partition's folder. `<=50K` is not one.
fn partition(name: &str) -> Option<(&str, &str)> {
    let is_key = |key: &str| key.ends_with(|last: char| last.is_alphanumeric() || last == '_');
    name.split_once('=').filter(|(key, _)| is_key(key))
}

impl Iterator for Folder {
    type Item = InputFile;

    fn next(&mut self) -> Option<InputFile> {
        let path = self.files.next()?;
        let mut file =
            InputFile { input: Input::from(&path), options: self.options.clone(), inherited: Inherited::default() };
        let folders = path.strip_prefix(&self.root.path).ok().and_then(Path::parent).unwrap_or(Path::new(""));
        for (depth, name) in folders.iter().enumerate() {
            let name = name.to_string_lossy();
            if !self.options.per_file
                && let Some((key, value)) = partition(&name)
            {
                self.add_partition(key, value, &mut file);
            } else if depth == 0 {
                file.inherited.0[LABEL] = Inheritance::Fallback(name.into());
            }
        }
        file.inherited = file.inherited.with_label(self.root.label.as_deref());
        Some(file)
    }
}
