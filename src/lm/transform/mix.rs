//! Linear interpolation of several models into one back-off model.
//!
//! An n-gram that any of them lists gets the weighted sum of what they all give it, by backing off if need be. A word that
//! a model lacks gets nothing from it. Each back-off is then whatever makes its distribution sum to 1.

use super::{from_log10, to_log10};
use crate::error::Result;
use crate::lm::pipeline::assemble::{self, Assembler};
use crate::lm::pipeline::tree::{Node, Successor, Tree, Walk};
use crate::store::SpillBuffer;
use crate::text::BEGIN;

/// If a context's words leave less than this to the others in its suffix, there are no others.
const NO_ROOM: f64 = 1e-9;
/// Where rounded weights leave nothing to back off with, the back-off is this.
const MIN_BACKOFF: f64 = 1e-6;

/// A tree of one class, from one with a class for each model. With one model it only normalises.
pub(crate) struct Mixture {
    models: Assembler,
    /// By model. They sum to 1.
    weights: Vec<f64>,
    root: Level,
}

/// A context, and what longer ones need of it.
#[derive(Default)]
pub(crate) struct Level {
    node: Node,
    /// By successor, its probability; and by successor and then model, theirs.
    mixed: Vec<f64>,
    by_model: Vec<f64>,
    /// For the first of each word's successors in the models' node, its index in this one.
    places: Vec<u32>,
    /// By model.
    backoffs: Vec<f64>,
}

impl Mixture {
    pub fn of(tree: Tree<Assembler>, weights: Vec<f64>) -> Tree<Self> {
        let Tree { counts, walk: models, shards, workers, .. } = tree;
        let mut root = Level::default();
        root.mix(models.root(), None, &weights);
        root.node.index_successors(counts.symbols);
        Tree { counts, classes: 1, walk: Self { models, weights, root }, shards, workers }
    }
}

impl Level {
    fn mix(&mut self, models: &Node, suffix: Option<&Self>, weights: &[f64]) {
        let Self { node, mixed, by_model, places, backoffs } = self;
        backoffs.clear();
        backoffs.resize(weights.len(), 1.0);
        for &(model, backoff) in models.backoffs.iter().filter(|&&(_, backoff)| backoff != 0.0) {
            backoffs[model as usize] = from_log10(backoff);
        }
        node.word = models.word;
        node.successors.clear();
        mixed.clear();
        by_model.clear();
        places.resize(models.successors.len(), 0);

        let mut first = 0;
        let mut room = 1.0;
        for listed in models.successors.chunk_by(|a, b| a.word == b.word) {
            let word = listed[0].word;
            let start = by_model.len();
            let place = suffix.map_or(0, |suffix| suffix.places[listed[0].suffix as usize]);
            match suffix {
                Some(suffix) => {
                    let lower = &suffix.by_model[place as usize * weights.len()..];
                    by_model.extend(backoffs.iter().zip(lower).map(|(backoff, lower)| backoff * lower));
                    room -= suffix.mixed[place as usize];
                }
                None => by_model.resize(start + weights.len(), 0.0),
            }
            // `<s>` is never predicted, whatever a model says of it.
            for successor in listed.iter().filter(|_| word != BEGIN) {
                by_model[start + successor.class as usize] = from_log10(successor.probability);
            }
            mixed.push(weights.iter().zip(&by_model[start..]).map(|(weight, own)| weight * own).sum());
            places[first] = node.successors.len() as u32;
            node.successors.push(Successor {
                word,
                class: 0,
                weight: 0.0,
                probability: 0.0,
                suffix: place,
                listed: true,
            });
            first += listed.len();
        }
        self.normalise(if suffix.is_some() { room } else { 0.0 });
    }

    /// `room` is what the suffix gives the words that this context does not list.
    fn normalise(&mut self, room: f64) {
        let listed: f64 = self.mixed.iter().sum();
        let left = if room < NO_ROOM { 0.0 } else { (1.0 - listed).max(MIN_BACKOFF * room) };
        let scale = if listed > 0.0 { (1.0 - left) / listed } else { 1.0 };
        for (successor, mixed) in self.node.successors.iter_mut().zip(&mut self.mixed) {
            *mixed *= scale;
            successor.weight = to_log10(*mixed).min(0.0);
            successor.probability = successor.weight;
        }
        self.node.backoffs.clear();
        self.node.backoffs.push((0, if room < NO_ROOM { 0.0 } else { to_log10(left / room) }));
    }
}

impl Walk for Mixture {
    type Shard = SpillBuffer;
    /// The levels are by length of context, less one.
    type Path = (assemble::Path, Vec<Level>);

    fn root(&self) -> &Node {
        &self.root.node
    }

    fn walk(&self, shard: &SpillBuffer, path: &mut Self::Path, mut visit: impl FnMut(usize, &Node)) -> Result<()> {
        let (models_path, levels) = path;
        let visit: &mut dyn FnMut(usize, &Node) = &mut |length, models| {
            levels.resize_with(levels.len().max(length), Level::default);
            let (shorter, rest) = levels.split_at_mut(length - 1);
            rest[0].mix(models, Some(shorter.last().unwrap_or(&self.root)), &self.weights);
            visit(length, &rest[0].node);
        };
        self.models.walk(shard, models_path, visit)
    }
}
