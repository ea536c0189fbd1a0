//! Whether text is prepared as the model was.

pub mod diagnosis;
pub mod vocabulary_kind;
