//! Gives a finished model another vocabulary.
//!
//! After each context that stays, `<unk>` gets all that the words which leave had. A new word is as likely as the rarest
//! one that the model knew.

use std::sync::Arc;

use super::collected::{self, Collector, Unigram};
use super::mix::Mixture;
use super::{LOG_ZERO, from_log10, to_log10};
use crate::error::Result;
use crate::lm::pipeline::import::Imported;
use crate::lm::pipeline::tree::{Node, Tree, Walk};
use crate::lm::pipeline::view::TreeView;
use crate::lm::vocabulary::ids_among;
use crate::store::Scratch;
use crate::text::{BEGIN, END, Interner, UNKNOWN};

/// The tree must have words. Also returns the symbols of the new one.
pub(crate) fn restrict(
    tree: &Tree<TreeView>,
    symbols: &Interner,
    fixed: &Interner,
    scratch: &Arc<Scratch>,
) -> Result<(Tree<Mixture>, Interner)> {
    let ids = ids_among(symbols, fixed)?;
    let root = tree.walk.root();
    let is_unknown = |word: u32| ids[word as usize] == UNKNOWN;
    let unknown: f64 = root.listed().filter(|&(word, _)| is_unknown(word)).map(|(_, log10)| from_log10(log10)).sum();
    let new_restrictor = || Restrictor {
        ids: &ids,
        collector: Collector::new(tree.counts.order(), scratch),
        context: Vec::new(),
        levels: vec![Level { unknown, log10: root.successors.iter().map(|successor| successor.weight).collect() }],
    };
    let restrictors = tree.survey(new_restrictor, Restrictor::add)?;

    let known = root.listed().filter(|&(word, log10)| word != BEGIN && log10 > LOG_ZERO);
    let rarest = known.map(|(_, log10)| log10).fold(0.0, f32::min);
    let mut unigrams = vec![None; fixed.len()];
    for (word, log10) in root.listed() {
        unigrams[ids[word as usize] as usize] = Some(log10);
    }
    unigrams[UNKNOWN as usize] = Some(to_log10(unknown));
    let unigrams = unigrams.into_iter().zip(0..).filter(|&(log10, id)| log10.is_some() || id > END);
    let unigrams =
        unigrams.map(|(log10, id)| Unigram { id, spelling: fixed.symbol(id), log10: log10.unwrap_or(rarest) });
    let collectors = restrictors.into_iter().map(|restrictor| restrictor.collector).collect();
    let Imported { tree, symbols, .. } = collected::into_tree(collectors, unigrams, fixed.len(), scratch)?;
    Ok((Mixture::of(tree, vec![1.0]), symbols))
}

#[derive(Clone, Default)]
struct Level {
    /// The probability of all words that count as `<unk>`.
    unknown: f64,
    /// By successor.
    log10: Vec<f32>,
}

struct Restrictor<'a> {
    /// The new id of each word.
    ids: &'a [u32],
    collector: Collector,
    /// In new ids, backwards: the last context that stays.
    context: Vec<u32>,
    /// By length, for that context and its suffixes.
    levels: Vec<Level>,
}

impl Restrictor<'_> {
    fn add(&mut self, length: usize, node: &Node) {
        let Self { ids, collector, context, levels } = self;
        context.truncate(length - 1);
        let leaves = |word: u32| word != UNKNOWN && ids[word as usize] == UNKNOWN;
        if context.len() + 1 < length || leaves(node.word) {
            return;
        }
        context.push(ids[node.word as usize]);
        levels.resize(levels.len().max(length + 1), Level::default());
        let [suffix, level] = &mut levels[length - 1..=length] else { unreachable!("the range has two levels") };
        level.log10.clear();
        level.log10.extend(node.successors.iter().map(|successor| successor.weight));

        let (mut listed, mut backed_off) = (None, suffix.unknown);
        for successor in node.successors.iter().filter(|successor| successor.listed) {
            match ids[successor.word as usize] {
                UNKNOWN => {
                    *listed.get_or_insert(0.0) += from_log10(successor.weight);
                    backed_off -= from_log10(suffix.log10[successor.suffix as usize]);
                }
                word => collector.add_probability(context, word, successor.weight),
            }
        }
        level.unknown = listed.unwrap_or(0.0) + from_log10(node.only_backoff()) * backed_off.max(0.0);
        if listed.is_some() {
            collector.add_probability(context, UNKNOWN, to_log10(level.unknown).min(0.0));
        }
    }
}
