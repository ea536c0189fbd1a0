//! Words that are spelled nearly alike, and what sets two of them apart.

use fst::raw::{Fst, Node};
use itertools::Itertools;

/// The words of a set that are within `limit` edits of `word`, counted in bytes.
pub(super) fn neighbours(set: &Fst<&[u8]>, word: &[u8], limit: u8) -> Vec<String> {
    let mut found = Vec::new();
    let first_row = Vec::from_iter((0..=word.len()).map(|length| length.min(99) as u8));
    Search { set, word, limit, path: Vec::new(), found: &mut found }.descend(set.root(), &first_row);
    found
}

struct Search<'a> {
    set: &'a Fst<&'a [u8]>,
    word: &'a [u8],
    limit: u8,
    path: Vec<u8>,
    found: &'a mut Vec<String>,
}

impl Search<'_> {
    /// `row` has the distance from the path so far to each prefix of the word.
    fn descend(&mut self, node: Node, row: &[u8]) {
        if node.is_final() && row[self.word.len()] <= self.limit {
            self.found.extend(String::from_utf8(self.path.clone()));
        }
        let mut next = row.to_vec();
        for transition in node.transitions() {
            next[0] = row[0] + 1;
            for (at, &byte) in self.word.iter().enumerate() {
                next[at + 1] = (row[at] + u8::from(byte != transition.inp)).min(row[at + 1] + 1).min(next[at] + 1);
            }
            if next.iter().any(|&distance| distance <= self.limit) {
                self.path.push(transition.inp);
                self.descend(self.set.node(transition.addr), &next);
                self.path.pop();
            }
        }
    }
}

/// What is replaced by what, between the longest common start and end, and whether that is at an
/// edge of the word. Dropping the `n` of `lopen` gives `>n$`.
pub(super) fn edit(raw: &str, normal: &str) -> String {
    let start = common_bytes(raw.chars(), normal.chars());
    let end = common_bytes(raw[start..].chars().rev(), normal[start..].chars().rev());
    let edge = |is_edge: bool, mark| if is_edge { mark } else { "" };
    format!(
        "{}{}>{}{}",
        edge(start == 0, "^"),
        &raw[start..raw.len() - end],
        &normal[start..normal.len() - end],
        edge(end == 0, "$")
    )
}

/// The size of the characters that both start with.
fn common_bytes(first: impl Iterator<Item = char>, second: impl Iterator<Item = char>) -> usize {
    first.zip(second).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}

/// The word with every run of one letter cut to at most `limit`.
pub(super) fn squeezed(word: &str, limit: usize) -> String {
    word.chars().dedup_with_count().flat_map(|(count, letter)| std::iter::repeat_n(letter, count.min(limit))).collect()
}
