//! `infer vad`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_audio::Location;
use auricle_engine::{Channels, Detector, ModelFile, SegmentRules, Track};
use auricle_runner::{Joined, Output, Recording, Recordings, Warnings, is_stream};
use auricle_stage::atomic::write_error;
use auricle_stage::usage;
use serde::Serialize;

use crate::args::SharedArgs;
use crate::frames::Frames;
use crate::labels::{Format, Labels, Speech};
use crate::{cuts, manifest, within};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help(
    "A folder, which gets the input's tree, or a file. Only .rttm, .segments and .jsonl hold several recordings. - is standard output"
)))]
pub struct Args {
    #[command(flatten)]
    shared: SharedArgs,
    /// What to write for each recording; commas separate several [default: by OUT's extension, else csv]
    #[arg(long, value_delimiter = ',')]
    format: Vec<Format>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Serialize)]
struct Options {
    /// Listen to this channel alone, counted from 0 [default: speech in any channel counts]
    #[arg(long, value_name = "N")]
    channel: Option<usize>,
    /// Report each channel apart, as for the two sides of a call
    #[arg(long, conflicts_with = "channel")]
    each_channel: bool,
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
    /// Split a longer segment at its likeliest pause
    #[arg(long, value_name = "SECONDS", value_parser = within(0.1..=86_400.0))]
    max_speech: Option<f64>,
    /// Join neighbouring segments into pieces of at most this length; 30 suits Whisper
    #[arg(long, value_name = "SECONDS", value_parser = within(0.1..=86_400.0))]
    pack: Option<f64>,
}

impl Options {
    fn rules(&self) -> Result<SegmentRules> {
        let onset = self.onset;
        let offset = self.offset.unwrap_or(SegmentRules::with_onset(onset).offset);
        if offset > onset {
            return Err(usage(format!("--offset is {offset}, but must not be above --onset, which is {onset}")));
        }
        Ok(SegmentRules {
            onset,
            offset,
            min_pause_s: self.min_pause,
            min_speech_s: self.min_speech,
            padding_s: self.padding,
            max_speech_s: self.max_speech,
            pack_s: self.pack,
        })
    }
}

pub fn run(Args { shared, format, options }: &Args) -> Result<()> {
    let rules = options.rules()?;
    let mut recordings = Recordings::list(&shared.run)?;
    let out = &shared.run.out;
    // For many recordings, a name such as `speech.v2` is a folder's.
    let to_file = shared.run.out_is_file() && (recordings.single().is_some() || Format::of_file(out).is_some());
    let formats = formats(format, to_file.then_some(out))?;
    let model = shared.model(ModelFile::pretrained_detector)?;
    let finder = Finder { detector: Detector::new(&model)?, rules, options, formats: &formats };
    if formats.contains(&Format::Manifest) {
        for recording in &mut recordings.found {
            recording.context = format!("{:?}", (manifest::audio_path(recording).ok(), &recording.entry.speaker));
        }
    }
    let mut run = shared.start("infer vad", &model, options)?;
    let work = |recording: &Recording, path: &Path| finder.write(recording, &[path.into()]);
    if !to_file {
        let names =
            |recording: &Recording| formats.iter().map(|format| recording.result_name(format.extension())).collect();
        return run.each(recordings, names, |recording, paths| finder.write(recording, paths));
    }
    if let Some(recording) = recordings.single() {
        return run.one(recording, |path| work(recording, path));
    }
    let Some(name) = out.file_name().and_then(|name| name.to_str()).filter(|_| formats[0].joins() && !is_stream(out))
    else {
        return Err(usage(format!(
            "{} is a folder or a list, so OUT must be a folder, or a file that ends in .rttm, .segments or .jsonl",
            shared.run.source.display()
        )));
    };
    run.depends_on(formats[0].extension());
    run.recordings_together(&recordings, Joined::Named(&[name]), work, join)
}

/// `file` is `OUT`, unless that is a folder.
fn formats(given: &[Format], file: Option<&Path>) -> Result<Vec<Format>> {
    let mut formats = given.to_vec();
    formats.sort_unstable();
    formats.dedup();
    match (&formats[..], file) {
        ([], Some(file)) if !is_stream(file) => Format::of_file(file).map(|format| vec![format]).ok_or_else(|| {
            usage(format!("the name {} says no format: pass --format, or end it in / for a folder", file.display()))
        }),
        ([], _) => Ok(vec![Format::Csv]),
        ([Format::Audio] | [_, _, ..], Some(file)) => {
            Err(usage(format!("cut audio, or several formats, need a folder for OUT, and not {}", file.display())))
        }
        _ => Ok(formats),
    }
}

