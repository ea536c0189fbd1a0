//! Folders: each file is a document, and the folder at the top of its path is its class.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::lines::Lines;
use super::{Batch, Document, Input, Options, Source};

/// What file managers, archivers and editors leave behind.
fn is_litter(name: &str) -> bool {
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || ["thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r"]
            .iter()
            .any(|litter| name.eq_ignore_ascii_case(litter))
}

/// The files in and below a folder, in the order of their paths.
pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy()));
    let files = entries
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| !entry.file_type().is_file()))
        .map(|entry| Ok(entry?.into_path()));
    files.collect::<Result<_>>().with_context(|| format!("cannot read {}", folder.display()))
}

pub(super) struct Folder {
    root: PathBuf,
    files: std::vec::IntoIter<PathBuf>,
    options: Options,
}

impl Folder {
    pub fn new(input: &Input, mut files: Vec<PathBuf>, options: &Options) -> Self {
        // A README or licence beside the class folders belongs to no class.
        let is_note = |file: &Path| {
            let stem = file.file_stem().unwrap_or_default();
            ["readme", "license", "licence"].iter().any(|note| stem.eq_ignore_ascii_case(note))
        };
        let at_top = |file: &PathBuf| file.parent() == Some(&input.path);
        if !files.iter().all(at_top) {
            files.retain(|file| !(at_top(file) && is_note(file)));
        }
        Self { root: input.path.clone(), files: files.into_iter(), options: options.clone() }
    }
}

impl Source for Folder {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(file) = self.files.next() else { return Ok(false) };
        let class =
            file.strip_prefix(&self.root)?.parent().and_then(|folders| folders.iter().next()).unwrap_or_default();
        let mut lines = Lines::open(&Input::from(&file), &self.options)?;
        batch.push(Document {
            text: lines.rest()?.as_bytes(),
            id: &lines.name,
            label: &class.to_string_lossy(),
            ..Document::default()
        });
        Ok(true)
    }
}
