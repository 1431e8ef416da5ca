//! `adapt harvest`: from noisy recordings to speech, noise and a recipe to train on, and recordings to judge by.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_audio::HeaderlessFlags;
use auricle_lists::Options;
use auricle_stage::{Identity, StageDir, atomic, say, usage};
use serde_json::json;

use crate::clips::Clips;
use crate::pieces::{PIECE_S, Source};
use crate::place::{Ears, Place, Sample};
use crate::remix::Remix;
use crate::{pauses, recipe};

const RECIPE_FILE: &str = "recipe.toml";

/// The most that is taken from each source. A short training sees no more.
const MOST_MINUTES: usize = 60;
/// What the place is measured on, and the rate at which its whole band shows.
const SURVEY_MINUTES: usize = 10;
const SURVEY_HZ: u32 = 48_000;

/// A verdict needs five pieces, and more than this many only make it slow.
const HELD_OUT_PIECES: std::ops::RangeInclusive<usize> = 5..=36;
const LEAST_AUDIO_S: f32 = 180.0;
const LEAST_SPEECH_S: f32 = 30.0;
const LEAST_NOISE_S: f32 = 5.0;
const LEAST_HELD_OUT_NOISE_S: f32 = 1.0;

#[derive(clap::Args)]
pub struct Args {
    /// Noisy recordings from one place: a folder, one file or a list
    #[arg(long, value_name = "SRC")]
    recordings: PathBuf,
    /// Clean speech to train on, beside the estimates of the recordings' own
    #[arg(long, value_name = "SRC")]
    speech: Option<PathBuf>,
    /// More of the place's noise, with no speech in it
    #[arg(long, value_name = "SRC")]
    noise: Option<PathBuf>,
    /// Keys that win over the defaults of adapting, and over what is measured
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Where held-out/, remixed/, speech/, noise/ and recipe.toml go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Moves a different run in OUT aside, and starts again
    #[arg(long)]
    restart: bool,
    /// Lets a wav.scp run its commands
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    raw: HeaderlessFlags,
}

pub fn run(args: &Args) -> Result<()> {
    let options =
        Options { allow_commands: args.allow_commands, headerless: args.raw.headerless(), ..Options::default() };
    let recordings = Source::list(&args.recordings, &options)?;
    let speech = args.speech.as_ref().map(|path| Source::list(path, &options)).transpose()?;
    let noise = args.noise.as_ref().map(|path| Source::list(path, &Options { kinds: true, ..options })).transpose()?;
    let given = recipe::read(args.recipe.as_deref())?;

    let mut identity = Identity::new("adapt harvest", &json!({"recipe": given}))?;
    for (role, source) in [("recordings", Some(&recordings)), ("speech", speech.as_ref()), ("noise", noise.as_ref())] {
        identity = source.iter().fold(identity, |identity, source| identity.input(role, source.fingerprint()));
    }
    let dir = StageDir::open(&args.out, identity, args.restart)?;
    if dir.completed()?.is_some() {
        dir.say_up_to_date();
        return Ok(());
    }

    let ears = Ears::new()?;
    let place = survey(&recordings, &ears)?;
    let mut harvest = Harvest::new(dir.path(), &place);
    harvest.take_recordings(&recordings, &ears)?;
    speech.iter().try_for_each(|source| harvest.take_speech(source))?;
    noise.iter().try_for_each(|source| harvest.take_noise(source))?;
    harvest.check(&recordings.path)?;
    atomic::write(&dir.path().join(RECIPE_FILE), recipe::for_place(given, &place)?)?;

    let Harvest { held_out, remix, speech, noise, .. } = harvest;
    let [mut clean, mut noisy] =
        ["remixed/clean", "remixed/noisy"].map(|name| Clips::new(dir.path(), name, place.rate_hz()));
    remix.write(place.snr_db, &mut clean, &mut noisy)?;
    let seconds = json!({"held_out": held_out.seconds, "speech": speech.seconds, "noise": noise.seconds});
    let files =
        [held_out.files, clean.files, noisy.files, speech.files, noise.files, vec![RECIPE_FILE.into()]].concat();
    dir.finish(&files, &json!({"place": place, "seconds": seconds}))?;
    let Place { band_hz: [low, high], level_db: [quiet, loud], snr_db: [least, most], .. } = place;
    say!(
        "the recordings: speech from {low} to {high} Hz, at {quiet} to {loud} dB, with an SNR of {least} to {most} dB"
    );
    say!(
        "held apart: {:.0} s. To train on: {:.0} s of speech and {:.0} s of noise",
        held_out.seconds,
        speech.seconds,
        noise.seconds
    );
    Ok(())
}

