//! `train-ppg align`: where each phone of a transcript lies, as CTM and as frame labels.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_lists::{Labels, read_transcripts};
use auricle_nets::ppg::{LEXICON_FILE, Recognizer};
use auricle_phones::{Alphabet, BLANK, Coverage, Segment, Speller, UnknownWords};
use auricle_runner::{Joined, Output, Recording, Recordings, Warnings, warnings};
use auricle_stage::atomic;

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
    let (device, mut run) = source.start("train-ppg align", &())?;
    let recognizer = Recognizer::load(&source.model, device)?;
    let speller = recognizer.speller(&source.model)?;
    run.depends_on_model(&source.model)?;
    if let Speller::Phones(_) = speller {
        run.depends_on_file(&source.model.join(LEXICON_FILE))?;
    }
    let mut recordings = Recordings::list(&source.run)?;
    if let Some(text) = text {
        run.reads(text);
        take_transcripts(&read_transcripts(text)?, &mut recordings.found);
    }
    let mut coverage = Coverage::new(UnknownWords::Wildcard);
    for recording in &mut recordings.found {
        recording.context = format!("{:?}", recording.entry.text);
        recording.entry.text.iter().for_each(|text| coverage.add(&speller.spell(text)));
        // The transcript of `labels.wav` is `labels.txt`.
        recording.file().into_iter().for_each(|file| run.reads(&file.with_extension("txt")));
    }
    auricle_stage::note!("{coverage}");
    run.recordings_together(
        &recordings,
        Joined::InFolder(&[CTM_FILE, FRAMES_FILE, LABELS_FILE]),
        |recording, part| align(&recognizer, &speller, recording, part),
        |parts, paths| join(recognizer.alphabet(), parts, paths),
    )
}

fn take_transcripts(given: &Labels<String>, recordings: &mut [Recording]) {
    let ids: Vec<_> = recordings.iter().map(|recording| recording.entry.id.clone()).collect();
    let given = given.matcher(ids.iter().map(String::as_str));
    for Recording { entry, .. } in recordings {
        entry.text = given.get(&entry.id).cloned().or(entry.text.take());
    }
}

/// A part is the utterance's line of frame labels, and then its lines of the CTM.
fn align(recognizer: &Recognizer, speller: &Speller, recording: &Recording, part: &Path) -> Result<Warnings> {
    let (alphabet, rate_hz) = (recognizer.alphabet(), recognizer.sample_rate());
    let transcript = recording.entry.text.as_ref().context("it has no transcript; give one with --text")?;
    let spelling = speller.spell(transcript);
    ensure!(
        spelling.words == 0 || spelling.is_usable(UnknownWords::Wildcard),
        "most of its words are not in the lexicon"
    );
    let mut reader = recording.mono(rate_hz)?;
    let mut samples = Vec::new();
    while let Some(block) = reader.next_block()? {
        samples.extend_from_slice(block);
        ensure!(samples.len() <= LONGEST_S * rate_hz as usize, "it is longer than {LONGEST_S} s; list it in segments");
    }
    let duration_s = samples.len() as f64 / f64::from(rate_hz);
    let segments = recognizer.emissions(&samples)?.align(&alphabet.tokens(&spelling))?.segments(REACH_S, duration_s);
    let lines: String = segments.iter().map(|segment| segment.ctm_line(&recording.key, alphabet)).collect();
    let labels: String =
        frame_labels(&segments, duration_s, alphabet.classes()).map(|label| format!(" {label}")).collect();
    atomic::write(part, format!("{}{labels}\n{lines}", recording.key))?;
    Ok(warnings(reader.notes()))
}

fn join(alphabet: &Alphabet, parts: &[(&Recording, PathBuf)], paths: &[PathBuf]) -> Result<()> {
    let [ctm_path, frames_path, labels_path] = paths else { unreachable!("there is a path for each name") };
    let mut ctm = Output::create(ctm_path)?;
    let mut frames = Output::create(frames_path)?;
    for (_, part) in parts {
        let text = std::fs::read_to_string(part).with_context(|| format!("cannot read {}", part.display()))?;
        let (labels, lines) = text.split_at(text.find('\n').map_or(0, |end| end + 1));
        frames.write(labels)?;
        ctm.write(lines)?;
    }
    ctm.finish()?;
    frames.finish()?;
    let symbols = (0..alphabet.classes()).map(|label| alphabet.symbol(label)).chain(["<unk>"]);
    atomic::write(
        labels_path,
        symbols.zip(0..).map(|(symbol, label)| format!("{symbol} {label}\n")).collect::<String>(),
    )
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
