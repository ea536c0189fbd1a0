//! Telling from its opening whether text is a table, and what separates its cells.

use super::header::MAX_TITLE_ROWS;
use crate::corpus::columns::{self, ColumnNames};
use crate::corpus::decoding::lines::Lines;

pub(crate) const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// The delimiter that sets the text column's name apart. With no header, the one that occurs equally
/// often in the most rows.
pub(super) fn csv_delimiter(opening: &str, names: &ColumnNames) -> char {
    let in_header = |line| DELIMITERS.into_iter().find(|&delimiter| has_text_header(line, delimiter, names));
    if let Some(delimiter) = first_lines(opening).find_map(in_header) {
        return delimiter;
    }
    let unquoted: String = opening.split('"').step_by(2).collect();
    let regularity = |&delimiter: &char| {
        let counts: Vec<_> = first_lines(&unquoted).map(|line| line.matches(delimiter).count()).collect();
        counts.iter().filter(|&&count| count > 0 && count == counts[0]).count()
    };
    // Among equals the last wins, and of these a comma is the likeliest to be just text.
    DELIMITERS.into_iter().max_by_key(regularity).filter(|best| regularity(best) > 0).unwrap_or(',')
}

/// The delimiter, if the input opens with what can only be a header.
pub(crate) fn delimiter_of_header(lines: &mut Lines, names: &ColumnNames) -> Option<char> {
    let has_known_names = |line, delimiter| {
        let known = bare_cells(line, delimiter).filter(|&cell| columns::is_usual(cell) || names.fields(cell) != 0);
        has_text_header(line, delimiter, names) && known.count() >= 2
    };
    let opening = String::from_utf8_lossy(lines.opening());
    // Prose has a space after a comma: "call, text, or write".
    let is_spaced = |line: &str, delimiter| line.split(delimiter).skip(1).any(|cell| cell.starts_with(' '));
    for line in first_lines(&opening) {
        let is_header = |&delimiter: &char| {
            line.contains(delimiter)
                && has_known_names(line, delimiter)
                && (delimiter == '\t' || !is_spaced(line, delimiter))
        };
        if let Some(delimiter) = DELIMITERS.into_iter().find(is_header) {
            return Some(delimiter);
        }
    }
    let first = first_lines(&opening).next()?.trim_start_matches('\u{FEFF}');
    let delimiter = DELIMITERS
        .into_iter()
        .find(|&delimiter| first.contains(delimiter) && has_text_header(first, delimiter, names))?;
    if !is_spaced(first, delimiter) || has_known_names(first, delimiter) {
        return Some(delimiter);
    }
    if bare_cells(first, delimiter).any(|cell| cell.contains(' ')) {
        return None;
    }
    let width = first.split(delimiter).count();
    lines.look_ahead(|opening| memchr::memchr_iter(b'\n', opening.trim_ascii_start()).count() >= 2);
    let opening = String::from_utf8_lossy(lines.opening());
    let second = first_lines(&opening).nth(1)?;
    (second.split(delimiter).count() >= width).then_some(delimiter)
}

/// The lines among which a header would be.
pub(crate) fn first_lines(opening: &str) -> impl Iterator<Item = &str> {
    opening.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(MAX_TITLE_ROWS + 1)
}

/// A rough split, good enough for the names in a header.
fn bare_cells(line: &str, delimiter: char) -> impl Iterator<Item = &str> {
    line.split(delimiter).map(|cell| cell.trim().trim_matches('"'))
}

fn has_text_header(line: &str, delimiter: char, names: &ColumnNames) -> bool {
    bare_cells(line, delimiter).any(|cell| names.is_text_header(cell))
}
