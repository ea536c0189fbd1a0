//! The sizes of a model, which fix its ids and its layout before any weight is known.

use std::sync::Arc;

use crate::error::{Error, Result, ensure};
use crate::lm::storage::ContextId;

/// The most n-grams of one order.
const MAX_NGRAMS: u64 = 4_000_000_000;

#[derive(Clone)]
pub(crate) struct ModelCounts {
    pub symbols: usize,
    /// By order.
    pub ngrams: Vec<u64>,
    /// By length of context, the id of the first context that ends in each word, and then the
    /// number of ids.
    first_ids: Arc<[Vec<u32>]>,
}

impl ModelCounts {
    /// `contexts` says, for each length, how many contexts end in each word.
    pub fn new(symbols: usize, ngrams: Vec<u64>, mut contexts: Vec<Vec<u32>>) -> Result<Self> {
        for (count, order) in ngrams.iter().zip(1..) {
            ensure!(
                *count <= MAX_NGRAMS,
                Error::input(format_args!(
                    "there are {count} n-grams of order {order}, and a model holds {MAX_NGRAMS}"
                ))
                .with_advice("use `prune` to drop the rare ones")
            );
        }
        for counts in &mut contexts {
            let mut next = ContextId::DEAD_END.0 + 1;
            counts.push(0);
            for slot in counts {
                let count = *slot;
                *slot = next;
                next += count;
            }
        }
        Ok(Self { symbols, ngrams, first_ids: contexts.into() })
    }

    pub fn order(&self) -> usize {
        self.ngrams.len()
    }

    /// The id of the first context of this length that ends in `word` or a later one.
    pub fn first_id(&self, length: usize, word: u32) -> u32 {
        self.first_ids[length - 1][word as usize]
    }

    /// The number of ids for contexts of this length.
    pub fn ids(&self, length: usize) -> u32 {
        self.first_id(length, self.symbols as u32)
    }
}
