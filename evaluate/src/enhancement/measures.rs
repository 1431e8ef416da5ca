//! The metrics of enhanced speech: which there are, and computing those that were chosen.

use std::cell::LazyCell;

use anyhow::Result;
use auricle_metrics::bootstrap::Share;
use auricle_metrics::{self as metrics, Error};
use auricle_stage::usage;

use crate::metric::Metric;
use crate::metric::Unit::{Decibels, Fraction, Score};
use crate::recognizer::{Recognizer, words};
use crate::scores::{HEARD_COLUMN, Outcome, Problem};

pub(super) const WER: &str = "wer";
const PESQ_CODE: &str = "pesq 0.2, the Rust crate";
const WIDE_BAND_RATE: u32 = 16_000;
const BUILT_ON_PESQ: [&str; 5] = ["pesq_wb", "pesq_nb", "csig", "cbak", "covl"];

fn catalogue(rate: u32) -> Vec<Metric> {
    let wide = rate >= WIDE_BAND_RATE;
    let narrow_band = if wide {
        "ITU-T P.862 narrow band at 16 kHz, mapped to MOS-LQO by P.862.1"
    } else {
        "ITU-T P.862 narrow band at 8 kHz, mapped to MOS-LQO by P.862.1"
    };
    let composite = if wide {
        "Hu and Loizou 2008, at 16 kHz with wide-band PESQ, limited to 1 to 5"
    } else {
        "Hu and Loizou 2008, at 8 kHz with raw narrow-band PESQ, limited to 1 to 5"
    };
    let headlines = [if wide { "pesq_wb" } else { "pesq_nb" }, "stoi", "si_sdr", WER];
    [
        ("pesq_wb", "PESQ-wb", Score, "ITU-T P.862.2 wide band MOS-LQO at 16 kHz, before Corrigendum 2"),
        ("stoi", "STOI", Score, "Taal et al. 2011"),
        ("estoi", "eSTOI", Score, "extended STOI, Jensen and Taal 2016"),
        ("si_sdr", "SI-SDR", Decibels, "Le Roux et al. 2019, with the means removed, limited to 150 dB either way"),
        ("pesq_nb", "PESQ-nb", Score, narrow_band),
        ("seg_snr", "Segmental SNR", Decibels, "30 ms Hann frames, 75% overlap, each limited to -10 to 35 dB"),
        (
            "lsd",
            "Log-spectral distance",
            Decibels,
            "RMS over bins, mean over 30 ms frames, floored 80 dB under the clean peak",
        ),
        ("csig", "CSIG", Score, composite),
        ("cbak", "CBAK", Score, composite),
        ("covl", "COVL", Score, composite),
        (
            WER,
            "WER",
            Fraction,
            "all word errors over all words; greedy CTC, no language model; case and punctuation ignored",
        ),
    ]
    .map(|(key, label, unit, variant)| {
        let mut metric = Metric::own(key, label, unit, Some(!["lsd", WER].contains(&key)), variant);
        if key.starts_with("pesq") {
            metric.implementation = PESQ_CODE.to_owned();
        }
        Metric { headline: headlines.contains(&key), ..metric }
    })
    .into()
}

/// The metrics that are `asked` for, or with none all that this build has at this rate.
pub(super) fn choose(asked: &[String], rate: u32) -> Result<Vec<Metric>> {
    let obstacle = |key: &str| match key {
        _ if BUILT_ON_PESQ.contains(&key) && !metrics::PESQ_AVAILABLE => {
            Some("needs PESQ, which this build leaves out")
        }
        "pesq_wb" if rate < WIDE_BAND_RATE => Some("needs a sample rate of at least 16 kHz"),
        _ => None,
    };
    let mut chosen = catalogue(rate);
    for key in asked {
        if chosen.iter().all(|metric| metric.key != key) {
            let keys: Vec<&str> = chosen.iter().map(|metric| metric.key).collect();
            return Err(usage(format!("there is no metric `{key}`; choose from {}", keys.join(", "))));
        }
        if let Some(obstacle) = obstacle(key) {
            return Err(usage(format!("the metric {key} {obstacle}")));
        }
    }
    chosen.retain(|metric| {
        obstacle(metric.key).is_none() && (asked.is_empty() || asked.iter().any(|key| key == metric.key))
    });
    Ok(chosen)
}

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
