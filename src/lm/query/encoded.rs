//! A batch of documents as one run of ids, and the way back from positions to documents.

use std::ops::Range;

use crate::text::{Encoder, Resolve};

#[derive(Default)]
pub(crate) struct Encoded {
    pub ids: Vec<u32>,
    /// Where each document ends in `ids`.
    pub ends: Vec<usize>,
}

impl Encoded {
    pub fn fill(&mut self, encoder: &mut Encoder<impl Resolve>, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.ids.clear();
        self.ends.clear();
        for document in documents {
            encoder.document(document.as_ref(), &mut self.ids);
            self.ends.push(self.ids.len());
        }
        encoder.settle(&mut self.ids);
    }

    /// Cuts the positions `window`, which count from `offset`, at the ends of documents. Gives
    /// each piece with its document's index.
    pub fn pieces(&self, offset: usize, window: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut start = window.start;
        let first = self.ends.partition_point(|&end| end <= offset + window.start);
        self.ends[first..].iter().zip(first..).map_while(move |(&end, document)| {
            let end = (end - offset).min(window.end);
            (start < end).then(|| (document, std::mem::replace(&mut start, end)..end))
        })
    }
}
