//! A fitted classifier in a mapped file.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::member::SavedMember;
use super::predictor::{Predictor, Prior};
use crate::learn::calibration::Calibration;
use crate::store::ModelFile;

pub(super) const KIND: &str = "classifier";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Description {
    pub recipe: String,
    pub labels: Vec<String>,
    /// By class, the number of training documents.
    pub documents: Vec<u64>,
    pub members: Vec<SavedMember>,
    pub calibration: Calibration,
    /// The number of held-out documents behind the calibration.
    pub calibrated_on: usize,
}

/// A classifier with its preprocessing. It never changes.
#[derive(Clone)]
pub struct Classifier {
    pub(super) file: ModelFile,
    pub(super) description: Description,
}

impl Classifier {
    /// Maps a `.gram` file. Words and weights are read as they are needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(ModelFile::open(path)?)
    }

    /// The classifier in a file that is already open.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let description: Description = file.description(KIND)?;
        let Description { labels, documents, members, calibration, .. } = &description;
        let sound = labels.len() > 1
            && [documents.len(), calibration.biases.len()] == [labels.len(); 2]
            && calibration.weights.len() == members.len();
        ensure!(sound, file.damaged("its classes and members do not add up"));
        members.iter().try_for_each(|member| member.get().check(&file, labels.len()))?;
        Ok(Self { file, description })
    }

    /// The file behind the classifier, to verify or save.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// The name of the recipe that it was made from.
    pub fn recipe(&self) -> &str {
        &self.description.recipe
    }

    /// The labels, in the order of the classes.
    pub fn labels(&self) -> &[String] {
        &self.description.labels
    }

    /// The number of training documents in each class.
    pub fn class_sizes(&self) -> &[u64] {
        &self.description.documents
    }

    /// A predictor for one thread. It holds caches, so keep it for many calls.
    pub fn predictor(&self, prior: Prior) -> Predictor<'_> {
        Predictor::new(self, prior)
    }

    /// The names of the figures in [`Prediction::details`](super::Prediction::details).
    pub fn detail_names(&self) -> Vec<String> {
        let members = self.description.members.iter().zip(self.member_names());
        members
            .flat_map(|(member, name)| {
                member.get().detail_names(self.labels()).into_iter().map(move |detail| format!("{name}_{detail}"))
            })
            .collect()
    }

    /// Names and values that describe the classes and members.
    pub fn describe(&self) -> Vec<(String, String)> {
        let Description { recipe, labels, documents, members, calibration, calibrated_on } = &self.description;
        let mut facts = vec![("recipe".into(), recipe.clone()), ("classes".into(), labels.len().to_string())];
        facts.extend(
            labels.iter().zip(documents).map(|(label, count)| (format!("documents_{label}"), count.to_string())),
        );
        facts.push(("calibration_documents".into(), calibrated_on.to_string()));
        facts.push(("members".into(), self.member_names().join(",")));
        for ((member, name), weight) in members.iter().zip(self.member_names()).zip(&calibration.weights) {
            facts.push((format!("{name}_weight"), format!("{weight:.4}")));
            facts.extend(member.get().describe().into_iter().map(|(key, value)| (format!("{name}_{key}"), value)));
        }
        facts
    }

    /// A name that repeats gets a number.
    fn member_names(&self) -> Vec<String> {
        let names = self.description.members.iter().map(|member| member.get().name()).collect_vec();
        let numbered =
            |(index, name): (usize, &String)| match names[..index].iter().filter(|&other| other == name).count() {
                0 => name.clone(),
                earlier => format!("{name}.{}", earlier + 1),
            };
        names.iter().enumerate().map(numbered).collect()
    }
}
