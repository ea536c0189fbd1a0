//! What classifiers learn or load besides their weights: word vectors, clusters, word lists, a
//! part-of-speech tagger and a lexical normaliser; and the views of a text that these give.

mod bundle;
mod clusters;
mod conllu;
mod lexicon;
mod normaliser;
mod shape;
mod skipgram;
mod spelling;
mod tagger;
mod vectors;
mod view;
mod word_map;

pub use bundle::Files;
pub(crate) use bundle::{Needs, ResourcePlan, Resources};
pub use clusters::Clusters;
#[cfg(feature = "neural")]
pub(crate) use shape::outline;
pub use skipgram::Skipgram;
pub use vectors::Vectors;
pub(crate) use view::{Rewriter, View};
