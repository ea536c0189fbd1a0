//! Tables of any kind: finding the header, and turning rows into documents.

pub(super) mod delimited;
pub(super) mod delimiter;
mod header;
#[cfg(feature = "parquet")]
pub(super) mod parquet;
mod row;
#[cfg(feature = "xlsx")]
pub(super) mod xlsx;

use std::collections::VecDeque;

use itertools::Itertools;

use crate::corpus::columns::{self, ColumnNames, FIELDS, LABEL, SEVERAL_LABELS, TEXT};
use crate::corpus::fault::bad_record;
use crate::corpus::{Batch, Document, Options, Shape, Source};
use crate::error::{Error, Result, ensure};
use delimiter::DELIMITERS;
use header::{FirstRow, Header, MAX_TITLE_ROWS};
use row::{Row, RowSource};

/// How much is read to judge whether the first row is a header.
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 20;

pub(crate) struct Table<R> {
    rows: R,
    name: String,
    names: ColumnNames,
    row: Row,
    /// Rows that were read ahead of their turn.
    waiting: VecDeque<Result<Row>>,
    header: Header,
    /// That of each field, and then those of any further texts.
    columns: Vec<Option<usize>>,
    /// The row of names, if records are kept and there is one.
    header_row: Option<Row>,
    keeps_records: bool,
    /// The fields that have a column, as bits.
    present: u8,
    /// The cells of the first row up to the last that is filled or used.
    min_width: usize,
    /// All the cells of the first row.
    max_width: usize,
}

impl<R: RowSource> Table<R> {
    pub fn open(rows: R, name: &str, options: &Options) -> Result<Self> {
        let mut table = Self {
            rows,
            name: name.into(),
            names: ColumnNames::new(options),
            row: Row::default(),
            waiting: VecDeque::new(),
            header: Header::default(),
            columns: vec![None; FIELDS],
            header_row: None,
            keeps_records: options.annotate.is_some(),
            present: 0,
            min_width: 0,
            max_width: 0,
        };
        if !table.next_filled_row()? {
            return Ok(table);
        }
        let has_header = match table.names.index(TEXT) {
            None => table.find_named_header().map(|()| true)?,
            Some(_) if table.rows.has_schema() => true,
            Some(_) if options.no_header => false,
            Some(text_column) => table.find_numbered_header(text_column, options)?,
        };
        if has_header {
            table.header = Header::new(&table.row);
            table.header_row = table.keeps_records.then(|| table.row.clone());
        } else {
            table.waiting.push_front(Ok(table.row.clone()));
        }
        table.find_columns(has_header)?;
        table.take_width();
        Ok(table)
    }

    fn find_columns(&mut self, has_header: bool) -> Result<()> {
        let has_whole_name = has_header && self.row.filled().any(|(_, cell)| self.names.holds(cell, TEXT));
        let parts = self.names.text_parts.iter().filter(|_| !has_whole_name);
        let mut parts = parts.map(|part| self.names.with_text(part));
        let names = parts.next().unwrap_or_else(|| self.names.clone());
        for field in 0..names.given.len() {
            self.columns[field] = self.find_column(&names, field, has_header)?;
            self.present |= u8::from(self.columns[field].is_some()) << field;
        }
        for names in parts {
            self.columns.push(self.find_column(&names, TEXT, has_header)?);
        }
        Ok(())
    }

    fn take_width(&mut self) {
        let needed = self.row.filled().map(|(column, _)| column).chain(self.columns.iter().copied().flatten());
        self.min_width = needed.max().map_or(0, |last| last + 1);
        self.max_width = self.row.width();
    }

    fn next_filled_row(&mut self) -> Result<bool> {
        if let Some(row) = self.waiting.pop_front() {
            self.row = row?;
            return Ok(true);
        }
        read_filled_row(&mut self.rows, &mut self.row)
    }

