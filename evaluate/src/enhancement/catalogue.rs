//! The metrics of enhanced speech, and which of them apply.

use anyhow::Result;
use auricle_metrics as metrics;
use auricle_stage::usage;

use crate::metric::Metric;
use crate::metric::Unit::{Decibels, Fraction, Score};

pub(super) const WER: &str = "wer";
pub(super) const HIGH_SDR: &str = "high_sdr";
pub(super) const SPEECH_LOST: &str = "speech_lost";
pub(super) const DNSMOS_OVERALL: &str = "dnsmos_ovrl";
pub(super) const DNSMOS: [&str; 3] = [DNSMOS_OVERALL, "dnsmos_sig", "dnsmos_bak"];
const PESQ_CODE: &str = "pesq 0.2, the Rust crate";
pub(super) const WIDE_BAND_RATE: u32 = 16_000;
const BUILT_ON_PESQ: [&str; 5] = ["pesq_wb", "pesq_nb", "csig", "cbak", "covl"];

fn catalogue(rate: u32, has_references: bool) -> Vec<Metric> {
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
    let headlines: &[&str] = if has_references {
        &[if wide { "pesq_wb" } else { "pesq_nb" }, "stoi", "si_sdr", HIGH_SDR, WER]
    } else {
        &[DNSMOS_OVERALL, SPEECH_LOST, WER]
    };
    let dnsmos = "DNSMOS P.835, Reddy et al. 2022, at 16 kHz, on the windows that speechmos takes";
    [
        ("pesq_wb", "PESQ-wb", Score, "ITU-T P.862.2 wide band MOS-LQO at 16 kHz, before Corrigendum 2"),
        ("stoi", "STOI", Score, "Taal et al. 2011"),
        ("estoi", "eSTOI", Score, "extended STOI, Jensen and Taal 2016"),
        ("si_sdr", "SI-SDR", Decibels, "Le Roux et al. 2019, with the means removed, limited to 150 dB either way"),
        (HIGH_SDR, "SDR above 8 kHz", Decibels, "the signal-to-error ratio from 8 kHz up; deleting that band scores 0"),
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
        (DNSMOS[0], "DNSMOS overall", Score, dnsmos),
        (DNSMOS[1], "DNSMOS speech", Score, dnsmos),
        (DNSMOS[2], "DNSMOS background", Score, dnsmos),
        (
            SPEECH_LOST,
            "Speech lost",
            Fraction,
            "of the speech that the built-in detector hears, what is 20 dB down or unheard",
        ),
        (
            WER,
            "WER",
            Fraction,
            "all word errors over all words; greedy CTC, no language model; case and punctuation ignored",
        ),
    ]
    .map(|(key, label, unit, variant)| {
        let mut metric = Metric::own(key, label, unit, Some(!["lsd", SPEECH_LOST, WER].contains(&key)), variant);
        if key.starts_with("pesq") {
            metric.implementation = PESQ_CODE.to_owned();
        }
        Metric { headline: headlines.contains(&key), ..metric }
    })
    .into()
}

/// The metrics that are `asked` for, or with none all that apply.
pub(super) fn choose(asked: &[String], rate: u32, has_references: bool) -> Result<Vec<Metric>> {
    let obstacle = |key: &str| match key {
        _ if DNSMOS.contains(&key) || [SPEECH_LOST, WER].contains(&key) => None,
        _ if !has_references => Some("needs clean references; give them with --clean"),
        HIGH_SDR if rate <= WIDE_BAND_RATE => Some("needs a sample rate above 16 kHz"),
        _ if BUILT_ON_PESQ.contains(&key) && !metrics::PESQ_AVAILABLE => {
            Some("needs PESQ, which this build leaves out")
        }
        "pesq_wb" if rate < WIDE_BAND_RATE => Some("needs a sample rate of at least 16 kHz"),
        _ => None,
    };
    let mut chosen = catalogue(rate, has_references);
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
