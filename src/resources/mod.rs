//! What classifiers learn or load besides their weights: word vectors, clusters, word lists, a
//! part-of-speech tagger and a lexical normaliser; and the views of a text that these give.

mod clusters;
mod kit;
mod lens;
mod lexicon;
mod normaliser;
mod skipgram;
mod spelling;
mod tagger;
mod vectors;
mod word_map;

pub use clusters::Clusters;
pub use kit::Files;
pub(crate) use kit::{Kit, KitPlan, Needs};
#[cfg(feature = "neural")]
pub(crate) use lens::outline;
pub(crate) use lens::{Lens, Rewriter};
pub use skipgram::Skipgram;
pub use vectors::Vectors;
