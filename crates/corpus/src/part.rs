//! The parts of a dataset, and where their shards lie.

use serde::{Deserialize, Serialize};

/// A set of rows with one use. Every row of a dataset is in exactly one part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Speech to train on.
    Train,
    /// The few utterances that each training speaker keeps back.
    Aside,
    /// Validation speech, with its fixed mixtures.
    Valid,
    /// Test speech, with its fixed mixtures.
    Test,
    /// Held-out speech beyond the caps on the size of `Valid` and `Test`.
    Spare,
    /// Noise to train on.
    Noise,
    /// The noise of the validation mixtures.
    ValidNoise,
    /// The noise of the test mixtures.
    TestNoise,
    /// Responses of rooms to train in.
    Room,
    /// Those to validate in.
    ValidRoom,
    /// Those that are kept for tests.
    TestRoom,
}

/// What a row holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sound {
    /// Speech, or a pair.
    #[default]
    Speech,
    /// Noise.
    Noise,
    /// A room's impulse response.
    Room,
}

impl Sound {
    /// Its parts for training, validation and tests.
    pub fn parts(self) -> [Part; 3] {
        match self {
            Self::Speech => [Part::Train, Part::Valid, Part::Test],
            Self::Noise => [Part::Noise, Part::ValidNoise, Part::TestNoise],
            Self::Room => [Part::Room, Part::ValidRoom, Part::TestRoom],
        }
    }
}

impl Part {
    /// Every part, in the order of declaration.
    pub const ALL: [Self; 11] = [
        Self::Train,
        Self::Aside,
        Self::Valid,
        Self::Test,
        Self::Spare,
        Self::Noise,
        Self::ValidNoise,
        Self::TestNoise,
        Self::Room,
        Self::ValidRoom,
        Self::TestRoom,
    ];

    /// The folder of the part's shards, and the start of their names.
    pub fn location(self) -> (&'static str, &'static str) {
        match self {
            Self::Train => ("train", "train"),
            Self::Aside => ("train", "aside"),
            Self::Valid => ("valid", "valid"),
            Self::Test => ("test", "test"),
            Self::Spare => ("spare", "spare"),
            Self::Noise => ("noise", "noise"),
            Self::ValidNoise => ("noise", "valid-noise"),
            Self::TestNoise => ("noise", "test-noise"),
            Self::Room => ("rooms", "room"),
            Self::ValidRoom => ("rooms", "valid-room"),
            Self::TestRoom => ("rooms", "test-room"),
        }
    }

    /// The part's name in messages.
    pub fn name(self) -> &'static str {
        self.location().1
    }

    /// What its rows hold.
    pub fn sound(self) -> Sound {
        match self {
            Self::Train | Self::Aside | Self::Valid | Self::Test | Self::Spare => Sound::Speech,
            Self::Noise | Self::ValidNoise | Self::TestNoise => Sound::Noise,
            Self::Room | Self::ValidRoom | Self::TestRoom => Sound::Room,
        }
    }
}
