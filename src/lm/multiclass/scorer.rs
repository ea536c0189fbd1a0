//! Scores documents under the models of all classes at once.

use std::ops::Range;

use super::MulticlassModel;
use super::adder::{AddRows, RowAdder};
use super::memo::{self, Memo};
use super::totals::ClassTotals;
use crate::lm::query::encoded::{Encode, Encoded};
use crate::lm::storage::{Storage, Vocabulary, WINDOW, WordId};
use crate::text::{Spans, Unit};

/// One thread's means of scoring.
pub(crate) struct MulticlassScorer<'a> {
    model: &'a MulticlassModel,
    encoder: Box<dyn Encode + 'a>,
    encoded: Encoded,
    adder: Box<dyn AddRows + 'a>,
    /// Only for models that it suits.
    memo: Option<Memo>,
    totals: ClassTotals,
}

impl MulticlassModel {
    pub fn scorer(&self) -> MulticlassScorer<'_> {
        let Self { saved, table, rows, .. } = self;
        let is_small = table.order() <= memo::MAX_ORDER && table.symbols() <= memo::MAX_SYMBOLS;
        let suits_memo = is_small && saved.preprocessing.unit == Unit::Char && rows.format.all_dense();
        MulticlassScorer {
            model: self,
            encoder: table.encoder(&saved.preprocessing),
            encoded: Encoded::default(),
            adder: Box::new(RowAdder::new(table, rows, saved.scores_unknown)),
            memo: suits_memo.then(Memo::default),
            totals: ClassTotals::default(),
        }
    }
}

impl MulticlassScorer<'_> {
    pub fn classes(&self) -> usize {
        self.model.rows.format.classes
    }

    /// `with_shared` asks for [`ClassTotals::shared`] too, which no comparison of classes needs.
    pub fn score_all(
        &mut self,
        documents: impl IntoIterator<Item = impl AsRef<[u8]>>,
        with_shared: bool,
    ) -> &ClassTotals {
        self.encoded.fill(&mut *self.encoder, documents);
        match &mut self.memo {
            Some(memo) if !with_shared && self.encoded.ids.len() >= WINDOW => {
                memo.add_up(&self.encoded, self.model.rows.format, &mut *self.adder, &mut self.totals);
            }
            _ => self.adder.add_up(&self.encoded, &mut self.totals, with_shared),
        }
        &self.totals
    }

    /// The symbols of a document, and the token that each belongs to.
    pub fn symbols(&mut self, text: &[u8], spans: &Spans) -> (Vec<u32>, Vec<usize>) {
        self.encoded.fill(&mut *self.encoder, [text]);
        (std::mem::take(&mut self.encoded.ids), self.encoder.owners(text, spans))
    }

    /// For each symbol in `range`, its score under each class, in its context.
    pub fn score_symbols(&mut self, symbols: &[u32], range: Range<usize>) -> impl Iterator<Item = &[f64]> {
        // The context is scored as a document of its own, and passed over.
        let context = range.start.saturating_sub(self.model.table.order())..range.start;
        self.encoded.clear();
        self.encoded.push(WordId::BREAK);
        self.encoded.ids.extend(&symbols[context]);
        self.encoded.end_document();
        for &symbol in &symbols[range] {
            self.encoded.ids.push(symbol);
            self.encoded.end_document();
        }
        self.adder.add_up(&self.encoded, &mut self.totals, false);
        self.totals.log10.chunks(self.classes()).skip(1)
    }

    /// Scores each n-gram as a document with no sentence marks, the shared part included.
    pub(super) fn score_ngrams<'n>(&mut self, ngrams: impl Iterator<Item = &'n [WordId]>) -> &ClassTotals {
        self.encoded.clear();
        for ngram in ngrams {
            self.encoded.push(WordId::BREAK);
            self.encoded.ids.extend(ngram.iter().map(|word| word.0));
            self.encoded.end_document();
        }
        self.adder.add_up(&self.encoded, &mut self.totals, true);
        &self.totals
    }
}
