//! One prediction for each author of a test set.

use crate::classify::{AuthorPools, Dataset, Prediction, Predictor};
use crate::error::{Error, Result, ensure};

/// Each with the index of the author's first document, in that order.
pub(super) fn predict_by_author(predictor: &Predictor, test: &Dataset) -> Result<(Vec<usize>, Vec<Prediction>)> {
    let mut authors = AuthorPools::new();
    predictor.predict_corpus(
        test.batches(),
        |batch, predictions| Ok((batch.clone(), predictions)),
        |(batch, predictions)| {
            for (document, prediction) in batch.documents().zip(predictions) {
                let index = document.line as usize;
                let metadata = &test.metadata[index];
                let fault = |what| Error::input(format_args!("the document {} {what}", document.id));
                ensure!(metadata.author != 0, fault("has no author").with_advice("name its column with `author`"));
                let first = authors.add(metadata.author, || index, &prediction);
                ensure!(
                    test.metadata[*first].class == metadata.class,
                    fault("has another label than its author's first")
                        .with_advice("`by_author` needs one label for each author")
                );
            }
            Ok(())
        },
    )?;
    Ok(authors.verdicts(predictor.log_prior()))
}
