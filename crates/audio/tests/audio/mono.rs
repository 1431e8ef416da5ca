//! One channel at a chosen rate, with its notes.

use auricle_audio::{Channel, Error, Location, Mono, MonoReader, Note, Reader, Selection, resample, wav_bytes};

use crate::fixtures::read_mono;
use crate::fixtures::{as_file, decode, path, sweep};

fn read(samples: &[f32], channels: u16, selection: Selection) -> Result<Mono, Error> {
    let spec =
        hound::WavSpec { channels, sample_rate: 8000, bits_per_sample: 32, sample_format: hound::SampleFormat::Float };
    let mut file = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut file, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    MonoReader::new(as_file(file.get_ref())?, 8000, selection)?.read_to_end()
}

fn only(channel: usize) -> Selection {
    Selection { channel: Channel::Only(channel), ..Selection::default() }
}

#[test]
fn channels_are_averaged_or_chosen() {
    let stereo = [0.5, 0.25, -0.5, 0.0];
    assert_eq!(read(&stereo, 2, Selection::default()).unwrap(), Mono { samples: vec![0.375, -0.25], notes: vec![] });
    assert_eq!(read(&stereo, 2, only(1)).unwrap().samples, [0.25, 0.0]);
    assert_eq!(read(&stereo, 2, only(2)).unwrap_err().reason(), "no-such-channel");
}

#[test]
fn an_inverted_channel_is_turned_over_but_a_silent_one_is_not() {
    let with_second =
        |gain: f32| sweep(8000, 1, 20_000).into_iter().flat_map(|sample| [sample, gain * sample]).collect::<Vec<_>>();
    let turned = Mono { samples: sweep(8000, 1, 20_000), notes: vec![Note::Cancelling { loss_db: 120.0 }] };
    assert!(read(&with_second(-1.0), 2, Selection::default()).unwrap() == turned);
    assert_eq!(read(&with_second(-1.0), 2, only(0)).unwrap().notes, []);
    assert_eq!(read(&with_second(0.0), 2, Selection::default()).unwrap().notes, []);
}

#[test]
fn non_finite_samples_become_zeros() {
    let mono = read(&[0.5, f32::NAN, f32::NEG_INFINITY, 1e30], 1, Selection::default()).unwrap();
    assert_eq!(mono, Mono { samples: vec![0.5, 0.0, 0.0, 0.0], notes: vec![Note::NonFinite { share: 0.75 }] });
}

#[test]
fn flat_tops_are_clipping_but_a_full_scale_peak_is_not() {
    let driven =
        |gain: f32| sweep(8000, 1, 8000).iter().map(|sample| (gain * sample).clamp(-1.0, 1.0)).collect::<Vec<_>>();
    // A sine is above half its peak for two thirds of the time.
    let notes = read(&driven(4.0), 1, Selection::default()).unwrap().notes;
    assert!(matches!(notes[..], [Note::Clipped { share: 0.65..0.68 }]), "{notes:?}");
    assert_eq!(read(&driven(2.0), 1, Selection::default()).unwrap().notes, []);
}

#[test]
fn segments_are_exact_and_checked() {
    let signal = sweep(8000, 1, 16_000);
    let segment = |start_s, duration_s| read(&signal, 1, Selection { start_s, duration_s, ..Selection::default() });
    assert_eq!(segment(0.25, Some(1.5)).unwrap(), Mono { samples: signal[2000..14_000].to_vec(), notes: vec![] });
    assert_eq!(segment(1.0, Some(1.01)).unwrap(), Mono { samples: signal[8000..].to_vec(), notes: vec![] });
    assert_eq!(segment(1.0, Some(3.0)).unwrap().notes, [Note::CutOff { missing_s: Some(2.0) }]);
    assert_eq!(segment(2.5, None).unwrap_err().reason(), "out-of-range");
    assert_eq!(read(&[], 1, Selection::default()).unwrap_err().reason(), "empty");
}

#[test]
fn streaming_equals_decoding_and_then_resampling() {
    let reader = MonoReader::new(Reader::open(path("long.opus")).unwrap(), 16_000, Selection::default()).unwrap();
    assert_eq!(reader.expected_samples(), Some(69_308));
    assert!(read_mono(path("long.opus"), 16_000).unwrap().samples == resample(&decode("long.opus"), 48_000, 16_000));
}

#[test]
fn written_samples_come_back() {
    let file = wav_bytes(&[0.25, -1.0, 1.5, f32::NAN, 3.0 / 32768.0], 8000);
    let mono = MonoReader::new(as_file(&file).unwrap(), 8000, Selection::default()).unwrap().read_to_end().unwrap();
    assert_eq!(mono.samples, [0.25, -1.0, 32767.0 / 32768.0, 0.0, 3.0 / 32768.0]);
}

#[test]
fn a_command_gives_its_output_or_its_last_words() {
    let run = |line: &str| {
        Reader::from_location(&Location::Command { line: line.into(), directory: path("") })
            .and_then(crate::fixtures::drain)
    };
    assert_eq!(run("cat s16.flac").unwrap().0, decode("s16.flac"));
    for line in ["echo no licence >&2; exit 3", "cat pipe.wav; echo no licence >&2; exit 3"] {
        let error = run(line).unwrap_err();
        assert_eq!(
            (error.reason(), &*error.cause.to_string()),
            ("command-failed", "failed: no licence (exit status: 3)")
        );
    }
}
