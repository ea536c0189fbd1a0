//! Text to language model.

use std::io::Write;

use super::arpa;
use super::estimate::{BaseKind, Records, Settings, Smoothing, Tag, Task, Tokens};
use super::model::Model;
use super::pipeline::tree::Tree;
use super::preprocessing::vocabulary_kind::VocabularyKind;
use super::storage::gram::{self, Origin};
use crate::corpus::Batches;
use crate::error::Result;
use crate::store::{Limits, Output, Scratch};
use crate::text::Preprocessing;

/// Estimates an interpolated modified Kneser-Ney model, on the threads of the current rayon pool.
/// The result depends on neither the threads nor the limits, nor on the order of the sentences.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    /// How text becomes symbols. The model keeps this.
    pub preprocessing: Preprocessing,
    /// Order, pruning and discounts.
    pub settings: Settings,
    /// Memory and temporary space.
    pub limits: Limits,
}

impl Builder {
    /// Builds a model from each line of each document. Without an output, the model lives in a
    /// temporary file until it is dropped.
    pub fn build(&self, corpus: impl Batches, output: Option<Output>) -> Result<Model> {
        let (Tokens { symbols, scratch, .. }, tree) = self.count(corpus, false)?;
        let origin = Origin {
            preprocessing: Some(self.preprocessing.clone()),
            prune: self.settings.prune.clone(),
            discounts: tree.walk.discounts.iter().flatten().copied().collect(),
        };
        Model::from_file(gram::write(tree, symbols, origin, output, &scratch)?)
    }

    /// Builds a model as [`build`](Self::build) does, and writes it as ARPA text. Returns the number
    /// of n-grams of each order.
    pub fn write_arpa(&self, corpus: impl Batches, out: &mut (impl Write + Send)) -> Result<Vec<u64>> {
        let (tokens, tree) = self.count(corpus, true)?;
        let ngrams = tree.counts.ngrams.clone();
        arpa::write_tree(
            &arpa::comment(Some(&self.preprocessing), &VocabularyKind::of(tokens.symbols.ordinary())),
            &tokens,
            tree,
            out,
        )?;
        Ok(ngrams)
    }

    /// Writes ARPA with no comment, as `lmplz` does. Returns the orders that fell back on fixed discounts.
    pub(crate) fn write_bare_arpa(&self, corpus: impl Batches, out: &mut (impl Write + Send)) -> Result<Vec<usize>> {
        let (tokens, tree) = self.count(corpus, true)?;
        let fallbacks = (1..)
            .zip(&tree.walk.discounts)
            .filter(|(_, classes)| classes[0].fallback)
            .map(|(order, _)| order)
            .collect();
        arpa::write_tree("", &tokens, tree, out).map(|()| fallbacks)
    }

    fn count(&self, corpus: impl Batches, with_words: bool) -> Result<(Tokens, Tree<Smoothing>)> {
        self.settings.validate()?;
        self.preprocessing.validate()?;
        let mut tokens = Tokens::read(corpus, &self.preprocessing, |_| Tag::default(), &Scratch::new(&self.limits)?)?;
        let banned = self.settings.banned(&tokens.symbols);
        let task =
            Task { settings: &self.settings, banned: &banned, held_out: None, base: BaseKind::Uniform, with_words };
        let tree = Records::gather(&mut tokens, self.settings.order)?.count(task)?;
        Ok((tokens, tree))
    }
}
