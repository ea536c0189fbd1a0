//! Lexical normalisation, learned from pairs of raw and normal words.
//!
//! A word that the pairs list gets its commonest replacement. Any other is compared with its
//! spelling neighbours among the normal words, by how usual the difference is and by a language
//! model of the normal text. How much better a neighbour must be is set on held-out pairs.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::spelling::{edit, neighbours, squeezed};
use super::word_map::WordMap;
use crate::corpus::{Batch, Lines, Options};
use crate::error::{Context, Error, Result, ensure};
use crate::lm::{Builder, Marks, Model, Scorer, Settings};
use crate::store::Limits;
use crate::text::{Preprocessing, Unit, Words, word_key};

const FOLDS: usize = 5;
/// Longer strings are not words that anyone misspelled.
const MAX_WORD_BYTES: usize = 30;
/// The count given to a difference that no pair shows.
const UNSEEN_EDIT: f32 = 0.01;
/// How much it counts that a word is oddly spelled.
const SPELLING_WEIGHT: f32 = 0.5;

/// The most words whose candidates a thread remembers.
const MAX_CACHED_WORDS: usize = 1 << 17;

/// Raw and normal, in lower case. A word may become several, or none.
type Sentence = Vec<(String, String)>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Normaliser {
    listed: WordMap<String>,
    /// How many distinct pairs show each difference.
    edits: WordMap<u64>,
    /// A transducer of the normal words.
    vocabulary: Vec<u8>,
    #[serde(with = "embedded")]
    words: Model,
    #[serde(with = "embedded")]
    spelling: Model,
    /// The least advantage for which a neighbour is taken.
    threshold: f32,
}

/// A language model inside another model.
mod embedded {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use crate::lm::Model;
    use crate::store::ModelFile;

    pub fn serialize<S: Serializer>(model: &Model, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(model.file().expect("the model was built here").as_bytes())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Model, D::Error> {
        ModelFile::from_bytes(<&[u8]>::deserialize(deserializer)?).and_then(Model::from_file).map_err(de::Error::custom)
    }
}

fn read_pairs(path: &Path) -> Result<Vec<Sentence>> {
    let mut lines = Lines::open(&path.into(), &Options::default())?;
    let mut sentences = Vec::new();
    let mut sentence = Sentence::new();
    while let Some(line) = lines.next()? {
        match line.text()?.split('\t').collect_vec()[..] {
            [blank] | [blank, ""] if blank.trim().is_empty() => sentences.push(std::mem::take(&mut sentence)),
            // A word with nothing beside it has not been judged.
            [_] if !sentences.first().unwrap_or(&sentence).is_empty() => {}
            [raw, normal] => sentence.push((word_key(raw), word_key(normal))),
            _ => return Err(line.bad("a line should be a raw word, a tab, and its normal form")),
        }
    }
    sentences.push(sentence);
    sentences.retain(|sentence| !sentence.is_empty());
    ensure!(!sentences.is_empty(), Error::in_file(&lines.name, format_args!("{} has no pairs", lines.name)));
    Ok(sentences)
}

/// What taking the best neighbour of a held-out word would do.
struct Trial {
    advantage: f32,
    /// 1 if it would put the word right, and -1 if it would spoil it.
    gain: i32,
}

/// The least advantage among the trials that together gain the most.
fn best_threshold(mut trials: Vec<Trial>) -> f32 {
    trials.sort_by(|a, b| b.advantage.total_cmp(&a.advantage));
    let mut gain = 0;
    let mut best_gain = 0;
    let mut threshold = f32::INFINITY;
    for trial in trials {
        gain += trial.gain;
        if gain > best_gain {
            best_gain = gain;
            threshold = trial.advantage;
        }
    }
    threshold
}

impl Normaliser {
    pub(super) fn learn(path: &Path, limits: &Limits) -> Result<Self> {
        let sentences = read_pairs(path)?;
        let trials = if sentences.len() >= FOLDS { Self::cross_validate(&sentences, limits)? } else { Vec::new() };
        let normaliser = Self::fit(&sentences.iter().collect_vec(), limits)?;
        Ok(Self { threshold: best_threshold(trials), ..normaliser })
    }

