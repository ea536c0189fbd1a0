//! Labels that come in a file of their own, one `57 F` per line.

use std::collections::HashMap;
use std::path::Path;

use super::decoding::lines::Lines;
use super::{Batch, Batches, Document, Options};
use crate::error::{Error, Result};

/// Gives each document the label that the file has for its id. Every id in the file must be used
/// exactly once, since ids repeat between the files of a shared task.
pub fn with_gold_labels<C: Batches>(mut corpus: C, gold: &Path) -> Result<impl Batches + use<C>> {
    let mut gold = GoldLabels::read(gold)?;
    Ok(std::iter::from_fn(move || match corpus.next() {
        Some(batch) => Some(batch.and_then(|batch| gold.relabel(&batch))),
        None => gold.finish().err().map(Err),
    }))
}

struct GoldLabels {
    file: String,
    /// By id.
    unused: HashMap<String, Entry>,
}

struct Entry {
    label: String,
    line: u64,
}

impl GoldLabels {
    fn read(path: &Path) -> Result<Self> {
        let mut lines = Lines::open(&path.into(), &Options::default())?;
        let mut unused = HashMap::new();
        while let Some(line) = lines.next()? {
            let text = line.text()?.trim();
            if text.is_empty() {
                continue;
            }
            let Some((id, label)) = text.split_once('\t').or(text.split_once(' ')) else {
                return Err(line.bad("a line should read ID LABEL, as in 57 F"));
            };
            let entry = Entry { label: label.to_owned(), line: line.number };
            if unused.insert(id.trim().to_owned(), entry).is_some() {
                return Err(line.bad(format_args!("the id {id:?} is listed twice")));
            }
        }
        Ok(Self { file: lines.name, unused })
    }

    fn relabel(&mut self, batch: &Batch) -> Result<Batch> {
        let mut labelled = batch.empty_copy();
        for document in batch.documents() {
            let id = batch.id(&document).to_string();
            let Some(entry) = self.unused.remove(&id) else {
                return Err(batch.fault(&document, format_args!("{} has no label left for the id {id:?}", self.file)));
            };
            labelled.push(Document { label: &entry.label, ..document });
        }
        Ok(labelled)
    }

    /// Fails, once, if a label is left over.
    fn finish(&mut self) -> Result<()> {
        match self.unused.drain().min_by_key(|(_, entry)| entry.line) {
            Some((id, entry)) => {
                Err(Error::at_line(&self.file, entry.line, format_args!("no document has the id {id:?}")))
            }
            None => Ok(()),
        }
    }
}
