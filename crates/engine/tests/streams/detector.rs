use std::path::Path;

use auricle_audio::resample;
use auricle_engine::{Channels, Detection, Detector, Event, SegmentRules, Track};

use crate::{interleaved, noise, pieces};

/// A second of speech at 16 kHz, with half a second of silence on both sides.
fn speech() -> Vec<f32> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../demo/speech/allison");
    let first = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).min().unwrap();
    let (mut reader, mut samples) = (auricle_audio::Reader::open(&first).unwrap(), Vec::new());
    assert_eq!((reader.rate_hz(), reader.channels()), (16_000, 1));
    while samples.len() < 16_000 {
        samples.extend(reader.next_block().unwrap().unwrap());
    }
    [&[0.0; 8000], &samples[..16_000], &[0.0; 8000]].concat()
}

/// Each track's parts, joined.
fn listen(detector: &Detector, stereo: &[f32], heard: Channels) -> Vec<Track> {
    let mut listener = detector.listen(16_000, 2, heard, SegmentRules::default()).unwrap();
    let mut tracks = listener.tracks().to_vec();
    let mut add = |parts: &[Track]| {
        for (track, part) in tracks.iter_mut().zip(parts) {
            track.detections.extend(&part.detections);
            track.segments.extend(&part.segments);
            track.events.extend(&part.events);
        }
    };
    pieces(stereo, 2, 3000).into_iter().for_each(|piece| add(listener.push(piece).unwrap()));
    add(&listener.finish().unwrap());
    tracks
}

#[test]
fn any_pieces_equal_the_resampled_whole_and_the_delay_is_exact() {
    let detector = Detector::pretrained().unwrap();
    let (model_hz, hop) = (detector.sample_rate(), detector.hop_samples());
    for (rate_hz, length) in [(model_hz, 3 * hop), (8000, 3000), (44_100, 50_000), (48_000, 9000)] {
        let samples = noise(length);
        let resampled = resample(&samples, rate_hz, model_hz);
        let expected = detector.detect(&resampled, model_hz, 1).unwrap();
        assert_eq!(expected.len(), resampled.len() / hop + 1);

        let (mut stream, mut found) = (detector.stream_at(rate_hz, 1).unwrap(), Vec::<Detection>::new());
        let mut longest_wait = 0;
        for (taken, sample) in (1..).zip(samples.chunks(1)) {
            let waiting = found.len();
            stream.push(sample, &mut found).unwrap();
            if found.len() > waiting {
                longest_wait = longest_wait.max(taken - waiting * hop * rate_hz as usize / model_hz as usize);
            }
        }
        assert_eq!(longest_wait, stream.delay_samples(), "{rate_hz} Hz");
        stream.finish(&mut found).unwrap();
        assert_eq!(found, expected);
    }
    assert_eq!(detector.detect(&[], 44_100, 2).unwrap().len(), 1);
}

#[test]
fn channels_are_heard_alone_and_reported_together_or_apart() {
    let (detector, left) = (Detector::pretrained().unwrap(), speech());
    let inverted: Vec<_> = left.iter().map(|x| -x).collect();
    let [alone] = &listen(&detector, &interleaved(&left, &inverted), Channels::Any)[..] else {
        panic!("not one track")
    };
    let (first, last) = (alone.segments[0], alone.segments[alone.segments.len() - 1]);
    assert!((0.3..0.9).contains(&first.start_s) && (1.2..1.9).contains(&last.end_s), "{:?}", alone.segments);
    let edges: Vec<_> =
        alone.segments.iter().flat_map(|each| [Event::Start(each.start_s), Event::End(each.end_s)]).collect();
    assert_eq!(alone.events, edges);

    let call = interleaved(&vec![0.0; left.len()], &left);
    let [silent, spoken] = &listen(&detector, &call, Channels::Each)[..] else { panic!("not two tracks") };
    assert!(silent.channel == Some(0) && silent.segments.is_empty());
    assert_eq!(*spoken, Track { channel: Some(1), ..alone.clone() });
    assert_eq!(listen(&detector, &call, Channels::Only(1))[0], *spoken);
    assert_eq!(listen(&detector, &call, Channels::Any)[0].segments, spoken.segments);
    assert!(
        detector.listen(16_000, 2, Channels::Only(2), SegmentRules::default()).is_err_and(|error| error.is_misuse())
    );
}

#[test]
fn a_start_is_reported_while_the_speech_goes_on() {
    let mut listener =
        Detector::pretrained().unwrap().listen(16_000, 1, Channels::Any, SegmentRules::default()).unwrap();
    assert!(matches!(listener.push(&speech()[..19_000]).unwrap()[0].events[..], [Event::Start(_)]));
    assert_eq!(listener.finish().unwrap()[0].events, [Event::End(19_000.0 / 16_000.0)]);
}
