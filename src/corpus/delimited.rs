//! CSV and TSV. Quoting is strict: a lenient reader lets one stray quote swallow the rows after it.

use anyhow::{Result, ensure};

use super::BadInput;
use super::columns::{Names, TEXT};
use super::header::MOST_TITLE_ROWS;
use super::lines::Lines;
use super::row::{Row, Rows};

pub(super) const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

pub(super) struct Delimited {
    lines: Lines,
    delimiter: char,
    quoted: bool,
}

impl Delimited {
    pub fn tsv(lines: Lines, quoted: bool) -> Self {
        Self { lines, delimiter: '\t', quoted }
    }

    /// The delimiter is the one that sets the text column's name apart. With no header, it is the
    /// one that occurs equally often in the most rows.
    pub fn csv(mut lines: Lines, names: &Names) -> Self {
        lines.break_at_cr();
        let opening = String::from_utf8_lossy(lines.opening());
        let in_header = |line: &str| {
            let names_text = |cell| names.index(TEXT).is_none() && names.fields(cell) & 1 << TEXT != 0;
            DELIMITERS.into_iter().find(|&delimiter| bare_cells(line, delimiter).any(names_text))
        };
        let delimiter = first_lines(&opening).find_map(in_header).unwrap_or_else(|| {
            let unquoted: String = opening.split('"').step_by(2).collect();
            let regularity = |&delimiter: &char| {
                let counts: Vec<_> = first_lines(&unquoted).map(|line| line.matches(delimiter).count()).collect();
                counts.iter().filter(|&&count| count > 0 && count == counts[0]).count()
            };
            // Among equals the last wins, and of these a comma is the likeliest to be just text.
            DELIMITERS.into_iter().max_by_key(regularity).filter(|best| regularity(best) > 0).unwrap_or(',')
        });
        Self { lines, delimiter, quoted: true }
    }
}

/// The lines among which a header would be.
pub(super) fn first_lines(opening: &str) -> impl Iterator<Item = &str> {
    opening.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(MOST_TITLE_ROWS + 1)
}

/// A rough split, good enough for the names in a header.
pub(super) fn bare_cells(line: &str, delimiter: char) -> impl Iterator<Item = &str> {
    line.split(delimiter).map(|cell| cell.trim().trim_matches('"'))
}

impl Rows for Delimited {
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        row.start(self.lines.number + 1);
        let mut in_quotes = false;
        while let Some(line) = self.lines.next()? {
            if !self.quoted {
                line.text()?.split(self.delimiter).for_each(|cell| row.end_cell(cell));
                return Ok(true);
            }
            in_quotes = split_quoted(line.text()?, self.delimiter, in_quotes, row).ok_or_else(|| {
                line.bad(format_args!("text follows the closing quote of a cell that starts on line {}; a quote inside a cell is written twice", row.line))
            })?;
            if !in_quotes {
                return Ok(true);
            }
            self.lines.check_size(row.text.len())?;
        }
        ensure!(
            !in_quotes,
            BadInput(format!("{}, line {}: a quote opens here and never closes", self.lines.name, row.line))
        );
        Ok(false)
    }

    fn ragged_hint(&self) -> Option<&'static str> {
        Some(match self.quoted {
            true => "a cell that contains the delimiter must be in quotes",
            false => "if cells with tabs or line breaks are in quotes, give --quoted",
        })
    }

    fn may_block(&self) -> bool {
        self.lines.may_block()
    }
}

/// Adds a line's cells to `row`. Returns whether the line ends inside quotes, or nothing if it is malformed.
fn split_quoted(mut rest: &str, delimiter: char, mut in_quotes: bool, row: &mut Row) -> Option<bool> {
    loop {
        if !in_quotes && let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
            (rest, in_quotes) = (inside, true);
        }
        let was_quoted = in_quotes;
        while in_quotes {
            let Some((text, after)) = rest.split_once('"') else {
                row.text.extend([rest, "\n"]);
                return Some(true);
            };
            in_quotes = after.starts_with('"');
            row.text.extend([text, &after[..usize::from(in_quotes)]]);
            rest = &after[usize::from(in_quotes)..];
        }
        let (cell, after) = rest.split_once(delimiter).map_or((rest, None), |(cell, after)| (cell, Some(after)));
        if was_quoted && !cell.trim().is_empty() {
            return None;
        }
        row.end_cell(if was_quoted { "" } else { cell });
        match after {
            Some(after) => rest = after,
            None => return Some(false),
        }
    }
}
