//! A part-of-speech tagger: a greedy averaged perceptron (Collins 2002) over hashed features.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::conllu::Sentence;
use super::shape::outline;
use crate::error::{Error, Result, ensure};
use crate::learn::{argmax, shuffle};

const FEATURE_BITS: u32 = 18;
const EPOCHS: usize = 10;
const MAX_TAGS: usize = 64;
/// Features that say no more than which word it is come first, and are left out of one training
/// token in this many, so that the rest learn to cope with unseen words.
const IDENTITY_FEATURES: usize = 4;
const DROPOUT_PERIOD: u32 = 4;

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub(crate) struct Tagger {
    tags: Vec<String>,
    /// By feature, then by tag.
    weights: Vec<f32>,
}

/// The tags, and the few weights that are not zero, each after its index.
#[derive(Serialize, Deserialize)]
struct Saved(Vec<String>, Vec<(usize, f32)>);

impl From<Tagger> for Saved {
    fn from(Tagger { tags, weights }: Tagger) -> Self {
        Self(tags, weights.into_iter().enumerate().filter(|&(_, weight)| weight != 0.0).collect())
    }
}

impl From<Saved> for Tagger {
    fn from(Saved(tags, saved): Saved) -> Self {
        let mut weights = vec![0.0; tags.len() << FEATURE_BITS];
        for (index, weight) in saved {
            if let Some(place) = weights.get_mut(index) {
                *place = weight;
            }
        }
        Self { tags, weights }
    }
}

fn suffix(word: &str, length: usize) -> &str {
    &word[word.char_indices().nth_back(length - 1).map_or(0, |(at, _)| at)..]
}

fn prefix(word: &str, length: usize) -> &str {
    &word[..word.char_indices().nth(length).map_or(word.len(), |(at, _)| at)]
}

/// The features of one position, given the tags so far.
fn features(words: &[Word], tags: &[usize]) -> Vec<usize> {
    let at = tags.len();
    let near = |offset: isize| match at.checked_add_signed(offset).and_then(|other| words.get(other)) {
        Some(word) => (&*word.lowercase, &*word.shape),
        None => ("", ""),
    };
    let tag = |back: usize| at.checked_sub(back).map_or(0, |other| tags[other] as u64 + 1);
    let hash = |text: &str| xxh3_64_with_seed(text.as_bytes(), 0);
    let (word, shape) = near(0);
    let (before, shape_before) = near(-1);
    let (after, shape_after) = near(1);
    let templates = [
        (word, 0),
        (word, tag(1)),
        (word, hash(after)),
        (word, hash(before)),
        ("", tag(1)),
        ("", tag(1) << 8 | tag(2)),
        (shape, u64::from(at == 0)),
        (shape, tag(1)),
        (shape, hash(shape_after)),
        (shape, hash(shape_before)),
        (suffix(word, 1), 0),
        (suffix(word, 2), 0),
        (suffix(word, 3), 0),
        (suffix(word, 4), 0),
        (suffix(word, 5), 0),
        (suffix(word, 2), tag(1)),
        (suffix(word, 1), hash(prefix(word, 2))),
        (prefix(word, 2), 0),
        (prefix(word, 3), 0),
        (prefix(word, 5), 0),
        (suffix(word, 2), hash(after)),
        (before, 0),
        (after, 0),
        (near(-2).0, 0),
        (near(2).0, 0),
        (suffix(before, 3), 0),
        (suffix(after, 3), 0),
        (suffix(after, 2), tag(1)),
        (suffix(after, 1), hash(suffix(word, 1))),
    ];
    let place = |template: usize| {
        let (text, other): (&str, u64) = templates[template];
        let seed = other.wrapping_mul(64).wrapping_add(template as u64);
        (xxh3_64_with_seed(text.as_bytes(), seed) >> (64 - FEATURE_BITS)) as usize
    };
    (0..templates.len()).map(place).collect()
}

