//! `infer vad`.

use std::io;

use anyhow::{Context, Result};
use auricle_audio::{Channel, Location};
use auricle_engine::{Detection, Detector, ModelFile, Segment, SegmentRules, Segmenter};
use auricle_lists::Entry;
use auricle_stage::{signals, usage};
use serde::Serialize;

use crate::batch::{Batch, BatchArgs};
use crate::input::{Input, is_pipe};
use crate::labels::{Format, Labels};
use crate::output::is_special;
use crate::{cuts, within};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// What to write for each recording; commas separate several [default: by OUT's extension, else csv]
    #[arg(long, value_delimiter = ',')]
    format: Vec<Format>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Serialize)]
struct Options {
    /// Listen to this channel, counted from 0 [default: their average]
    #[arg(long, value_name = "N")]
    channel: Option<usize>,
    /// A segment starts where the probability reaches this
    #[arg(long, value_name = "P", default_value_t = SegmentRules::default().onset, value_parser = within(0.0..=1.0))]
    onset: f64,
    /// It ends where the probability falls below this [default: 0.7 × the onset]
    #[arg(long, value_name = "P", value_parser = within(0.0..=1.0))]
    offset: Option<f64>,
    /// A shorter pause is part of the speech around it
    #[arg(long, value_name = "SECONDS", default_value_t = SegmentRules::default().min_pause_s, value_parser = within(0.0..=3600.0))]
    min_pause: f64,
    /// Shorter speech is dropped
    #[arg(long, value_name = "SECONDS", default_value_t = SegmentRules::default().min_speech_s, value_parser = within(0.0..=3600.0))]
    min_speech: f64,
    /// Added on both sides of a segment
    #[arg(long, value_name = "SECONDS", default_value_t = SegmentRules::default().padding_s, value_parser = within(0.0..=3600.0))]
    padding: f64,
}

impl Options {
    fn rules(&self) -> Result<SegmentRules> {
        let (onset, defaults) = (self.onset, SegmentRules::default());
        let offset = self.offset.unwrap_or(onset * defaults.offset / defaults.onset);
        if offset > onset {
            return Err(usage(format!("--offset is {offset}, but must not be above --onset, which is {onset}")));
        }
        Ok(SegmentRules {
            onset,
            offset,
            min_pause_s: self.min_pause,
            min_speech_s: self.min_speech,
            padding_s: self.padding,
            ..defaults
        })
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (rules, batch) = (args.options.rules()?, Batch::list(&args.batch)?);
    let (formats, model) = (formats(args, &batch)?, args.batch.model(ModelFile::pretrained_detector)?);
    let (detector, channel) = (Detector::new(&model)?, args.options.channel.map_or(Channel::Average, Channel::Only));
    let extensions: Vec<_> = formats.iter().map(|format| format.extension()).collect();
    batch.run(("vad", &model, &args.options), &extensions, |input, warn| {
        let (wants_cuts, target) =
            (formats.contains(&Format::Audio), |format: Format| batch.target(input, format.extension()));
        // Cutting reads the audio a second time.
        let copy = (wants_cuts && input.path().is_some_and(is_special) | matches!(input, Input::Pipe))
            .then(|| spool(input))
            .transpose()?;
        let input = copy.as_ref().map_or(input, |(input, _file)| input);

        let (mut audio, mut stream) = (input.mono(detector.sample_rate(), channel)?, detector.stream()?);
        let texts = formats.iter().filter(|&&format| format != Format::Audio);
        let mut texts =
            texts.map(|&format| Labels::create(format, &target(format), input.id())).collect::<Result<Vec<_>>>()?;
        let (mut segmenter, mut all_segments, mut samples) = (Segmenter::new(rules), Vec::new(), 0);
        let mut write = |detections: &[Detection], segments: Vec<Segment>| {
            all_segments.extend(segments.iter().filter(|_| wants_cuts));
            texts.iter_mut().try_for_each(|text| text.write(detections, &segments))
        };
        let mut detections = Vec::new();
        while let Some(block) = audio.next_block()? {
            signals::check()?;
            samples += block.len();
            stream.push(block, &mut detections)?;
            write(&detections, detections.iter().filter_map(|&detection| segmenter.push(detection)).collect())?;
            detections.clear();
        }
        stream.finish(&mut detections)?;
        let mut last: Vec<_> = detections.iter().filter_map(|&detection| segmenter.push(detection)).collect();
        last.extend(segmenter.finish(samples as f64 / f64::from(detector.sample_rate())));
        write(&detections, last)?;

        audio.notes().iter().for_each(|note| warn(&format!("{}: {note}", audio.reader().name())));
        texts.into_iter().try_for_each(Labels::commit)?;
        if wants_cuts { cuts::write(input.frames()?, &all_segments, &target(Format::Audio)) } else { Ok(()) }
    })
}

fn formats(args: &Args, batch: &Batch) -> Result<Vec<Format>> {
    let (mut formats, out) = (args.format.clone(), &args.batch.out);
    formats.sort_unstable();
    formats.dedup();
    if formats.is_empty() {
        let nameless = batch.into_folder || is_pipe(out) || is_special(out);
        let format = if nameless { Some(Format::Csv) } else { Format::of_file(out) };
        formats.push(format.ok_or_else(|| {
            usage(format!("the name {} says no format: pass --format, or end it in / for a folder", out.display()))
        })?);
    }
    if !batch.into_folder && (formats.len() > 1 || formats[0] == Format::Audio) {
        return Err(usage(format!("cut audio, or several formats, need a folder for OUT, and not {}", out.display())));
    }
    Ok(formats)
}

/// A pipe's bytes in a file, which lasts as long as the second part.
fn spool(input: &Input) -> Result<(Input, tempfile::NamedTempFile)> {
    let copy = || -> io::Result<_> {
        let mut file = tempfile::NamedTempFile::new()?;
        match input.path() {
            Some(path) => io::copy(&mut std::fs::File::open(path)?, &mut file)?,
            None => io::copy(&mut io::stdin(), &mut file)?,
        };
        Ok((Input::Listed(Entry::new(input.id(), Location::File(file.path().into()))), file))
    };
    copy().with_context(|| format!("cannot copy the pipe into {}", std::env::temp_dir().display()))
}