/// Measures the place on what is not held apart, and refuses recordings that are too few or have no speech.
fn survey(recordings: &Source, ears: &Ears) -> Result<Place> {
    let (mut samples, mut audio_s, mut speech_s) = (Vec::new(), 0.0, 0.0);
    recordings.each_piece(SURVEY_HZ, MOST_MINUTES, |piece| {
        let seconds = piece.samples.len() as f32 / SURVEY_HZ as f32;
        audio_s += seconds;
        if !piece.is_held_out && speech_s < 60.0 * SURVEY_MINUTES as f32 {
            let heard = ears.hear(&piece.samples, SURVEY_HZ)?;
            speech_s += seconds * heard.speech_share;
            samples.extend(heard.has_speech().then(|| Sample::of(&heard, SURVEY_HZ)));
        }
        Ok(())
    })?;
    let path = recordings.path.display();
    if audio_s < LEAST_AUDIO_S {
        return Err(usage(format!(
            "{path} has too little audio: {audio_s:.0} s. Adapting needs {LEAST_AUDIO_S} s, and does better with ten minutes."
        )));
    }
    Place::of(&samples).filter(|_| speech_s >= LEAST_SPEECH_S).ok_or_else(|| {
        usage(format!(
            "{path} has almost no speech: {speech_s:.0} s were heard in {audio_s:.0} s. Give recordings in which people \
             talk; noise alone goes in NOISE."
        ))
    })
}

struct Harvest<'a> {
    place: &'a Place,
    held_out: Clips<'a>,
    remix: Remix,
    speech: Clips<'a>,
    noise: Clips<'a>,
}

impl<'a> Harvest<'a> {
    fn new(out: &'a Path, place: &'a Place) -> Self {
        let [held_out, speech, noise] =
            ["held-out", "speech", "noise"].map(|name| Clips::new(out, name, place.rate_hz()));
        Self { place, held_out, remix: Remix::new(place.rate_hz()), speech, noise }
    }

    fn take_recordings(&mut self, source: &Source, ears: &Ears) -> Result<()> {
        let rate_hz = self.place.rate_hz();
        let mut noise = Vec::new();
        source.each_piece(rate_hz, MOST_MINUTES, |piece| {
            let heard = ears.hear(&piece.samples, rate_hz)?;
            let pauses =
                pauses::find(&piece.samples, rate_hz, &heard.detections).into_iter().map(|pause| &piece.samples[pause]);
            if piece.is_held_out {
                pauses.for_each(|pause| self.remix.add_noise(pause));
                if heard.has_speech() && self.held_out.files.len() < *HELD_OUT_PIECES.end() {
                    self.held_out.keep(&piece.name, &piece.samples)?;
                    self.remix.speech.push((piece.name, heard.estimate));
                }
                return Ok(());
            }
            pauses.for_each(|pause| pauses::append(&mut noise, pause, rate_hz));
            if noise.len() >= PIECE_S * rate_hz as usize {
                self.noise.add("pauses", std::mem::take(&mut noise))?;
            }
            // The cleaner half has the truest estimates.
            if heard.has_speech() && heard.snr_db.round() >= self.place.median_snr_db {
                self.speech.add("estimate", heard.estimate)?;
            }
            Ok(())
        })?;
        self.noise.add("pauses", noise)
    }

    fn take_speech(&mut self, source: &Source) -> Result<()> {
        let passband = self.place.passband();
        source.each_piece(self.place.rate_hz(), MOST_MINUTES, |mut piece| {
            passband.apply(&mut piece.samples);
            self.speech.add("given", piece.samples)
        })
    }

    fn take_noise(&mut self, source: &Source) -> Result<()> {
        source.each_piece(self.place.rate_hz(), MOST_MINUTES, |piece| {
            if !piece.is_held_out {
                return self.noise.add("given", piece.samples);
            }
            self.remix.add_noise(&piece.samples);
            Ok(())
        })
    }

    fn check(&self, recordings: &Path) -> Result<()> {
        let path = recordings.display();
        if self.noise.seconds < LEAST_NOISE_S || self.remix.noise_s() < LEAST_HELD_OUT_NOISE_S {
            return Err(usage(format!(
                "{path} has too few pauses with noise in them: {:.1} s to train on and {:.1} s to judge by, where \
                 {LEAST_NOISE_S} and {LEAST_HELD_OUT_NOISE_S} are needed. Give recordings that were not trimmed or gated, or \
                 a minute of the noise alone in NOISE.",
                self.noise.seconds,
                self.remix.noise_s()
            )));
        }
        if self.held_out.files.len() < *HELD_OUT_PIECES.start() {
            return Err(usage(format!(
                "{path} has too little audio to judge by: the fifth that is held apart has speech in only {} pieces of \
                 {PIECE_S} s, and {} are needed. Give more recordings.",
                self.held_out.files.len(),
                HELD_OUT_PIECES.start()
            )));
        }
        Ok(())
    }
}
