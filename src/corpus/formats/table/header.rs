//! Telling a header from a record, where columns are given by number or tables were joined.

use itertools::Itertools;

use super::row::Row;
use crate::corpus::columns::{self, ColumnNames, FIELDS, TEXT};
use crate::corpus::values::{ColumnType, Value};

/// The most rows of titles and notes above a header.
pub(super) const MAX_TITLE_ROWS: usize = 20;
/// The most words in the name of a column.
const MAX_NAME_WORDS: usize = 4;
/// The fewest rows that show what a column is like.
const MIN_ROWS: usize = 3;

#[derive(PartialEq)]
pub(super) enum FirstRow {
    Header,
    Record,
    Unclear,
}

/// How many rows at the top are titles, if a header follows: they have one cell, and it is not in
/// the text column of a wider row.
pub(super) fn count_titles(rows: &[&Row], text_column: usize) -> usize {
    let is_title = |row: &Row| row.filled().count() == 1 && (row.width() == 1 || row.cell(text_column).is_empty());
    rows.iter().take(MAX_TITLE_ROWS + 1).position(|row| !is_title(row)).unwrap_or(0)
}

/// Judges the first row of a table by its own cells and by the rows below it.
pub(super) fn judge(first: &Row, below: &[&Row], text_column: usize, names: &ColumnNames) -> FirstRow {
    let text = first.cell(text_column).trim();
    let others = || first.filled().filter(|&(column, _)| column != text_column);
    if is_plainly_header(first, text, names) {
        return FirstRow::Header;
    }
    // Joined tables repeat their header, which is no sign that it is a record.
    let below = below.iter().filter(|row| row.text != first.text).collect_vec();
    let cells_in = |column: usize| below.iter().map(move |row| row.cell(column).trim());
    if others().any(|(column, cell)| cells_in(column).contains(cell)) {
        return FirstRow::Record;
    }
    let words = count_words(text);
    let lengths = cells_in(text_column).map(count_words).sorted().collect_vec();
    let is_short = words <= MAX_NAME_WORDS && lengths.get(lengths.len() / 2).is_some_and(|&median| words < median);
    let may_be_name = words == 1 || words > 1 && (is_short || text.ends_with('?'));
    if others().any(|(column, cell)| Value::of(cell) == Value::Word && is_numeric(cells_in(column))) {
        return if may_be_name && below.len() >= MIN_ROWS { FirstRow::Header } else { FirstRow::Unclear };
    }
    if !may_be_name || first.filled().any(|(_, cell)| Value::of(cell) == Value::Number) {
        return FirstRow::Record;
    }
    // `id` is also Indonesian, and `class` or `gender` could be a topic.
    let is = |cell: &str, name| cell.eq_ignore_ascii_case(name);
    let usual = others().map(|(_, cell)| cell).find(|cell| columns::is_usual(cell));
    if usual.is_some_and(|cell| is(cell, "label") || words == 1 && !is(cell, "id")) {
        return FirstRow::Header;
    }
    let has_usual_name = usual.is_some_and(|cell| words == 1 || !is(cell, "id"));
    let is_lone_word = words == 1 && lengths.first().is_some_and(|&shortest| shortest > 1);
    let is_no_category = others().any(|(column, _)| is_categorical(cells_in(column)));
    if has_usual_name || is_lone_word || is_no_category { FirstRow::Unclear } else { FirstRow::Record }
}

fn is_plainly_header(row: &Row, text: &str, names: &ColumnNames) -> bool {
    let given_names = || names.given.iter().flatten().filter(|given| given.parse::<usize>().is_err());
    let has_given_name = row.filled().any(|(_, cell)| given_names().any(|given| columns::is_same(given, cell)));
    let usual_names = row.filled().filter(|(_, cell)| columns::is_usual(cell)).count();
    // pandas numbers the columns that have no names.
    let counts_up = row.filled().zip(0..).all(|((_, cell), number)| cell.parse() == Ok(number));
    let is_numbered = row.filled().count() > 1 && counts_up;
    text.eq_ignore_ascii_case(columns::setting(TEXT)) || usual_names > 1 || is_numbered || has_given_name
}

/// A script without spaces has long words, which count as several.
fn count_words(text: &str) -> usize {
    const MAX_WORD_BYTES: usize = 24;
    text.split_whitespace().map(|word| word.len().div_ceil(MAX_WORD_BYTES)).sum()
}

fn is_numeric<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let mut column = ColumnType::default();
    for cell in cells {
        column.add(Value::of(cell));
    }
    column.is_numeric()
}

/// Whether a new value would be a surprise: by Good and Turing, the share of values seen once is its chance.
fn is_categorical<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let counts = cells.filter(|cell| !cell.is_empty()).counts();
    let rows: usize = counts.values().sum();
    let seen_once = counts.values().filter(|&&count| count == 1).count();
    rows >= MIN_ROWS && 20 * seen_once < rows
}

/// The names of a table's columns, each after its column. A table with no header has none.
#[derive(Default)]
pub(super) struct Header(Vec<(usize, String)>);

impl Header {
    pub fn new(row: &Row) -> Self {
        Self(row.filled().map(|(column, name)| (column, name.into())).collect())
    }

    #[inline]
    pub fn has(&self, cell: &str) -> bool {
        self.0.iter().any(|(_, name)| name.eq_ignore_ascii_case(cell.trim()))
    }

    pub fn is_repeated_by(&self, row: &Row) -> bool {
        row.filled().eq(self.0.iter().map(|(column, name)| (*column, name.as_str())))
    }

    /// If `row` is the header of a table that was joined on, where it has the columns that are in use.
    #[cold]
    pub fn find_again(&self, row: &Row, used: &[Option<usize>], names: &ColumnNames) -> Option<Vec<Option<usize>>> {
        if self.is_repeated_by(row) {
            return Some(used.to_vec());
        }
        let is_name = |cell| Value::of(cell) == Value::Word && (self.has(cell) || columns::is_usual(cell));
        if row.filled().count() < 2 || !row.filled().all(|(_, cell)| is_name(cell)) {
            return None;
        }
        let mut moved = vec![None; used.len()];
        for (field, &column) in used.iter().enumerate() {
            let Some(column) = column else { continue };
            let Some((_, name)) = self.0.iter().find(|(named, _)| *named == column) else {
                moved[field] = Some(column);
                continue;
            };
            let same_name = row.filled().find(|(_, cell)| cell.eq_ignore_ascii_case(name));
            let same_field = || row.filled().find(|(_, cell)| field < FIELDS && names.holds(cell, field));
            moved[field] = Some(same_name.or_else(same_field)?.0);
        }
        Some(moved)
    }
}
