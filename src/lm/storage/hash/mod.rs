//! gramlet's own layout: an exact hash table for each order.
//!
//! An n-gram is stored under the [id of its context](super::ContextId) and its last word. It holds its own
//! id as a context, so a look-up goes from order to order, and the table can be listed again.

mod bucket;
mod matcher;
mod stripe;
mod table;
mod walk;
mod writer;

pub(crate) use stripe::{Stripe, StripeWriter};
pub(crate) use table::{HashTable, SavedTable};
pub(crate) use writer::TableWriter;

use bytemuck::{Pod, Zeroable};

use super::{ContextId, Entry};

/// In place of a unigram's id as a context: the word is not in the model.
const ABSENT: ContextId = ContextId(u32::MAX);

/// An entry as the file holds it, whatever its value means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct RawEntry {
    context: ContextId,
    value: u32,
}

impl RawEntry {
    #[inline(always)]
    fn typed<V: Pod>(self) -> Entry<ContextId, V> {
        Entry { context: self.context, value: bytemuck::cast(self.value) }
    }
}
