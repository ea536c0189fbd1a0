//! A typed slice of a mapped file that keeps the mapping alive.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use yoke::Yoke;

use super::Mapping;

/// As with any [`Mapping`], its items cannot be trusted as indices. Clones share the memory.
#[derive(Clone)]
pub(crate) struct Array<T: Pod>(Yoke<&'static [T], Arc<Mapping>>);

impl<T: Pod> Array<T> {
    /// Nothing if the bytes lie outside the mapping, or are no whole and aligned items.
    pub fn new(mapping: &Arc<Mapping>, bytes: Range<usize>) -> Option<Self> {
        let items = Yoke::try_attach_to_cart(mapping.clone(), |mapping| {
            mapping.get(bytes).and_then(|bytes| bytemuck::try_cast_slice(bytes).ok()).ok_or(())
        });
        items.ok().map(Self)
    }
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.get()
    }
}
