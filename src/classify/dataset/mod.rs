//! Labelled documents, read once and then gone through as often as training needs.

mod builder;
mod fingerprint;
mod label_sets;
mod labels;

use std::borrow::Cow;
use std::sync::Arc;

use itertools::Itertools;

use self::builder::DatasetBuilder;
use self::fingerprint::Fingerprinter;
use self::label_sets::LabelSets;
pub use self::labels::MAX_CLASSES;
use crate::corpus::{Batch, Batches, Document, LABEL_SEPARATOR};
use crate::error::{Error, ErrorKind, Result};
use crate::parallel;
use crate::store::{Limits, Scratch, SpillBuffer, SpillWriter};

const CHUNK_BYTES: usize = 64 << 10;

/// What is kept in memory about a document.
#[derive(Clone, Copy)]
pub(crate) struct Metadata {
    /// In a multi-label dataset its rarest, by which folds are stratified, or 0 if it has none.
    pub class: u16,
    /// There, the number of its set of classes.
    pub label_set: u32,
    pub genre: u16,
    /// The size of the text, without its spaces.
    pub bytes: u32,
    /// Shared by duplicates.
    pub fingerprint: u64,
    /// A hash of the author's name, or 0 if there is none.
    pub author: u64,
    /// Its number among all the documents that were read.
    pub position: u32,
}

/// Labelled documents. Their text goes to disk if memory runs short; a little metadata about each stays.
#[derive(Clone)]
pub struct Dataset {
    pub(crate) labels: Vec<String>,
    pub(crate) genres: Vec<String>,
    /// In the order of reading. A selection has only some of the documents on the chunks.
    pub(crate) metadata: Vec<Metadata>,
    /// Nothing unless it is multi-label.
    label_sets: Option<Arc<LabelSets>>,
    chunks: Arc<Vec<Chunk>>,
    pub(crate) scratch: Arc<Scratch>,
    /// Whether the documents are pieces of a few long ones.
    pub(crate) is_cut: bool,
}

/// For each document, the lengths of its text and id, and then both.
struct Chunk {
    first: u32,
    buffer: SpillBuffer,
}

/// Fills chunks with documents.
struct ChunkWriter {
    chunks: Vec<Chunk>,
    chunk: SpillWriter<u8>,
    first: u32,
    documents: u32,
    scratch: Arc<Scratch>,
}

impl ChunkWriter {
    fn new(scratch: &Arc<Scratch>) -> Self {
        Self { chunks: Vec::new(), chunk: SpillWriter::new(scratch), first: 0, documents: 0, scratch: scratch.clone() }
    }

    fn add(&mut self, text: &[u8], id: &str) -> Result<()> {
        if self.chunk.len() >= CHUNK_BYTES {
            let buffer = std::mem::replace(&mut self.chunk, SpillWriter::new(&self.scratch)).finish()?;
            self.chunks.push(Chunk { first: self.first, buffer });
            self.first = self.documents;
        }
        for part in [bytemuck::bytes_of(&[text.len() as u32, id.len() as u32]), text, id.as_bytes()] {
            self.chunk.extend(part);
        }
        self.documents += 1;
        Ok(())
    }

    fn finish(mut self) -> Result<Arc<Vec<Chunk>>> {
        self.chunks.push(Chunk { first: self.first, buffer: self.chunk.finish()? });
        Ok(Arc::new(self.chunks))
    }
}

impl Dataset {
    /// Reads documents, all of which must have a label unless they were read as [`multi_label`](crate::corpus::Options::multi_label).
    pub fn read(corpus: impl Batches, limits: &Limits) -> Result<Self> {
        Self::read_as(corpus, limits, true)
    }

    /// Takes pairs of a text and its label.
    ///
    /// ```
    /// use gramlet::classify::Dataset;
    /// use gramlet::store::Limits;
    ///
    /// let data = Dataset::from_pairs([("goedemorgen", "nl"), ("guten Morgen", "de")], &Limits::default())?;
    /// assert_eq!(data.labels(), ["de", "nl"]);
    /// # Ok::<(), gramlet::Error>(())
    /// ```
    pub fn from_pairs<T: AsRef<[u8]>, L: AsRef<str>>(
        pairs: impl IntoIterator<Item = (T, L), IntoIter: Send>,
        limits: &Limits,
    ) -> Result<Self> {
        let corpus = Batch::from_items(pairs, |(text, label)| Document {
            text: text.as_ref(),
            label: label.as_ref(),
            ..Document::default()
        });
        Self::read(corpus, limits)
    }

    /// Takes pairs of a text and all its labels, for a multi-label classifier.
    pub fn from_label_sets<T: AsRef<[u8]> + Send, L: IntoIterator<Item: std::fmt::Display>>(
        pairs: impl IntoIterator<Item = (T, L), IntoIter: Send>,
        limits: &Limits,
    ) -> Result<Self> {
        let joined =
            pairs.into_iter().map(|(text, labels)| (text, labels.into_iter().join(&LABEL_SEPARATOR.to_string())));
        let corpus =
            Batch::from_items(joined, |(text, label)| Document { text: text.as_ref(), label, ..Document::default() });
        Self::read(corpus.map_ok(Batch::into_multi_label), limits)
    }

