//! A row of a table, and where rows come from.

use crate::corpus::Shape;
use crate::error::{Result, list_some};

#[derive(Clone, Default)]
pub(crate) struct Row {
    /// The cells, end to end.
    pub text: String,
    ends: Vec<usize>,
    /// The column of each cell, if empty ones are left out. A sheet's cells can lie far apart.
    columns: Vec<usize>,
    /// The columns of cells that cannot be read, and why. They matter only if the column is used.
    pub faults: Vec<(usize, String)>,
    pub line: u64,
    /// The row as it was read, if records are kept.
    pub record: Vec<u8>,
}

impl Row {
    pub fn start(&mut self, line: u64) {
        self.text.clear();
        self.ends.clear();
        self.columns.clear();
        self.faults.clear();
        self.record.clear();
        self.line = line;
    }

    /// Completes the next cell with `rest`.
    pub fn end_cell(&mut self, rest: &str) {
        self.text.push_str(rest);
        self.ends.push(self.text.len());
    }

    /// Adds a cell somewhere to the right of the others. A row is made with this or with `end_cell`, not both.
    #[cfg(feature = "xlsx")]
    pub fn put_cell(&mut self, column: usize, text: &str) {
        self.columns.push(column);
        self.end_cell(text);
    }

    pub fn width(&self) -> usize {
        self.columns.last().map_or(self.ends.len(), |last| last + 1)
    }

    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        if self.columns.is_empty() {
            return self.stored(column);
        }
        self.columns.binary_search(&column).map_or("", |index| self.stored(index))
    }

    fn stored(&self, index: usize) -> &str {
        let Some(&end) = self.ends.get(index) else { return "" };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..end]
    }

    /// The cells that are not blank, trimmed, each after its column.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        let column = |index| self.columns.get(index).copied().unwrap_or(index);
        let cells = (0..self.ends.len()).map(move |index| (column(index), self.stored(index).trim()));
        cells.filter(|(_, cell)| !cell.is_empty())
    }

    /// The cells, for a message.
    pub fn describe(&self) -> String {
        const MAX_CELLS: usize = 60;
        const MAX_CHARACTERS: usize = 40;
        let quote = |(_, cell): (usize, &str)| match cell.char_indices().nth(MAX_CHARACTERS) {
            Some((end, _)) => format!("{:?}…", &cell[..end]),
            None => format!("{cell:?}"),
        };
        list_some(self.filled().map(quote), MAX_CELLS)
    }
}

pub(crate) trait RowSource: Send {
    /// Returns false at the end of the table, and whenever it is asked again.
    fn next(&mut self, row: &mut Row) -> Result<bool>;

    /// Advice on a row of the wrong length, if this format can have one.
    fn ragged_row_advice(&self) -> Option<&'static str> {
        None
    }

    /// Whether the first row is certain to be the header, and every other one a record.
    fn has_schema(&self) -> bool {
        false
    }

    fn may_block(&self) -> bool {
        false
    }

    /// That of a table with this header and so many columns. Nothing if it cannot be written again.
    fn shape(&self, _header: Option<&Row>, _width: usize) -> Option<Shape> {
        None
    }

    /// Adds blank cells to a row's record, or takes them off, until it has so many.
    fn even_out(&self, _row: &mut Row, _width: usize) {}
}
