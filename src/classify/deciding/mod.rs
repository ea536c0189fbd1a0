//! Decisions that look at several documents together. None is made unless it is asked for.

mod pooling;
mod shares;

pub(crate) use self::pooling::AuthorPools;
pub use self::pooling::Pool;
pub use self::shares::{Shares, match_shares};
use super::{Prediction, Predictor};
use crate::corpus::Batches;
use crate::error::{Result, ensure};
use crate::text::{label_key, tidy_label};

/// How the documents of a corpus bear on each other's labels. By default they do not.
#[derive(Clone, Debug, Default)]
pub struct CorpusRules {
    /// Gives one decision for each author, from a [`Pool`] of their documents. Every document must have an author.
    pub by_author: bool,
    /// Makes the labels [match](match_shares) these shares.
    pub shares: Option<Shares>,
}

impl CorpusRules {
    /// Whether every prediction stands by itself, so that [`Predictor::predict_corpus`] can give them in flat memory.
    pub fn are_empty(&self) -> bool {
        !self.by_author && self.shares.is_none()
    }
}

/// The prediction for a document or an author.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The document's [id](crate::corpus::Batch::id), or the author's name.
    pub id: String,
    /// With the rules applied.
    pub prediction: Prediction,
}

impl Predictor<'_> {
    /// Classifies a whole corpus under these rules, on the threads of the current rayon pool. The decisions come in
    /// order of appearance, and take memory for a probability per class each.
    pub fn decide_corpus(&self, corpus: impl Batches, rules: &CorpusRules) -> Result<Vec<Decision>> {
        if !rules.are_empty() {
            self.classifier.check_single_label(if rules.by_author { "by_author" } else { "expect_shares" })?;
        }
        let shares = rules.shares.as_ref().map(|shares| shares.of(self.labels())).transpose()?;
        let (ids, mut predictions) = if rules.by_author { self.by_author(corpus)? } else { self.by_document(corpus)? };
        if let Some(shares) = shares {
            match_shares(&mut predictions, &shares);
        }
        Ok(ids.into_iter().zip(predictions).map(|(id, prediction)| Decision { id, prediction }).collect())
    }

    fn by_document(&self, corpus: impl Batches) -> Result<(Vec<String>, Vec<Prediction>)> {
        let mut all_ids = Vec::new();
        let mut all_predictions = Vec::new();
        self.predict_corpus(
            corpus,
            |batch, predictions| {
                let ids: Vec<_> = batch.documents().map(|document| batch.id(&document).to_string()).collect();
                Ok((ids, predictions))
            },
            |(ids, predictions)| {
                all_ids.extend(ids);
                all_predictions.extend(predictions);
                Ok(())
            },
        )?;
        Ok((all_ids, all_predictions))
    }

    fn by_author(&self, corpus: impl Batches) -> Result<(Vec<String>, Vec<Prediction>)> {
        let mut authors = AuthorPools::new();
        self.predict_corpus(
            corpus,
            |batch, predictions| Ok((batch.clone(), predictions)),
            |(batch, predictions)| {
                for (document, prediction) in batch.documents().zip(predictions) {
                    ensure!(
                        !tidy_label(document.author).is_empty(),
                        batch
                            .fault(&document, "the document has no author")
                            .with_advice("name its column with `author`")
                    );
                    authors.add(label_key(document.author), || tidy_label(document.author).into_owned(), &prediction);
                }
                Ok(())
            },
        )?;
        Ok(authors.verdicts(self.log_prior()))
    }
}
