//! Where features come from: a dataset's audio, or Kaldi's archives.

mod archives;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_corpus::{Dataset, FeatureSpec, FrontEnd, Part, Shuffle};
use auricle_nets::mimic::FrameFeatures;
use auricle_signal::mel::MelConfig;
use auricle_stage::{Manifest, usage};
use auricle_trainer::{Inputs, Session, spread};
use tch::Tensor;

pub use self::archives::Archives;
use crate::args::DataArgs;
use crate::features::FeatureSettings;

/// Two programs' framing of one utterance may differ by this much, which is then cut off the end of the longer.
const SPARE_FRAMES: usize = 2;
/// What examples keep of the utterances that they have read.
pub const CACHE_BYTES: usize = 256 << 20;
/// Validation and scaling take the start of a longer utterance, so that their time and memory are bounded.
pub const LONGEST_FRAMES: usize = 2000;
/// The utterances that set a network's scaling.
const SCALING_UTTERANCES: usize = 64;

/// An utterance: its part, and its place in that.
pub type Row = (Part, usize);

pub struct Source {
    pub store: Store,
    pub features: FrameFeatures,
    /// The time between frames.
    pub frame_s: f64,
    /// What messages call it.
    pub name: String,
}

pub enum Store {
    Audio(Box<Audio>),
    Kaldi(Archives),
}

pub struct Audio {
    pub dataset: Dataset,
    pub mel: MelConfig,
    pub front_end: FrontEnd,
}

impl Source {
    /// Opens the session's `--data`. With a trained `model` and its directory, the features are those that it reads.
    pub fn open(
        session: &Session,
        noisy: Option<&Path>,
        args: &DataArgs,
        keys: &FeatureSettings,
        model: Option<(FrameFeatures, &Path)>,
    ) -> Result<Self> {
        let data = session.data();
        let (name, has_keys) = (data.display().to_string(), keys.are_stated());
        let is_kaldi = !data.join(Manifest::FILE).exists() && (data.is_file() || auricle_kaldi::names_features(data));
        let (store, features) = if is_kaldi {
            if let Some((_, dir)) = model.filter(|(model, _)| model.are_whispers()) {
                let dir = dir.display();
                return Err(usage(format!(
                    "{dir} reads Whisper's features, so --data must be a dataset from featurize"
                )));
            }
            let archives = Archives::open(data, noisy, args.valid.as_deref())?;
            let inherited = model.filter(|(model, _)| model.foreign).and_then(|(model, _)| model.mel);
            let (width, mel) = (archives.width(), keys.sample_rate.map(|rate| keys.mel(rate)).or(inherited));
            if keys.sample_rate.is_some() && keys.bands != width {
                return Err(usage(format!("features.bands is {}, but {name} has {width} values a frame", keys.bands)));
            }
            (Store::Kaldi(archives), FrameFeatures { width, foreign: true, mel })
        } else {
            let dataset = session.dataset()?;
            let given = [("--noisy", noisy), ("--valid", args.valid.as_deref()), ("--ctm", args.ctm.as_deref())];
            if let Some((flag, _)) = given.iter().find(|(_, path)| path.is_some()) {
                return Err(usage(format!("{flag} is for Kaldi's features. {name} gets all that from featurize.")));
            }
            let (rate, mut mel) = (dataset.sample_rate(), keys.mel(keys.sample_rate.unwrap_or(dataset.sample_rate())));
            if let Some((model, dir)) = model {
                let own = model.mel.with_context(|| takes_no_audio(dir))?;
                mel = if has_keys { mel } else { own };
            }
            let wanted = mel.sample_rate;
            ensure!(
                rate == wanted,
                "{name} is at {rate} Hz, and the features at {wanted} Hz. Run featurize with sample_rate = {wanted}."
            );
            let audio = Audio { dataset, mel, front_end: FrontEnd::new(FeatureSpec::LogMel(mel)) };
            (Store::Audio(Box::new(audio)), FrameFeatures::of_audio(mel))
        };
        let hop_s = |mel: MelConfig| mel.stft.hop_samples as f64 / f64::from(mel.sample_rate);
        let source = Self { store, features, frame_s: features.mel.map_or(f64::from(keys.hop_ms) / 1e3, hop_s), name };
        model.map_or(Ok(()), |(model, dir)| source.check_fit(&model, dir))?;
        Ok(source)
    }

