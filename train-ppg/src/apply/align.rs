//! `train-ppg align`: where each phone of a transcript lies, as CTM and as frame labels.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use auricle_lists::read_transcripts;
use auricle_nets::ppg::Recognizer;
use auricle_phones::{BLANK, Coverage, Segment, UnknownWords};
use auricle_stage::atomic::{self, AtomicFile, write_error};

use super::Source;

const CTM_FILE: &str = "alignment.ctm";
const FRAMES_FILE: &str = "frames.ark";
const LABELS_FILE: &str = "labels.txt";

/// How far a label spreads into the blanks on either side of it.
const REACH_S: f64 = 0.06;
/// The length of a labelled frame.
const FRAME_S: f64 = 0.01;
/// The search's memory grows with the square of the length.
const LONGEST_S: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Transcripts [default: those in the list, or beside the audio]
    #[arg(long, value_name = "F")]
    text: Option<PathBuf>,
}

pub fn run(Args { source, text }: &Args) -> Result<()> {
    let (device, recordings) = source.start()?;
    let recognizer = Recognizer::load(&source.model, device)?;
    let (speller, alphabet, rate_hz) =
        (recognizer.speller(&source.model)?, recognizer.alphabet(), recognizer.sample_rate());
    let given = text.as_ref().map(read_transcripts).transpose()?.unwrap_or_default();
    let (given, mut coverage) =
        (given.matcher(recordings.listing.entries.ids()), Coverage::new(UnknownWords::Wildcard));
    let [ctm_path, frames_path] = [CTM_FILE, FRAMES_FILE].map(|name| source.out.join(name));
    let (mut ctm, mut frames) = (AtomicFile::create(&ctm_path)?, AtomicFile::create(&frames_path)?);
    let mut unwritten = Ok(());
    let tally = recordings.each("align", rate_hz, |entry, reader| {
        let transcript =
            given.get(&entry.id).or(entry.text.as_ref()).context("it has no transcript; give one with --text")?;
        let spelling = speller.spell(transcript);
        coverage.add(&spelling);
        ensure!(
            spelling.words == 0 || spelling.is_usable(UnknownWords::Wildcard),
            "most of its words are not in the lexicon"
        );
        let mut samples = Vec::new();
        while let Some(block) = reader.next_block()? {
            samples.extend_from_slice(block);
            ensure!(
                samples.len() <= LONGEST_S * rate_hz as usize,
                "it is longer than {LONGEST_S} s; list it in segments"
            );
        }
        let duration_s = samples.len() as f64 / f64::from(rate_hz);
        let segments =
            recognizer.emissions(&samples)?.align(&alphabet.tokens(&spelling))?.segments(REACH_S, duration_s);
        // Both formats end an id at the first space.
        let id = entry.id.replace(char::is_whitespace, "_");
        let lines: String = segments.iter().map(|segment| segment.ctm_line(&id, alphabet)).collect();
        let labels: String =
            frame_labels(&segments, duration_s, alphabet.classes()).map(|label| format!(" {label}")).collect();
        if unwritten.is_ok() {
            unwritten = (ctm.write_all(lines.as_bytes()).map_err(|error| write_error(&ctm_path, error)))
                .and_then(|()| writeln!(frames, "{id}{labels}").map_err(|error| write_error(&frames_path, error)));
        }
        Ok(())
    })?;
    unwritten?;
    eprintln!("{coverage}");
    // With nothing aligned, earlier results are worth more than empty files.
    if tally.any_succeeded() {
        let symbols = (0..alphabet.classes()).map(|label| alphabet.symbol(label)).chain(["<unk>"]);
        let table: String = symbols.zip(0..).map(|(symbol, label)| format!("{symbol} {label}\n")).collect();
        atomic::write(&source.out.join(LABELS_FILE), table)?;
        ctm.commit()?;
        frames.commit()?;
    }
    tally.finish(&source.out)
}

/// The label at the middle of each frame: the blank between segments, and `wildcard` for an unknown word.
fn frame_labels(segments: &[Segment], duration_s: f64, wildcard: usize) -> impl Iterator<Item = usize> {
    (0..(duration_s / FRAME_S).round() as usize).map(move |frame| {
        // A hair past the middle, where boundaries often fall, so that rounding doesn't pick the side.
        let time_s = (frame as f64 + 0.501) * FRAME_S;
        let next = segments.get(segments.partition_point(|segment| segment.end_s <= time_s));
        next.filter(|segment| segment.start_s <= time_s)
            .map_or(BLANK, |segment| segment.token.label().unwrap_or(wildcard))
    })
}
