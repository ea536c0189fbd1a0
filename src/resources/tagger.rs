//! A part-of-speech tagger: a greedy averaged perceptron (Collins 2002) over hashed features.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::corpus::{Lines, Options};
use crate::error::{Error, Result, ensure};
use crate::learn::{argmax, shuffle};

const FEATURE_BITS: u32 = 18;
const EPOCHS: usize = 10;
const MAX_TAGS: usize = 64;
/// Features that say no more than which word it is come first, and are left out of one training
/// token in this many, so that the rest learn to cope with unseen words.
const IDENTITY_FEATURES: usize = 4;
const FORGETTING: u32 = 4;

/// For each token: its form, its universal tag, and its treebank's own tag.
pub(super) type Sentence = Vec<[String; 3]>;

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

pub(super) fn read_conllu(paths: &[impl AsRef<Path>]) -> Result<Vec<Sentence>> {
    let mut sentences = vec![Sentence::new()];
    for path in paths {
        let mut lines = Lines::open(&path.as_ref().into(), &Options::default())?;
        while let Some(line) = lines.next()? {
            match line.text()?.split('\t').collect_vec()[..] {
                [blank] if blank.trim().is_empty() => sentences.push(Sentence::new()),
                [comment, ..] if comment.starts_with('#') => {}
                // Ranges and empty nodes are not tokens of their own.
                [id, form, _, tag, own_tag, ..] => sentences.last_mut().into_iter().for_each(|sentence| {
                    sentence.extend(id.parse::<u32>().map(|_| [form, tag, own_tag].map(String::from)))
                }),
                _ => return Err(line.bad("this is not CoNLL-U, which has ten fields split by tabs")),
            }
        }
        sentences.push(Sentence::new());
    }
    sentences.retain(|sentence| !sentence.is_empty());
    Ok(sentences)
}

fn ending(word: &str, length: usize) -> &str {
    &word[word.char_indices().nth_back(length - 1).map_or(0, |(at, _)| at)..]
}

fn opening(word: &str, length: usize) -> &str {
    &word[..word.char_indices().nth(length).map_or(word.len(), |(at, _)| at)]
}

/// The features of one position, given the tags so far.
fn features(words: &[(String, String)], tags: &[usize]) -> Vec<usize> {
    let at = tags.len();
    let near = |offset: isize| {
        at.checked_add_signed(offset)
            .and_then(|other| words.get(other))
            .map_or(("", ""), |(word, shape)| (&**word, &**shape))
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
        (ending(word, 1), 0),
        (ending(word, 2), 0),
        (ending(word, 3), 0),
        (ending(word, 4), 0),
        (ending(word, 5), 0),
        (ending(word, 2), tag(1)),
        (ending(word, 1), hash(opening(word, 2))),
        (opening(word, 2), 0),
        (opening(word, 3), 0),
        (opening(word, 5), 0),
        (ending(word, 2), hash(after)),
        (before, 0),
        (after, 0),
        (near(-2).0, 0),
        (near(2).0, 0),
        (ending(before, 3), 0),
        (ending(after, 3), 0),
        (ending(after, 2), tag(1)),
        (ending(after, 1), hash(ending(word, 1))),
    ];
    let place = |template: usize| {
        let (text, other): (&str, u64) = templates[template];
        (xxh3_64_with_seed(text.as_bytes(), other.wrapping_mul(64).wrapping_add(template as u64))
            >> (64 - FEATURE_BITS)) as usize
    };
    (0..templates.len()).map(place).collect()
}

fn describe<'a>(tokens: impl Iterator<Item = &'a str>) -> Vec<(String, String)> {
    tokens.map(|token| (token.to_lowercase(), super::shape::outline(token).collect())).collect()
}

impl Tagger {
    pub(super) fn learn(sentences: &[Sentence], seed: u64) -> Result<Self> {
        let tags = sentences.iter().flatten().map(|[_, tag, _]| tag.clone()).sorted().dedup().collect_vec();
        ensure!(
            (2..=MAX_TAGS).contains(&tags.len()),
            Error::input(format_args!(
                "the treebank has {} tag(s) in its fourth column, and should have 2 to {MAX_TAGS}",
                tags.len()
            ))
        );
        let mut tagger = Self { weights: vec![0.0; tags.len() << FEATURE_BITS], tags };
        let mut lessons = sentences
            .iter()
            .map(|sentence| (describe(sentence.iter().map(|[form, ..]| &**form)), sentence))
            .collect_vec();
        // Each change is also summed, weighted by its time, which gives the average at the end.
        let mut timed = vec![0.0_f64; tagger.weights.len()];
        let mut time = 1.0;
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..EPOCHS {
            shuffle(&mut lessons, &mut random);
            for (words, sentence) in &lessons {
                let mut guesses = Vec::new();
                for [_, tag, _] in *sentence {
                    let active = features(words, &guesses).split_off(if random.u32(..FORGETTING) == 0 {
                        IDENTITY_FEATURES
                    } else {
                        0
                    });
                    let guess = tagger.best(&active);
                    let truth = tagger.tags.partition_point(|other| other < tag);
                    for (feature, (tag, change)) in
                        active.iter().cartesian_product([(truth, 1.0), (guess, -1.0)]).take_while(|_| guess != truth)
                    {
                        tagger.weights[feature * tagger.tags.len() + tag] += change;
                        timed[feature * tagger.tags.len() + tag] += time * f64::from(change);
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
        let words = describe(tokens.iter().copied());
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
            let tags = tagger.tag(&sentence.iter().map(|[form, ..]| &**form).collect_vec());
            right += tags.iter().zip(sentence).filter(|(found, [_, tag, _])| *found == tag).count();
        }
        let accuracy = right as f64 / test.iter().flatten().count() as f64;
        println!("tagging accuracy: {accuracy:.4}");
        assert!(accuracy >= 0.92);
    }
}