    /// Refuses the model in `dir` unless it reads these features.
    pub fn check_fit(&self, model: &FrameFeatures, dir: &Path) -> Result<()> {
        let (name, own) = (&self.name, self.features);
        ensure!(model.mel.is_some() || own.foreign, takes_no_audio(dir));
        ensure!(
            own.fit(model),
            "{} reads other features ({model}) than this run makes of {name} ({own}). Leave the `features` keys out, \
             or give every model the same ones.",
            dir.display()
        );
        Ok(())
    }

    pub fn inputs(&self) -> Inputs<'_> {
        match &self.store {
            Store::Audio(audio) => Inputs::of(&audio.dataset),
            Store::Kaldi(archives) => archives.inputs(),
        }
    }

    /// The utterances of a part that have at least one frame.
    pub fn rows(&self, part: Part) -> Vec<Row> {
        let count = match &self.store {
            Store::Audio(audio) => audio.dataset.table(part).len(),
            Store::Kaldi(archives) => archives.len(part),
        };
        (0..count).map(|index| (part, index)).filter(|&row| self.frames(row) > 0).collect()
    }

    pub fn id(&self, row: Row) -> &str {
        match &self.store {
            Store::Audio(audio) => audio.dataset.table(row.0).entry(row.1).id,
            Store::Kaldi(archives) => &archives.entry(row).key,
        }
    }

    pub fn frames(&self, row: Row) -> usize {
        match &self.store {
            Store::Audio(audio) => audio.mel.frames(audio.dataset.table(row.0).entry(row.1).length_samples),
            Store::Kaldi(archives) => archives.entry(row).frames,
        }
    }

    /// The clean features, as `frames × width`.
    pub fn clean(&self, row: Row) -> Result<Vec<f32>> {
        match &self.store {
            Store::Audio(audio) => Ok(audio.dataset.table(row.0).features(row.1, &audio.front_end)?.values),
            Store::Kaldi(archives) => archives.clean(row),
        }
    }

    /// The clean and the noisy features, equally long, where there is a fixed noisy side.
    pub fn pair(&self, row: Row) -> Result<Option<[Vec<f32>; 2]>> {
        let noisy = match &self.store {
            Store::Audio(audio) => {
                let utterance = audio.dataset.table(row.0).read(row.1)?;
                utterance.noisy.as_ref().map(|samples| audio.front_end.compute(samples).values)
            }
            Store::Kaldi(archives) => archives.noisy(row)?,
        };
        let Some(mut noisy) = noisy else { return Ok(None) };
        let mut clean = self.clean(row)?;
        clean.truncate(noisy.len());
        noisy.truncate(clean.len());
        Ok(Some([clean, noisy]))
    }

    /// An order of indices into `rows`, whose epoch has as many frames as they do, at `example_frames` an example.
    pub fn shuffle(&self, rows: &[Row], example_frames: usize, seed: u64) -> Shuffle {
        // A shuffle's window is a number of samples. At this many a frame it fits the cache, even as pairs.
        let weight = (2 * self.features.width).max(160);
        let lengths = rows.iter().map(|&row| self.frames(row) * weight);
        Shuffle::of_lengths(lengths, seed, |length| (length / weight).div_ceil(example_frames))
    }

    /// Clean frames from all over the training speech, as `[frames, width]`.
    pub fn scaling_sample(&self) -> Result<Tensor> {
        let (rows, mut values) = (self.rows(Part::Train), Vec::new());
        ensure!(!rows.is_empty(), "{} has no training speech", self.name);
        for &row in spread(&rows, SCALING_UTTERANCES) {
            values.extend(self.clean(row)?.into_iter().take(LONGEST_FRAMES * self.features.width));
        }
        Ok(Tensor::from_slice(&values).view([-1, self.features.width as i64]))
    }
}

pub fn takes_no_audio(dir: &Path) -> String {
    format!(
        "{} was trained on another program's features, so it takes no audio. Give it ark or scp files, or train it \
         with a recipe that states the front end (features.sample_rate, and features.kind = \"fbank\" for Kaldi's).",
        dir.display()
    )
}

/// Refuses an utterance that has `frames` of features but too different a number of `what`.
pub fn check_lengths(id: &str, frames: usize, others: usize, what: &str) -> Result<()> {
    ensure!(
        frames.abs_diff(others) <= SPARE_FRAMES,
        "{id} has {frames} frames of features but {others} of {what}. No more than {SPARE_FRAMES} are trimmed: both \
         must come from the same audio, at the same frame rate."
    );
    Ok(())
}
