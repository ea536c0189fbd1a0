//! Labels that come in a file of their own, one `57 F` per line.

use std::collections::HashMap;
use std::path::Path;

use super::decoding::lines::Lines;
use super::{Batch, Batches, Document, Options};
use crate::error::{Context, Error, Result, ensure};

/// Gives each document the label that the file has for its id. Every id in the file must be used
/// exactly once, since ids repeat between the files of a shared task.
pub fn with_gold_labels<C: Batches>(mut corpus: C, gold: &Path) -> Result<impl Batches + use<C>> {
    let mut lines = Lines::open(&gold.into(), &Options::default())?;
    let mut labels = HashMap::new();
    while let Some(line) = lines.next()? {
        let text = line.text()?.trim();
        if text.is_empty() {
            continue;
        }
        let (id, label) = text
            .split_once('\t')
            .or(text.split_once(' '))
            .ok_or_else(|| line.bad("a line should read ID LABEL, as in 57 F"))?;
        if labels.insert(id.trim().to_owned(), (label.to_owned(), line.number)).is_some() {
            return Err(line.bad(format_args!("the id {id:?} is listed twice")));
        }
    }
    let name = lines.name;
    let mut relabel = move |batch: Option<Result<Batch>>| {
        let Some(batch) = batch.transpose()? else {
            let unused = std::mem::take(&mut labels).into_iter().map(|(id, (_, line))| (line, id)).min();
            let (line, id) = unused.clone().unwrap_or_default();
            ensure!(unused.is_none(), Error::other(format_args!("{name}, line {line}: no document has the id {id:?}")));
            return Ok(None);
        };
        let mut labelled = batch.empty_copy();
        for document in batch.documents() {
            let id = batch.id(&document).to_string();
            let (label, _) = labels
                .remove(&id)
                .with_context(|| format!("{}: {name} has no label left for the id {id:?}", batch.place(&document)))?;
            labelled.push(Document { label: &label, ..document });
        }
        Ok(Some(labelled))
    };
    Ok(std::iter::from_fn(move || relabel(corpus.next()).transpose()))
}
