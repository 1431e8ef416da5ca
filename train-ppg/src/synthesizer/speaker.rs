//! The target voice: which speaker, which rows, and how high it is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use auricle_corpus::{Dataset, Part, Table};
use auricle_nets::ppg::Prosody;
use auricle_signal::pitch::median_hz;
use auricle_stage::usage;
use auricle_trainer::spread;

/// How many utterances give the voice's median pitch.
const PITCH_UTTERANCES: usize = 48;

/// How many speakers an error offers.
const OFFERED_SPEAKERS: usize = 10;

pub struct TargetSpeaker {
    pub name: String,
    /// Its rows in [`Part::Train`].
    pub train: Vec<usize>,
    /// The part that has its validation rows, and those rows.
    pub valid: (Part, Vec<usize>),
    pub minutes: f64,
}

fn rows_of(table: &Table, speaker: &str) -> Vec<usize> {
    (0..table.len()).filter(|&row| table.entry(row).speaker == speaker).collect()
}

impl TargetSpeaker {
    /// The `wanted` speaker, or else the one with the most speech; one with transcripts comes before all without.
    pub fn choose(dataset: &Dataset, wanted: Option<&str>) -> Result<Self> {
        let (table, dir) = (dataset.table(Part::Train), dataset.dir().display());
        let mut totals = BTreeMap::new();
        for (row, entry) in table.entries().enumerate() {
            totals.entry(entry.speaker).or_insert((row, 0)).1 += entry.length_samples;
        }
        let mut ranked: Vec<_> = totals.into_iter().collect();
        ranked.sort_by_key(|&(_, (_, samples))| Reverse(samples));
        let largest = ranked.first().with_context(|| format!("{dir} has no speech to train on"))?;
        let &(speaker, _) = match wanted {
            Some(wanted) => ranked.iter().find(|(speaker, _)| *speaker == wanted).ok_or_else(|| {
                let offered: Vec<_> = ranked.iter().take(OFFERED_SPEAKERS).map(|(speaker, _)| *speaker).collect();
                usage(format!(
                    "{wanted:?} is not a training speaker of {dir}. Those with the most speech are {}.",
                    offered.join(", ")
                ))
            })?,
            None => {
                let transcribed = |row| table.read(row).is_ok_and(|first| first.text.is_some());
                ranked.iter().find(|(_, (first_row, _))| transcribed(*first_row)).unwrap_or(largest)
            }
        };
        let (mut train, mut valid) =
            (rows_of(table, speaker), (Part::Aside, rows_of(dataset.table(Part::Aside), speaker)));
        // A speaker with few utterances keeps none aside.
        if valid.1.is_empty() {
            ensure!(train.len() > 1, "{dir} has one utterance of {speaker:?}; a voice needs another to validate on");
            valid = (Part::Train, train.split_off(train.len() - 1));
        }
        let samples: usize = train.iter().map(|&row| table.entry(row).length_samples).sum();
        let minutes = samples as f64 / f64::from(dataset.sample_rate()) / 60.0;
        Ok(Self { name: speaker.into(), train, valid, minutes })
    }

    pub fn median_pitch_hz(&self, table: &Table, prosody: &Prosody) -> Result<f32> {
        let mut track = Vec::new();
        for &row in spread(&self.train, PITCH_UTTERANCES) {
            track.extend(prosody.pitch_hz(&table.read(row)?.samples));
        }
        median_hz(&track).with_context(|| {
            format!("the speech of {:?} has no pitch. Choose another speaker, or set input.prosody=false.", self.name)
        })
    }
}
