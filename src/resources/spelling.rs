//! Words that are spelled nearly alike, and what sets two of them apart.

use fst::raw::{Fst, Node};

/// The words of a set that are within `most` edits of `word`, counted in bytes.
pub(super) fn neighbours(set: &Fst<&[u8]>, word: &[u8], most: u8) -> Vec<String> {
    let mut found = Vec::new();
    let first_row = Vec::from_iter((0..=word.len()).map(|length| length.min(99) as u8));
    Search { set, word, most, path: Vec::new(), found: &mut found }.descend(set.root(), &first_row);
    found
}

struct Search<'a> {
    set: &'a Fst<&'a [u8]>,
    word: &'a [u8],
    most: u8,
    path: Vec<u8>,
    found: &'a mut Vec<String>,
}

impl Search<'_> {
    /// `row` has the distance from the path so far to each prefix of the word.
    fn descend(&mut self, node: Node, row: &[u8]) {
        if node.is_final() && row[self.word.len()] <= self.most {
            self.found.extend(String::from_utf8(self.path.clone()));
        }
        let mut next = row.to_vec();
        for transition in node.transitions() {
            next[0] = row[0] + 1;
            for (at, &byte) in self.word.iter().enumerate() {
                next[at + 1] = (row[at] + u8::from(byte != transition.inp)).min(row[at + 1] + 1).min(next[at] + 1);
            }
            if next.iter().any(|&distance| distance <= self.most) {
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
    let common = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| {
        a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum::<usize>()
    };
    let start = common(&mut raw.chars(), &mut normal.chars());
    let end = common(&mut raw[start..].chars().rev(), &mut normal[start..].chars().rev());
    let edge = |is_edge: bool, mark| if is_edge { mark } else { "" };
    format!(
        "{}{}>{}{}",
        edge(start == 0, "^"),
        &raw[start..raw.len() - end],
        &normal[start..normal.len() - end],
        edge(end == 0, "$")
    )
}

/// The word with every run of one letter cut to at most `most`.
pub(super) fn squeezed(word: &str, most: usize) -> String {
    use itertools::Itertools;
    word.chars().dedup_with_count().flat_map(|(count, letter)| std::iter::repeat_n(letter, count.min(most))).collect()
}
