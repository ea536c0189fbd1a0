//! Cuts normalised text into pieces: the likeliest path for a unigram model, greedy merges for BPE.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::Write;

use super::proto::{BPE, Model, NORMAL, UNIGRAM, UNUSED, USER_DEFINED};
use super::trie::Trie;
use crate::error::ensure;

/// How far below the rarest piece an unknown character scores.
const UNKNOWN_PENALTY: f32 = 10.0;

pub(super) struct Segmenter {
    pieces: Trie,
    scores: Vec<f32>,
    is_user_defined: Vec<bool>,
    unknown_score: f32,
    merges: bool,
    byte_fallback: bool,
}

#[derive(Clone, Copy, Default)]
struct Step {
    score: f32,
    /// In bytes; 0 while no piece has been chosen here.
    length: u32,
    is_known: bool,
}

#[derive(Default)]
pub(super) struct Lattice {
    /// By offset in the text.
    steps: Vec<Step>,
    /// The length of each chosen piece, and whether the model has it.
    path: Vec<(usize, bool)>,
}

impl Segmenter {
    pub fn new(model: &Model) -> Result<Self, String> {
        let algorithm = model.training.algorithm();
        ensure!([UNIGRAM, BPE].contains(&algorithm), "it is neither a unigram nor a BPE model".into());
        ensure!(
            algorithm == UNIGRAM || model.keys(&[UNUSED]).is_empty(),
            "it is a BPE model with disabled pieces".into()
        );
        let normal = || model.pieces.iter().filter(|piece| piece.kind() == NORMAL).map(|piece| piece.score);
        // A user's piece scores so high that it is always taken.
        let score = |piece: &super::proto::Piece| {
            if piece.kind() == USER_DEFINED && algorithm == UNIGRAM {
                0.1 * (piece.text.len() as f32 - 1.0)
            } else {
                piece.score
            }
        };
        Ok(Self {
            pieces: Trie::build(model.keys(&[NORMAL, USER_DEFINED]))?.ok_or("it has no pieces")?,
            scores: model.pieces.iter().map(score).collect(),
            is_user_defined: model.pieces.iter().map(|piece| piece.kind() == USER_DEFINED).collect(),
            unknown_score: normal().fold(f32::MAX, f32::min) - UNKNOWN_PENALTY,
            merges: algorithm == BPE,
            byte_fallback: model.training.byte_fallback,
        })
    }

    /// Unknown characters in a row make one piece, unless the model spells them out as bytes.
    pub fn split(&self, mut text: &str, lattice: &mut Lattice, out: &mut Vec<u8>) {
        lattice.path.clear();
        // No piece has a NUL, and the trie cannot be asked about one.
        let mut start = 0;
        for nul in memchr::memchr_iter(0, text.as_bytes()) {
            self.extend_path(&text[start..nul], lattice);
            lattice.path.push((1, false));
            start = nul + 1;
        }
        self.extend_path(&text[start..], lattice);
        let mut after_unknown = false;
        for &(length, is_known) in &lattice.path {
            let piece;
            (piece, text) = text.split_at(length);
            if !is_known && self.byte_fallback {
                for byte in piece.bytes() {
                    write!(out, "<0x{byte:02X}> ").expect("writing to memory succeeds");
                }
                continue;
            }
            if after_unknown && !is_known {
                out.pop();
            }
            after_unknown = !is_known;
            // As it stands, NUL would count as a space and not as an unknown piece.
            out.extend_from_slice(if piece == "\0" { b"<0x00>" } else { piece.as_bytes() });
            out.push(b' ');
        }
    }

    fn extend_path(&self, text: &str, lattice: &mut Lattice) {
        lattice.steps.clear();
        lattice.steps.resize(text.len() + 1, Step::default());
        if self.merges { self.merge(text, lattice) } else { self.find_best_path(text, lattice) }
    }

    /// Each step is the last piece of the best path to its offset.
    fn find_best_path(&self, text: &str, Lattice { steps, path }: &mut Lattice) {
        for (start, character) in text.char_indices() {
            let so_far = steps[start].score;
            let mut is_covered = false;
            let mut offer = |length: usize, score: f32, is_known| {
                let step = &mut steps[start + length];
                if step.length == 0 || so_far + score > step.score {
                    *step = Step { score: so_far + score, length: length as u32, is_known };
                }
            };
            for (piece, length) in self.pieces.prefixes(&text[start..]) {
                offer(length, self.scores[piece as usize], true);
                is_covered |= length == character.len_utf8();
            }
            if !is_covered {
                offer(character.len_utf8(), self.unknown_score, false);
            }
        }
        let earlier = path.len();
        let mut end = text.len();
        while end > 0 {
            path.push((steps[end].length as usize, steps[end].is_known));
            end -= steps[end].length as usize;
        }
        path[earlier..].reverse();
    }

    /// Each step with a length is a piece that starts at its offset. The best pair merges first,
    /// and among equals the leftmost.
    fn merge(&self, text: &str, Lattice { steps, path }: &mut Lattice) {
        let mut start = 0;
        while let Some(character) = text[start..].chars().next() {
            let prefixes = self.pieces.prefixes(&text[start..]);
            let user_piece = prefixes.filter(|&(piece, _)| self.is_user_defined[piece as usize]).last();
            let length = user_piece.map_or(character.len_utf8(), |(_, length)| length);
            // Here `is_known` marks the pieces that may not be merged.
            steps[start] = Step { score: 0.0, length: length as u32, is_known: user_piece.is_some() };
            start += length;
        }
        let mut pairs: BinaryHeap<_> = (0..text.len()).filter_map(|left| self.pair_at(text, steps, left)).collect();
        while let Some(Pair { left: Reverse(left), end, .. }) = pairs.pop() {
            let right = left + steps[left].length as usize;
            let is_current = left < right && right < end && right + steps[right].length as usize == end;
            if !is_current {
                continue;
            }
            steps[left].length = (end - left) as u32;
            steps[right].length = 0;
            if let Some(before) = steps[..left].iter().rposition(|step| step.length > 0) {
                pairs.extend(self.pair_at(text, steps, before));
            }
            pairs.extend(self.pair_at(text, steps, left));
        }
        for (start, step) in steps.iter().enumerate().filter(|(_, step)| step.length > 0) {
            let length = step.length as usize;
            path.push((length, self.pieces.find(&text[start..start + length]).is_some()));
        }
    }

    /// The piece at `left` and the next one, if they can merge.
    #[inline]
    fn pair_at(&self, text: &str, steps: &[Step], left: usize) -> Option<Pair> {
        let right = left + steps[left].length as usize;
        let end = right + steps[right].length as usize;
        if left == right || right == end || steps[left].is_known || steps[right].is_known {
            return None;
        }
        let piece = self.pieces.find(&text[left..end])?;
        Some(Pair { priority: sort_key(self.scores[piece as usize]), left: Reverse(left), end })
    }
}

/// Two neighbouring pieces that make one. The greatest is merged first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pair {
    priority: i32,
    left: Reverse<usize>,
    end: usize,
}

/// An integer that orders as the score does.
fn sort_key(score: f32) -> i32 {
    // Adding 0 turns -0 into 0.
    let bits = (score + 0.0).to_bits() as i32;
    if bits < 0 { bits ^ i32::MAX } else { bits }
}
