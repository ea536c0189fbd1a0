//! A random forest on sparse rows (Breiman 2001): bootstrap samples, the square root of the features
//! at each node, Gini impurity, and trees grown in full.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::matrix::{Cell, Examples, Matrix};

#[derive(Clone, Serialize, Deserialize)]
enum Node {
    /// The child for values at or below the threshold, and after it the other.
    Split { column: u32, threshold: f32, children: u32 },
    /// Class and share.
    Leaf(Vec<Cell>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Forest {
    columns: usize,
    trees: Vec<Vec<Node>>,
}

impl Forest {
    pub fn fit(examples: &Examples, trees: usize, seed: u64) -> Self {
        let index = examples.transposed();
        let present: Vec<_> =
            (0..examples.columns as u32).filter(|&column| !index.row(column as usize).is_empty()).collect();
        let grow = |tree: usize| {
            TreeBuilder::new(
                examples,
                &index,
                &present,
                xxhash_rust::xxh3::xxh3_64_with_seed(&(tree as u64).to_le_bytes(), seed),
            )
            .grow()
        };
        Self { columns: examples.columns, trees: (0..trees).into_par_iter().map(grow).collect() }
    }

    /// Adds each class's share of the votes. `dense` must be all zeros, and is left so.
    pub fn add_shares(&self, row: &[Cell], dense: &mut Vec<f32>, shares: &mut [f32]) {
        dense.resize(self.columns, 0.0);
        for &(column, value) in row.iter() {
            dense[column as usize] = value;
        }
        for tree in &self.trees {
            let mut at = 0;
            while let Node::Split { column, threshold, children } = tree[at] {
                at = children as usize + usize::from(dense[column as usize] > threshold);
            }
            if let Node::Leaf(votes) = &tree[at] {
                for &(class, share) in votes.iter() {
                    shares[class as usize] += share / self.trees.len() as f32;
                }
            }
        }
        for &(column, _) in row.iter() {
            dense[column as usize] = 0.0;
        }
    }
}

/// A value of a candidate feature in one example of the node.
type Entry = (u32, f32, u32);

struct TreeBuilder<'a> {
    examples: &'a Examples<'a>,
    index: &'a Matrix,
    /// The columns that any example has.
    present: &'a [u32],
    random: fastrand::Rng,
    /// By example: how often the bootstrap drew it, and the node that it has reached.
    weights: Vec<f64>,
    node_ids: Vec<u32>,
    entries: Vec<Entry>,
    moved: Vec<f64>,
}

/// A node's examples, the weight of each class among them, and how many cells they have.
struct OpenNode {
    id: u32,
    members: Vec<u32>,
    totals: Vec<f64>,
    cells: usize,
}

impl<'a> TreeBuilder<'a> {
    fn new(examples: &'a Examples, index: &'a Matrix, present: &'a [u32], seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = examples.rows.len();
        let mut weights = vec![0.0; count];
        for _ in 0..count {
            weights[random.u32(..count as u32) as usize] += 1.0;
        }
        Self {
            examples,
            index,
            present,
            random,
            weights,
            node_ids: vec![u32::MAX; count],
            entries: Vec::new(),
            moved: vec![0.0; examples.classes],
        }
    }

    fn open_node(&mut self, id: u32, members: Vec<u32>) -> OpenNode {
        let mut totals = vec![0.0; self.examples.classes];
        let mut cells = 0;
        for &example in &members {
            totals[usize::from(self.examples.truth[example as usize])] += self.weights[example as usize];
            cells += self.examples.rows[example as usize].len();
            self.node_ids[example as usize] = id;
        }
        OpenNode { id, members, totals, cells }
    }

    fn grow(mut self) -> Vec<Node> {
        let drawn = (0..self.weights.len() as u32).filter(|&example| self.weights[example as usize] > 0.0).collect();
        // Each open node is paired with its slot in the tree. The child with the zeros keeps its parent's number in
        // `node_ids`, so that a lopsided split costs little.
        let mut tree = vec![Node::Leaf(Vec::new())];
        let mut open_nodes = vec![(0, self.open_node(0, drawn))];
        while let Some((slot, mut node)) = open_nodes.pop() {
            let is_mixed = node.totals.iter().filter(|&&total| total > 0.0).count() > 1;
            let Some((column, threshold, apart)) = is_mixed.then(|| self.split(&node)).flatten() else {
                let all: f64 = node.totals.iter().sum();
                tree[slot] = Node::Leaf(
                    (0..)
                        .zip(node.totals)
                        .filter(|&(_, total)| total > 0.0)
                        .map(|(class, total)| (class, (total / all) as f32))
                        .collect(),
                );
                continue;
            };
            let children = tree.len();
            tree[slot] = Node::Split { column, threshold, children: children as u32 };
            tree.resize(children + 2, Node::Leaf(Vec::new()));
            let apart = self.open_node(children as u32, apart);
            for (total, moved) in node.totals.iter_mut().zip(&apart.totals) {
                *total -= moved;
            }
            node.cells -= apart.cells;
            // Examples that have moved on are weeded out only once the rows are about to be read.
            if node.cells * self.present.len().isqrt() <= 4 * self.index.cells.len() {
                node.members.retain(|&example| self.node_ids[example as usize] == node.id);
            }
            // Zeros stay behind, and they are at or below a threshold that is not negative.
            let stays = usize::from(threshold < 0.0);
            open_nodes.extend([(children + stays, node), (children + 1 - stays, apart)]);
        }
        tree
    }

