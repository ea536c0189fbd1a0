//! One prediction for each author of a test set.

use foldhash::HashMap;

use crate::classify::{Dataset, Pool, Prediction, Predictor};
use crate::error::{Error, Result, ensure};

/// Each with the index of the author's first document, in that order.
pub(super) fn predict_by_author(predictor: &Predictor, test: &Dataset) -> Result<(Vec<usize>, Vec<Prediction>)> {
    let mut places = HashMap::default();
    let mut authors: Vec<(usize, Pool)> = Vec::new();
    predictor.predict_corpus(
        test.batches(),
        |batch, predictions| Ok((batch.clone(), predictions)),
        |(batch, predictions)| {
            for (document, prediction) in batch.documents().zip(predictions) {
                let index = document.line as usize;
                let metadata = &test.metadata[index];
                let fault = |what| Error::input(format_args!("the document {} {what}", document.id));
                ensure!(metadata.author != 0, fault("has no author").with_advice("name its column with `author`"));
                let place = *places.entry(metadata.author).or_insert(authors.len());
                if place == authors.len() {
                    authors.push((index, Pool::default()));
                }
                let (first, pool) = &mut authors[place];
                ensure!(
                    test.metadata[*first].class == metadata.class,
                    fault("has another label than its author's first")
                        .with_advice("`by_author` needs one label for each author")
                );
                pool.add(&prediction);
            }
            Ok(())
        },
    )?;
    Ok(authors.into_iter().map(|(first, pool)| (first, pool.verdict(predictor.log_prior()))).unzip())
}
