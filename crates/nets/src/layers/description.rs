//! Layers as `model.json` states them, and the arrangements that the families use.

use serde::{Deserialize, Serialize};

/// One layer of a description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LayerConfig {
    /// A matrix and a bias on each frame.
    Dense {
        /// Output channels.
        width: u32,
    },
    /// A forward LSTM.
    Lstm {
        /// Hidden and output channels.
        width: u32,
    },
    /// Layer normalisation of each frame.
    Norm,
    /// The rectifier.
    Relu,
    /// The input plus what `layers` make of it; they must end at the input's width.
    Residual {
        /// The branch.
        layers: Vec<LayerConfig>,
    },
    /// The input, and after it a second plane: twice its distance from its own exponentially decaying mean.
    Contrast {
        /// The mean's time constant.
        frames: f32,
    },
    /// What `layers` make of the input, plus a learned multiple of each of its planes of that width, channel by channel.
    Direct {
        /// The branch.
        layers: Vec<LayerConfig>,
    },
    /// Cuts the channels into equal bands, runs `layers` on each with the same weights, and joins the results. A band
    /// also sees half of each neighbour.
    Bands {
        /// The number of bands.
        count: u32,
        /// How many planes the input has side by side; each band gets its part of all.
        planes: u32,
        /// What each band goes through.
        layers: Vec<LayerConfig>,
    },
    /// Within `Bands`: a bias of each band's own, which tells the shared weights where they are.
    BandBias,
    /// Within `Bands`: `layers` on all bands side by side, with the result shared out among them again.
    AcrossBands {
        /// The branch.
        layers: Vec<LayerConfig>,
    },
}

impl LayerConfig {
    /// A dense layer to `width` channels with its rectifier, then `count` LSTMs, each a normalised residual branch.
    pub fn residual_lstms(width: u32, count: usize) -> Vec<Self> {
        let block = Self::Residual { layers: vec![Self::Norm, Self::Lstm { width }] };
        [vec![Self::Dense { width }, Self::Relu], vec![block; count]].concat()
    }

    /// From `points` levels to as many logits. Each of `bands` bands goes through `count` blocks of `width` channels,
    /// each block an exchange between the bands and then an LSTM.
    pub fn band_lstms(width: u32, count: usize, bands: u32, points: u32, contrast_frames: f32) -> Vec<Self> {
        let exchange =
            vec![Self::Dense { width: (width * bands).div_ceil(6) }, Self::Relu, Self::Dense { width: width * bands }];
        let block = [vec![Self::AcrossBands { layers: exchange }], vec![Self::Norm, Self::Lstm { width }]]
            .map(|layers| Self::Residual { layers });
        let mut layers = vec![Self::Dense { width }, Self::BandBias, Self::Relu];
        layers.extend(std::iter::repeat_n(block, count).flatten());
        layers.extend([Self::Dense { width }, Self::Relu, Self::Dense { width: points / bands }]);
        vec![
            Self::Contrast { frames: contrast_frames },
            Self::Direct { layers: vec![Self::Bands { count: bands, planes: 2, layers }] },
        ]
    }
}
