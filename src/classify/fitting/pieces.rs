//! Cuts a few long documents into pieces, since a class of one book has no document to hold out.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::folds::FOLDS;
use super::groups::Groups;
use crate::classify::Dataset;
use crate::classify::dataset::Metadata;
use crate::error::Result;
use crate::text::Spans;

/// A usual class is cut into at least so many pieces, of a size in this range. They are bytes without spaces.
const MIN_PIECES: u64 = 25;
const MIN_PIECE_BYTES: u64 = 100;
const MAX_PIECE_BYTES: u64 = 1000;

/// The documents in pieces, if a usual class has too few for the folds, and text enough.
pub(super) fn cut(data: &Dataset) -> Result<Option<Dataset>> {
    let class_bytes = data.class_bytes();
    let median = |values: &[u64]| values.iter().copied().sorted().nth((values.len() - 1) / 2).unwrap_or(0);
    let piece_bytes = (median(&class_bytes) / MIN_PIECES).min(MAX_PIECE_BYTES);
    if median(&data.class_sizes()) >= FOLDS as u64 || piece_bytes < MIN_PIECE_BYTES {
        return Ok(None);
    }
    let groups = Groups::new(data);
    let pieces_of = |index: usize, text: &[u8]| {
        let metadata = data.metadata[index];
        let pieces = split(&Spans::new(text), piece_bytes as usize);
        // A document is held out whole if its class can spare it, and else in stretches, since neighbours are alike.
        let is_needed = 4 * u64::from(metadata.bytes) > 3 * class_bytes[usize::from(metadata.class)];
        let count = pieces.len();
        let author = |rank: usize| match groups.author(index) {
            Some(author) if !is_needed => author,
            _ => stretch_author(&metadata, if is_needed { rank * FOLDS / count } else { 0 }),
        };
        pieces.into_iter().enumerate().map(|(rank, piece)| (piece, author(rank))).collect()
    };
    data.in_pieces(pieces_of).map(Some)
}

/// Stands for an author, so that the pieces of one stretch of a document share a fold.
fn stretch_author(document: &Metadata, stretch: usize) -> u64 {
    xxh3_64_with_seed(&document.fingerprint.to_le_bytes(), stretch as u64).max(1)
}

/// At least one piece, each of whole tokens with `size` bytes or more. Pieces are whole lines, so that a language model
/// gets the same sentences, unless the lines are too long for that.
fn split(spans: &Spans, size: usize) -> Vec<String> {
    let Spans { text, tokens } = spans;
    let mut left: usize = tokens.iter().map(ExactSizeIterator::len).sum();
    let has_long_lines = left > 2 * size * text.lines().count();
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut filled = 0;
    for (token, next) in tokens.iter().tuple_windows() {
        filled += token.len();
        left -= token.len();
        let gap = &text[token.end..next.start];
        // Tokens with no gap between them are parted only in a script that has no spaces.
        let needed = if gap.is_empty() { 2 * size } else { size };
        if (has_long_lines || gap.contains('\n')) && filled >= needed && left >= size {
            pieces.push(text[start..next.start].to_owned());
            start = next.start;
            filled = 0;
        }
    }
    pieces.push(text[start..].to_owned());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_end_with_a_line_where_they_can() {
        let pieces = |text: &str| split(&Spans::new(text.as_bytes()), 4);
        assert_eq!(pieces("ab cd ef\ngh\nij kl\nmn op"), ["ab cd ef\n", "gh\nij kl\n", "mn op"]);
        assert_eq!(pieces("ab cd, ef gh ij"), ["ab cd, ", "ef gh ij"]);
        assert_eq!(pieces("一二三四五六七"), ["一二三", "四五六七"]);
        assert_eq!(pieces(""), [""]);
    }

    #[test]
    fn only_a_class_s_one_book_is_divided_between_folds() {
        let book = |seed: u64| (0..3000).map(|word| format!("w{}", seed * 10_000 + word)).join(" ");
        let books = [(0, "a"), (1, "b"), (2, "b")].map(|(seed, label)| [book(seed), label.into(), String::new()]);
        let pieces = cut(&Dataset::signed(books)).unwrap().unwrap();
        let stretches = |class| {
            pieces.metadata.iter().filter(|piece| piece.class == class).dedup_by(|a, b| a.author == b.author).count()
        };
        assert_eq!([stretches(0), stretches(1)], [FOLDS, 2]);

        let many = (0..10).map(|seed| [book(seed), (seed % 2).to_string(), String::new()]);
        assert!(cut(&Dataset::signed(many)).unwrap().is_none());
    }
}