    /// Moves on to the first row that names the text column.
    fn find_named_header(&mut self) -> Result<()> {
        let first = self.row.clone();
        for _ in 0..=MAX_TITLE_ROWS {
            if self.row.filled().any(|(_, cell)| self.names.is_text_header(cell)) {
                return Ok(());
            }
            if self.rows.has_schema() || !self.next_filled_row()? {
                break;
            }
        }
        let wanted = self.names.given[TEXT].as_deref().unwrap_or("text");
        let is_quoted_name =
            |cell: &str| cell.strip_prefix('"').is_some_and(|cell| self.names.fields(cell.trim_end_matches('"')) != 0);
        let advice = if first.filled().any(|(_, cell)| is_quoted_name(cell)) {
            "its cells are in quotes, so give `quoted`"
        } else {
            "name the columns with `text=NAME` `label=NAME` or, if there is no header, \
             number them from 1 with `text=N` `label=N`"
        };
        let fault = format!("no header has a column {wanted:?}; the table starts with {}", first.describe());
        Err(self.error_at(&first, fault).with_advice(advice))
    }

    /// A fault in the layout of the table, which skipping a row would not mend.
    fn error_at(&self, row: &Row, fault: String) -> Error {
        Error::at_line(&self.name, row.line, fault)
    }

    /// Moves on to the header if there is one, and returns whether there is.
    fn find_numbered_header(&mut self, text_column: usize, options: &Options) -> Result<bool> {
        self.read_ahead(options);
        let sample = std::iter::once(&self.row).chain(self.waiting.iter().flatten()).collect_vec();
        let titles = header::count_titles(&sample, text_column);
        let first_row = if options.header {
            FirstRow::Header
        } else {
            header::judge(sample[titles], &sample[titles + 1..], text_column, &self.names)
        };
        match first_row {
            FirstRow::Record if titles > 0 && options.labelled && self.has_lone_label(&sample) => {
                let fault = format!("{} could be a title, or the label of an empty document", sample[0].describe());
                Err(self.error_at(sample[0], fault).with_advice("remove it, or give `no_header`"))
            }
            FirstRow::Record => Ok(false),
            FirstRow::Header => {
                for _ in 0..titles {
                    self.next_filled_row()?;
                }
                Ok(true)
            }
            FirstRow::Unclear => {
                let fault = format!("{} could be a header or a document", sample[titles].describe());
                Err(self
                    .error_at(sample[titles], fault)
                    .with_advice("name the columns, or give `header` or `no_header`"))
            }
        }
    }

    /// Whether the first row has a label that no other has.
    fn has_lone_label(&self, rows: &[&Row]) -> bool {
        let Some(column) = self.names.index(LABEL) else { return false };
        rows[1..].iter().all(|row| row.cell(column) != rows[0].cell(column))
    }

    fn read_ahead(&mut self, options: &Options) {
        let mut bytes = 0;
        // Whoever feeds a pipe may be waiting for the first row's score.
        while self.waiting.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES && (options.labelled || !self.rows.may_block()) {
            let mut row = Row::default();
            match read_filled_row(&mut self.rows, &mut row) {
                Ok(true) => {
                    bytes += row.text.len() + row.filled().count();
                    self.waiting.push_back(Ok(row));
                }
                Ok(false) => break,
                Err(error) => return self.waiting.push_back(Err(error)),
            }
        }
    }

    fn find_column(&self, names: &ColumnNames, field: usize, has_header: bool) -> Result<Option<usize>> {
        let setting = columns::setting(field);
        if let Some(index) = names.index(field) {
            // A sheet's rows end at their last filled cell.
            let mut width = self.row.width();
            if self.rows.ragged_row_advice().is_none() {
                width = self.waiting.iter().flatten().map(Row::width).fold(width, usize::max);
            }
            if index >= width {
                let fault = format!("there is no column {}, as there are {width}", index + 1);
                return Err(self.error_at(&self.row, fault).with_advice(format!("give another for `{setting}`")));
            }
            return Ok(Some(index));
        }
        let mut candidates = self.row.filled().filter(|(_, cell)| has_header && names.holds(cell, field));
        match (candidates.next(), candidates.next(), &names.given[field]) {
            (Some((_, first)), Some((_, second)), _) => {
                let (fault, advice) = columns::ambiguous(field, first, second);
                Err(self.error_at(&self.row, fault).with_advice(advice))
            }
            (None, _, Some(given)) => {
                let fault = format!("there is no column {given:?}; the row has {}", self.row.describe());
                Err(self.error_at(&self.row, fault).with_advice(format!("give another for `{setting}`")))
            }
            (found, ..) => Ok(found.map(|(column, _)| column)),
        }
    }

