//! How much better one model fits a document than another does (Moore and Lewis 2010).

use super::score::{Score, Token};
use super::scorer::Scorer;
use crate::error::{Error, Result, ensure};
use crate::lm::{Model, WordId};

/// One thread's means of scoring documents with a model, and against a second one.
///
/// A document's *difference* is its cross-entropy under the first less that under the second, in bits per token. So the
/// lower it is, the more the document is like the first model's text.
///
/// A smaller vocabulary makes `<unk>` likelier, which would favour text that a model does not know. So a token that a model
/// lacks gets the lower of the two scores, and one that both lack makes no difference.
pub struct DifferenceScorer<'a> {
    pub(crate) own: Scorer<'a>,
    other: Option<Scorer<'a>>,
    models: Vec<&'a Model>,
}

impl<'a> DifferenceScorer<'a> {
    /// The models must prepare text alike. Without a second one, no difference is a number.
    pub fn new(model: &'a Model, against: Option<&'a Model>) -> Result<Self> {
        if let Some(against) = against {
            ensure!(
                model.preprocessing() == against.preprocessing(),
                Error::settings("the two models prepare text differently, so their tokens cannot be compared")
                    .with_advice("build both with the same `unit`, `tokenise`, `lowercase`, `pieces` and `normalise`")
            );
            ensure!(
                !model.preprocessing().distinct,
                Error::settings("models of distinct symbols each score other tokens, so they cannot be compared")
            );
        }
        let models = [model].into_iter().chain(against).collect();
        Ok(Self { own: model.scorer(), other: against.map(Model::scorer), models })
    }

    /// Each document's score under the first model, and its difference. It fails as [`Model::check`] does.
    pub fn score_all(&mut self, documents: impl IntoIterator<Item: AsRef<[u8]>> + Clone) -> Result<Vec<(Score, f64)>> {
        let scores = match &mut self.other {
            None => self.own.score_all(documents).iter().map(|&score| (score, f64::NAN)).collect(),
            Some(other) => {
                let pairs = self.own.tokens_by_document(documents.clone()).zip(other.tokens_by_document(documents));
                pairs.map(|(own, other)| compare(own, other)).collect()
            }
        };
        self.models.iter().try_for_each(|model| model.check())?;
        Ok(scores)
    }
}

fn compare(own: &[Token], other: &[Token]) -> (Score, f64) {
    let mut score = Score::default();
    let mut loss = 0.0;
    for (own, other) in own.iter().zip(other).filter(|(own, _)| own.id != WordId::BEGIN) {
        score.add_token(own.id, own.log10);
        let lower = own.log10.min(other.log10);
        let fair = |token: &Token| f64::from(if token.is_oov() { lower } else { token.log10 });
        loss += fair(other) - fair(own);
    }
    (score, loss * std::f64::consts::LOG2_10 / score.tokens.max(1) as f64)
}
