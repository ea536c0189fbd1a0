//! How well a document fits the class that its evidence favours, whatever the members are.
//!
//! The measure is the share of its words and character 6-grams that the class has met, against that share in held-out
//! documents. Only that class is asked, so the cost does not grow with the classes.

mod known;
mod learning;
mod norms;

use serde::{Deserialize, Serialize};

use self::known::{DocumentSymbols, FilterLayout};
pub(super) use self::learning::HeldOutEvidence;
use self::norms::{Norms, Observation};
use super::caution::{Caution, Circumstances, Doubt};
use super::members::fusion::{FusedScorer, SavedFusion};
use crate::corpus::Batch;
use crate::error::{Result, ensure};
use crate::lm::Encoded;
use crate::store::{Array, ModelFile, Section};
use crate::text::{Encoder, Hashed, Preprocessing};

/// Its part of the manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedFamiliarity {
    /// For characters, and for words.
    sources: [Source; 2],
    filters: Section,
    parameters: Section,
}

/// Where a document's symbol ids come from.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Source {
    /// The fused table with this index, which has read the document already.
    Table(usize),
    Own(Preprocessing),
}

#[derive(Serialize, Deserialize)]
struct Parameters {
    layout: FilterLayout,
    norms: Norms,
    caution: Caution,
}

/// It lies in a mapped file.
pub(super) struct Familiarity {
    sources: [Source; 2],
    filters: Array<u64>,
    parameters: Parameters,
}

impl Familiarity {
    pub fn open(saved: &SavedFamiliarity, fusion: &SavedFusion, file: &ModelFile, classes: usize) -> Result<Self> {
        let exists = |source: &Source| !matches!(*source, Source::Table(index) if index >= fusion.readings().count());
        ensure!(saved.sources.iter().all(exists), file.damaged("it names a table that it lacks"));
        let filters: Array<u64> = file.array(saved.filters)?;
        let parameters: Parameters = file.value(saved.parameters)?;
        let is_sound = parameters.layout.fits(classes, filters.len()) && parameters.norms.has_classes(classes);
        ensure!(is_sound, file.damaged("its classes do not add up"));
        Ok(Self { sources: saved.sources.clone(), filters, parameters })
    }

    /// The threshold for [`FamiliarityScorer::assess`] that rejects this share of familiar documents.
    pub fn threshold(&self, share: f64) -> f64 {
        self.parameters.norms.threshold(share)
    }

    pub fn scorer(&self) -> FamiliarityScorer<'_> {
        let readers = self.sources.each_ref().map(|source| match source {
            Source::Table(index) => Reader::Table(*index),
            Source::Own(preprocessing) => {
                Reader::Own(Box::new(Encoder::new(preprocessing, Hashed)), Encoded::default())
            }
        });
        FamiliarityScorer { familiarity: self, readers }
    }
}

/// One thread's means of assessing documents.
pub(super) struct FamiliarityScorer<'a> {
    familiarity: &'a Familiarity,
    readers: [Reader; 2],
}

enum Reader {
    Table(usize),
    Own(Box<Encoder<Hashed>>, Encoded),
}

#[derive(Clone, Copy)]
pub(super) struct Assessment {
    /// The best class, with the prior.
    pub winner: usize,
    /// How well the document fits the class that its evidence favours, in standard deviations from a held-out document.
    pub fit: f64,
    pub doubt: Doubt,
    pub is_rejected: bool,
}

impl FamiliarityScorer<'_> {
    /// Makes this the batch in hand.
    pub fn read(&mut self, batch: &Batch) {
        for reader in &mut self.readers {
            if let Reader::Own(encoder, text) = reader {
                text.fill(&mut **encoder, batch.texts());
            }
        }
    }

    /// Assesses a document of the batch in hand, which must also be that of `fused`. `favoured` is the class with the most evidence.
    pub fn assess(
        &self,
        fused: &FusedScorer,
        document: usize,
        [winner, favoured]: [usize; 2],
        evidence: &[f64],
        threshold: Option<f64>,
    ) -> Assessment {
        let Familiarity { filters, parameters: Parameters { layout, norms, caution }, .. } = self.familiarity;
        let [characters, words] = self.readers.each_ref().map(|reader| match reader {
            Reader::Table(index) => fused.text(*index).document(document),
            Reader::Own(_, text) => text.document(document),
        });
        let observation = Observation::new(layout, filters, favoured, DocumentSymbols { characters, words });
        let fit = norms.fit(&observation);
        Assessment {
            winner,
            fit,
            doubt: caution.doubt(Circumstances { length: observation.length, fit }),
            is_rejected: threshold.is_some_and(|threshold| norms.acceptance(&observation, fit, evidence) < threshold),
        }
    }
}

impl Observation {
    fn new(layout: &FilterLayout, filters: &[u64], class: usize, text: DocumentSymbols) -> Self {
        Self { class, length: text.len(), is_run: text.is_run(), hits: layout.hits(filters, class, text) }
    }
}