fn join(parts: &[(&Recording, PathBuf)], paths: &[PathBuf]) -> Result<()> {
    let mut output = Output::create(&paths[0])?;
    for (_, part) in parts {
        output.write(fs::read(part).with_context(|| format!("cannot read {}", part.display()))?)?;
    }
    output.finish()
}

/// Finds the speech in one recording after another.
struct Finder<'a> {
    detector: Detector,
    rules: SegmentRules,
    options: &'a Options,
    formats: &'a [Format],
}

impl Finder<'_> {
    /// There is a path for each format.
    fn write(&self, recording: &Recording, paths: &[PathBuf]) -> Result<Warnings> {
        let path_of = |wanted| Some(&paths[self.formats.iter().position(|&format| format == wanted)?]);
        if path_of(Format::Manifest).is_some() {
            // A pipe is refused before it is read.
            manifest::audio_path(recording)?;
        }
        // Cutting reads the audio a second time.
        let copy = path_of(Format::Audio).map(|folder| copy_of_stream(recording, folder)).transpose()?.flatten();
        let recording = copy.as_ref().unwrap_or(recording);

        let mut frames = Frames::open(recording, self.options.channel)?;
        let speech = self.listen(recording, &mut frames, paths)?;
        if let Some(path) = path_of(Format::Manifest) {
            manifest::write(recording, &frames, &speech, path)?;
        }
        if let Some(folder) = path_of(Format::Audio) {
            cuts::write(recording, &speech, folder)?;
        }
        Ok(frames.warnings())
    }

    /// Writes the labels, and gives all segments in the order of their starts.
    fn listen(&self, recording: &Recording, frames: &mut Frames, paths: &[PathBuf]) -> Result<Vec<Speech>> {
        let only = frames.channel();
        let apart = self.options.each_channel && frames.channels() > 1;
        let heard = if apart { Channels::Each } else { Channels::Any };
        let mut listener = self.detector.listen(frames.rate_hz(), frames.channels(), heard, self.rules)?;
        let texts =
            self.formats.iter().zip(paths).filter(|(format, _)| !matches!(format, Format::Manifest | Format::Audio));
        let texts = texts.map(|(&format, path)| Labels::create(format, path, recording, listener.tracks()));
        let mut texts = texts.collect::<Result<Vec<_>>>()?;

        let mut found = Vec::new();
        let mut take = |tracks: &[Track]| {
            let known = found.len();
            for Track { channel, segments, .. } in tracks {
                found.extend(segments.iter().map(|segment| Speech {
                    start_s: segment.start_s,
                    end_s: segment.end_s,
                    channel: only.or(*channel),
                    is_one_side: apart,
                }));
            }
            // A channel's long segment is complete only after another's later ones, so those wait to be sorted.
            let settled = if apart { &[] } else { &found[known..] };
            texts.iter_mut().try_for_each(|text| {
                text.write_detections(tracks)?;
                settled.iter().try_for_each(|speech| text.write_speech(speech))
            })
        };
        while let Some(block) = frames.next_block()? {
            take(listener.push(&block)?)?;
        }
        take(&listener.finish()?)?;

        found.sort_by_cached_key(Speech::name);
        for mut text in texts {
            found.iter().filter(|_| apart).try_for_each(|speech| text.write_speech(speech))?;
            text.finish()?;
        }
        Ok(found)
    }
}

/// If it is a pipe, the same bytes in a file. That lies beside `folder`, in the runner's scratch space.
fn copy_of_stream(recording: &Recording, folder: &Path) -> Result<Option<Recording>> {
    let (Location::File(pipe), None) = (&recording.entry.location, recording.file()) else { return Ok(None) };
    let path = folder.with_extension("copy");
    let mut bytes: Box<dyn io::Read> = match pipe.as_os_str() == "-" {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(pipe).with_context(|| format!("cannot read {}", pipe.display()))?),
    };
    File::create(&path)
        .and_then(|mut file| io::copy(&mut bytes, &mut file))
        .map_err(|error| write_error(&path, error))?;
    let mut copy = recording.clone();
    copy.entry.location = Location::File(path);
    Ok(Some(copy))
}
