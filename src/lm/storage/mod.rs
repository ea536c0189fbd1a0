//! The layouts in which a finished model lies, behind one trait.
//!
//! A layout maps each n-gram to a *value*, and each context to another. In a model of one class they are
//! the log probability and the back-off; with several classes they point to rows of weights.
//!
//! To add a layout, implement [`Storage`], and add it to the tests in `conformance.rs`.

mod bits;
mod centres;
pub mod checksum;
mod compact;
#[cfg(test)]
mod conformance;
pub mod gram;
pub mod hash;
mod ids;
pub mod kenlm;
mod positions;
mod window;

use bytemuck::Pod;
use smallvec::SmallVec;

pub(crate) use ids::ContextId;
pub use ids::WordId;
pub(crate) use positions::{Positions, WINDOW, previous};
pub(crate) use window::{Matcher, PREFETCH_DISTANCE, Window};

use super::query::encoded::Encode;
use crate::error::Result;
use crate::text::{Interner, Preprocessing};

/// The words of an n-gram, first to last.
pub(crate) type NgramWords = SmallVec<[WordId; 8]>;

/// What a layout holds for an n-gram.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Entry<C, V> {
    /// How the layout knows this n-gram when it is the context of the next word.
    pub context: C,
    pub value: V,
}

pub(crate) type EntryOf<S> = Entry<<S as Storage>::Context, <S as Storage>::Value>;

/// The words of a model.
pub(crate) trait Vocabulary: Send + Sync {
    /// The id of an ordinary word, or [`WordId::UNKNOWN`].
    fn id(&self, word: &[u8]) -> WordId;

    /// One thread's means of turning text into ids.
    fn encoder(&self, preprocessing: &Preprocessing) -> Box<dyn Encode + '_>;

    /// The words by id. An id that no word has is empty.
    fn words(&self) -> Result<Interner>;

    /// The number that the file itself gives a word.
    fn id_in_file(&self, word: WordId) -> u32 {
        word.0
    }
}

/// A layout. Callers are generic over it, so its methods are inlined into their loops.
///
/// Its bytes may be damaged, or change while in use. That may give wrong values, but never a panic or a hang.
pub(crate) trait Storage: Vocabulary + Sized {
    /// Four bytes.
    type Value: Pod + Default + Send;
    /// Four bytes, from which the layout finds a context's value and what follows it. All zeros must give
    /// a value of all zeros.
    type Context: Pod + Default + PartialEq + Send;
    /// One thread's working memory for [`match_longer`](Self::match_longer).
    type Buffers: Default + Send;

    /// A context that nothing follows and that has no back-off, so that a state can leave it out.
    const DEAD_END: Self::Context;

    /// The length of the longest n-gram.
    fn order(&self) -> usize;

    /// Every layout has the unigrams [`WordId::UNKNOWN`] and [`WordId::BEGIN`].
    fn unigram(&self, word: WordId) -> Option<EntryOf<Self>>;

    fn prefetch_unigram(&self, word: WordId);

    /// The value of a context of this length.
    fn context_value(&self, length: usize, context: Self::Context) -> Self::Value;

    fn prefetch_context(&self, length: usize, context: Self::Context);

    /// Matches a window whose unigrams are in place, from order 2 up. A layout of log probabilities may leave out
    /// the values of all but the longest n-gram at a position.
    fn match_longer(&self, window: &mut Window<Self>, buffers: &mut Self::Buffers);

    /// The n-grams that end in one word, from order 2 up to the first that is missing. `history` has the
    /// words before it, latest first, each with the context that reaches back to it.
    fn find_longer(
        &self,
        history: impl Iterator<Item = (WordId, Self::Context)> + Clone,
        word: WordId,
    ) -> impl Iterator<Item = EntryOf<Self>>;

    /// Every n-gram, lower orders first. Fails if the layout does not keep their words.
    fn walk(&self) -> Result<impl Iterator<Item = (NgramWords, EntryOf<Self>)> + Send>;

    /// Whether the layout can give the words that follow a context.
    const LISTS_SUCCESSORS: bool = false;

    /// Visits the words that are listed after a context, in any order, with their values. `contexts` has the suffixes of
    /// that context, shortest first, and then itself. `is_wanted` is asked about each value first.
    fn for_each_successor(
        &self,
        _contexts: &[Self::Context],
        _is_wanted: impl Fn(Self::Value) -> bool,
        _visit: impl FnMut(WordId, Self::Value),
    ) {
    }
}
