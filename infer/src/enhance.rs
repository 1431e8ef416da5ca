//! `infer enhance`.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Once;

use anyhow::Result;
use auricle_audio::Resampler;
use auricle_engine::{Denoiser, DenoiserStream, ModelFile, usable};
use auricle_signal::mix::db_to_gain;
use auricle_stage::usage;
use serde::Serialize;

use crate::batch::{Batch, BatchArgs};
use crate::input::{Frames, is_pipe};
use crate::output::is_special;
use crate::wav::Wav;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Serialize)]
struct Options {
    /// Lower the background by at most this many decibels, so that some of it stays [default: no limit]
    #[arg(long, value_name = "DB", value_parser = crate::within(0.0..=200.0))]
    attenuation_limit: Option<f64>,
    /// Write 32-bit floats, not 16-bit integers
    #[arg(long)]
    float: bool,
}

pub fn run(Args { batch: args, options }: &Args) -> Result<()> {
    let (model, batch, out) = (args.model(ModelFile::pretrained_denoiser)?, Batch::list(args)?, &args.out);
    if !(batch.into_folder
        || is_pipe(out)
        || is_special(out)
        || out.extension().is_some_and(|given| given.eq_ignore_ascii_case("wav")))
    {
        return Err(usage(format!("the output is WAV, so {} must end in .wav, or in / for a folder", out.display())));
    }
    let (denoiser, bandwidth) = (Denoiser::new(&model)?, Once::new());
    batch.run(("enhance", &model, options), &["wav"], |input, warn| {
        let mut frames = input.frames()?;
        let (name, rate_hz, model_hz) = (frames.reader.name().to_owned(), frames.reader.rate_hz(), denoiser.sample_rate());
        if rate_hz > model_hz {
            let fate = if options.attenuation_limit.is_some() { "lowered by the attenuation limit" } else { "removed" };
            bandwidth.call_once(|| {
                warn(&format!(
                    "{name} is at {rate_hz} Hz, but {} works at {model_hz} Hz. The output keeps its input's rate, with all above {} Hz {fate}.",
                    model.name,
                    model_hz / 2
                ));
            });
        }
        enhance(&denoiser, &mut frames, &batch.target(input, "wav"), options)?;
        frames.reader.notes().iter().for_each(|note| warn(&format!("{name}: {note}")));
        Ok(())
    })
}

fn enhance(denoiser: &Denoiser, frames: &mut Frames, target: &Path, options: &Options) -> Result<()> {
    let (rate_hz, count) = (frames.reader.rate_hz(), frames.channels());
    let mut channels = (0..count).map(|_| Channel::new(denoiser, rate_hz)).collect::<Result<Vec<_>>>()?;
    let mut wav = Wav::create(target, rate_hz, count, options.float)?;
    let kept = options.attenuation_limit.map_or(0.0, |limit_db| db_to_gain(-limit_db as f32));
    // The input that is still on its way through the channels. The output ends with it.
    let mut waiting = VecDeque::new();
    let mut write = |cleaned: Vec<Vec<f32>>, waiting: &mut VecDeque<f32>| {
        let mut output: Vec<_> = waiting.drain(..waiting.len().min(cleaned[0].len() * count)).collect();
        for (first, cleaned) in cleaned.iter().enumerate() {
            output
                .iter_mut()
                .skip(first)
                .step_by(count)
                .zip(cleaned)
                .for_each(|(x, clean)| *x = kept * *x + (1.0 - kept) * clean);
        }
        wav.write(&output)
    };
    while let Some(mut block) = frames.next_block()? {
        block.iter_mut().for_each(|x| *x = usable(*x));
        waiting.extend(&block);
        let cleaned = channels
            .iter_mut()
            .enumerate()
            .map(|(first, channel)| channel.push(&block[first..].iter().step_by(count).copied().collect::<Vec<_>>()));
        write(cleaned.collect::<Result<_>>()?, &mut waiting)?;
    }
    write(channels.into_iter().map(Channel::finish).collect::<Result<_>>()?, &mut waiting)?;
    wav.commit()
}

/// One channel's way to the model's rate, through the model, and back.
struct Channel<'a> {
    there: Resampler,
    stream: DenoiserStream<'a>,
    back: Resampler,
}

impl<'a> Channel<'a> {
    fn new(denoiser: &'a Denoiser, rate_hz: u32) -> Result<Self> {
        let model_hz = denoiser.sample_rate();
        Ok(Self {
            there: Resampler::new(rate_hz, model_hz),
            stream: denoiser.stream()?,
            back: Resampler::new(model_hz, rate_hz),
        })
    }

    fn push(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        let [mut noisy, mut cleaned, mut output] = [const { Vec::new() }; 3];
        self.there.push(samples, &mut noisy);
        self.stream.push(&noisy, &mut cleaned)?;
        self.back.push(&cleaned, &mut output);
        Ok(output)
    }

    fn finish(mut self) -> Result<Vec<f32>> {
        let [mut noisy, mut cleaned, mut output] = [const { Vec::new() }; 3];
        self.there.finish(&mut noisy);
        self.stream.push(&noisy, &mut cleaned)?;
        self.stream.finish(&mut cleaned)?;
        self.back.push(&cleaned, &mut output);
        self.back.finish(&mut output);
        Ok(output)
    }
}
