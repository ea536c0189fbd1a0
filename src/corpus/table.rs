//! Tables of any kind: finding the header, and turning rows into documents.

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::columns::{self, FIELDS, Names, TEXT};
use super::{Batch, Options, Source, bad_record};

/// The most rows of titles and notes above a header.
pub(super) const MOST_TITLE_ROWS: usize = 20;

#[derive(Clone, Default)]
pub(super) struct Row {
    /// The cells, end to end.
    pub text: String,
    ends: Vec<usize>,
    pub line: u64,
}

impl Row {
    pub fn start(&mut self, line: u64) {
        self.text.clear();
        self.ends.clear();
        self.line = line;
    }

    /// Completes a cell with `rest`.
    pub fn end_cell(&mut self, rest: &str) {
        self.text.push_str(rest);
        self.ends.push(self.text.len());
    }

    fn cell(&self, index: usize) -> &str {
        self.ends
            .get(index)
            .map_or("", |&end| &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|index| self.cell(index))
    }
}

pub(super) trait Rows: Send {
    /// Returns false at the end of the table.
    fn next(&mut self, row: &mut Row) -> Result<bool>;

    /// The likely cause and cure of a row of the wrong length, if this format can have one.
    fn ragged_hint(&self) -> Option<&'static str> {
        None
    }

    /// Whether the first row is certain to be the header, and every other one a record.
    fn has_schema(&self) -> bool {
        false
    }

    fn may_block(&self) -> bool {
        false
    }
}

pub(super) struct Table<R> {
    rows: R,
    name: String,
    row: Row,
    /// Whether `row` holds the first row of a table that has no header.
    row_waits: bool,
    columns: [Option<usize>; FIELDS],
    /// The fields that have a column, as bits.
    present: u8,
    /// The cells of the first row up to the last that is filled, and all its cells.
    width: (usize, usize),
}

impl<R: Rows> Table<R> {
    pub fn open(rows: R, name: &str, options: &Options) -> Result<Self> {
        let names = Names::new(options);
        let mut table = Self {
            rows,
            name: name.into(),
            row: Row::default(),
            row_waits: false,
            columns: [None; FIELDS],
            present: 0,
            width: (0, 0),
        };
        if !table.next_filled_row()? {
            return Ok(table);
        }
        let is_known =
            |cell: &str| columns::is_usual(cell) || cell.trim().parse::<usize>().is_err() && names.fields(cell) != 0;
        if names.index(TEXT).is_none() {
            table.find_header(&names)?;
        } else if !table.rows.has_schema() && !table.row.cells().any(is_known) {
            table.row_waits = true;
        }
        let filled = table.row.cells().positions(|cell| !cell.trim().is_empty()).last().map_or(0, |last| last + 1);
        table.width = (filled, table.row.ends.len());
        for field in 0..names.given.len() {
            table.columns[field] = table
                .find_column(&names, field)
                .map_err(|fault| anyhow!("{name}, line {}: {fault}", table.row.line))?;
            table.present |= u8::from(table.columns[field].is_some()) << field;
        }
        table.width.0 = table.columns.iter().flatten().fold(filled, |width, column| width.max(column + 1));
        Ok(table)
    }

    fn next_filled_row(&mut self) -> Result<bool> {
        while self.rows.next(&mut self.row)? {
            if self.rows.has_schema() || !self.row.text.trim().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn find_header(&mut self, names: &Names) -> Result<()> {
        let first = self.row.clone();
        for _ in 0..=MOST_TITLE_ROWS {
            if self.row.cells().any(|cell| names.fields(cell) & 1 << TEXT != 0) {
                return Ok(());
            }
            if self.rows.has_schema() || !self.next_filled_row()? {
                break;
            }
        }
        let wanted = names.given[TEXT].as_deref().unwrap_or("text");
        let cure = match first
            .cells()
            .any(|cell| cell.strip_prefix('"').is_some_and(|cell| names.fields(cell.trim_end_matches('"')) != 0))
        {
            true => "Its cells are in quotes, so give --quoted",
            false => {
                "Name the columns with --text NAME --label NAME or, if there is no header, number them from 1 with --text N --label N"
            }
        };
        let sample =
            first.cells().take(12).map(|cell| format!("{:?}", cell.chars().take(24).collect::<String>())).join(", ");
        bail!(
            "{}, line {}: no header has a column {wanted:?}; the table starts with {sample}. {cure}",
            self.name,
            first.line
        )
    }

    fn find_column(&self, names: &Names, field: usize) -> Result<Option<usize>> {
        let (flag, width) = (columns::flag(field), self.row.ends.len());
        match names.index(field) {
            Some(index) if index >= width => bail!("--{flag} asks for column {}, and there are {width}", index + 1),
            Some(index) => return Ok(Some(index)),
            None => {}
        }
        let mut candidates = self.row.cells().positions(|cell| !self.row_waits && names.fields(cell) & 1 << field != 0);
        match (candidates.next(), candidates.next(), &names.given[field]) {
            (Some(first), Some(second), _) => {
                bail!(columns::ambiguous(field, self.row.cell(first), self.row.cell(second)))
            }
            (None, _, Some(given)) => bail!("there is no column {given:?} for --{flag}"),
            (found, ..) => Ok(found),
        }
    }
}

impl<R: Rows> Source for Table<R> {
    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        if !std::mem::take(&mut self.row_waits) && !self.next_filled_row()? {
            return Ok(false);
        }
        let (row, (least, most)) = (&self.row, self.width);
        if let Some(hint) = self.rows.ragged_hint()
            && (row.ends.len() < least || (most..row.ends.len()).any(|extra| !row.cell(extra).trim().is_empty()))
        {
            return Err(bad_record(
                &self.name,
                row.line,
                format_args!("the row has {} cells and the first has {most}; {hint}", row.ends.len()),
            ));
        }
        batch.declare(self.present, 0);
        batch.push(columns::document(self.columns.map(|column| column.map_or("", |index| row.cell(index))), row.line));
        Ok(true)
    }

    fn may_block(&self) -> bool {
        self.rows.may_block()
    }
}