    /// Reads documents and ignores their labels, for [`Training::unlabelled`](crate::classify::Training::unlabelled).
    pub fn read_unlabelled(corpus: impl Batches, limits: &Limits) -> Result<Self> {
        Self::read_as(corpus, limits, false)
    }

    fn read_as(corpus: impl Batches, limits: &Limits, is_labelled: bool) -> Result<Self> {
        let mut builder = DatasetBuilder::new(limits, is_labelled)?;
        parallel::in_order(
            corpus,
            &mut parallel::per_thread(Fingerprinter::new),
            |fingerprinter, batch| {
                let fingerprints: Vec<_> = batch.texts().map(|text| fingerprinter.fingerprint(text)).collect();
                Ok((batch, fingerprints))
            },
            |(batch, fingerprints)| {
                for (document, (fingerprint, bytes)) in batch.documents().zip(fingerprints) {
                    builder.add(&batch, &document, fingerprint, bytes)?;
                }
                Ok(())
            },
        )?;
        builder.finish()
    }

    /// The labels, sorted. Those that differ only in letter case or stray spaces are one, as are `1` and `1.0`.
    /// In a multi-label dataset the first is empty, and every document counts as having it.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The number of documents with each label.
    pub fn class_sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.labels.len()];
        for &class in (0..self.metadata.len()).flat_map(|document| self.classes_of(document)) {
            sizes[usize::from(class)] += 1;
        }
        if self.is_multi_label() {
            sizes[0] = self.metadata.len() as u64;
        }
        sizes
    }

    /// Whether a document may have any number of labels.
    pub fn is_multi_label(&self) -> bool {
        self.label_sets.is_some()
    }

    /// Those of the document with this index, sorted.
    pub(crate) fn classes_of(&self, document: usize) -> &[u16] {
        let metadata = &self.metadata[document];
        self.label_sets.as_ref().map_or(std::slice::from_ref(&metadata.class), |sets| sets.get(metadata.label_set))
    }

    pub(crate) fn is_in(&self, document: usize, class: usize) -> bool {
        self.classes_of(document).contains(&(class as u16))
    }

    /// The size of each class's text, without its spaces.
    pub(crate) fn class_bytes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.labels.len()];
        for metadata in &self.metadata {
            sizes[usize::from(metadata.class)] += u64::from(metadata.bytes);
        }
        sizes
    }

    /// The documents that `keep` accepts, given their index. The text is shared, not copied.
    pub(crate) fn select(&self, keep: impl Fn(usize, &Metadata) -> bool) -> Self {
        let kept = self.metadata.iter().enumerate().filter(|&(index, document)| keep(index, document));
        let metadata = kept.map(|(_, &document)| document).collect();
        Self {
            labels: self.labels.clone(),
            genres: self.genres.clone(),
            metadata,
            label_sets: self.label_sets.clone(),
            chunks: self.chunks.clone(),
            scratch: self.scratch.clone(),
            is_cut: self.is_cut,
        }
    }

    /// The same text, with nothing left of its labels.
    pub(crate) fn unlabelled(&self) -> Self {
        Self {
            labels: vec![String::new()],
            label_sets: None,
            metadata: self.metadata.iter().map(|&metadata| Metadata { class: 0, ..metadata }).collect(),
            ..self.clone()
        }
    }

    /// The same documents with other text. `rewriter` gives each thread a function to make it.
    pub(crate) fn rewritten<R: FnMut(&Batch) -> Batch + Send>(&self, rewriter: impl FnMut() -> R) -> Result<Self> {
        let mut writer = ChunkWriter::new(&self.scratch);
        let write = |batch: Batch| batch.documents().try_for_each(|document| writer.add(document.text, document.id));
        parallel::in_order(
            self.batches(),
            &mut parallel::per_thread(rewriter),
            |rewrite, batch| Ok(rewrite(&batch)),
            write,
        )?;
        let metadata = renumbered(self.metadata.iter().copied());
        Ok(Self { metadata, chunks: writer.finish()?, ..self.clone() })
    }

    /// Replaces each document by the pieces that `cut` makes, given its index and text. Each piece has its own author.
    pub(crate) fn in_pieces(&self, cut: impl Fn(usize, &[u8]) -> Vec<(String, u64)>) -> Result<Self> {
        let mut writer = ChunkWriter::new(&self.scratch);
        let mut fingerprinter = Fingerprinter::new();
        let mut pieces = Vec::new();
        for batch in self.batches() {
            for document in batch?.documents() {
                let index = document.line as usize;
                for (text, author) in cut(index, document.text) {
                    let (fingerprint, bytes) = fingerprinter.fingerprint(text.as_bytes());
                    pieces.push(Metadata { fingerprint, bytes: bytes as u32, author, ..self.metadata[index] });
                    writer.add(text.as_bytes(), document.id)?;
                }
            }
        }
        Ok(Self { metadata: renumbered(pieces.into_iter()), chunks: writer.finish()?, is_cut: true, ..self.clone() })
    }

    /// These documents and then those of `other`, which have the first class and no genre.
    pub(crate) fn joined(&self, other: &Self) -> Result<Self> {
        let mut writer = ChunkWriter::new(&self.scratch);
        for batch in self.batches().chain(other.batches()) {
            batch?.documents().try_for_each(|document| writer.add(document.text, document.id))?;
        }
        let mut genres = self.genres.clone();
        let genre = genres.iter().position(String::is_empty).unwrap_or(genres.len()) as u16;
        genres.resize(genres.len().max(usize::from(genre) + 1), String::new());
        let added = other.metadata.iter().map(|&metadata| Metadata { class: 0, genre, ..metadata });
        let metadata = renumbered(self.metadata.iter().copied().chain(added));
        Ok(Self { genres, metadata, chunks: writer.finish()?, ..self.clone() })
    }

    /// Drops the labels that no document has, and numbers the rest anew.
    pub(crate) fn without_empty_classes(&self) -> Cow<'_, Self> {
        let sizes = self.class_sizes();
        if !sizes.contains(&0) {
            return Cow::Borrowed(self);
        }
        let kept: Vec<_> = (0..sizes.len()).filter(|&class| sizes[class] > 0).collect();
        let mut data = self.clone();
        data.labels = kept.iter().map(|&class| self.labels[class].clone()).collect();
        let number = |old: u16| kept.partition_point(|&class| class < old.into()) as u16;
        for metadata in data.metadata.iter_mut() {
            metadata.class = number(metadata.class);
        }
        data.label_sets = self.label_sets.as_ref().map(|sets| sets.renumbered(number).into());
        Cow::Owned(data)
    }

    /// The text and id of each document. A document's `line` is its index in this dataset.
    pub(crate) fn batches(&self) -> impl Batches {
        let read = |(number, chunk): (usize, &Chunk)| {
            let next_first = self.chunks.get(number + 1).map_or(u32::MAX, |next| next.first);
            let index_at = |position| self.metadata.partition_point(|document| document.position < position);
            let start = index_at(chunk.first);
            let end = index_at(next_first);
            (start < end).then(|| self.read_chunk(chunk, start..end))
        };
        self.chunks.iter().enumerate().filter_map(read)
    }

    fn read_chunk(&self, chunk: &Chunk, indices: std::ops::Range<usize>) -> Result<Batch> {
        parallel::check_interrupt()?;
        let mut batch = Batch::default();
        let mut reader = chunk.buffer.reader::<u8>();
        let mut position = chunk.first;
        let mut lengths = [0_u32; 2];
        let mut bytes = Vec::new();
        for index in indices {
            while position <= self.metadata[index].position {
                reader.read_into(bytemuck::bytes_of_mut(&mut lengths))?;
                bytes.resize(lengths[0] as usize + lengths[1] as usize, 0);
                reader.read_into(&mut bytes)?;
                position += 1;
            }
            let (text, id) = bytes.split_at(lengths[0] as usize);
            let id = str::from_utf8(id).map_err(|_| {
                Error::new(ErrorKind::Io(std::io::ErrorKind::InvalidData), "a temporary file was changed while in use")
            })?;
            batch.push(Document { text, id, line: index as u64, ..Document::default() });
        }
        Ok(batch)
    }
}

