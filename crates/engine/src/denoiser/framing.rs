//! The window and the hop that last as long as a model's, at another sample rate.

use auricle_signal::stft::StftConfig;

/// How far a size may stray for the sake of a quick FFT. To the network, that is a shift of pitch by 9 cents.
const TOLERANCE: f64 = 0.005;
/// The factors that rustfft has vector code for.
const QUICK_FACTORS: [usize; 5] = [2, 3, 5, 7, 11];

pub fn at_rate(model: StftConfig, model_hz: u32, rate_hz: u32) -> StftConfig {
    if rate_hz == model_hz {
        return model;
    }
    let ratio = f64::from(rate_hz) / f64::from(model_hz);
    let (window_samples, hop_samples) = if model.window_samples.is_multiple_of(model.hop_samples) {
        // The overlapping windows then add up to a constant, as the model's do.
        let hop = quick_size(model.hop_samples as f64 * ratio);
        ((hop * (model.window_samples / model.hop_samples)).max(2), hop)
    } else {
        let window = 2 * quick_size(model.window_samples as f64 * ratio / 2.0);
        let hop = (model.hop_samples * window) as f64 / model.window_samples as f64;
        (window, (hop.round() as usize).clamp(1, window - 1))
    };
    StftConfig { fft_samples: window_samples, window_samples, hop_samples, ..model }
}

/// The nearest size with only quick factors, or else just the nearest.
fn quick_size(ideal: f64) -> usize {
    let distance = |size: &usize| (*size as f64 - ideal).abs();
    let near = (ideal * (1.0 - TOLERANCE)).ceil() as usize..=(ideal * (1.0 + TOLERANCE)) as usize;
    let nearest = near.filter(|size| is_quick(*size)).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.unwrap_or((ideal.round() as usize).max(1))
}

fn is_quick(mut size: usize) -> bool {
    for factor in QUICK_FACTORS {
        while size.is_multiple_of(factor) {
            size /= factor;
        }
    }
    size == 1
}

#[cfg(test)]
mod tests {
    use auricle_signal::stft::{Padding, Window};

    use super::*;

    fn sizes([window_samples, hop_samples]: [usize; 2], model_hz: u32, rate_hz: u32) -> [usize; 2] {
        let (window, padding) = (Window::SqrtHann, Padding::Zeros);
        let model = StftConfig { fft_samples: window_samples, window_samples, hop_samples, window, padding };
        let found = at_rate(model, model_hz, rate_hz);
        [found.window_samples, found.hop_samples]
    }

    #[test]
    fn the_usual_rates_get_quick_sizes_of_the_same_duration() {
        for (rate_hz, window) in [(8000, 256), (11_025, 352), (16_000, 512), (44_100, 1408), (96_000, 3072)] {
            assert_eq!(sizes([1536, 768], 48_000, rate_hz), [window, window / 2]);
            assert_eq!(sizes([1536, 384], 48_000, rate_hz), [window, window / 4]);
        }
        assert_eq!(sizes([320, 112], 16_000, 44_100), [882, 309]);
        assert_eq!(sizes([514, 257], 16_000, 16_000), [514, 257]);
    }

    #[test]
    fn the_smallest_sizes_are_still_a_transform() {
        for model in [[2, 1], [2, 2], [3, 2], [16, 4]] {
            let [window, hop] = sizes(model, 768_000, 1000);
            assert!([1, hop, window].is_sorted() && window >= 2, "{model:?}");
        }
    }
}
