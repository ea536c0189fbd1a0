//! Scores documents with one language model.

use super::Score;
use super::encoded::Encoded;
use super::table::{Matcher, Matches, Table, WINDOW};
use crate::prefetch::prefetch;
use crate::text::{BEGIN, Encoder, UNKNOWN, View, Vocabulary};

/// One thread's means of scoring with a [`Model`](super::Model). Each line of a document is a
/// sentence. It is fastest with some thousands of tokens per call, and a document's score never
/// depends on the others.
pub struct Scorer<'a> {
    encoder: Encoder<Vocabulary<'a>>,
    encoded: Encoded,
    matcher: Matcher<'a>,
    weigher: Box<Weigher>,
    scores: Vec<Score>,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(view: &View, vocabulary: Vocabulary<'a>, table: Table<'a>) -> Self {
        Self {
            encoder: Encoder::new(view, vocabulary),
            encoded: Encoded::default(),
            matcher: Matcher::new(table),
            weigher: Box::new(Weigher { weights: [0.0; WINDOW], backing_off: [(0, 0); WINDOW] }),
            scores: Vec::new(),
        }
    }

    /// Scores one document.
    pub fn score(&mut self, document: impl AsRef<[u8]>) -> Score {
        self.score_all([document])[0]
    }

    /// Scores documents, and returns a score for each.
    pub fn score_all(&mut self, documents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &[Score] {
        let Self { encoder, encoded, matcher, weigher, scores } = self;
        encoded.fill(encoder, documents);
        scores.clear();
        scores.resize(encoded.ends.len(), Score::default());
        matcher.run(&encoded.ids, |table, matches| {
            weigher.weigh(table, matches);
            for (document, positions) in encoded.pieces(matches.offset, matches.start..matches.end) {
                // Adding in order to the running total keeps it independent of where windows end.
                let mut score = scores[document];
                for (&word, &weight) in matches.words[positions.clone()].iter().zip(&weigher.weights[positions]) {
                    if word == BEGIN {
                        continue;
                    }
                    score.log10 += f64::from(weight);
                    score.tokens += 1;
                    if word == UNKNOWN {
                        score.oov_log10 += f64::from(weight);
                        score.oov += 1;
                    }
                }
                scores[document] = score;
            }
        });
        scores
    }
}

struct Weigher {
    /// The log probability at each position of the window. That of `<s>` means nothing.
    weights: [f32; WINDOW],
    /// Position and context id.
    backing_off: [(u32, u32); WINDOW],
}

impl Weigher {
    /// Takes each position's longest n-gram, and adds the back-off of every longer context.
    #[inline(never)]
    fn weigh(&mut self, table: &Table, matches: &Matches) {
        let Matches { lengths, found, matched, tokens, .. } = matches;
        for position in matches.start..matches.end.min(WINDOW) {
            self.weights[position] = f32::from_bits(found[usize::from(lengths[position]) - 1][position].value);
        }
        for length in 1..table.order() {
            let (backoffs, contexts) = (table.context_values(length), &found[length - 1]);
            let count =
                matched[length - 1].successors().and(tokens).without(&matched[length]).for_each(|rank, position| {
                    let context = contexts[position.wrapping_sub(1) % WINDOW].id;
                    prefetch(backoffs, context as usize);
                    self.backing_off[rank] = (position as u32, context);
                });
            for &(position, context) in &self.backing_off[..count] {
                self.weights[position as usize % WINDOW] +=
                    f32::from_bits(backoffs.get(context as usize).copied().unwrap_or(0));
            }
        }
    }
}