    /// The best column and threshold among a random few, and the examples on the side without zeros.
    fn split(&mut self, node: &OpenNode) -> Option<(u32, f32, Vec<u32>)> {
        let salt = self.random.u32(..);
        let mut draws = self.present.len().isqrt();
        let members = || node.members.iter().copied();
        loop {
            let share = draws as f64 / self.present.len().max(1) as f64;
            self.entries.clear();
            // Whichever reads fewer cells: the drawn columns, or the node's rows.
            let by_rows = share >= 1.0 || node.cells as f64 <= share * self.index.cells.len() as f64;
            if by_rows {
                let is_drawn = |column: u32| {
                    f64::from((column ^ salt).wrapping_mul(salt | 1).rotate_left(15).wrapping_mul(0x9E37_79B9))
                        <= share * f64::from(u32::MAX)
                };
                for example in members().filter(|&example| self.node_ids[example as usize] == node.id) {
                    let cells = self.examples.rows[example as usize]
                        .iter()
                        .filter(|&&(column, value)| is_drawn(column) && value != 0.0);
                    self.entries.extend(cells.map(|&(column, value)| (column, value, example)));
                }
            } else {
                let mut columns: Vec<_> =
                    (0..draws).map(|_| self.present[self.random.u32(..self.present.len() as u32) as usize]).collect();
                columns.sort_unstable();
                columns.dedup();
                for column in columns {
                    let cells = self
                        .index
                        .row(column as usize)
                        .iter()
                        .filter(|&&(example, value)| self.node_ids[example as usize] == node.id && value != 0.0);
                    self.entries.extend(cells.map(|&(example, value)| (column, value, example)));
                }
            }
            self.entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            if let Some((column, threshold)) = self.best_threshold(node) {
                let apart = self
                    .entries
                    .iter()
                    .filter(|&&(other, value, _)| other == column && (value > threshold) == (threshold >= 0.0));
                return Some((column, threshold, apart.map(|&(.., example)| example).collect()));
            } else if share >= 1.0 {
                return None;
            }
            draws = 2 * draws + 1;
        }
    }

    /// Moves examples across, from each end of a column towards its zeros.
    fn best_threshold(&mut self, node: &OpenNode) -> Option<(u32, f32)> {
        let (all, squares): (f64, f64) =
            (node.totals.iter().sum(), node.totals.iter().map(|total| total * total).sum());
        let mut best = None;
        let mut best_purity = 0.0;
        for column in self.entries.chunk_by(|a, b| a.0 == b.0) {
            let (negative, positive) = column.split_at(column.partition_point(|entry| entry.1 < 0.0));
            for (side, is_positive) in [(negative, false), (positive, true)] {
                let from_end = |step: usize| {
                    if is_positive {
                        side.len().checked_sub(step + 1).map(|at| side[at])
                    } else {
                        side.get(step).copied()
                    }
                };
                let mut weight = 0.0;
                let mut moved_squares = 0.0;
                let mut kept_squares = squares;
                for (step, (column, value, example)) in (0..).map_while(from_end).enumerate() {
                    let class = usize::from(self.examples.truth[example as usize]);
                    let added = self.weights[example as usize];
                    moved_squares += added * (2.0 * self.moved[class] + added);
                    kept_squares -= added * (2.0 * (node.totals[class] - self.moved[class]) - added);
                    (self.moved[class], weight) = (self.moved[class] + added, weight + added);
                    let next = from_end(step + 1).map_or(0.0, |entry| entry.1);
                    let threshold = (value + next) / 2.0;
                    let purity = moved_squares / weight + kept_squares / (all - weight);
                    if weight < all
                        && purity > best_purity
                        && value.min(next) < threshold
                        && threshold < value.max(next)
                    {
                        (best, best_purity) = (Some((column, threshold)), purity);
                    }
                }
                for &(.., example) in side.iter() {
                    self.moved[usize::from(self.examples.truth[example as usize])] = 0.0;
                }
            }
        }
        best
    }
}
