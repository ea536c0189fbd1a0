//! Documents, and the batches that they travel in.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::columns::{FIELDS, ID, LABEL};
use super::inherited::{Inheritance, Inherited};
use super::{Document, Id, Shape};
use crate::error::{Error, ErrorKind, Result};

/// A stream of batches: a [`Corpus`](super::Corpus), or for text in memory, [`Batch::from_texts`].
pub trait Batches: Iterator<Item = Result<Batch>> + Send {}

impl<T: Iterator<Item = Result<Batch>> + Send> Batches for T {}

/// The size at which a batch is passed on: enough to hide the cost of that, and still in cache.
const BATCH_BYTES: usize = 128 << 10;
/// What messages call an input that is no file.
const IN_MEMORY: &str = "the documents";

/// Some consecutive documents of one file, or some files that are a document each, in a few allocations.
#[derive(Clone, Default)]
pub struct Batch {
    input: Arc<str>,
    one_of_several: bool,
    inherited: Option<Arc<Inherited>>,
    /// The line of the input's first document, if an earlier batch had it.
    first_line: Option<u64>,
    /// Whether a document's `line` is its number in an array.
    counts_records: bool,
    /// For each field, the line from which the input has it. From there on, an empty one is a blank.
    declared_from: [Option<u64>; FIELDS],
    /// The same fields, as bits.
    declared: u8,
    /// Whether a document may have any number of labels.
    pub(crate) is_multi_label: bool,
    /// That of the records, if they are kept and are not whole files.
    pub(crate) shape: Option<Arc<Shape>>,
    /// Each document's text, and then its record.
    texts: Vec<u8>,
    fields: String,
    entries: Vec<Entry>,
}

#[derive(Clone)]
struct Entry {
    text: Range<usize>,
    record_end: usize,
    /// The bounds of id, label, genre and author.
    fields: [usize; FIELDS],
    line: u64,
}

impl Batch {
    pub(super) fn of_input(
        input: Arc<str>,
        one_of_several: bool,
        inherited: Inherited,
        shape: Option<Arc<Shape>>,
    ) -> Self {
        let inherits = inherited.0.iter().any(|field| !matches!(field, Inheritance::Own));
        Self { input, one_of_several, inherited: inherits.then(|| inherited.into()), shape, ..Self::default() }
    }

    pub(crate) fn in_memory() -> Self {
        Self { input: IN_MEMORY.into(), ..Self::default() }
    }

    /// Batches of unlabelled documents, numbered from 1.
    pub fn from_texts<I>(texts: I) -> impl Batches
    where
        I: IntoIterator<Item: AsRef<[u8]>, IntoIter: Send>,
    {
        Self::from_items(texts, |text| Document { text: text.as_ref(), ..Document::default() })
    }