    fn cross_validate(sentences: &[Sentence], limits: &Limits) -> Result<Vec<Trial>> {
        let mut trials = Vec::new();
        for fold in 0..FOLDS {
            let training = (0..sentences.len()).filter(|index| index % FOLDS != fold).map(|index| &sentences[index]);
            let normaliser = Self::fit(&training.collect_vec(), limits)?;
            let mut session = normaliser.session();
            for sentence in sentences.iter().skip(fold).step_by(FOLDS) {
                let raw = sentence.iter().map(|(raw, _)| &**raw).collect_vec();
                for (at, (word, normal)) in sentence.iter().enumerate() {
                    if let Some((advantage, choice)) = session.best_neighbour(&raw, at) {
                        let gain = i32::from(choice == *normal) - i32::from(word == normal);
                        trials.push(Trial { advantage, gain });
                    }
                }
            }
        }
        Ok(trials)
    }

    fn fit(sentences: &[&Sentence], limits: &Limits) -> Result<Self> {
        let pairs = sentences.iter().copied().flatten().counts();
        // Later entries win: the commonest, and among equals the word left as it is.
        let listed = pairs
            .iter()
            .sorted_by_key(|&(&pair, &count)| (count, pair.0 == pair.1, pair))
            .map(|((raw, normal), _)| (raw, normal.clone()))
            .collect();
        let mut edits = WordMap::default();
        for (raw, normal) in pairs.keys().filter(|(raw, normal)| raw != normal) {
            edits.count(&edit(raw, normal));
        }
        let normal_words =
            pairs.keys().flat_map(|(_, normal)| normal.split_whitespace()).sorted().dedup().collect_vec();
        let build = |unit, order, lines: Vec<String>| {
            let builder = Builder {
                preprocessing: Preprocessing { unit, ..Preprocessing::default() },
                settings: Settings { order, ..Settings::default() },
                limits: limits.clone(),
                ..Builder::default()
            };
            builder.build(Batch::from_texts(lines), None).with_context(|| "cannot learn from the pairs")
        };
        let vocabulary = fst::Set::from_iter(&normal_words).expect("the words are sorted and distinct");
        let normal_text = sentences.iter().map(|sentence| sentence.iter().map(|(_, normal)| normal).join(" "));
        Ok(Self {
            listed,
            edits,
            vocabulary: vocabulary.into_fst().into_inner(),
            words: build(Unit::Word, 2, normal_text.collect())?,
            spelling: build(Unit::Char, 4, normal_words.iter().map(|word| word.to_string()).collect())?,
            threshold: f32::INFINITY,
        })
    }

    pub fn session(&self) -> Session<'_> {
        let vocabulary = fst::raw::Fst::new(&self.vocabulary[..]).expect("the transducer passed its checksum");
        Session {
            normaliser: self,
            vocabulary,
            words: self.words.scorer(),
            spelling: self.spelling.scorer(),
            candidates: WordMap::default(),
        }
    }
}

/// One thread's means of normalising.
pub(crate) struct Session<'a> {
    normaliser: &'a Normaliser,
    vocabulary: fst::raw::Fst<&'a [u8]>,
    words: Scorer<'a>,
    spelling: Scorer<'a>,
    /// For recent words, each neighbour with the part of its advantage that needs no context.
    candidates: WordMap<Vec<(f32, String)>>,
}

