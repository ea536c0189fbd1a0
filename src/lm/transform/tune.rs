//! The weights under which a mixture of models gives a text the highest likelihood, by expectation maximisation.

use itertools::Itertools;

use super::from_log10;
use crate::corpus::{Batch, Batches};
use crate::error::{Error, Result, ensure};
use crate::lm::{Model, Scorer};
use crate::parallel;
use crate::store::{Limits, Scratch, SpillBuffer, SpillWriter};

/// It stops when no weight moves by this much.
const TOLERANCE: f64 = 1e-6;
const MAX_ROUNDS: usize = 1000;

/// The weights that suit a text best, for [`Loader::mix`](crate::lm::Loader::mix). They sum to 1. The models must prepare
/// text alike. Words that none of them knows are left out, since they would speak for the one that knows least.
pub fn tune_weights(models: &[Model], corpus: impl Batches, limits: &Limits) -> Result<Vec<f64>> {
    ensure!(
        models.iter().map(Model::preprocessing).all_equal(),
        Error::settings("the models prepare their text differently, so they cannot be mixed")
    );
    let shares = shares_by_token(models, corpus, limits)?;
    ensure!(shares.bytes() > 0, Error::input("there is no text to tune the weights on"));
    let mut weights = vec![1.0 / models.len() as f64; models.len()];
    for _ in 0..MAX_ROUNDS {
        let next = reestimate(&weights, &shares)?;
        let has_settled = next.iter().zip(&weights).all(|(next, last)| (next - last).abs() < TOLERANCE);
        weights = next;
        if has_settled {
            break;
        }
    }
    Ok(weights)
}

/// By token and then model, its probability as a share of the sum for all models.
fn shares_by_token(models: &[Model], corpus: impl Batches, limits: &Limits) -> Result<SpillBuffer> {
    let mut shares = SpillWriter::<f32>::new(&Scratch::new(limits)?);
    let score = |scorers: &mut Vec<Scorer>, batch: Batch| {
        let by_model = scorers.iter_mut().map(|scorer| scorer.tokens_of_all(batch.texts())).collect_vec();
        let mut part = Vec::new();
        for index in 0..by_model.iter().map(|tokens| tokens.len()).min().unwrap_or(0) {
            let tokens = by_model.iter().map(|tokens| tokens[index]);
            let probabilities = tokens.map(|token| if token.is_oov() { 0.0 } else { from_log10(token.log10) });
            let total: f64 = probabilities.clone().sum();
            if total > 0.0 {
                part.extend(probabilities.map(|probability| (probability / total) as f32));
            }
        }
        Ok(part)
    };
    let keep = |part: Vec<f32>| {
        shares.extend(&part);
        Ok(())
    };
    parallel::in_order(corpus, &mut parallel::per_thread(|| models.iter().map(Model::scorer).collect()), score, keep)?;
    models.iter().try_for_each(Model::check)?;
    shares.finish()
}

/// Each model's mean part in the probability of a token.
fn reestimate(weights: &[f64], shares: &SpillBuffer) -> Result<Vec<f64>> {
    parallel::check_interrupt()?;
    let mut parts = vec![0.0; weights.len()];
    let mut token = vec![0.0_f32; weights.len()];
    let mut reader = shares.reader();
    while !reader.at_end() {
        reader.read_into(&mut token)?;
        let weighted = weights.iter().zip(&token).map(|(weight, &share)| weight * f64::from(share));
        let per_unit = weighted.clone().sum::<f64>().max(f64::MIN_POSITIVE).recip();
        parts.iter_mut().zip(weighted).for_each(|(part, weighted)| *part += weighted * per_unit);
    }
    let total: f64 = parts.iter().sum();
    Ok(parts.into_iter().map(|part| part / total).collect())
}
