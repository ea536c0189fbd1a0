//! Text to language model.

use std::io::Write;

use super::estimate::{BaseKind, Discounts, Records, Settings, Smoothing, Tag, Task, Tokens};
use super::pipeline::tree::Tree;
use super::preprocessing::VocabularyKind;
use super::storage::gram::{self, Origin};
use super::{Layout, Model, arpa};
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
    /// That of a `.gram` file.
    pub layout: Layout,
    /// Memory and temporary space.
    pub limits: Limits,
}

/// What estimation found. Both lists are by order, from 1 up.
#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// The number of n-grams.
    pub ngrams: Vec<u64>,
    /// The discounts.
    pub discounts: Vec<Discounts>,
}

impl Estimate {
    fn of(tree: &Tree<Smoothing>) -> Self {
        Self { ngrams: tree.counts.ngrams.clone(), discounts: tree.walk.discounts.concat() }
    }
}

impl Builder {
    /// Checks the settings and the preprocessing, so that a mistake is reported before any text is read.
    pub fn validate(&self) -> Result<()> {
        self.settings.validate()?;
        self.preprocessing.validate()
    }

    /// Builds a model from each line of each document. Without an output, the model lives in a
    /// temporary file until it is dropped.
    pub fn build(&self, corpus: impl Batches, output: Option<Output>) -> Result<Model> {
        if let Some(output) = &output {
            output.check_gram()?;
        }
        let (Tokens { symbols, scratch, .. }, tree) = self.count(corpus, self.layout == Layout::Compact)?;
        let origin = Origin {
            preprocessing: Some(self.preprocessing.clone()),
            prune: self.settings.prune.clone(),
            discounts: Estimate::of(&tree).discounts,
        };
        Model::from_file(gram::write(tree, symbols, origin, self.layout, output, &scratch)?)
    }

    /// Builds a model into a file: ARPA if its name says so, and else `.gram`.
    pub fn write(&self, corpus: impl Batches, output: Output) -> Result<Estimate> {
        if output.is_arpa() {
            return output.write_text(|out| self.write_arpa(corpus, out));
        }
        let model = self.build(corpus, Some(output))?;
        Ok(Estimate { ngrams: model.ngrams().to_vec(), discounts: model.discounts().to_vec() })
    }

    /// Builds a model, and writes it as ARPA text.
    pub fn write_arpa(&self, corpus: impl Batches, out: &mut (dyn Write + Send)) -> Result<Estimate> {
        self.export(corpus, true, out)
    }

    /// The same with no comment on preprocessing, as `lmplz` writes it.
    pub fn write_bare_arpa(&self, corpus: impl Batches, out: &mut (dyn Write + Send)) -> Result<Estimate> {
        self.export(corpus, false, out)
    }

    fn export(&self, corpus: impl Batches, has_comment: bool, out: &mut (dyn Write + Send)) -> Result<Estimate> {
        self.layout.check_arpa()?;
        let (tokens, tree) = self.count(corpus, true)?;
        let estimate = Estimate::of(&tree);
        let is_recorded = has_comment && !VocabularyKind::of(tokens.symbols.ordinary()).implies(&self.preprocessing);
        arpa::write_tree(is_recorded.then_some(&self.preprocessing), &tokens, tree, out)?;
        Ok(estimate)
    }

    fn count(&self, corpus: impl Batches, with_words: bool) -> Result<(Tokens, Tree<Smoothing>)> {
        self.validate()?;
        let scratch = Scratch::new(&self.limits)?;
        let mut tokens = Tokens::read(corpus, &self.preprocessing, |_| Tag::default(), &scratch)?;
        let banned = self.settings.banned(&tokens.symbols);
        let task =
            Task { settings: &self.settings, banned: &banned, held_out: None, base: BaseKind::Uniform, with_words };
        let tree = Records::gather(&mut tokens, self.settings.order)?.count(task)?;
        Ok((tokens, tree))
    }
}
