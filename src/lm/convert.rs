//! Finished models, written in another format, or changed on the way.

use std::path::Path;
use std::sync::Arc;

use super::pipeline::import::Imported;
use super::pipeline::listing::Listing;
use super::pipeline::source::Source;
use super::pipeline::tree::Tree;
use super::pipeline::view::TreeView;
use super::preprocessing::Purpose;
use super::storage::gram::Origin;
use super::storage::kenlm::{probing, trie};
use super::transform::mix::Mixture;
use super::transform::restrict::restrict;
use super::transform::saving::Saving;
use super::{KenlmFormat, KenlmLayout, Loader, Model, arpa};
use crate::error::{Error, Message, Result, ensure};
use crate::store::{Output, Scratch};
use crate::text::{Interner, Preprocessing};

/// Mixing takes time and memory for each model and each n-gram of any.
const MAX_MODELS: usize = 1000;

impl Loader {
    /// Writes an ARPA file, a `.gram` file or a KenLM trie with the preprocessing that this loader names: as ARPA if the
    /// output's name says so, and else as `.gram`. Returns the model.
    pub fn convert(&self, path: impl AsRef<Path>, output: Output) -> Result<Model> {
        let path = path.as_ref();
        self.layout.check_output(&output)?;
        if output.is_arpa() && !self.transforms() {
            let model = self.inspect(path)?;
            output.write_text(|out| model.write_arpa(&self.limits, out))?;
            return Ok(model);
        }
        let Some(model) = Self::stored(path)? else {
            return self.import(arpa::open(path)?, Origin::default(), Some(output), Purpose::Inspecting);
        };
        let prepares_text = self.unit.is_some() || self.pieces.is_some() || self.normalise.is_some();
        if !prepares_text
            && !self.transforms()
            && model.layout() == Some(self.layout)
            && let Some(file) = model.file()
        {
            file.verify()?;
            file.save(output)?;
            return Ok(model);
        }
        let origin = model.saved().map(|saved| saved.origin.clone()).unwrap_or_default();
        self.import(model.listing()?.into_source(), origin, Some(output), Purpose::Inspecting)
    }

    /// Interpolates models linearly into one, and writes that as [`convert`](Self::convert) would. They may have different
    /// words and orders, but must prepare text alike. There is a weight for each, which need not sum to 1;
    /// [`tune_weights`](super::tune_weights) finds the best.
    pub fn mix(&self, paths: &[impl AsRef<Path>], weights: &[f64], output: Output) -> Result<Model> {
        let total: f64 = weights.iter().sum();
        ensure!(
            (1..=MAX_MODELS).contains(&paths.len()),
            Error::settings(format_args!("a mixture has from 1 to {MAX_MODELS} models"))
        );
        ensure!(
            weights.len() == paths.len(),
            Error::settings(format_args!("there are {} weights for {} models", weights.len(), paths.len()))
        );
        ensure!(
            weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
            Error::settings("no weight may be below 0, and some must be above")
        );
        self.layout.check_output(&output)?;
        let scratch = Scratch::new(&self.limits)?;
        let paths = Vec::from_iter(paths.iter().map(AsRef::as_ref));
        let (preprocessing, Imported { tree, symbols, warnings }) =
            self.import_classes(&paths, Purpose::Inspecting, &scratch)?;
        let mixture = Mixture::of(tree, weights.iter().map(|weight| weight / total).collect());
        let origin = Origin { preprocessing, ..Origin::default() };
        let mut model = self.transform(mixture.view(), symbols, origin, output, &scratch)?;
        model.warnings = warnings;
        Ok(model)
    }

    /// Whether what it writes has other n-grams than what it reads.
    pub(super) fn transforms(&self) -> bool {
        self.vocabulary.is_some() || self.max_size.is_some()
    }

    /// Writes a tree with this loader's vocabulary, size and layout.
    pub(super) fn transform(
        &self,
        tree: Tree<TreeView>,
        symbols: Interner,
        origin: Origin,
        output: Output,
        scratch: &Arc<Scratch>,
    ) -> Result<Model> {
        let preprocessing = origin.preprocessing.clone().unwrap_or_default();
        let saving = Saving { origin, layout: self.layout, max_size: self.max_size, output: Some(output), scratch };
        let Some(vocabulary) = &self.vocabulary else { return saving.save(tree, symbols) };
        let (tree, symbols) = restrict(&tree, &symbols, &vocabulary.symbols(&preprocessing), scratch)?;
        saving.save(tree.view(), symbols)
    }

    /// Writes a listing in the format that the output's name asks for.
    pub(crate) fn write_listing(&self, listing: Listing, output: Output) -> Result<()> {
        self.layout.check_output(&output)?;
        if output.is_arpa() && !self.transforms() {
            return output.write_text(|out| arpa::write_listing(listing, &self.limits, out));
        }
        self.import_listing(listing, Some(output)).map(drop)
    }

    pub(crate) fn import_listing(&self, listing: Listing, output: Option<Output>) -> Result<Model> {
        self.import(listing.into_source(), Origin::default(), output, Purpose::Inspecting)
    }

    /// Writes a model as a KenLM binary. From ARPA that KenLM takes, the bytes are those of its `build_binary`. The
    /// probing layout is made in memory, whatever the limits. Returns warnings.
    pub fn write_kenlm(&self, path: impl AsRef<Path>, format: &KenlmFormat, output: Output) -> Result<Vec<Message>> {
        format.validate()?;
        output.check_mapped("a KenLM binary", "*.bin")?;
        let scratch = Scratch::new(&self.limits)?;
        let stored = Self::stored(path.as_ref())?;
        let source = Self::source(path.as_ref(), stored.as_ref())?;
        let order_error = Error::settings(format_args!("{} has order 1, and KenLM needs bigrams", source.name));
        ensure!(source.counts.len() > 1, order_error.with_advice("`gramlet convert` writes it as a .gram file"));
        let is_prepared = source.preprocessing.as_ref().is_some_and(|recorded| *recorded != Preprocessing::default());
        let loss = Message::new(format_args!("{} records preprocessing, which a KenLM binary cannot", source.name));
        let mut warnings = output.write_text(|out| match format.layout {
            KenlmLayout::Probing => probing::write(source, format, self.import.unknown, out),
            KenlmLayout::Trie(layout) => trie::write(source, (format, layout), &self.import, &scratch, out),
        })?;
        if is_prepared {
            warnings.push(loss.with_advice("prepare text in the same way before you score it"));
        }
        Ok(warnings)
    }

    /// The n-grams of the model at `path`, which is open already unless it is ARPA.
    pub(super) fn source<'a>(path: &Path, stored: Option<&'a Model>) -> Result<Source<'a>> {
        match stored {
            Some(model) => Ok(model.listing()?.into_source()),
            None => arpa::open(path),
        }
    }
}
