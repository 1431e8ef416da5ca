//! The lists of layers that the families use unless a recipe states its own.

use super::{LayerConfig, across_bands, band_bias, bands, contrast, dense, direct, lstm, norm, relu, residual};

const RELU: LayerConfig = LayerConfig::Relu(relu::Config {});

/// `count` LSTMs of `width` channels, then a dense layer to `outputs`.
pub fn plain_lstms(width: u32, count: usize, outputs: u32) -> Vec<LayerConfig> {
    let mut layers = vec![LayerConfig::Lstm(lstm::Config { width }); count];
    layers.push(dense(outputs));
    layers
}

/// A dense layer to `width` channels, `count` LSTMs that are each a normalised skip, and a dense layer to `outputs`.
pub fn residual_lstms(width: u32, count: usize, outputs: u32) -> Vec<LayerConfig> {
    [vec![dense(width), RELU], vec![lstm_block(width); count], vec![dense(outputs)]].concat()
}

/// From `points` levels to as many logits. Each of `bands` bands goes through `count` blocks of `width` channels,
/// each block an exchange between the bands and then an LSTM.
pub fn band_lstms(width: u32, count: usize, bands: u32, points: u32, contrast_frames: f32) -> Vec<LayerConfig> {
    let layers = vec![in_bands(bands, 2, band_blocks(width, count, bands, points))];
    vec![contrast(contrast_frames), LayerConfig::Direct(direct::Config { layers })]
}

/// What one band of [`band_lstms`] goes through, to its share of the `points`.
pub fn band_blocks(width: u32, count: usize, bands: u32, points: u32) -> Vec<LayerConfig> {
    let exchange = vec![dense((width * bands).div_ceil(6)), RELU, dense(width * bands)];
    let exchange = skip(vec![LayerConfig::AcrossBands(across_bands::Config { layers: exchange })]);
    let mut layers = vec![dense(width), LayerConfig::BandBias(band_bias::Config {}), RELU];
    layers.extend(std::iter::repeat_n([exchange, lstm_block(width)], count).flatten());
    layers.extend([dense(width), RELU, dense(points / bands)]);
    layers
}

/// The input beside its distance from its mean over about this many frames.
pub fn contrast(frames: f32) -> LayerConfig {
    LayerConfig::Contrast(contrast::Config { frames })
}

/// `layers` on each of `count` bands of an input that has `planes` planes.
pub fn in_bands(count: u32, planes: u32, layers: Vec<LayerConfig>) -> LayerConfig {
    LayerConfig::Bands(bands::Config { count, planes, layers })
}

fn dense(width: u32) -> LayerConfig {
    LayerConfig::Dense(dense::Config { width })
}

fn skip(layers: Vec<LayerConfig>) -> LayerConfig {
    LayerConfig::Residual(residual::Config { layers })
}

fn lstm_block(width: u32) -> LayerConfig {
    skip(vec![LayerConfig::Norm(norm::Config {}), LayerConfig::Lstm(lstm::Config { width })])
}
