//! Telling a column of numbers with gaps from a column of words.

/// What people and programs write for a missing number. Among words, each can be a real name.
const GAPS: [&str; 10] = ["na", "n/a", "n.a.", "nan", "null", "none", "?", "-", "--", "."];

/// What a cell holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Value {
    Blank,
    /// A sign such as `NA`, which among numbers means that there is no value.
    Gap,
    /// A number, or a truth value.
    Number,
    Word,
}

impl Value {
    pub fn of(cell: &str) -> Self {
        let cell = cell.trim();
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        if cell.is_empty() {
            Self::Blank
        } else if is_among(&GAPS) {
            Self::Gap
        } else if cell.parse().is_ok_and(f64::is_finite) || is_among(&["true", "false"]) {
            Self::Number
        } else {
            Self::Word
        }
    }
}

/// The kinds of value that a column has shown.
#[derive(Default)]
pub(crate) struct ColumnType {
    has_number: bool,
    has_word: bool,
}

impl ColumnType {
    pub fn add(&mut self, value: Value) {
        self.has_number |= value == Value::Number;
        self.has_word |= value == Value::Word;
    }

    pub fn is_numeric(&self) -> bool {
        self.has_number && !self.has_word
    }
}
