//! Python's strings, and blocks of Arrow's, as batches of documents.

use itertools::Itertools;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyString};

use crate::corpus::{Batch, Document, MAX_DOCUMENT_BYTES};

/// The UTF-8 of a `str`, or the content of `bytes`.
pub fn utf8<'a>(text: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    let bytes = match (text.cast::<PyString>(), text.cast::<PyBytes>()) {
        (Ok(text), _) => text.to_str()?.as_bytes(),
        (_, Ok(bytes)) => bytes.as_bytes(),
        _ => return Err(PyTypeError::new_err(format!("expected str or bytes, not {}", text.get_type().name()?))),
    };
    within_limit(bytes)
}

fn within_limit(text: &[u8]) -> PyResult<&[u8]> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(PyValueError::new_err(format!("a text is over the limit of {MAX_DOCUMENT_BYTES} bytes")));
    }
    Ok(text)
}

/// Consecutive strings of an Arrow array: their 64-bit offsets, and the bytes from the first of those on.
#[pyclass(frozen, module = "gramlet._native")]
pub struct Block {
    offsets: Vec<u64>,
    bytes: Py<PyBytes>,
}

#[pymethods]
impl Block {
    #[new]
    fn new(offsets: &[u8], bytes: Py<PyBytes>) -> Self {
        Self { offsets: bytemuck::pod_collect_to_vec(offsets), bytes }
    }
}

/// Reads an iterable of texts and blocks.
pub struct Texts<'py> {
    items: std::iter::Fuse<Bound<'py, PyIterator>>,
    /// Label, genre and author by document. A column may be empty.
    pub columns: [Vec<String>; 3],
    pub is_multi_label: bool,
    count: usize,
}

impl<'py> Texts<'py> {
    pub fn new(texts: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(Self { items: texts.try_iter()?.fuse(), columns: Default::default(), is_multi_label: false, count: 0 })
    }

    fn push(&mut self, text: &[u8], batch: &mut Batch) {
        let [label, genre, author] =
            self.columns.each_ref().map(|column| column.get(self.count).map_or("", String::as_str));
        self.count += 1;
        batch.push(Document { text, label, genre, author, line: self.count as u64, ..Document::default() });
    }

    fn read(&mut self) -> PyResult<Batch> {
        let mut batch = Batch::in_memory();
        batch.is_multi_label = self.is_multi_label;
        while !batch.is_full()
            && let Some(item) = self.items.next().transpose()?
        {
            if let Ok(block) = item.cast_exact::<Block>() {
                let Block { offsets, bytes } = block.get();
                let positions = offsets.iter().map(|offset| offset.wrapping_sub(offsets[0]) as usize);
                for (start, end) in positions.tuple_windows() {
                    let text = bytes.as_bytes(item.py()).get(start..end);
                    let text = text.ok_or_else(|| PyValueError::new_err("the Arrow array is damaged"))?;
                    self.push(within_limit(text)?, &mut batch);
                }
                continue;
            }
            let located = |error: PyErr| {
                let message = format!("the text at index {}: {}", self.count, error.value(item.py()));
                if error.is_instance_of::<PyTypeError>(item.py()) {
                    PyTypeError::new_err(message)
                } else {
                    PyValueError::new_err(message)
                }
            };
            self.push(utf8(&item).map_err(located)?, &mut batch);
        }
        Ok(batch)
    }
}

impl Iterator for Texts<'_> {
    type Item = PyResult<Batch>;

    fn next(&mut self) -> Option<PyResult<Batch>> {
        Some(self.read()).filter(|batch| !batch.as_ref().is_ok_and(Batch::is_empty))
    }
}
