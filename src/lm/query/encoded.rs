//! A batch of documents as one run of ids, and the way back from positions to documents.

use std::ops::Range;

use crate::lm::storage::WordId;
use crate::text::{Encoder, Resolve, Spans};

/// An [`Encoder`] with the type of its vocabulary hidden.
pub(crate) trait Encode: Send {
    fn document(&mut self, text: &[u8], ids: &mut Vec<u32>);
    fn settle(&mut self, ids: &mut [u32]);
    fn symbols(&mut self, text: &[u8], ids: &mut Vec<u32>);
    fn owners(&mut self, text: &[u8], spans: &Spans) -> Vec<usize>;
}

impl<R: Resolve + Send> Encode for Encoder<R> {
    fn document(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        Encoder::document(self, text, ids);
    }

    fn settle(&mut self, ids: &mut [u32]) {
        Encoder::settle(self, ids);
    }

    fn symbols(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        Encoder::symbols(self, text, ids);
    }

    fn owners(&mut self, text: &[u8], spans: &Spans) -> Vec<usize> {
        Encoder::owners(self, text, spans)
    }
}

#[derive(Default)]
pub(crate) struct Encoded {
    pub ids: Vec<u32>,
    /// Where each document ends in `ids`.
    pub ends: Vec<usize>,
}

impl Encoded {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.ends.clear();
    }

    /// Replaces the contents.
    pub fn fill(&mut self, encoder: &mut dyn Encode, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.clear();
        for document in documents {
            encoder.document(document.as_ref(), &mut self.ids);
            self.end_document();
        }
        encoder.settle(&mut self.ids);
    }

    pub fn push(&mut self, word: WordId) {
        self.ids.push(word.0);
    }

    pub fn end_document(&mut self) {
        self.ends.push(self.ids.len());
    }

    pub fn words(&self) -> &[WordId] {
        bytemuck::cast_slice(&self.ids)
    }

    /// The ids of one document.
    pub fn document(&self, index: usize) -> &[u32] {
        &self.ids[index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    /// The positions of each document.
    pub fn documents(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| start..end)
    }

    /// Cuts the positions `window`, which count from `offset`, at the ends of documents. Gives
    /// each piece with its document's index.
    pub fn pieces(&self, offset: usize, window: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.ends.partition_point(|&end| end <= offset + window.start);
        let mut start = window.start;
        self.ends[first..].iter().zip(first..).map_while(move |(&end, document)| {
            let piece = start..window.end.min(end - offset);
            start = piece.end;
            (!piece.is_empty()).then_some((document, piece))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_cut_at_the_ends_of_documents() {
        let encoded = Encoded { ids: vec![0; 30], ends: vec![10, 12, 17, 30] };
        assert_eq!(Vec::from_iter(encoded.pieces(8, 2..12)), [(1, 2..4), (2, 4..9), (3, 9..12)]);
        assert_eq!(Vec::from_iter(encoded.documents()), [0..10, 10..12, 12..17, 17..30]);
    }
}