/// What the features see of a token.
struct Word {
    lowercase: String,
    shape: String,
}

impl Word {
    fn new(token: &str) -> Self {
        Self { lowercase: token.to_lowercase(), shape: outline(token).collect() }
    }
}

impl Tagger {
    pub(super) fn learn(sentences: &[Sentence], seed: u64) -> Result<Self> {
        let tags = sentences.iter().flatten().map(|token| token.tag.clone()).sorted().dedup().collect_vec();
        ensure!(
            (2..=MAX_TAGS).contains(&tags.len()),
            Error::input(format_args!(
                "the treebank has {} tag(s) in its fourth column, and should have 2 to {MAX_TAGS}",
                tags.len()
            ))
        );
        let mut tagger = Self { weights: vec![0.0; tags.len() << FEATURE_BITS], tags };
        let words_of = |sentence: &Sentence| sentence.iter().map(|token| Word::new(&token.form)).collect_vec();
        let mut examples = sentences.iter().map(|sentence| (words_of(sentence), sentence)).collect_vec();
        // Each change is also summed, weighted by its time, which gives the average at the end.
        let mut timed = vec![0.0_f64; tagger.weights.len()];
        let mut time = 1.0;
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..EPOCHS {
            shuffle(&mut examples, &mut random);
            for (words, sentence) in &examples {
                let mut guesses = Vec::new();
                for token in *sentence {
                    let features = features(words, &guesses);
                    let drops_identity = random.u32(..DROPOUT_PERIOD) == 0;
                    let active = if drops_identity { &features[IDENTITY_FEATURES..] } else { &features[..] };
                    let guess = tagger.best(active);
                    let truth = tagger.tags.partition_point(|other| *other < token.tag);
                    if guess != truth {
                        for (feature, (tag, change)) in active.iter().cartesian_product([(truth, 1.0), (guess, -1.0)]) {
                            let index = feature * tagger.tags.len() + tag;
                            tagger.weights[index] += change;
                            timed[index] += time * f64::from(change);
                        }
                    }
                    guesses.push(guess);
                    time += 1.0;
                }
            }
        }
        for (weight, timed) in tagger.weights.iter_mut().zip(timed) {
            *weight -= (timed / time) as f32;
        }
        Ok(tagger)
    }

    fn best(&self, features: &[usize]) -> usize {
        let scores = &mut [0.0; MAX_TAGS][..self.tags.len()];
        for feature in features {
            for (score, weight) in scores.iter_mut().zip(&self.weights[feature * self.tags.len()..]) {
                *score += weight;
            }
        }
        argmax(scores)
    }

    pub fn tag(&self, tokens: &[&str]) -> Vec<&str> {
        let words = tokens.iter().copied().map(Word::new).collect_vec();
        let mut tags = Vec::new();
        for _ in tokens.iter() {
            tags.push(self.best(&features(&words, &tags)));
        }
        tags.into_iter().map(|tag| &*self.tags[tag]).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::outside::shared;
    use crate::resources::conllu::read_conllu;

    pub fn treebank(part: &str) -> Option<Vec<Sentence>> {
        shared("ud-dutch").map(|folder| {
            read_conllu(&["alpino", "lassysmall"].map(|name| format!("{folder}/nl_{name}-ud-{part}.conllu"))).unwrap()
        })
    }

    #[test]
    fn tags_dutch_well_enough() {
        let Some((train, test)) = treebank("dev").zip(treebank("test")) else { return };
        let tagger = Tagger::learn(&train, 0).unwrap();
        let mut right = 0;
        for sentence in &test {
            let tags = tagger.tag(&sentence.iter().map(|token| &*token.form).collect_vec());
            right += tags.iter().zip(sentence).filter(|(found, token)| **found == token.tag).count();
        }
        let accuracy = right as f64 / test.iter().flatten().count() as f64;
        println!("tagging accuracy: {accuracy:.4}");
        assert!(accuracy >= 0.92);
    }
}
