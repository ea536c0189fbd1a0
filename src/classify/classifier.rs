//! A fitted classifier in a mapped file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::MAX_CLASSES;
use super::familiarity::{Familiarity, SavedFamiliarity};
use super::fitting::stacking::Rule;
use super::members::fusion::{FusedMembers, SavedFusion};
use super::members::{Member, SavedMember, SavedModels};
use super::multi_label::MultiLabel;
use crate::error::{Error, Message, Result, ensure};
use crate::learn::calibration::Calibration;
use crate::lm::{Loader, SavedMulticlass};
use crate::resources::{Resources, View};
use crate::store::{ModelFile, ModelWriter, Output, Scratch, Section};
use crate::text::{Unit, label_key, tidy_label};

pub(crate) const KIND: &str = "classifier";

/// The classifier's part of its file's manifest.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ClassifierManifest {
    pub recipe: String,
    pub labels: Vec<String>,
    /// By class, the number of training documents.
    pub documents: Vec<u64>,
    #[serde(rename = "kit")]
    pub resources: Section,
    pub members: Vec<SavedMember>,
    #[serde(default, skip_serializing_if = "SavedFusion::is_empty")]
    pub fusion: SavedFusion,
    /// Without it, probabilities take no account of a document's fit and length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub familiarity: Option<SavedFamiliarity>,
    pub rule: Rule,
    /// Whether the members' evidence already favours the larger classes.
    pub includes_prior: bool,
    pub calibration: Calibration,
    /// The number of held-out documents behind the calibration.
    pub calibrated_on: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_out: Option<HeldOutAccuracy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adaptation: Option<AdaptationRecord>,
    /// The size that it was cut down to, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_size: Option<u64>,
    /// With it, the first of the labels is only a reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multi_label: Option<MultiLabel>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AdaptationRecord {
    /// The documents in the sample, and how many of them were trained on.
    pub documents: usize,
    pub self_labelled: usize,
    /// By class. They are the prior, in place of the classes' sizes.
    pub shares: Option<Vec<f64>>,
}

/// How a classifier did on the documents that training held out. Its members had not seen them, but the members'
/// weights and the classes' biases were fitted to them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HeldOutAccuracy {
    /// From 0 to 1.
    pub accuracy: f64,
    /// Whether whole genres were held out, which makes it the accuracy in a new genre.
    pub across_genres: bool,
}

/// A classifier with its preprocessing. It never changes.
#[derive(Clone)]
pub struct Classifier {
    file: ModelFile,
    pub(super) resources: Arc<Resources>,
    pub(super) members: Arc<[Box<dyn Member>]>,
    pub(super) fused: Arc<FusedMembers>,
    pub(super) familiarity: Option<Arc<Familiarity>>,
    pub(super) manifest: ClassifierManifest,
}

