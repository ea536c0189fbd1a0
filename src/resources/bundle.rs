//! The resources of one classifier: learned or loaded once, shared by its members, and saved with it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::conllu::read_conllu;
use super::lexicon::Lexicon;
use super::normaliser::Normaliser;
use super::tagger::Tagger;
use super::word_map::WordMap;
use super::{Clusters, Skipgram, Vectors};
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result, ensure};
use crate::store::Limits;
use crate::text::{Words, word_key};

/// Of a large file of vectors, these first words are kept besides those in the text.
const COMMON_WORDS: usize = 100_000;
/// Words past this rank are all just rare.
const RANKED_WORDS: usize = 10_000;

/// Files that a recipe may use. What it needs and is not given, it learns from the text or does without.
#[derive(Clone, Debug, Default)]
pub struct Files {
    /// Word vectors, as a `.vec` or GloVe text file. If `None`, they are trained on the text.
    pub vectors: Option<PathBuf>,
    /// Word clusters, as [`Clusters::write`] writes them. If `None`, they are made from the vectors.
    pub clusters: Option<PathBuf>,
    /// Lists of words to count, with `*` for prefixes and suffixes.
    pub lexicon: Vec<PathBuf>,
    /// Lines of a raw word, a tab and its normal form, to learn lexical normalisation from.
    pub pairs: Option<PathBuf>,
}

/// A recipe's `[resources]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ResourcePlan {
    /// Whether text is lexically normalised first, if there are pairs to learn that from.
    pub normalise: bool,
    pub treebank: Vec<PathBuf>,
    /// So many of the commonest words stand for themselves in the shape, cluster and pos views.
    keep_frequent: u32,
    words_per_cluster: std::num::NonZeroUsize,
}

impl Default for ResourcePlan {
    fn default() -> Self {
        Self {
            normalise: false,
            treebank: Vec::new(),
            keep_frequent: 0,
            words_per_cluster: Clusters::WORDS_PER_CLUSTER.try_into().expect("it is not 0"),
        }
    }
}

/// What the members of a recipe use.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub ranks: bool,
    pub clusters: bool,
    pub vectors: bool,
    pub lexicon: bool,
    pub tagger: bool,
    pub normaliser: bool,
}

/// Words are in lower case throughout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Resources {
    pub(super) keep_frequent: u32,
    pub(super) ranks: WordMap<u32>,
    pub(super) clusters: WordMap<u32>,
    pub(super) tagger: Option<Tagger>,
    pub(super) normaliser: Option<Normaliser>,
    pub lexicon: Lexicon,
    pub dimensions: usize,
    /// Each of length 1.
    vectors: WordMap<Vec<f32>>,
}

impl Resources {
    /// The first step, since all else is learned from normalised text.
    pub fn with_normaliser(plan: &ResourcePlan, files: &Files, limits: &Limits) -> Result<Self> {
        let normaliser = match &files.pairs {
            Some(pairs) if plan.normalise => Some(Normaliser::learn(pairs, limits)?),
            _ => None,
        };
        Ok(Self { keep_frequent: plan.keep_frequent, normaliser, ..Self::default() })
    }

    /// `text` gives the training and unlabelled documents, as often as it is called.
    pub fn learn<B: Batches>(
        &mut self,
        plan: &ResourcePlan,
        needs: Needs,
        files: &Files,
        text: impl Fn() -> B,
        seed: u64,
    ) -> Result<()> {
        let needs_vectors = needs.vectors || needs.clusters && files.clusters.is_none();
        let needs_ranks = needs.ranks || plan.keep_frequent > 0;
        let needs_counts = needs_ranks || needs_vectors && files.vectors.is_some();
        let counts = if needs_counts { count_words(text())? } else { WordMap::default() };
        if needs_ranks {
            let ranks = 0..RANKED_WORDS.max(plan.keep_frequent as usize) as u32;
            self.ranks = counts.ranked().into_iter().map(|(word, _)| word).zip(ranks).collect();
        }
        let mut vectors = match &files.vectors {
            _ if !needs_vectors => Vectors::default(),
            Some(path) => Vectors::read(path, |rank, word| rank < COMMON_WORDS || counts.contains_key(word))?,
            None => Skipgram { min_count: 2, lowercase: true, seed, ..Skipgram::default() }.train(text())?,
        };
        // Reversed, so that the commonest of several spellings wins.
        if needs.vectors {
            vectors.normalise();
            self.dimensions = vectors.dimensions;
            let rows = vectors.words.iter().zip(vectors.values.chunks(vectors.dimensions));
            self.vectors = rows.rev().map(|(word, vector)| (word_key(word), vector.to_vec())).collect();
        }
        if needs.clusters {
            let count = vectors.words.len().div_ceil(plan.words_per_cluster.get());
            let clusters = match &files.clusters {
                Some(path) => Clusters::read(path)?,
                None => Clusters::learn(vectors, count, Clusters::MAX_WORDS, seed).0,
            };
            self.clusters =
                clusters.members.into_iter().rev().map(|(word, cluster)| (word_key(&word), cluster)).collect();
        }
        if needs.lexicon {
            self.lexicon = Lexicon::load(&files.lexicon)?;
        }
        if needs.tagger {
            ensure!(
                !plan.treebank.is_empty(),
                Error::settings("the pos view needs CoNLL-U files to learn from")
                    .with_advice("add [resources] treebank = [\"FILE\"] to the recipe")
            );
            self.tagger = Some(Tagger::learn(&read_conllu(&plan.treebank)?, seed)?);
        }
        Ok(())
    }

    pub fn vector(&self, word: &str) -> Option<&[f32]> {
        self.vectors.get(word).map(Vec::as_slice)
    }

    /// The names of the word lists that the user has made or added to.
    pub fn own_lists(&self) -> &[String] {
        &self.lexicon.own_lists
    }

    /// One thread's function from a batch to the same with normalised text, if there is a normaliser.
    pub fn normaliser(&self) -> Option<impl FnMut(&Batch) -> Batch + Send + use<'_>> {
        let mut session = self.normaliser.as_ref()?.session();
        let mut words = Words::new(true);
        let mut text = String::new();
        Some(move |batch: &Batch| {
            batch.rewritten(|document, out| {
                session.normalise(&mut words, document, &mut text);
                out.extend_from_slice(text.as_bytes());
            })
        })
    }

    /// Names and values for `info`.
    pub fn describe(&self) -> impl Iterator<Item = (String, String)> {
        let sizes = [
            ("clustered_words", self.clusters.len()),
            ("word_vectors", self.vectors.len()),
            ("word_lists", self.lexicon.names.len()),
        ];
        let mut properties = Vec::new();
        for (name, size) in sizes {
            if size > 0 {
                properties.push((name.into(), size.to_string()));
            }
        }
        for (name, is_present) in [("tagger", self.tagger.is_some()), ("normaliser", self.normaliser.is_some())] {
            if is_present {
                properties.push((name.into(), "true".into()));
            }
        }
        properties.into_iter()
    }
}

/// In lower case.
fn count_words(corpus: impl Batches) -> Result<WordMap<u64>> {
    let mut counts = WordMap::default();
    let mut words = Words::new(true);
    for batch in corpus {
        for document in batch?.texts() {
            words.for_each_line(document, |tokens| {
                for token in tokens {
                    counts.count(token);
                }
            });
        }
    }
    Ok(counts)
}
