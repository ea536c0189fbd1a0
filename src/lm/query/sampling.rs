//! Sentences drawn from a model's own distribution.
//!
//! A word is drawn from those that any one of the contexts lists, by its probability there times the back-offs of the
//! longer ones. If a longer context lists it too, the draw starts again. So each word comes up exactly as often as the model
//! says.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::backend::SuccessorLists;
use super::successors::Successors;
use crate::error::{Error, Result, ensure};
use crate::lm::{State, WordId};
use crate::parallel;

/// A sentence is cut off here, since a model need not have `</s>`.
const MAX_TOKENS: usize = 10_000;
/// Only huge back-offs make so many draws fail. Scoring every word is quicker then.
const MAX_DRAWS: usize = 200;
/// The most words, in all contexts together, that a thread remembers.
const MAX_REMEMBERED_WORDS: usize = 1 << 22;
const SENTENCES_PER_TASK: u64 = 64;

/// Words, each with the sum of the probabilities up to its own.
pub(super) struct Distribution(Vec<(WordId, f64)>);

impl Distribution {
    fn new(log10_by_word: impl Iterator<Item = (WordId, f32)>) -> Self {
        let mut total = 0.0;
        let running_total = |(word, log10): (WordId, f32)| {
            total += 10_f64.powf(log10.into());
            (word, total)
        };
        Self(log10_by_word.filter(|&(word, _)| word != WordId::BEGIN).map(running_total).collect())
    }

    fn total(&self) -> f64 {
        self.0.last().map_or(0.0, |&(_, total)| total)
    }

    fn draw(&self, random: &mut fastrand::Rng) -> Option<WordId> {
        let point = random.f64() * self.total();
        self.0.get(self.0.partition_point(|&(_, total)| total <= point)).map(|&(word, _)| word)
    }
}

/// What to draw from a model. The same model and seed give the same sentences, and more of them only adds to the end.
#[derive(Clone, Debug, Default)]
pub struct Generation {
    /// The number of sentences.
    pub count: u64,
    /// Decides all draws.
    pub seed: u64,
    /// Raw text that each sentence starts with.
    pub prompt: String,
}

impl Successors {
    /// Draws sentences on the threads of the current rayon pool, and gives them to `consume` in order. Characters and
    /// pieces are joined into words. A sentence ends at `</s>`, or after 10,000 tokens.
    pub fn generate(
        &self,
        generation: &Generation,
        mut consume: impl FnMut(Vec<String>) -> Result<()> + Send,
    ) -> Result<()> {
        let Generation { count, seed, prompt } = generation;
        ensure!(!prompt.contains(['\n', '\r']), Error::settings("a prompt is the start of one line"));
        let unigrams =
            self.unigram_distribution.get_or_init(|| Arc::new(Distribution::new(self.unigrams.iter().copied())));
        let start = self.model.scorer().state_after(prompt);
        let new_sampler = || Sampler { successors: self, unigrams, remembered: HashMap::default(), words: 0 };
        let draw = |sampler: &mut Sampler, first: u64| {
            let sentence = |number: u64| {
                let seed = xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), *seed);
                let words = sampler.sentence(&start, &mut fastrand::Rng::with_seed(seed));
                self.model.preprocessing().join(prompt, words.into_iter().map(|word| self.spelling(word)))
            };
            let sentences = (first..first.saturating_add(SENTENCES_PER_TASK).min(*count)).map(sentence).collect();
            self.model.check().map(|()| sentences)
        };
        let firsts = (0..*count).step_by(SENTENCES_PER_TASK as usize).map(Ok);
        parallel::in_order(firsts, &mut parallel::per_thread(new_sampler), draw, &mut consume)
    }
}

/// One thread's means of drawing.
struct Sampler<'a> {
    successors: &'a Successors,
    unigrams: &'a Arc<Distribution>,
    /// By the length of a context and the layout's number for it.
    remembered: HashMap<(usize, u32), Arc<Distribution>>,
    words: usize,
}

impl Sampler<'_> {
    fn sentence(&mut self, start: &State, random: &mut fastrand::Rng) -> Vec<WordId> {
        let mut state = start.clone();
        let mut words = Vec::new();
        while words.len() < MAX_TOKENS
            && let Some(word) = self.draw(&state, random).filter(|&word| word != WordId::END)
        {
            words.push(word);
            (_, state) = self.successors.model.score_word(&state, word);
        }
        words
    }

    /// Nothing if no word has a probability.
    fn draw(&mut self, state: &State, random: &mut fastrand::Rng) -> Option<WordId> {
        let Successors { model, unigrams, .. } = self.successors;
        let quickly = model.backend.successor_lists().and_then(|lists| self.draw_from_lists(lists, state, random));
        let score = |&(word, _): &(WordId, f32)| (word, model.score_word(state, word).0.log10);
        quickly.or_else(|| Distribution::new(unigrams.iter().map(score)).draw(random))
    }

    fn draw_from_lists(
        &mut self,
        lists: &dyn SuccessorLists,
        state: &State,
        random: &mut fastrand::Rng,
    ) -> Option<WordId> {
        // From the longest context down, each with the running total of their weights.
        let mut contexts = Vec::new();
        let (mut total, mut backoffs) = (0.0, 0.0);
        for length in (0..=state.words().len()).rev() {
            let distribution = self.distribution(lists, state, length);
            total += 10_f64.powf(backoffs) * distribution.total();
            contexts.push((length, distribution, total));
            backoffs += if length > 0 { f64::from(lists.backoff(state, length)) } else { 0.0 };
        }
        (0..MAX_DRAWS).find_map(|_| {
            let point = random.f64() * total;
            let (length, distribution, _) = contexts.iter().find(|&&(.., total)| point < total)?;
            let is_longest =
                |&word: &WordId| usize::from(self.successors.model.score_word(state, word).0.length) == length + 1;
            distribution.draw(random).filter(is_longest)
        })
    }

    /// That of the words which the context of this length lists.
    fn distribution(&mut self, lists: &dyn SuccessorLists, state: &State, length: usize) -> Arc<Distribution> {
        let Some((_, context)) = length.checked_sub(1).and_then(|index| state.history::<u32>().nth(index)) else {
            return self.unigrams.clone();
        };
        if self.words > MAX_REMEMBERED_WORDS {
            self.remembered.clear();
            self.words = 0;
        }
        let list = || {
            let mut listed = Vec::new();
            lists.for_each_successor(state, length, f32::NEG_INFINITY, &mut |word, log10| {
                listed.push((word, log10));
                f32::NEG_INFINITY
            });
            // A list takes about as much room as so many words.
            self.words += listed.len() + 6;
            Arc::new(Distribution::new(listed.into_iter().sorted_unstable_by_key(|&(word, _)| word)))
        };
        self.remembered.entry((length, context)).or_insert_with(list).clone()
    }
}
