//! The critic as the actor meets it.

use auricle_nets::mimic::Mimic;

use super::settings::MseShare;

/// A frozen critic, and the part that it takes in training.
pub struct Judge {
    pub mimic: Mimic,
    /// With none, it only scores validations.
    pub share: Option<MseShare>,
}
