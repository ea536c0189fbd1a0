//! Fields that documents take from their file's path, or from `LABEL=PATH`.

use super::Document;
use super::columns::{FIELDS, ID, LABEL};

#[derive(Clone, Default)]
pub(super) enum Inheritance {
    /// The document's own value.
    #[default]
    Own,
    /// For files that have no such column or key.
    Fallback(String),
    Override(String),
}

/// By field. The text is never inherited.
#[derive(Clone, Default)]
pub(super) struct Inherited(pub [Inheritance; FIELDS]);

impl Inherited {
    pub fn with_label(mut self, label: Option<&str>) -> Self {
        if let Some(label) = label {
            self.0[LABEL] = Inheritance::Override(label.into());
        }
        self
    }

    /// `is_declared` says whether the file has a field itself.
    pub fn apply<'a>(&'a self, mut document: Document<'a>, is_declared: impl Fn(usize) -> bool) -> Document<'a> {
        let values = [&mut document.id, &mut document.label, &mut document.genre, &mut document.author];
        for (field, value) in (ID..).zip(values) {
            match &self.0[field] {
                Inheritance::Override(inherited) => *value = inherited,
                Inheritance::Fallback(inherited) if value.is_empty() && !is_declared(field) => *value = inherited,
                _ => {}
            }
        }
        document
    }
}