impl Session<'_> {
    /// Replaces the contents of `out` with the document's normal tokens, in lower case.
    pub fn normalise(&mut self, tokeniser: &mut Words, document: &[u8], out: &mut String) {
        out.clear();
        tokeniser.for_each_line(document, |tokens| {
            for at in 0..tokens.len() {
                out.extend([&*self.normal_form(tokens, at), " "]);
            }
            out.push('\n');
        });
    }

    fn normal_form(&mut self, tokens: &[&str], at: usize) -> String {
        match self.best_neighbour(tokens, at) {
            Some((advantage, word)) if advantage >= self.normaliser.threshold => word,
            _ => self.looked_up(tokens[at]).into(),
        }
    }

    fn looked_up<'b>(&'b self, word: &'b str) -> &'b str {
        self.normaliser.listed.get(word).map_or(word, String::as_str)
    }

    fn best_neighbour(&mut self, tokens: &[&str], at: usize) -> Option<(f32, String)> {
        let word = tokens[at];
        if self.normaliser.listed.contains_key(word)
            || self.vocabulary.contains_key(word)
            || word.len() > MAX_WORD_BYTES
            || !word.chars().all(char::is_alphabetic)
        {
            return None;
        }
        if !self.candidates.contains_key(word) {
            if self.candidates.len() > MAX_CACHED_WORDS {
                self.candidates.clear();
            }
            let found = self.find_candidates(word);
            self.candidates.insert(word.into(), found);
        }
        let candidates = &self.candidates[word];
        let [before, after] =
            [at.wrapping_sub(1), at + 1].map(|other| tokens.get(other).map_or("", |token| self.looked_up(token)));
        let phrases = [word]
            .into_iter()
            .chain(candidates.iter().map(|(_, other)| &**other))
            .map(|middle| format!("{before} {middle} {after}"))
            .collect_vec();
        let marks = Marks { begin: at == 0, end: at + 1 == tokens.len() };
        let mut scores =
            self.words.score_tokens(&phrases, marks).map(|tokens| tokens.iter().map(|token| token.log10).sum::<f32>());
        let unchanged = scores.next()?;
        candidates
            .iter()
            .zip(scores)
            .map(|((fixed, other), score)| (fixed + score - unchanged, other.clone()))
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn find_candidates(&mut self, word: &str) -> Vec<(f32, String)> {
        let oddness = -SPELLING_WEIGHT * self.spelling.score(word).log10 as f32;
        let edits = &self.normaliser.edits;
        let mut candidates = Vec::new();
        for other in neighbours(&self.vocabulary, word.as_bytes(), 2) {
            let count = edits.get(&edit(word, &other)).map_or(UNSEEN_EDIT, |&count| count as f32);
            candidates.push((oddness + count.log10(), other));
        }
        // A letter that is held down is always a likely slip.
        if squeezed(word, 2) != word {
            let count = edits.len() as f32 / 100.0 + 1.0;
            for limit in [2, 1] {
                candidates.push((oddness + count.log10(), self.looked_up(&squeezed(word, limit)).to_owned()));
            }
        }
        candidates
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outside::shared;

    #[test]
    fn beats_the_list_alone() {
        let Some(folder) = shared("lexnorm-nl") else { return };
        let normaliser = Normaliser::learn(format!("{folder}/train.norm").as_ref(), &Limits::default()).unwrap();
        let mut session = normaliser.session();
        let mut counts = [0.0; 4];
        for sentence in read_pairs(format!("{folder}/dev.norm").as_ref()).unwrap() {
            let raw = sentence.iter().map(|(raw, _)| &**raw).collect_vec();
            for (at, (word, normal)) in sentence.iter().enumerate() {
                let right =
                    [true, word == normal, session.looked_up(word) == normal, session.normal_form(&raw, at) == *normal];
                for (count, right) in counts.iter_mut().zip(right) {
                    *count += f64::from(right);
                }
            }
        }
        let [_, unchanged, listed, full] = counts.map(|count| count / counts[0]);
        println!("word accuracy: {unchanged:.4} unchanged, {listed:.4} by the list, {full:.4} with neighbours");
        assert!(full > listed);
    }
}
