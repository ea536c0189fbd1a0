//! A trained network in a model file, and scoring with it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::alphabet::{EmbeddingRows, Reader};
use crate::classify::members::{Member, MemberScorer};
use crate::corpus::Batch;
use crate::error::Result;
use crate::learn::neural::network::{Alphabet, Network, Shape};
use crate::learn::neural::training::Record;
use crate::resources::{Resources, View};
use crate::store::{ModelFile, Section};

/// A scorer forgets the symbols that it has met once they are this many.
const MAX_SYMBOLS: usize = 1 << 15;

#[derive(Serialize, Deserialize)]
pub struct SavedNetwork {
    pub view: View,
    pub lowercase: bool,
    pub shape: Shape,
    pub record: Record,
    pub rows: EmbeddingRows,
    pub weights: Section,
    pub table: Section,
}

struct NeuralMember {
    saved: SavedNetwork,
    network: Network,
    file: ModelFile,
    resources: Arc<Resources>,
}

pub fn open(file: &ModelFile, section: Section, resources: Arc<Resources>, classes: usize) -> Result<Box<dyn Member>> {
    let saved: SavedNetwork = file.value(section)?;
    let fits = saved.shape.classes == classes
        && file.checked::<f32>(saved.table)?.len() == saved.rows.count() * saved.shape.embedding;
    let network = match Network::from_values(saved.shape, file.checked(saved.weights)?) {
        Some(network) if fits => network,
        _ => return Err(file.damaged("a network has the wrong size")),
    };
    Ok(Box::new(NeuralMember { saved, network, file: file.clone(), resources }))
}

impl NeuralMember {
    fn new_scorer(&self) -> NetworkScorer<'_> {
        NetworkScorer {
            member: self,
            table: self.file.unchecked(self.saved.table).expect("it was checked on opening"),
            reader: Reader::new(self.saved.view, self.saved.lowercase, &self.resources),
            alphabet: Alphabet::default(),
            known: 0,
        }
    }
}

impl Member for NeuralMember {
    fn name(&self) -> String {
        self.saved.shape.architecture.name().into()
    }

    fn describe(&self) -> Vec<(String, String)> {
        let SavedNetwork { view, lowercase, shape, record, rows, .. } = &self.saved;
        let entries = [
            ("view", view.name()),
            ("lowercase", lowercase.to_string()),
            ("embeddings", format!("{} x {}", rows.count(), shape.embedding)),
            ("frozen_dimensions", shape.frozen.to_string()),
            ("hidden", shape.hidden.to_string()),
            ("epochs", record.epochs.to_string()),
            ("best_epoch", record.best_epoch.to_string()),
        ];
        let accuracy = record.accuracy.map(|accuracy| ("validation_accuracy", format!("{accuracy:.4}")));
        entries.into_iter().chain(accuracy).map(|(name, value)| (name.into(), value)).collect()
    }

    fn scorer(&self) -> Box<dyn MemberScorer + '_> {
        Box::new(self.new_scorer())
    }
}

struct NetworkScorer<'a> {
    member: &'a NeuralMember,
    table: &'a [f32],
    reader: Reader<'a>,
    alphabet: Alphabet,
    /// How many of the reader's symbols are in the alphabet.
    known: usize,
}

impl MemberScorer for NetworkScorer<'_> {
    fn scores(&mut self, batch: &Batch, scores: &mut Vec<f32>, _: Option<&mut Vec<f64>>) {
        let NeuralMember { saved, network, resources, .. } = self.member;
        if self.known > MAX_SYMBOLS {
            *self = self.member.new_scorer();
        }
        let documents = Vec::from_iter(batch.texts().map(|text| self.reader.read(text)));
        saved.rows.extend(&mut self.alphabet, &saved.shape, resources, self.reader.symbols(), self.known);
        self.known = self.reader.symbols().len();
        network.score(self.table, &self.alphabet, &Vec::from_iter(documents.iter().map(Vec::as_slice)), scores);
    }
}
