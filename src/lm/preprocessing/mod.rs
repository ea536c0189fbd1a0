//! Whether text is prepared as a model's own text was. If it is not, scores look plausible and mean nothing.

mod diagnosis;
mod reconcile;
mod vocabulary_kind;

pub use diagnosis::Sample;
pub(crate) use reconcile::Purpose;
pub(crate) use vocabulary_kind::{VocabularyKind, WordList};
