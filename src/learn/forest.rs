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
            let seed = xxhash_rust::xxh3::xxh3_64_with_seed(&(tree as u64).to_le_bytes(), seed);
            TreeBuilder::new(examples, &index, &present, seed).grow()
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
#[derive(Clone, Copy)]
struct Entry {
    column: u32,
    value: f32,
    example: u32,
}

struct Split {
    column: u32,
    threshold: f32,
    /// The examples on the side without zeros.
    apart: Vec<u32>,
}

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
    /// By class, the weight that has crossed the threshold being tried. All zeros between columns.
    moved: Vec<f64>,
}

/// A node's examples, the weight of each class among them, and how many cells they have.
struct OpenNode {
    id: u32,
    members: Vec<u32>,
    totals: Vec<f64>,
    cells: usize,
}

impl OpenNode {
    fn is_pure(&self) -> bool {
        self.totals.iter().filter(|&&total| total > 0.0).count() <= 1
    }

    fn leaf(&self) -> Node {
        let all: f64 = self.totals.iter().sum();
        let present = (0..).zip(&self.totals).filter(|&(_, &total)| total > 0.0);
        Node::Leaf(present.map(|(class, total)| (class, (total / all) as f32)).collect())
    }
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
            let Some(Split { column, threshold, apart }) = self.split(&node) else {
                tree[slot] = node.leaf();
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

    /// The best split among a random few columns, or among more if those have none.
    fn split(&mut self, node: &OpenNode) -> Option<Split> {
        if node.is_pure() {
            return None;
        }
        let salt = self.random.u32(..);
        let mut draws = self.present.len().isqrt();
        loop {
            let share = draws as f64 / self.present.len().max(1) as f64;
            self.entries.clear();
            // Whichever reads fewer cells: the node's rows, or the drawn columns.
            if share >= 1.0 || node.cells as f64 <= share * self.index.cells.len() as f64 {
                self.gather_by_rows(node, share, salt);
            } else {
                self.gather_by_columns(node, draws);
            }
            self.entries.sort_unstable_by(|a, b| a.column.cmp(&b.column).then(a.value.total_cmp(&b.value)));
            if let Some((column, threshold)) = self.best_threshold(node) {
                let is_apart =
                    |entry: &&Entry| entry.column == column && (entry.value > threshold) == (threshold >= 0.0);
                let apart = self.entries.iter().filter(is_apart).map(|entry| entry.example).collect();
                return Some(Split { column, threshold, apart });
            }
            if share >= 1.0 {
                return None;
            }
            draws = 2 * draws + 1;
        }
    }

    /// Gathers the node's entries in about this `share` of the columns, which a salted hash picks.
    fn gather_by_rows(&mut self, node: &OpenNode, share: f64, salt: u32) {
        let max_hash = share * f64::from(u32::MAX);
        for &example in &node.members {
            if self.node_ids[example as usize] != node.id {
                continue;
            }
            for &(column, value) in self.examples.rows[example as usize] {
                let hash = (column ^ salt).wrapping_mul(salt | 1).rotate_left(15).wrapping_mul(0x9E37_79B9);
                if f64::from(hash) <= max_hash && value != 0.0 {
                    self.entries.push(Entry { column, value, example });
                }
            }
        }
    }

    /// Gathers the node's entries in columns that are drawn with replacement.
    fn gather_by_columns(&mut self, node: &OpenNode, draws: usize) {
        let draw = |_| self.present[self.random.u32(..self.present.len() as u32) as usize];
        let mut columns: Vec<_> = (0..draws).map(draw).collect();
        columns.sort_unstable();
        columns.dedup();
        for column in columns {
            for &(example, value) in self.index.row(column as usize) {
                if self.node_ids[example as usize] == node.id && value != 0.0 {
                    self.entries.push(Entry { column, value, example });
                }
            }
        }
    }

    /// The column and threshold that leave the least Gini impurity. It moves examples across one by one,
    /// from each end of a column towards its zeros.
    fn best_threshold(&mut self, node: &OpenNode) -> Option<(u32, f32)> {
        let all: f64 = node.totals.iter().sum();
        let squares: f64 = node.totals.iter().map(|total| total * total).sum();
        let mut best = None;
        let mut best_purity = 0.0;
        for entries in self.entries.chunk_by(|a, b| a.column == b.column) {
            let (negative, positive) = entries.split_at(entries.partition_point(|entry| entry.value < 0.0));
            for (side, is_positive) in [(negative, false), (positive, true)] {
                let from_end = |step: usize| if is_positive { side[side.len() - 1 - step] } else { side[step] };
                let mut weight = 0.0;
                let mut moved_squares = 0.0;
                let mut kept_squares = squares;
                for step in 0..side.len() {
                    let Entry { column, value, example } = from_end(step);
                    let class = usize::from(self.examples.truth[example as usize]);
                    let added = self.weights[example as usize];
                    moved_squares += added * (2.0 * self.moved[class] + added);
                    kept_squares -= added * (2.0 * (node.totals[class] - self.moved[class]) - added);
                    self.moved[class] += added;
                    weight += added;
                    let next = if step + 1 < side.len() { from_end(step + 1).value } else { 0.0 };
                    let threshold = (value + next) / 2.0;
                    let separates = value.min(next) < threshold && threshold < value.max(next);
                    let purity = moved_squares / weight + kept_squares / (all - weight);
                    if weight < all && purity > best_purity && separates {
                        best = Some((column, threshold));
                        best_purity = purity;
                    }
                }
                for entry in side {
                    self.moved[usize::from(self.examples.truth[entry.example as usize])] = 0.0;
                }
            }
        }
        best
    }
}
