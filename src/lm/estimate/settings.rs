//! What a user can choose about estimation.

use std::collections::HashSet;

use crate::error::{Error, Result, ensure};
use crate::text::{Interner, MARKS};

/// The highest order of a model.
pub const MAX_ORDER: usize = 20;

/// An order that is checked as it is read, so that a mistake in a recipe gets its line.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "usize", into = "usize")]
pub(crate) struct Order(usize);

impl Order {
    pub fn get(self) -> usize {
        self.0
    }
}

impl TryFrom<usize> for Order {
    type Error = Error;

    fn try_from(order: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_ORDER).contains(&order),
            Error::settings(format_args!("the order is {order}; it must be from 1 to {MAX_ORDER}"))
        );
        Ok(Self(order))
    }
}

impl From<Order> for usize {
    fn from(order: Order) -> Self {
        order.0
    }
}

/// How a language model is estimated.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The length of the longest n-gram, from 1 to [`MAX_ORDER`].
    pub order: usize,
    /// For each order, n-grams seen this often or less are dropped. The last value serves the
    /// remaining orders, and the values may not fall.
    pub prune: Vec<u32>,
    /// The discounts for counts of 1, 2, and 3 or more, at an order whose counts give no valid ones.
    /// A discount of 0 can leave unseen words a probability of 0.
    pub fallback_discounts: [f32; 3],
    /// Whether the mass that unigrams give up is spread over all words. Otherwise `<unk>` gets it.
    pub interpolate_unigrams: bool,
    /// Spreads that mass as if the vocabulary had at least this many words.
    pub vocab_pad: u64,
    /// If given, every n-gram with a word outside this set is pruned.
    pub vocabulary: Option<HashSet<Vec<u8>>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            order: 5,
            prune: Vec::new(),
            fallback_discounts: [0.5, 1.0, 1.5],
            interpolate_unigrams: true,
            vocab_pad: 0,
            vocabulary: None,
        }
    }
}

impl Settings {
    /// Checks the settings, so that a mistake is reported before any text is read.
    pub fn validate(&self) -> Result<()> {
        let Self { order, prune, fallback_discounts, .. } = self;
        Order::try_from(*order)?;
        ensure!(
            prune.len() <= *order,
            Error::settings(format_args!("there are {} pruning thresholds for a model of order {order}", prune.len()))
        );
        ensure!(
            prune.is_sorted(),
            Error::settings(format_args!(
                "pruning thresholds may not fall from one order to the next, as {prune:?} do"
            ))
        );
        for (discount, count) in fallback_discounts.iter().zip(1_u8..) {
            ensure!(
                (0.0..=f32::from(count)).contains(discount),
                Error::settings(format_args!(
                    "the fallback discount for a count of {count} is {discount}; it must be from 0 to {count}"
                ))
            );
        }
        Ok(())
    }

    /// By id, whether a word is outside the given vocabulary. Empty if none is given.
    pub(crate) fn banned(&self, symbols: &Interner) -> Vec<bool> {
        let Some(allowed) = &self.vocabulary else { return Vec::new() };
        MARKS.map(|_| false).into_iter().chain(symbols.ordinary().map(|word| !allowed.contains(word))).collect()
    }

    /// The pruning threshold for n-grams of this order.
    pub(super) fn threshold(&self, order: usize) -> u32 {
        self.prune.get(order.saturating_sub(1)).or(self.prune.last()).copied().unwrap_or(0)
    }
}
