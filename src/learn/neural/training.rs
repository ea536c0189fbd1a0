//! The training loop that every architecture shares.

use std::cmp::Reverse;

use fastrand::Rng;
use itertools::{Itertools, izip};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Schedule;
use super::adam::{Moments, Step};
use super::network::{Alphabet, Network, Shape, pieces};
use super::tensor::{Matrix, Plain, Tracing};
use crate::error::{Error, Result, ensure};
use crate::learn::{add_scaled, argmax, shuffle, softmax};

/// What is validated and kept is a moving average of the weights, which is taken so often.
const AVERAGES_PER_EPOCH: usize = 8;
const MIN_SHARE_IN_AVERAGE: f32 = 0.15;
/// Batches are formed among so many batches' worth of sequences, so that they differ by epoch.
const BATCHES_PER_POOL: usize = 50;
const DOCUMENTS_PER_TASK: usize = 128;

/// Symbols, of which there is at least one, and a class.
pub type Example<'a> = (&'a [u32], u16);

/// How training went.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Record {
    pub epochs: usize,
    pub best_epoch: usize,
    /// On the validation documents, if there were any.
    pub accuracy: Option<f64>,
}

#[derive(Clone)]
pub struct Trained {
    pub network: Network,
    pub table: Vec<f32>,
}

/// Everything that decides a network but its examples.
pub struct Trainer<'a> {
    pub shape: Shape,
    pub schedule: &'a Schedule,
    pub alphabet: &'a Alphabet,
    pub table_rows: usize,
    pub seed: u64,
}

/// What changes from batch to batch.
struct TrainingState {
    current: Trained,
    moments: Vec<Moments>,
    table_moments: Moments,
    steps: usize,
    average: Trained,
    averages: f32,
}

impl TrainingState {
    fn new(current: Trained) -> Self {
        let moments = current.network.weights.iter().map(|weights| Moments::new(weights.values().len())).collect();
        let table_moments = Moments::new(current.table.len());
        let average = current.clone();
        Self { current, moments, table_moments, steps: 0, average, averages: 0.0 }
    }

    fn take_average(&mut self) {
        self.averages += 1.0;
        let share = self.averages.recip().max(MIN_SHARE_IN_AVERAGE);
        let mix = |means: &mut [f32], values: &[f32]| {
            for (mean, value) in means.iter_mut().zip(values) {
                *mean += share * (value - *mean);
            }
        };
        mix(&mut self.average.table, &self.current.table);
        for (means, values) in self.average.network.weights.iter_mut().zip(&self.current.network.weights) {
            mix(means.values_mut(), values.values());
        }
    }
}

/// The gradient of the loss on part of a batch.
struct Gradients {
    weights: Vec<Plain>,
    /// For the inputs of the distinct symbols. Empty if none of them is learned.
    inputs: Vec<Plain>,
    distinct: Vec<u32>,
}

/// How well a network does on some examples. The likelihood breaks ties.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Quality {
    accuracy: f64,
    log_likelihood: f64,
}

fn uniform(random: &mut Rng, count: usize, bound: f32) -> Vec<f32> {
    (0..count).map(|_| bound * (2.0 * random.f32() - 1.0)).collect()
}

impl Trained {
    /// The logits of each document, on all threads.
    pub fn score_all(&self, alphabet: &Alphabet, documents: &[&[u32]]) -> Vec<f32> {
        let score = |documents| {
            let mut logits = Vec::new();
            self.network.score(&self.table, alphabet, documents, &mut logits);
            logits
        };
        documents.par_chunks(DOCUMENTS_PER_TASK).flat_map_iter(score).collect()
    }

