//! Text to language model.

use std::io::Write;

use super::estimate::{BaseKind, Discounts, Records, Settings, Smoothing, Tag, Task, Tokens};
use super::pipeline::tree::Tree;
use super::preprocessing::VocabularyKind;
use super::storage::gram::{self, Origin};
use super::transform::saving::Saving;
use super::vocabulary::ids_among;
use super::{FixedVocabulary, Layout, Model, arpa};
use crate::corpus::Batches;
use crate::error::{Error, Result, ensure};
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
    /// If given, the model has exactly these words.
    pub vocabulary: Option<FixedVocabulary>,
    /// The most bytes that the file may take. The n-grams that matter least are pruned until it fits.
    pub max_size: Option<u64>,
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
        self.estimate(corpus, output)
    }

    /// Builds a model into a file: ARPA if its name says so, and else `.gram`.
    pub fn write(&self, corpus: impl Batches, output: Output) -> Result<Estimate> {
        self.layout.check_output(&output)?;
        if output.is_arpa() && self.max_size.is_none() {
            return output.write_text(|out| self.write_arpa(corpus, out));
        }
        let model = self.estimate(corpus, Some(output))?;
        Ok(Estimate { ngrams: model.ngrams().to_vec(), discounts: model.discounts().to_vec() })
    }

    /// The output may be ARPA only if there is a size.
    fn estimate(&self, corpus: impl Batches, output: Option<Output>) -> Result<Model> {
        let Self { layout, max_size, .. } = *self;
        let with_words = layout == Layout::Compact || max_size.is_some();
        let (Tokens { symbols, scratch, .. }, tree) = self.count(corpus, with_words)?;
        let origin = Origin {
            preprocessing: Some(self.preprocessing.clone()),
            prune: self.settings.prune.clone(),
            discounts: Estimate::of(&tree).discounts,
        };
        if max_size.is_some() {
            return Saving { origin, layout, max_size, output, scratch: &scratch }.save(tree.view(), symbols);
        }
        Model::from_file(gram::write(tree, symbols, origin, layout, output, &scratch)?)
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
        ensure!(
            self.layout == Layout::Hash && self.max_size.is_none(),
            Error::settings("a stream of ARPA has neither a layout nor a size")
                .with_advice("give `Builder::write` a file")
        );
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
        if let Some(vocabulary) = &self.vocabulary {
            let symbols = vocabulary.symbols(&self.preprocessing);
            let ids = ids_among(&tokens.symbols, &symbols)?;
            tokens.restrict(symbols, &ids);
        }
        let task = Task {
            settings: &self.settings,
            banned: &self.settings.banned(&tokens.symbols),
            lists_all_symbols: self.vocabulary.is_some(),
            held_out: None,
            base: BaseKind::Uniform,
            with_words,
            with_counts: self.max_size.is_some(),
        };
        let tree = Records::gather(&mut tokens, self.settings.order)?.count(task)?;
        Ok((tokens, tree))
    }
}
