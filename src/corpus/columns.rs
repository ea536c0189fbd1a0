//! Which column or key holds which field of a document.

use super::{Document, Options};

pub(super) const TEXT: usize = 0;
pub(super) const ID: usize = 1;
pub(super) const LABEL: usize = 2;
pub(super) const FIELDS: usize = 5;

pub(super) const SEVERAL_LABELS: &str = "to give a document several labels, train with `multi_label`";

/// For each field, the name of its setting and then its other usual names.
const USUAL: [&[&str]; FIELDS] = [&["text"], &["id"], &["label", "gender", "class"], &["genre"], &["author"]];

pub(super) fn setting(field: usize) -> &'static str {
    USUAL[field][0]
}

pub(super) fn is_usual(name: &str) -> bool {
    USUAL.iter().flat_map(|names| names.iter()).any(|usual| usual.eq_ignore_ascii_case(name.trim()))
}

/// Whether a column has the name that was given, in any letter case.
#[inline]
pub(super) fn is_same(given: &str, name: &str) -> bool {
    given.eq_ignore_ascii_case(name) || !name.is_ascii() && given.to_lowercase() == name.to_lowercase()
}

/// The names to look for.
#[derive(Clone)]
pub(super) struct ColumnNames {
    /// What the user gave for each field that is to be read.
    pub given: Vec<Option<String>>,
    /// The parts of a list such as `title,body`, which count if no column has the whole as its name.
    pub text_parts: Vec<String>,
    /// Whether labels come in lists, which are also found by the name `labels`.
    pub takes_lists: bool,
}

impl ColumnNames {
    pub fn new(options: &Options) -> Self {
        let columns = &options.columns;
        let all = [&columns.text, &columns.id, &columns.label, &columns.genre, &columns.author];
        let given = all.into_iter().take(if options.labelled { FIELDS } else { LABEL }).cloned().collect();
        let parts = columns.text.iter().filter(|text| text.contains(',')).flat_map(|list| list.split(','));
        Self { given, text_parts: parts.map(|part| part.trim().into()).collect(), takes_lists: options.multi_label }
    }

    /// The same names, with one part of a list as the text.
    pub fn with_text(&self, part: &str) -> Self {
        let mut given = self.given.clone();
        given[TEXT] = Some(part.into());
        Self { given, text_parts: Vec::new(), ..*self }
    }

    /// Whether the column of this name and index may be read.
    #[cfg(feature = "parquet")]
    pub fn is_wanted(&self, name: &str, index: Option<usize>) -> bool {
        let mut numbered = self.given.iter().flatten().chain(&self.text_parts).filter_map(|given| index_of(given));
        self.fields(name) != 0 || self.is_text_header(name) || numbered.any(|numbered| Some(numbered) == index)
    }

    /// The fields that a column of this name holds, as bits.
    #[inline]
    pub fn fields(&self, name: &str) -> u8 {
        let name = name.trim();
        let mut given_fields = 0;
        for (field, given) in self.given.iter().enumerate() {
            if given.as_deref().is_some_and(|given| is_same(given, name)) {
                given_fields |= 1 << field;
            }
        }
        if given_fields != 0 {
            return given_fields;
        }
        let mut usual_fields = 0;
        for (field, given) in self.given.iter().enumerate() {
            let is_list = field == LABEL && self.takes_lists && name.eq_ignore_ascii_case("labels");
            if given.is_none() && (is_list || USUAL[field].iter().any(|usual| usual.eq_ignore_ascii_case(name))) {
                usual_fields |= 1 << field;
            }
        }
        usual_fields
    }

    /// Whether a column of this name holds the field.
    pub fn holds(&self, name: &str, field: usize) -> bool {
        self.fields(name) & 1 << field != 0
    }

    /// Whether a cell is the name of a text column, unless that was given by number.
    pub fn is_text_header(&self, cell: &str) -> bool {
        let is_part = || self.text_parts.iter().any(|part| is_same(part, cell.trim()));
        self.index(TEXT).is_none() && (self.holds(cell, TEXT) || is_part())
    }

    /// The index of a column that was given by number, or of the first of several.
    pub fn index(&self, field: usize) -> Option<usize> {
        index_of(self.text_parts.first().filter(|_| field == TEXT).or(self.given[field].as_ref())?)
    }
}

fn index_of(given: &str) -> Option<usize> {
    given.parse::<usize>().ok()?.checked_sub(1)
}

/// Adds one of several text columns to those before it. A blank one adds no sentence.
pub(super) fn join_text(text: &mut String, part: &str) {
    if part.trim().is_empty() {
        return;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.push_str(part);
}

/// The message and the advice for two columns or keys that could hold one field.
pub(super) fn ambiguous(field: usize, first: &str, second: &str) -> (String, String) {
    let setting = setting(field);
    (format!("both {first:?} and {second:?} could be the {setting}"), format!("choose one with `{setting}`"))
}

/// A document from its fields, in the order of their numbers.
pub(super) fn document([text, id, label, genre, author]: [&str; FIELDS], line: u64) -> Document<'_> {
    Document { text: text.as_bytes(), id, label, genre, author, line, record: &[] }
}