    /// Batches of the documents that `document` finds in the items, numbered from 1.
    pub fn from_items<I>(items: I, document: impl Fn(&I::Item) -> Document<'_> + Send) -> impl Batches
    where
        I: IntoIterator<IntoIter: Send>,
    {
        let mut items = items.into_iter().zip(1..);
        std::iter::from_fn(move || {
            let mut batch = Self::in_memory();
            while !batch.is_full()
                && let Some((item, line)) = items.next()
            {
                batch.push(Document { line, ..document(&item) });
            }
            (!batch.is_empty()).then_some(Ok(batch))
        })
    }

    /// Adds a copy of a document.
    #[inline]
    pub fn push(&mut self, document: Document) {
        let Document { text, id, label, genre, author, line, record } = document;
        let mut fields = [self.fields.len(); FIELDS];
        for (end, field) in fields[1..].iter_mut().zip([id, label, genre, author]) {
            if !field.is_empty() {
                self.fields.push_str(field);
            }
            *end = self.fields.len();
        }
        let start = self.texts.len();
        self.texts.extend_from_slice(text);
        if !record.is_empty() {
            self.texts.extend_from_slice(record);
        }
        self.entries.push(Entry { text: start..start + text.len(), record_end: self.texts.len(), fields, line });
    }

    /// Notes that the input has these fields, given as bits, from this line on.
    #[inline]
    pub(super) fn declare(&mut self, fields: u8, line: u64) {
        if fields & !self.declared == 0 {
            return;
        }
        self.declared |= fields;
        for field in (0..FIELDS).filter(|field| fields & 1 << field != 0) {
            self.declared_from[field].get_or_insert(line);
        }
    }

    fn is_declared(&self, field: usize, line: u64) -> bool {
        self.declared_from[field].is_some_and(|first| first <= line)
    }

    fn first_line(&self) -> Option<u64> {
        self.first_line.or(self.entries.first().map(|entry| entry.line))
    }

    /// Refuses an input whose first documents took their folder's label, if later ones have their own.
    pub(super) fn check_labels(&self) -> Result<()> {
        if let Some(Inheritance::Fallback(_)) = self.inherited.as_ref().map(|inherited| &inherited.0[LABEL])
            && let Some((line, later)) = self.first_line().zip(self.declared_from[LABEL])
            && line < later
        {
            let first = Document { line, ..Document::default() };
            return Err(self.fault(&first, "the document has no label, though later ones in the file have"));
        }
        Ok(())
    }

    pub(crate) fn into_multi_label(self) -> Self {
        Self { is_multi_label: true, ..self }
    }

    /// Notes that documents are numbered by record, since they may share a line.
    pub(super) fn count_records(&mut self) {
        self.counts_records = true;
    }

    /// The number of documents.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no documents.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether the batch is large enough to be passed on.
    pub fn is_full(&self) -> bool {
        self.texts.len() + self.fields.len() + size_of_val(&self.entries[..]) >= BATCH_BYTES
    }

    /// A batch of the same input, for changed copies of this one's documents.
    pub(super) fn empty_copy(&self) -> Self {
        Self { inherited: None, ..self.successor() }
    }

    /// A batch for the next documents of the same input.
    pub(super) fn successor(&self) -> Self {
        Self {
            input: self.input.clone(),
            inherited: self.inherited.clone(),
            shape: self.shape.clone(),
            first_line: self.first_line(),
            texts: Vec::new(),
            fields: String::new(),
            entries: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn of_text(text: &[u8]) -> Self {
        let mut batch = Self::default();
        batch.push(Document { text, ..Document::default() });
        batch
    }

    /// The same documents, each with the text that `rewrite` appends for it.
    pub(crate) fn rewritten(&self, mut rewrite: impl FnMut(&[u8], &mut Vec<u8>)) -> Self {
        let mut batch = self.empty_copy();
        let mut text = Vec::new();
        for document in self.documents() {
            text.clear();
            rewrite(document.text, &mut text);
            batch.push(Document { text: &text, ..document });
        }
        batch
    }

    /// Cuts the batch into batches of at most this many documents.
    pub(crate) fn split(self, max_documents: usize) -> Vec<Self> {
        if self.len() <= max_documents {
            return vec![self];
        }
        let mut parts = vec![self.empty_copy(); self.len().div_ceil(max_documents)];
        for (index, document) in self.documents().enumerate() {
            parts[index / max_documents].push(document);
        }
        parts
    }

    /// The text of each document.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.entries.iter().map(|entry| &self.texts[entry.text.clone()])
    }

    /// Quicker than [`documents`](Self::documents), where the other fields are not needed.
    pub(crate) fn lines_and_texts(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.entries.iter().map(|entry| entry.line).zip(self.texts())
    }

    /// Each document.
    pub fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        self.entries.iter().map(|entry| {
            let [id, label, genre, author] =
                std::array::from_fn(|field| &self.fields[entry.fields[field]..entry.fields[field + 1]]);
            let text = &self.texts[entry.text.clone()];
            let record = &self.texts[entry.text.end..entry.record_end];
            let document = Document { text, id, label, genre, author, line: entry.line, record };
            match &self.inherited {
                None => document,
                Some(inherited) => inherited.apply(document, |field| self.is_declared(field, entry.line)),
            }
        })
    }

    /// What one of this batch's documents is called in results.
    pub fn id<'a>(&'a self, document: &Document<'a>) -> Id<'a> {
        match document.id {
            "" if self.is_declared(ID, document.line) => Id::Given(""),
            "" if self.one_of_several => Id::Place(&self.input, document.line),
            "" => Id::Line(document.line),
            id => Id::Given(id),
        }
    }

    /// Where one of this batch's documents is, for a message.
    pub fn place(&self, document: &Document) -> String {
        match document.line {
            0 => document.id.to_owned(),
            number if self.counts_records => format!("{}, record {number}", self.input),
            line => format!("{}, line {line}", self.input),
        }
    }

    /// An error about one of this batch's documents. The message gets its [`place`](Self::place) in front.
    #[cold]
    pub(crate) fn fault(&self, document: &Document, message: impl fmt::Display) -> Error {
        let file = match &*self.input {
            // A document that is a whole file has its path as its id.
            "" if document.line == 0 && !document.id.is_empty() => Some(document.id.to_owned()),
            "" | IN_MEMORY => None,
            input => Some(input.to_owned()),
        };
        let has_line = document.line > 0 && !self.counts_records;
        let kind = ErrorKind::Input { file, line: has_line.then_some(document.line) };
        Error::new(kind, format_args!("{}: {message}", self.place(document)))
    }
}
