//! A row as bytes, so that it can be dropped, sorted and added to as a line of text is.
//!
//! It is its leaves end to end, each with the triplets that Parquet stores for it. No nesting has to be understood.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use parquet::data_type::Int96;

/// A value, and the levels that place it in its row's lists and structs.
#[derive(Clone, Copy)]
pub(crate) struct Triplet<'a> {
    pub definition: i16,
    pub repetition: i16,
    /// As it lies in memory. Empty for a null.
    pub value: &'a [u8],
}

pub(super) fn write_leaf<'a>(triplets: impl ExactSizeIterator<Item = Triplet<'a>>, record: &mut Vec<u8>) {
    // Parquet counts both in 32 bits itself.
    record.extend_from_slice(bytes_of(&(triplets.len() as u32)));
    for Triplet { definition, repetition, value } in triplets {
        record.extend_from_slice(bytes_of(&[definition, repetition]));
        record.extend_from_slice(bytes_of(&(value.len() as u32)));
        record.extend_from_slice(value);
    }
}

/// Adds the value of an optional leaf that is in no list.
pub(crate) fn write_scalar(value: Option<&[u8]>, record: &mut Vec<u8>) {
    let triplet = Triplet { definition: value.is_some().into(), repetition: 0, value: value.unwrap_or_default() };
    write_leaf([triplet].into_iter(), record);
}

/// Adds a list, which like its elements is never null.
pub(crate) fn write_list(values: &[&str], record: &mut Vec<u8>) {
    let element = |index: usize| Triplet {
        definition: (!values.is_empty()).into(),
        repetition: (index > 0).into(),
        value: values.get(index).map_or(&[], |value| value.as_bytes()),
    };
    write_leaf((0..values.len().max(1)).map(element), record);
}

/// Takes the first leaf off some records.
pub(super) fn read_leaf<'a>(records: &mut &'a [u8], mut visit: impl FnMut(Triplet<'a>)) {
    for _ in 0..take::<u32>(records) {
        let [definition, repetition] = take(records);
        let length = take::<u32>(records) as usize;
        visit(Triplet { definition, repetition, value: take_bytes(records, length) });
    }
}

fn take<T: Pod>(records: &mut &[u8]) -> T {
    pod_read_unaligned(take_bytes(records, size_of::<T>()))
}

fn take_bytes<'a>(records: &mut &'a [u8], length: usize) -> &'a [u8] {
    records.split_off(..length).expect("a record is whole")
}

pub(super) fn int96(bytes: &[u8]) -> Int96 {
    Vec::from(pod_read_unaligned::<[u32; 3]>(bytes)).into()
}
