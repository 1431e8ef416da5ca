//! The log-likelihood ratio of two frames' linear predictors (Quackenbush, Barnwell and Clements, 1988).

use crate::frames::dot;

/// How much worse the estimate's predictor fits the clean frame than the clean frame's own.
///
/// Digital silence in the clean frame has no spectral envelope to compare with, and gives `None`.
pub(crate) fn log_likelihood_ratio(clean: &[f64], estimate: &[f64], order: usize) -> Option<f64> {
    let lags = autocorrelation(clean, order);
    let own = residual_energy(&predictor(&lags), &lags);
    let other = residual_energy(&predictor(&autocorrelation(estimate, order)), &lags);
    (own > 0.0 && other > 0.0).then(|| (other / own).ln())
}

fn autocorrelation(frame: &[f64], order: usize) -> Vec<f64> {
    (0..=order).map(|lag| dot(frame, &frame[lag..])).collect()
}

/// The prediction-error filter, by the Levinson-Durbin recursion. Silence gets the filter of a flat spectrum.
fn predictor(lags: &[f64]) -> Vec<f64> {
    let mut filter = vec![1.0];
    let mut error = lags[0];
    while filter.len() < lags.len() && error > 0.0 {
        let order = filter.len();
        let reflection = -filter.iter().enumerate().map(|(k, tap)| tap * lags[order - k]).sum::<f64>() / error;
        filter.push(0.0);
        filter = filter.iter().zip(filter.iter().rev()).map(|(tap, mirror)| tap + reflection * mirror).collect();
        error *= 1.0 - reflection * reflection;
    }
    filter
}

fn residual_energy(filter: &[f64], lags: &[f64]) -> f64 {
    let term = |lag: usize| lags[lag] * dot(filter, &filter[lag..]);
    term(0) + 2.0 * (1..filter.len()).map(term).sum::<f64>()
}
