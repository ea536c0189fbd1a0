//! Checks documents one by one, and gathers them into a dataset.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::label_sets::LabelSetsBuilder;
use super::labels::{Authors, MAX_CLASSES, Names};
use super::{ChunkWriter, Dataset, Metadata};
use crate::corpus::{Batch, Document, Value};
use crate::error::{Error, Result, ensure};
use crate::store::{Limits, Scratch};
use crate::text::{label_key, tidy_label};

/// Training can fill any memory with counts, but gains little speed from more than this fixed part, this much for
/// each thread, and this multiple of the text.
const FIXED_BYTES: usize = 48 << 20;
const BYTES_PER_THREAD: usize = 4 << 20;
const TEXT_MULTIPLE: usize = 6;
const LABEL_SOURCES: &str = "labels come from a column (`label`), a __label__, a class folder, or LABEL=FILE, \
    and with `multi_label` from a list named labels";

pub(super) struct DatasetBuilder {
    is_labelled: bool,
    labels: Names,
    /// Nothing until a document may have several labels.
    label_sets: Option<LabelSetsBuilder>,
    genres: Names,
    authors: Authors,
    /// Classes and genres are numbered as they come, until the end.
    metadata: Vec<Metadata>,
    writer: ChunkWriter,
    scratch: Arc<Scratch>,
    /// About the first label such as `NA`. Only the end shows whether the others are numbers.
    missing_label: Option<Error>,
}

impl DatasetBuilder {
    pub fn new(limits: &Limits, is_labelled: bool) -> Result<Self> {
        let scratch = Scratch::new(limits)?;
        scratch.reduce_pages(None);
        Ok(Self {
            is_labelled,
            labels: Names::default(),
            label_sets: None,
            genres: Names::default(),
            authors: Authors::default(),
            metadata: Vec::new(),
            writer: ChunkWriter::new(&scratch),
            scratch,
            missing_label: None,
        })
    }

    /// `bytes` is the size of the text without its spaces.
    pub fn add(&mut self, batch: &Batch, document: &Document, fingerprint: u64, bytes: usize) -> Result<()> {
        let mut class = 0;
        let mut label_set = 0;
        if !self.is_labelled {
            self.labels.number("");
        } else if batch.is_multi_label {
            label_set = self.number_label_set(batch, document)?;
        } else {
            ensure!(
                !tidy_label(document.label).is_empty(),
                batch.fault(document, "the document has no label").with_advice(LABEL_SOURCES)
            );
            class = self.number_label(document.label, batch, document)?;
        }
        let genre = within_limit(self.genres.number(document.genre), "genre", batch, document)?;
        ensure!(
            self.metadata.len() < u32::MAX as usize,
            batch.fault(document, format_args!("there are over {} documents, which is the limit", u32::MAX))
        );
        self.metadata.push(Metadata {
            class,
            label_set,
            genre,
            bytes: bytes as u32,
            fingerprint,
            author: self.authors.hash(document.author),
            position: self.metadata.len() as u32,
        });
        self.writer.add(document.text, &batch.id(document).to_string())
    }

    fn number_label(&mut self, label: &str, batch: &Batch, document: &Document) -> Result<u16> {
        let class = self.labels.number(label);
        if self.labels.has_gap() && self.missing_label.is_none() {
            let message = format!("the document has no label: among numbers, {label:?} marks a missing value");
            self.missing_label = Some(batch.fault(document, message).with_advice("label or remove it"));
        }
        within_limit(class, "label", batch, document)
    }

    fn number_label_set(&mut self, batch: &Batch, document: &Document) -> Result<u32> {
        if self.label_sets.is_none() {
            ensure!(self.metadata.is_empty(), Error::settings("only some of the documents were read as multi-label"));
            // The reference, which sorts first.
            self.labels.number("");
        }
        let labels = document.labels().filter(|label| !tidy_label(label).is_empty()).collect_vec();
        ensure!(
            labels.iter().all_unique() || labels.iter().any(|label| Value::of(label) != Value::Number),
            batch.fault(document, "the labels look like a 0 or 1 for each class").with_advice("list those that it has")
        );
        let classes = labels.iter().map(|label| self.number_label(label, batch, document)).try_collect()?;
        Ok(self.label_sets.get_or_insert_default().number(classes))
    }

    pub fn finish(mut self) -> Result<Dataset> {
        ensure!(!self.metadata.is_empty(), Error::input("there are no documents"));
        if let Some(error) = self.missing_label
            && self.labels.are_numbers()
        {
            return Err(error);
        }
        let (labels, label_places) = self.labels.finish();
        let (genres, genre_places) = self.genres.finish();
        check_punctuation(&labels)?;
        for document in &mut self.metadata {
            document.class = label_places[usize::from(document.class)];
            document.genre = genre_places[usize::from(document.genre)];
            if self.authors.is_missing(document.author) {
                document.author = 0;
            }
        }
        let text_bytes: usize = self.metadata.iter().map(|metadata| metadata.bytes as usize).sum();
        let thread_bytes = BYTES_PER_THREAD * rayon::current_num_threads();
        self.scratch.reduce_pages(Some(FIXED_BYTES + thread_bytes + TEXT_MULTIPLE * text_bytes));
        let chunks = self.writer.finish()?;
        let label_sets =
            self.label_sets.map(|sets| sets.finish().renumbered(|class| label_places[usize::from(class)]).into());
        let mut data = Dataset {
            labels,
            genres,
            metadata: self.metadata,
            label_sets,
            chunks,
            scratch: self.scratch,
            is_cut: false,
        };
        if data.is_multi_label() {
            ensure!(data.labels.len() > 1, Error::input("no document has a label").with_advice(LABEL_SOURCES));
            let sizes = data.class_sizes();
            for document in 0..data.metadata.len() {
                let rarest = data.classes_of(document).iter().min_by_key(|&&class| sizes[usize::from(class)]);
                data.metadata[document].class = rarest.copied().unwrap_or(0);
            }
        }
        Ok(data)
    }
}

fn within_limit(number: u32, column: &str, batch: &Batch, document: &Document) -> Result<u16> {
    if number as usize >= MAX_CLASSES {
        let message = format!("there are over {MAX_CLASSES} {column}s, which is the limit");
        return Err(batch.fault(document, message).with_advice(format!("is `{column}` the right column?")));
    }
    Ok(number as u16)
}

/// Refuses `pos.` beside `pos`, which may be one class or two.
fn check_punctuation(labels: &[String]) -> Result<()> {
    let keys: HashSet<_> = labels.iter().map(|label| label_key(label)).collect();
    for label in labels {
        if let Some(stem) = label_key(label).strip_suffix(['.', ',', ';'])
            && keys.contains(stem)
        {
            let error = Error::input(format_args!("the label {label:?} also occurs without its last character"));
            return Err(error.with_advice("spell it one way, or name the two classes apart"));
        }
    }
    Ok(())
}
