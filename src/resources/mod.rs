//! What classifiers learn or load besides their weights: word vectors, clusters, word lists, a
//! part-of-speech tagger and a lexical normaliser; and the views of a text that these give.

mod clusters;
mod kit;
mod lexicon;
mod normaliser;
mod skipgram;
mod spelling;
mod tagger;
mod vectors;
mod view;
mod word_map;

pub use clusters::Clusters;
pub use kit::Files;
pub(crate) use kit::{Kit, KitPlan, Needs};
pub use skipgram::Skipgram;
pub use vectors::Vectors;
#[cfg(feature = "neural")]
pub(crate) use view::outline;
pub(crate) use view::{Rewriter, View};