    fn evaluate(&self, alphabet: &Alphabet, examples: &[Example]) -> Quality {
        let logits = self.score_all(alphabet, &examples.iter().map(|&(document, _)| document).collect_vec());
        let mut right = 0.0;
        let mut log_likelihood = 0.0;
        for (logits, &(_, class)) in logits.chunks(self.network.shape.classes).zip(examples) {
            right += f64::from(argmax(logits) == usize::from(class));
            log_likelihood += f64::from(logits[usize::from(class)]) - softmax(&mut to_f64(logits));
        }
        Quality { accuracy: right / examples.len() as f64, log_likelihood }
    }
}

fn to_f64(logits: &[f32]) -> Vec<f64> {
    logits.iter().copied().map(f64::from).collect()
}

impl Trainer<'_> {
    /// Returns the network of the epoch that did best on `validation`, or without any the last.
    /// `report` gets the epoch, the batches done and their number; its error ends the training.
    pub fn train<'a>(
        &self,
        examples: &[Example<'a>],
        validation: &[Example],
        report: impl Fn(usize, usize, usize) -> Result<()>,
    ) -> Result<(Trained, Record)> {
        let mut random = Rng::with_seed(self.seed);
        let mut state = TrainingState::new(self.untrained(&mut random));
        let cut = |&(document, class): &Example<'a>| pieces(document).map(move |piece| (piece, class));
        let mut sequences = examples.iter().flat_map(cut).collect_vec();
        let mut best = None;
        let mut best_quality = Quality { accuracy: f64::NEG_INFINITY, log_likelihood: 0.0 };
        let mut record = Record::default();
        let patience = usize::from(self.schedule.patience.get());
        let max_epochs = usize::from(self.schedule.max_epochs.get());
        while record.epochs < max_epochs && record.epochs - record.best_epoch < patience {
            record.epochs += 1;
            let batches = self.batches(&mut sequences, &mut random);
            for (done, batch) in (1..).zip(&batches) {
                self.learn(&mut state, batch, &mut random);
                if (batches.len() - done).is_multiple_of(batches.len().div_ceil(AVERAGES_PER_EPOCH)) {
                    state.take_average();
                }
                report(record.epochs, done, batches.len())?;
            }
            ensure!(
                state.average.network.weights.iter().flat_map(Plain::values).all(|weight| weight.is_finite()),
                Error::settings("training diverged; lower the learning-rate")
            );
            if validation.is_empty() {
                record.best_epoch = record.epochs;
                continue;
            }
            let quality = state.average.evaluate(self.alphabet, validation);
            if quality > best_quality {
                best = Some(state.average.clone());
                best_quality = quality;
                record.best_epoch = record.epochs;
                record.accuracy = Some(quality.accuracy);
            }
        }
        Ok((best.unwrap_or(state.average), record))
    }

    fn learn(&self, state: &mut TrainingState, batch: &[Example], random: &mut Rng) {
        state.steps += 1;
        let step = Step::new(self.schedule, state.steps);
        let halves = self.halves(&state.current, batch, random);
        let TrainingState { current: Trained { network, table }, moments, table_moments, .. } = state;
        rayon::join(
            || update_weights(step, &halves, &mut network.weights, moments),
            || self.update_table(step, &halves, table, table_moments),
        );
    }

    fn untrained(&self, random: &mut Rng) -> Trained {
        // A single row is a bias.
        let bound = |rows: usize| if rows == 1 { 0.01 } else { (rows as f32).sqrt().recip() };
        let weights = self.shape.weights(|rows, columns| uniform(random, rows * columns, bound(rows)));
        // A bag of words adds up the noise of all its rows.
        let spread = if self.shape.has_bag { 0.02 } else { 0.1 };
        let table = uniform(random, self.table_rows * self.shape.embedding, spread);
        Trained { network: Network { shape: self.shape, weights }, table }
    }

    /// Batches of sequences of like length, each with its longest first, in random order.
    fn batches<'a, 'b>(&self, sequences: &'a mut [Example<'b>], random: &mut Rng) -> Vec<&'a [Example<'b>]> {
        let size = usize::from(self.schedule.batch.get());
        shuffle(sequences, random);
        for pool in sequences.chunks_mut(size * BATCHES_PER_POOL) {
            pool.sort_by_key(|(symbols, _)| Reverse(symbols.len()));
        }
        let mut batches = sequences.chunks(size).collect_vec();
        shuffle(&mut batches, random);
        batches
    }

    /// A batch is always halved, so that the number of threads cannot change how sums are rounded.
    fn halves(&self, current: &Trained, batch: &[Example], random: &mut Rng) -> Vec<Gradients> {
        let halves = batch.chunks(batch.len().div_ceil(2)).map(|half| (half, random.fork())).collect_vec();
        let share = 1.0 / f32::from(self.schedule.batch.get());
        halves.into_par_iter().map(|(half, mut random)| self.gradients(current, half, share, &mut random)).collect()
    }

    /// The gradient of the cross-entropy, of which each example has this `share`.
    fn gradients(&self, current: &Trained, examples: &[Example], share: f32, random: &mut Rng) -> Gradients {
        let embedded = self.shape.embed(&current.table, self.alphabet, examples.iter().map(|&(symbols, _)| symbols));
        let learns_inputs = self.shape.rows_per_symbol > 0;
        let input = |input: &Plain| if learns_inputs { input.variable() } else { input.constant() };
        let inputs = embedded.inputs.iter().map(input).collect_vec();
        let weights = current.network.weights.iter().map(Plain::variable).collect_vec();
        let dropout = |summary: Matrix<Tracing>| {
            let kept = 1.0 - self.schedule.dropout;
            let columns = summary.columns();
            let mask = (0..examples.len() * columns).map(|_| f32::from(random.f32() < kept) / kept);
            summary.times(&Matrix::new(mask.collect(), columns))
        };
        let mut unused = weights.iter();
        let mut next = |_, _| unused.next().expect("the weights fit the shape").clone();
        let logits = self.shape.logits(&embedded.packed, &inputs, &mut next, dropout);

        let mut errors = Vec::new();
        for (logits, &(_, class)) in logits.plain().values().chunks(self.shape.classes).zip(examples) {
            let mut probabilities = to_f64(logits);
            softmax(&mut probabilities);
            probabilities[usize::from(class)] -= 1.0;
            errors.extend(probabilities.iter().map(|&error| share * error as f32));
        }
        let learned_inputs = if learns_inputs { &inputs[..] } else { &[] };
        let variables = weights.iter().chain(learned_inputs);
        let mut gradients = logits.times(&Matrix::new(errors, self.shape.classes)).gradients(variables);
        let by_inputs = gradients.split_off(weights.len());
        Gradients { weights: gradients, inputs: by_inputs, distinct: embedded.distinct }
    }

    /// Moves only the rows that the batch touched.
    fn update_table(&self, step: Step, halves: &[Gradients], table: &mut [f32], moments: &mut Moments) {
        let length = self.shape.embedding;
        let mut touched = Vec::new();
        for half in halves {
            for (input, gradients) in half.inputs.iter().enumerate() {
                for (&symbol, gradients) in half.distinct.iter().zip(gradients.values().chunks(gradients.columns())) {
                    let rows = <[_; 2]>::from(self.shape.rows(self.alphabet, symbol))[input];
                    touched.extend(rows.iter().zip(gradients.chunks(length)));
                }
            }
        }
        touched.sort_by_key(|&(row, _)| row);
        let mut sum = vec![0.0; length];
        for parts in touched.chunk_by(|a, b| a.0 == b.0) {
            sum.fill(0.0);
            for (_, gradients) in parts.iter() {
                add_scaled(&mut sum, 1.0, gradients);
            }
            moments.update(step, table, *parts[0].0 as usize * length, sum.iter().copied());
        }
    }
}

