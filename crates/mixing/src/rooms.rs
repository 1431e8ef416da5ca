//! The rooms that examples are spoken in.

use anyhow::Result;
use auricle_corpus::Table;
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::room::Room;
use auricle_signal::speed;

use crate::MixSettings;

/// Of the rooms, where the dataset has measured ones. Simulation fills the gaps between them.
const MEASURED_SHARE: f32 = 0.7;
/// A measured room is made this much larger or smaller, so that a hundred responses don't repeat.
const SIZE_CHANGE: f32 = 0.15;

/// A room for `room_share` of the calls: one of the `measured`, or a simulated one.
pub fn draw(rng: &mut Stream, settings: &MixSettings, measured: &Table, sample_rate: u32) -> Result<Option<Room>> {
    if !random::chance(rng, settings.room_share) {
        return Ok(None);
    }
    if !measured.is_empty() && random::chance(rng, MEASURED_SHARE) {
        let response = measured.read(rng.random_range(0..measured.len()))?;
        let ratio = 1.0 + random::between(rng, [-SIZE_CHANGE, SIZE_CHANGE]);
        return Ok(Some(Room::measured(&speed::change(&response.samples, ratio), sample_rate)));
    }
    let rt60_s = random::between(rng, settings.rt60_s);
    let direct_db = random::between(rng, [-2.0, 12.0]);
    Ok(Some(Room::simulate(rng, sample_rate, rt60_s, direct_db)))
}