/// For documents that have been written to new chunks, in this order.
fn renumbered(documents: impl Iterator<Item = Metadata>) -> Vec<Metadata> {
    documents.zip(0..).map(|(metadata, position)| Metadata { position, ..metadata }).collect()
}

#[cfg(test)]
impl Dataset {
    /// From each document's text, label and author.
    pub(super) fn signed(rows: impl IntoIterator<Item = [String; 3], IntoIter: Send>) -> Self {
        let corpus = Batch::from_items(rows, |[text, label, author]| Document {
            text: text.as_bytes(),
            label,
            author,
            ..Document::default()
        });
        Self::read(corpus, &Limits::default()).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_labels(labels: &[&str]) -> Result<Dataset> {
        Dataset::from_pairs(labels.iter().map(|label| ("text", label)), &Limits::default())
    }

    #[test]
    fn a_selection_reads_its_own_texts_across_chunks() {
        let text = |index: usize| format!("{index:0100}");
        let data = Dataset::from_pairs((0..2000).map(|index| (text(index), "a")), &Limits::default()).unwrap();
        assert!(data.chunks.len() > 2);
        let mut texts = Vec::new();
        for batch in data.select(|index, _| index % 300 == 7).batches() {
            texts.extend(batch.unwrap().texts().map(|text| String::from_utf8_lossy(text).into_owned()));
        }
        assert_eq!(texts, Vec::from_iter((7..2000).step_by(300).map(text)));
    }

    #[test]
    fn a_missing_label_is_a_fault_of_its_line() {
        for labels in [["a", " ", "b"], ["0", "NA", "1"]] {
            let error = with_labels(&labels).err().unwrap();
            assert_eq!(error.kind(), &ErrorKind::Input { file: None, line: Some(2) });
        }
        assert_eq!(with_labels(&["EU", "NA", "NA"]).unwrap().class_sizes(), [1, 2]);
    }
}