fn update_weights(step: Step, halves: &[Gradients], weights: &mut [Plain], moments: &mut [Moments]) {
    izip!(0.., weights, moments).collect_vec().into_par_iter().for_each(|(index, weights, moments)| {
        let first = halves[0].weights[index].values();
        let weights = weights.values_mut();
        match halves.get(1).map(|half| half.weights[index].values()) {
            Some(second) => moments.update(step, weights, 0, first.iter().zip(second).map(|(a, b)| a + b)),
            None => moments.update(step, weights, 0, first.iter().copied()),
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::neural::Architecture::{self, *};

    const ALL: [Architecture; 7] = [Cnn, Rnn, Lstm, LstmAttention, SelfAttention, Rcnn, Textcat];
    const EXAMPLES: [Example; 4] = [(&[0, 1, 2, 3, 1, 0, 2], 0), (&[3, 3, 1, 2], 2), (&[2, 0], 1), (&[1], 0)];

    fn with_trainer(hidden: usize, test: impl Fn(&Trainer, Trained)) {
        let schedule = Schedule { dropout: 0.0, ..Schedule::default() };
        let mut random = Rng::with_seed(1);
        for architecture in ALL {
            let has_bag = architecture == Textcat;
            let shape =
                Shape { architecture, hidden, classes: 3, embedding: 4, rows_per_symbol: 1, has_bag, frozen: 2 };
            let alphabet = Alphabet { rows: (0..8).collect(), frozen: uniform(&mut random, 8, 1.0) };
            let trainer = Trainer { shape, schedule: &schedule, alphabet: &alphabet, table_rows: 8, seed: 0 };
            // Larger than at the start, so that gates and attention matter.
            let network =
                Network { shape, weights: shape.weights(|rows, columns| uniform(&mut random, rows * columns, 0.6)) };
            test(&trainer, Trained { network, table: uniform(&mut random, 32, 1.0) });
        }
    }

    #[test]
    fn gradients_match_finite_differences() {
        with_trainer(9, |trainer, start| {
            let gradients = trainer.gradients(&start, &EXAMPLES, 1.0, &mut Rng::with_seed(0));
            let check = |slope: f32, nudge: &dyn Fn(&mut Trained, f32)| {
                let loss = |by: f32| {
                    let mut nudged = start.clone();
                    nudge(&mut nudged, by);
                    -nudged.evaluate(trainer.alphabet, &EXAMPLES).log_likelihood as f32
                };
                // One side may have a kink.
                let sides = [1e-3, -1e-3].map(|by| (loss(by) - loss(0.0)) / by);
                let is_close = sides.iter().any(|side| (side - slope).abs() < 0.01 + 0.03 * slope.abs());
                assert!(is_close, "{:?}: {slope} is not {sides:?}", trainer.shape.architecture);
            };
            for (matrix, gradients) in gradients.weights.iter().enumerate() {
                for (index, &slope) in gradients.values().iter().enumerate().step_by(7) {
                    check(slope, &|nudged, by| nudged.network.weights[matrix].values_mut()[index] += by);
                }
            }
            for (index, &slope) in gradients.inputs[0].values()[..4].iter().enumerate() {
                check(slope, &|nudged, by| nudged.table[index] += by);
            }
        });
    }

    #[test]
    fn neighbours_never_change_a_bit_of_a_score() {
        let mut random = Rng::with_seed(2);
        let lengths = (1..60).map(|index| index % 7 + 1).chain([300]);
        let texts = lengths.map(|length| (0..length).map(|_| random.u32(..4)).collect_vec()).collect_vec();
        let documents = texts.iter().map(Vec::as_slice).collect_vec();
        for hidden in [1, 9, 70] {
            with_trainer(hidden, |trainer, trained| {
                let alone = documents.iter().flat_map(|&document| trained.score_all(trainer.alphabet, &[document]));
                assert!(
                    alone.eq(trained.score_all(trainer.alphabet, &documents)),
                    "{:?}, {hidden}",
                    trainer.shape.architecture
                );
            });
        }
    }
}
