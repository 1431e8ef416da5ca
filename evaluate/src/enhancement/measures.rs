//! Computing the chosen metrics for one output.

use std::cell::LazyCell;

use anyhow::Result;
use auricle_metrics::bootstrap::Share;
use auricle_metrics::{self as metrics, Error};
use auricle_nets::dnsmos::Dnsmos;

use super::catalogue::{DNSMOS, HIGH_SDR, WER, WIDE_BAND_RATE};
use crate::metric::Metric;
use crate::recognizer::{Recognizer, words};
use crate::scores::{HEARD_COLUMN, Outcome, Problem};

/// Computes the chosen metrics that compare waveforms. Work that several share is done once, and only if needed.
pub(super) fn measure(chosen: &[Metric], clean: &[f32], estimate: &[f32], rate: u32, outcome: &mut Outcome) {
    let wide = LazyCell::new(|| metrics::pesq_wb(clean, estimate, rate));
    let narrow = LazyCell::new(|| metrics::pesq_nb(clean, estimate, rate));
    let intelligibility = LazyCell::new(|| metrics::intelligibility(clean, estimate, rate));
    let composite = LazyCell::new(|| {
        let pesq = if rate >= WIDE_BAND_RATE { wide.clone() } else { narrow.clone() };
        metrics::composite(clean, estimate, rate, pesq?)
    });
    let mut failures: Vec<(Error, Vec<&str>)> = Vec::new();
    for metric in chosen {
        let score = match metric.key {
            "pesq_wb" => wide.clone(),
            "pesq_nb" => narrow.clone(),
            "stoi" => intelligibility.clone().map(|both| both.stoi),
            "estoi" => intelligibility.clone().map(|both| both.estoi),
            "si_sdr" => metrics::si_sdr(clean, estimate),
            HIGH_SDR => metrics::high_sdr(clean, estimate, rate),
            "seg_snr" => metrics::segmental_snr(clean, estimate, rate),
            "lsd" => metrics::log_spectral_distance(clean, estimate, rate),
            "csig" => composite.clone().map(|ratings| ratings.csig),
            "cbak" => composite.clone().map(|ratings| ratings.cbak),
            "covl" => composite.clone().map(|ratings| ratings.covl),
            _ => continue,
        };
        match score {
            Ok(score) => outcome.set(metric.key, score),
            Err(error) => match failures.iter_mut().find(|(known, _)| *known == error) {
                Some((_, keys)) => keys.push(metric.key),
                None => failures.push((error, vec![metric.key])),
            },
        }
    }
    outcome.problems.extend(failures.iter().map(|(error, keys)| Problem::of_metrics(&keys.join(", "), error)));
}

pub(super) fn ratings(dnsmos: &Dnsmos, estimate: &[f32], rate: u32, outcome: &mut Outcome) {
    let Some(ratings) = dnsmos.rate(&metrics::resample_as_librosa(estimate, rate, Dnsmos::RATE_HZ)) else { return };
    for (key, rating) in DNSMOS.into_iter().zip([ratings.overall, ratings.speech, ratings.background]) {
        outcome.set(key, rating);
    }
}

pub(super) fn word_errors(
    recognizer: &Recognizer,
    transcript: Option<&str>,
    estimate: &[f32],
    rate: u32,
    outcome: &mut Outcome,
) -> Result<()> {
    let Some(transcript) = transcript else {
        outcome.problems.push(Problem::left_out("no-transcript", "no wer: there is no transcript"));
        return Ok(());
    };
    if let Some(problem) = Problem::of_transcript(transcript, estimate.len(), rate) {
        outcome.problems.push(problem);
        return Ok(());
    }
    let heard = recognizer.transcribe(estimate, rate)?;
    let edits = metrics::edit_distance(&words(transcript), &words(&heard));
    outcome.set(WER, Share { sum: edits.errors() as f64, count: edits.reference_tokens as f64 });
    outcome.count([
        ("words", edits.reference_tokens),
        ("words_substituted", edits.substitutions),
        ("words_inserted", edits.insertions),
        ("words_deleted", edits.deletions),
    ]);
    outcome.details.insert(HEARD_COLUMN.to_owned(), heard);
    Ok(())
}