    /// Takes the row in hand as the header of a table that was joined on, if it is one.
    fn adopt_header(&mut self) -> Result<bool> {
        let Some(columns) = self.header.find_again(&self.row, &self.columns, &self.names) else { return Ok(false) };
        if self.keeps_records {
            ensure!(
                self.header.is_repeated_by(&self.row),
                self.error_at(&self.row, "a table with other columns starts here".into())
                    .with_advice("`annotate` needs it in a file of its own")
            );
            return Ok(true);
        }
        self.columns = columns;
        self.header = Header::new(&self.row);
        self.take_width();
        Ok(true)
    }
}

fn read_filled_row(rows: &mut impl RowSource, row: &mut Row) -> Result<bool> {
    while rows.next(row)? {
        if rows.has_schema() || !row.text.trim().is_empty() || !row.faults.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl<R: RowSource> Source for Table<R> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if !self.next_filled_row()? {
            return Ok(false);
        }
        let text = self.columns[TEXT].map_or("", |column| self.row.cell(column));
        if !self.rows.has_schema() && self.header.has(text) && self.adopt_header()? {
            return Ok(true);
        }
        let row = &self.row;

        if let Some((column, fault)) = row.faults.iter().find(|(column, _)| self.columns.contains(&Some(*column))) {
            let error = bad_record(&self.name, row.line, fault);
            let may_be_list = self.rows.has_schema() && self.columns[LABEL] == Some(*column) && !self.names.takes_lists;
            return Err(if may_be_list { error.with_advice(SEVERAL_LABELS) } else { error });
        }
        if self.names.takes_lists
            && !self.rows.has_schema()
            && let Some(label) =
                self.columns[LABEL].map(|column| row.cell(column)).filter(|label| label.contains(DELIMITERS))
        {
            return Err(bad_record(&self.name, row.line, format_args!("{label:?} could be one label or several"))
                .with_advice("lists of labels are read from JSON, Parquet and fastText's lines"));
        }
        if let Some(advice) = self.rows.ragged_row_advice() {
            let has_extra_cell = (self.max_width..row.width()).any(|extra| !row.cell(extra).trim().is_empty());
            if row.width() < self.min_width || has_extra_cell {
                let fault = format_args!("the row has {} cells and the first has {}", row.width(), self.max_width);
                return Err(bad_record(&self.name, row.line, fault).with_advice(advice));
            }
        } else if !self.rows.has_schema() && row.filled().next().is_none_or(|(column, _)| column >= self.min_width) {
            // A stray cell beside the table makes no document.
            return Ok(true);
        }
        batch.declare(self.present, 0);
        if self.keeps_records {
            self.rows.even_out(&mut self.row, self.max_width);
        }
        let cell = |field: usize| self.columns[field].map_or("", |column| self.row.cell(column));
        let mut cells: [&str; FIELDS] = std::array::from_fn(cell);
        let mut joined = String::new();
        if self.columns.len() > FIELDS {
            for field in [TEXT].into_iter().chain(FIELDS..self.columns.len()) {
                columns::join_text(&mut joined, cell(field));
            }
            cells[TEXT] = &joined;
        }
        batch.push(Document { record: &self.row.record, ..columns::document(cells, self.row.line) });
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.waiting.is_empty() && self.rows.may_block()
    }

    fn shape(&self) -> Option<Shape> {
        self.rows.shape(self.header_row.as_ref(), self.max_width)
    }
}
