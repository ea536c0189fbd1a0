//! The classes that a predictor may choose among, and finding a class by its label.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::Classifier;
use super::multi_label::MultiLabel;
use crate::error::{Error, Result, ensure, list_some};
use crate::text::label_key;

/// So many labels show in a message what they are like.
const MAX_LISTED: usize = 12;

#[derive(Clone)]
pub(super) struct Allowed<'a> {
    multi_label: Option<&'a MultiLabel>,
    /// In rising order, with their labels. Nothing if all are allowed.
    some: Option<Arc<(Vec<usize>, Vec<String>)>>,
}

impl<'a> Allowed<'a> {
    pub fn all(classifier: &'a Classifier) -> Self {
        Self { multi_label: classifier.manifest.multi_label.as_ref(), some: None }
    }

    pub fn some(classifier: &'a Classifier, labels: &[impl AsRef<str>]) -> Result<Self> {
        let mut classes = Vec::new();
        for list in labels.iter().map(AsRef::as_ref) {
            classes.extend(classifier.classes([list]).or_else(|_| classifier.classes(list.split(',')))?);
        }
        ensure!(!classes.is_empty(), Error::settings("no label is allowed").with_advice("name some with `only`"));
        let classes = classes.into_iter().sorted().dedup().collect_vec();
        let labels = classes.iter().map(|&class| classifier.labels()[class].clone()).collect();
        Ok(Self { some: Some(Arc::new((classes, labels))), ..Self::all(classifier) })
    }

    /// Nothing if all are allowed.
    pub fn labels(&self) -> Option<&[String]> {
        self.some.as_deref().map(|(_, labels)| &labels[..])
    }

    /// The classifier's own index for one among those that are allowed.
    pub fn class(&self, index: usize) -> usize {
        self.some.as_deref().map_or(index, |(classes, _)| classes[index])
    }

    /// From a value for each class, those of the labels that are allowed. They lie at its start.
    pub fn narrow<'v>(&self, values: &'v mut [f64]) -> &'v mut [f64] {
        let values = match self.multi_label {
            Some(multi_label) => multi_label.to_logits(values),
            None => values,
        };
        let Some((classes, _)) = self.some.as_deref() else { return values };
        for (index, &class) in classes.iter().enumerate() {
            values[index] = values[class];
        }
        &mut values[..classes.len()]
    }

    pub fn narrow_vec(&self, values: &mut Vec<f64>) {
        let length = self.narrow(values).len();
        values.truncate(length);
    }
}

impl Classifier {
    /// The class of each label, however it is spelled.
    pub fn classes<'a>(&self, labels: impl IntoIterator<Item = &'a str>) -> Result<Vec<usize>> {
        let known = self.labels();
        // Exact spellings come last and win, since a saved model may have both `1` and `1.0`.
        let mut classes: HashMap<_, _> = known.iter().map(|label| label_key(label)).zip(0..).collect();
        classes.extend(known.iter().cloned().zip(0..));
        let class = |label: &str| {
            classes.get(label).or_else(|| classes.get(&label_key(label))).copied().ok_or_else(|| {
                let listed = list_some(known.iter().map(|label| format!("{label:?}")), MAX_LISTED);
                Error::settings(format_args!("the classifier has no label {label:?}; it has {listed}"))
            })
        };
        labels.into_iter().map(class).collect()
    }
}