impl Classifier {
    /// Maps a `.gram` file. Language models are read as they are needed, and other members at once.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file(ModelFile::open(path)?)
    }

    /// Opens a copy of the bytes of a `.gram` file, such as `include_bytes!` gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_file(ModelFile::from_bytes(bytes)?)
    }

    /// The classifier in a file that is already open.
    pub fn from_file(file: ModelFile) -> Result<Self> {
        let manifest: ClassifierManifest = file.description(KIND)?;
        let ClassifierManifest { labels, documents, members, calibration, .. } = &manifest;
        let is_sound = labels.len() > 1
            && manifest.expected_shares().is_none_or(|shares| shares.len() == labels.len())
            && manifest.multi_label.as_ref().is_none_or(|multi_label| multi_label.has_classes(labels.len()))
            && documents.len() == labels.len()
            && calibration.biases.len() == labels.len()
            && calibration.weights.len() == members.len();
        ensure!(is_sound, file.damaged("its classes and members do not add up"));
        let resources = Arc::new(file.value(manifest.resources)?);
        let members = members.iter().map(|member| member.open(&file, &resources, labels.len())).try_collect()?;
        let fused = Arc::new(FusedMembers::open(&manifest.fusion, &file, labels.len())?);
        let open_familiarity = |saved| Familiarity::open(saved, &manifest.fusion, &file, labels.len()).map(Arc::new);
        let familiarity = manifest.familiarity.as_ref().map(open_familiarity).transpose()?;
        Ok(Self { file, resources, members, fused, familiarity, manifest })
    }

    /// Joins one existing language model per label, ARPA or `.gram`. The classes count as equally
    /// likely, and with no labelled text the probabilities are not calibrated. Also returns warnings.
    pub fn from_models(
        models: &[(String, PathBuf)],
        loader: &Loader,
        output: Option<Output>,
    ) -> Result<(Self, Vec<Message>)> {
        let models = models.iter().sorted_by_key(|(label, _)| label_key(label)).collect_vec();
        ensure!(
            (2..=MAX_CLASSES).contains(&models.len()),
            Error::settings(format_args!("a classifier needs from 2 to {MAX_CLASSES} models"))
        );
        ensure!(
            models.iter().map(|(label, _)| label_key(label)).all_unique(),
            Error::settings("two models have the same label")
        );
        let scratch = Scratch::new(&loader.limits)?;
        let file = ModelWriter::new(output, &scratch)?;
        let paths = models.iter().map(|(_, path)| path.as_path()).collect_vec();
        let (joined, warnings) = SavedMulticlass::join(&paths, loader, &file, &scratch)?;
        let manifest = ClassifierManifest {
            recipe: "from-models".into(),
            labels: models.iter().map(|(label, _)| tidy_label(label).into_owned()).collect(),
            documents: vec![0; models.len()],
            resources: file.value(&Resources::default())?,
            members: vec![SavedMember::Lm(Box::new(SavedModels {
                view: if joined.preprocessing.unit == Unit::Char { View::Char } else { View::Word },
                models: joined,
            }))],
            fusion: SavedFusion::default(),
            familiarity: None,
            adaptation: None,
            rule: Rule::Sum,
            includes_prior: false,
            calibration: Calibration::neutral(1, models.len()),
            calibrated_on: 0,
            held_out: None,
            max_size: None,
            multi_label: None,
        };
        Ok((Self::from_file(file.finish(KIND, &manifest)?)?, warnings))
    }

    /// Writes one class's language model: as ARPA if the output's name says so, and else as `.gram`.
    /// `member` is a name such as `word2`, and may be left out if there is only one. The loader gives the layout and the limits.
    pub fn extract(&self, label: &str, member: Option<&str>, loader: &Loader, output: Output) -> Result<()> {
        let class = self.classes([label])?[0];
        let members = self.member_names().into_iter().zip(self.members.iter());
        let candidates = members.filter(|(_, member)| member.can_stand_alone()).collect_vec();
        ensure!(!candidates.is_empty(), Error::settings("the classifier has no language model that can stand alone"));
        let chosen = candidates.iter().filter(|(name, _)| member.is_none_or(|wanted| wanted == name));
        let Ok((_, member)) = chosen.exactly_one() else {
            let names = candidates.iter().map(|(name, _)| name).join(", ");
            let error = Error::settings(format_args!("the classifier's language models are {names}"));
            return Err(error.with_advice("choose one with `member`"));
        };
        let models = member.language_models()?.expect("the member can stand alone");
        loader.write_listing(models.extract(class)?, output)
    }

    /// The file behind the classifier, to verify or save.
    pub fn file(&self) -> &ModelFile {
        &self.file
    }

    /// The name of the recipe that it was made from.
    pub fn recipe(&self) -> &str {
        &self.manifest.recipe
    }

    /// The labels, in the order of the classes.
    pub fn labels(&self) -> &[String] {
        &self.manifest.labels[self.references()..]
    }

    /// Whether it gives a document any number of [labels](super::Prediction::labels).
    pub fn is_multi_label(&self) -> bool {
        self.manifest.multi_label.is_some()
    }

    /// How many classes come before those that have a label.
    pub(super) fn references(&self) -> usize {
        self.is_multi_label().into()
    }

    /// Fails for a multi-label classifier, to which this setting means nothing.
    pub(crate) fn check_single_label(&self, setting: &str) -> Result<()> {
        let advice = format!("`{setting}` is for classifiers that give one");
        ensure!(!self.is_multi_label(), Error::settings("the classifier gives several labels").with_advice(advice));
        Ok(())
    }

    pub(super) fn has_evidence_by_token(&self) -> bool {
        let is_divisible = |member: &SavedMember| !matches!(member, SavedMember::Neural(_));
        self.manifest.rule.is_linear() && self.manifest.members.iter().any(is_divisible)
    }

    /// The number of training documents.
    pub fn documents(&self) -> u64 {
        let sizes = &self.manifest.documents;
        // The reference has them all.
        if self.is_multi_label() { sizes[0] } else { sizes.iter().sum() }
    }

    /// The number of training documents in each class.
    pub fn class_sizes(&self) -> &[u64] {
        &self.manifest.documents[self.references()..]
    }

    /// `None` if nothing was held out, or if the file does not record it.
    pub fn held_out_accuracy(&self) -> Option<HeldOutAccuracy> {
        self.manifest.held_out
    }

    /// Whether the recipe asks for calibration, and the data had too few independent documents for it.
    pub fn lacks_calibration(&self) -> bool {
        self.manifest.rule != Rule::Sum && self.manifest.calibrated_on == 0
    }

    /// What to tell whoever trained the classifier, if it [lacks calibration](Self::lacks_calibration).
    pub fn calibration_warning(&self) -> Option<Message> {
        const WARNING: &str = "the probabilities are not calibrated: that takes two classes with documents to \
            hold out, and duplicates and an author's documents are held out together";
        self.lacks_calibration().then(|| Message::new(WARNING))
    }

    /// What to tell whoever [adapted](super::Adaptation) the classifier, if no member learned from the sample.
    pub fn adaptation_warning(&self) -> Option<Message> {
        const WARNING: &str = "no document of the sample was trained on: it is like the training text, or its labels \
            are too unsure or too one-sided";
        const ADVICE: &str = "if you know its classes' shares, give `expect_shares`";
        let record = self.manifest.adaptation.as_ref()?;
        (record.self_labelled == 0 && record.shares.is_none()).then(|| Message::new(WARNING).with_advice(ADVICE))
    }

    /// The names of the figures in [`Prediction::details`](super::Prediction::details).
    pub fn detail_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (member, name) in self.members.iter().zip(self.member_names()) {
            names.extend(member.detail_names(self.labels()).iter().map(|detail| format!("{name}_{detail}")));
        }
        names
    }

    /// Names and values that describe the classes and members.
    pub fn describe(&self) -> Vec<(String, String)> {
        let ClassifierManifest { recipe, calibration, calibrated_on, .. } = &self.manifest;
        let (labels, documents) = (self.labels(), self.class_sizes());
        let mut entries = vec![("recipe".into(), recipe.clone()), ("classes".into(), labels.len().to_string())];
        for (label, count) in labels.iter().zip(documents) {
            entries.push((format!("documents_{label}"), count.to_string()));
        }
        if let Some(MultiLabel { thresholds, .. }) = &self.manifest.multi_label {
            entries.push(("multi_label".into(), "true".into()));
            let entry = |(label, threshold)| (format!("threshold_{label}"), format!("{threshold:.4}"));
            entries.extend(labels.iter().zip(thresholds).map(entry));
        }
        entries.push(("calibration_documents".into(), calibrated_on.to_string()));
        if let Some(HeldOutAccuracy { accuracy, across_genres }) = self.held_out_accuracy() {
            entries.push(("held_out".into(), if across_genres { "genres" } else { "folds" }.into()));
            entries.push(("held_out_accuracy".into(), format!("{accuracy:.4}")));
        }
        if let Some(AdaptationRecord { documents, self_labelled, shares }) = &self.manifest.adaptation {
            entries.push(("adaptation_documents".into(), documents.to_string()));
            entries.push(("self_labelled_documents".into(), self_labelled.to_string()));
            for (label, share) in labels.iter().zip(shares.iter().flatten()) {
                entries.push((format!("share_{label}"), format!("{share:.4}")));
            }
        }
        entries.extend(self.manifest.max_size.map(|bytes| ("max_size".into(), bytes.to_string())));
        entries.extend(self.resources.describe());
        entries.push(("members".into(), self.member_names().join(",")));
        for ((member, name), weight) in self.members.iter().zip(self.member_names()).zip(&calibration.weights) {
            entries.push((format!("{name}_weight"), format!("{weight:.4}")));
            entries.extend(member.describe().into_iter().map(|(key, value)| (format!("{name}_{key}"), value)));
        }
        entries
    }

    /// A name that repeats gets a number.
    pub(super) fn member_names(&self) -> Vec<String> {
        let mut counts = foldhash::HashMap::<String, usize>::default();
        let mut names = Vec::new();
        for member in self.members.iter() {
            let name = member.name();
            let count = counts.entry(name.clone()).or_default();
            *count += 1;
            names.push(if *count == 1 { name } else { format!("{name}.{count}") });
        }
        names
    }
}
