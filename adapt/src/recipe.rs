//! The recipe for the later stages: what was measured, under the defaults of adapting, under the user's own recipe.

use std::path::Path;

use anyhow::Result;
use auricle_stage::{text, usage};
use toml::{Table, Value};

use crate::place::Place;

const DEFAULTS: &str = include_str!("../../recipes/adapt.toml");

/// How far training goes beyond the levels that were measured, and beyond the SNRs.
const LEVEL_MARGIN_DB: f32 = 6.0;
const SNR_MARGINS_DB: [f32; 2] = [6.0, 4.0];

/// The defaults of adapting, with the keys of the user's recipe.
pub fn read(users: Option<&Path>) -> Result<Table> {
    let mut recipe = DEFAULTS.parse()?;
    if let Some(path) = users {
        let parsed = text::read(path).and_then(|text| Ok(text.parse()?));
        overlay(&mut recipe, parsed.map_err(|error| usage(format!("{}: {error:#}", path.display())))?);
    }
    Ok(recipe)
}

/// `given` as TOML, with what it leaves unsaid of the place.
pub fn for_place(given: Table, place: &Place) -> Result<String> {
    let [quiet, loud] = place.level_db;
    let level_db = [quiet - LEVEL_MARGIN_DB, loud + LEVEL_MARGIN_DB].map(|db| db.clamp(-70.0, -10.0));
    let [low, high] = place.snr_db;
    let snr_db = [low - SNR_MARGINS_DB[0], high + SNR_MARGINS_DB[1]].map(|db| db.clamp(-10.0, 45.0));
    let mixing = format!("{{ level_db = {level_db:?}, snr_db = {snr_db:?} }}");
    let mut recipe =
        format!("featurize.sample_rate = {}\ngan.mix = {mixing}\nvad.scenes = {mixing}", place.rate_hz()).parse()?;
    overlay(&mut recipe, given);
    Ok(toml::to_string(&recipe)?)
}

fn overlay(under: &mut Table, over: Table) {
    for (key, value) in over {
        // Recipes take their keys in any case.
        let key = key.to_lowercase();
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => overlay(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_keys_win_and_the_rest_come_from_the_place() {
        let mut given = read(None).unwrap();
        overlay(&mut given, "[GAN]\nsteps = 7\nmix.snr_db = [1, 2]".parse().unwrap());
        let place =
            Place { band_hz: [300.0, 3400.0], level_db: [-30.0, -12.0], snr_db: [5.0, 15.0], median_snr_db: 9.0 };
        let recipe: Table = for_place(given, &place).unwrap().parse().unwrap();
        assert_eq!(recipe["featurize"]["sample_rate"].as_integer(), Some(16_000));
        assert_eq!(recipe["gan"]["steps"].as_integer(), Some(7));
        assert_eq!(recipe["gan"]["mix"]["snr_db"].to_string(), "[1, 2]");
        assert_eq!(recipe["gan"]["mix"]["level_db"].to_string(), "[-36.0, -10.0]");
        assert_eq!(recipe["vad"]["scenes"]["snr_db"].to_string(), "[-1.0, 19.0]");
    }
}
