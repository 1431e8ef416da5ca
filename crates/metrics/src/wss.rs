//! The weighted spectral slope distance (Klatt, 1982), as Hu and Loizou's composite measures were fitted with it.

use crate::frames::{PowerSpectrum, dot};

const BANDS: usize = 25;
/// Each band's centre lies one bandwidth above the centre below it.
const BANDWIDTHS_HZ: [f64; BANDS] = [
    70.0, 70.0, 70.0, 70.0, 70.0, 70.0, 70.0, 77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823,
    168.154, 183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136,
];
const LOWEST_CENTRE_HZ: f64 = 50.0;
/// Klatt's constants: how quickly a band loses weight below the frame's highest level, and below its nearest peak.
const GLOBAL_PEAK_DB: f64 = 20.0;
const LOCAL_PEAK_DB: f64 = 1.0;

pub(crate) struct SpectralSlope {
    spectrum: PowerSpectrum,
    /// Each critical band's first bin and its gains from there on.
    filters: Vec<(usize, Vec<f64>)>,
}

impl SpectralSlope {
    pub(crate) fn new(frame_samples: usize, rate: u32) -> Self {
        let fft_size = (2 * frame_samples).next_power_of_two();
        let bins_per_hz = fft_size as f64 / f64::from(rate);
        let least_gain = (-30.0f64 / (2.0 * 2.303)).exp();
        let mut centre_hz = LOWEST_CENTRE_HZ;
        let mut filters = Vec::new();
        for width_hz in BANDWIDTHS_HZ {
            let centre = (centre_hz * bins_per_hz).floor();
            let gain = |bin: usize| {
                (-11.0 * ((bin as f64 - centre) / (width_hz * bins_per_hz)).powi(2)).exp() * BANDWIDTHS_HZ[0] / width_hz
            };
            let bins: Vec<usize> = (0..fft_size / 2).filter(|&bin| gain(bin) > least_gain).collect();
            filters.push((bins[0], bins.iter().map(|&bin| gain(bin)).collect()));
            centre_hz += width_hz;
        }
        Self { spectrum: PowerSpectrum::new(fft_size), filters }
    }

    pub(crate) fn distance(&mut self, clean: &[f64], estimate: &[f64]) -> f64 {
        let (clean, estimate) = (self.levels_db(clean), self.levels_db(estimate));
        let (mut sum, mut total_weight) = (0.0, 0.0);
        for band in 0..BANDS - 1 {
            let weight = weight(&clean, band) + weight(&estimate, band);
            sum += weight * ((clean[band + 1] - clean[band]) - (estimate[band + 1] - estimate[band])).powi(2);
            total_weight += weight;
        }
        sum / total_weight
    }

    fn levels_db(&mut self, frame: &[f64]) -> [f64; BANDS] {
        let power = self.spectrum.of(frame);
        std::array::from_fn(|band| {
            let (first, gains) = &self.filters[band];
            10.0 * dot(gains, &power[*first..]).max(1e-10).log10()
        })
    }
}

fn weight(levels_db: &[f64; BANDS], band: usize) -> f64 {
    let rises = |band: &usize| levels_db[band + 1] > levels_db[*band];
    // Going up, the published measure stops one band short of the peak. Its regression weights depend on that.
    let peak = if rises(&band) {
        (band..BANDS - 1).take_while(rises).last()
    } else {
        (0..=band).rev().take_while(|band| !rises(band)).last()
    };
    let highest = levels_db.iter().copied().fold(f64::MIN, f64::max);
    let level = levels_db[band];
    GLOBAL_PEAK_DB / (GLOBAL_PEAK_DB + highest - level) * LOCAL_PEAK_DB
        / (LOCAL_PEAK_DB + levels_db[peak.unwrap_or(band)] - level)
}
