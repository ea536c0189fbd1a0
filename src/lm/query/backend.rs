//! What a kind of model must do to be scored with: give symbols ids, and give ids weights.

use super::encoded::Encoded;
use crate::cpu::prefetch;
use crate::lm::storage::positions::WINDOW;
use crate::lm::storage::window::Matches;
use crate::text::{Encoder, Resolve};

/// The weights of a stretch of text. Those of `<s>` and [`BREAK`](crate::lm::storage::window::BREAK) mean nothing.
pub(crate) struct Weighed<'a> {
    /// Where the stretch starts in the whole text.
    pub offset: usize,
    /// With `<unk>` for words that the model lacks.
    pub words: &'a [u32],
    pub weights: &'a [f32],
    /// The length of the longest n-gram at each position.
    pub lengths: &'a [u8],
}

pub(crate) trait Weigh: Send {
    /// Visits all of `text`, in order. Each sentence opens with `<s>` or a break.
    fn weigh(&mut self, text: &[u32], visit: &mut dyn FnMut(Weighed));

    /// Scores one word, and moves the context past it.
    #[cfg(feature = "python")]
    fn step(&mut self, context: &mut crate::lm::Context, word: u32) -> crate::lm::Token;
}

/// An [`Encoder`] with its vocabulary's type hidden.
pub(crate) trait Encode: Send {
    fn documents(&mut self, documents: &mut dyn Iterator<Item = &[u8]>, encoded: &mut Encoded);
    fn symbols(&mut self, text: &[u8], ids: &mut Vec<u32>);
    fn id(&mut self, symbol: &[u8]) -> u32;
}

impl<R: Resolve + Send> Encode for Encoder<R> {
    fn documents(&mut self, documents: &mut dyn Iterator<Item = &[u8]>, encoded: &mut Encoded) {
        encoded.fill(self, documents);
    }

    fn symbols(&mut self, text: &[u8], ids: &mut Vec<u32>) {
        Encoder::symbols(self, text, ids);
    }

    fn id(&mut self, symbol: &[u8]) -> u32 {
        self.resolver.id(symbol)
    }
}

/// Applies the back-off rule to matches whose values are log probabilities.
pub(crate) struct Weigher {
    weights: [f32; WINDOW],
    /// Position and context id.
    backing_off: [(u32, u32); WINDOW],
}

impl Weigher {
    pub fn new() -> Box<Self> {
        Box::new(Self { weights: [0.0; WINDOW], backing_off: [(0, 0); WINDOW] })
    }

    /// Takes each position's longest n-gram, and adds the back-off of every longer context.
    /// `backoffs` gives those of one length by id, or nothing if ids are the back-offs themselves.
    #[inline(never)]
    pub fn weigh<'a, 'b>(
        &'a mut self,
        matches: &'a Matches,
        backoffs: impl Fn(usize) -> Option<&'b [u32]>,
    ) -> Weighed<'a> {
        let Matches { start, end, offset, words, lengths, found, matched, tokens } = matches;
        for position in *start..WINDOW.min(*end) {
            self.weights[position] = f32::from_bits(found[usize::from(lengths[position]) - 1][position].value);
        }
        for length in 1..found.len() {
            let backoffs = backoffs(length);
            let contexts = &found[length - 1];
            let count =
                matched[length - 1].successors().and(tokens).without(&matched[length]).for_each(|rank, position| {
                    let context = contexts[position.wrapping_sub(1) % WINDOW].id;
                    if let Some(backoffs) = backoffs {
                        prefetch(backoffs, context as usize);
                    }
                    self.backing_off[rank] = (position as u32, context);
                });
            for &(position, context) in &self.backing_off[..count] {
                let backoff = backoffs.map_or(context, |backoffs| backoffs.get(context as usize).copied().unwrap_or(0));
                self.weights[position as usize % WINDOW] += f32::from_bits(backoff);
            }
        }
        let range = || *start..*end;
        Weighed {
            offset: offset + start,
            words: &words[range()],
            weights: &self.weights[range()],
            lengths: &lengths[range()],
        }
    }
}
