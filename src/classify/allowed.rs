//! The classes that a predictor may choose among, and finding a class by its label.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::Classifier;
use crate::error::{Error, Result, ensure};
use crate::text::label_key;

/// So many labels show in a message what they are like.
const MAX_LISTED: usize = 12;

/// All classes, or some in rising order with their labels.
#[derive(Clone, Default)]
pub(super) struct Allowed(Option<Arc<(Vec<usize>, Vec<String>)>>);

impl Allowed {
    pub fn new(classifier: &Classifier, labels: &[impl AsRef<str>]) -> Result<Self> {
        let mut classes = Vec::new();
        for list in labels.iter().map(AsRef::as_ref) {
            classes.extend(classifier.classes([list]).or_else(|_| classifier.classes(list.split(',')))?);
        }
        ensure!(!classes.is_empty(), Error::settings("no label is allowed").with_advice("name some with `only`"));
        let classes = classes.into_iter().sorted().dedup().collect_vec();
        let labels = classes.iter().map(|&class| classifier.labels()[class].clone()).collect();
        Ok(Self(Some(Arc::new((classes, labels)))))
    }

    /// Nothing if all are allowed.
    pub fn labels(&self) -> Option<&[String]> {
        self.0.as_deref().map(|(_, labels)| &labels[..])
    }

    /// The classifier's own index for one among those that are allowed.
    pub fn class(&self, index: usize) -> usize {
        self.0.as_deref().map_or(index, |(classes, _)| classes[index])
    }

    /// From a value for each class, those of the classes that are allowed.
    pub fn narrow<'a>(&self, values: &'a mut [f64]) -> &'a mut [f64] {
        let Some((classes, _)) = self.0.as_deref() else { return values };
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
                let listed = known.iter().take(MAX_LISTED).map(|label| format!("{label:?}")).join(", ");
                let more = known.len().checked_sub(MAX_LISTED + 1).map(|more| format!(" and {} more", more + 1));
                Error::settings(format_args!(
                    "the classifier has no label {label:?}; it has {listed}{}",
                    more.unwrap_or_default()
                ))
            })
        };
        labels.into_iter().map(class).collect()
    }
}
