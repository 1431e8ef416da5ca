//! Opening each container that Symphonia reads: which track is the recording, and where it starts and ends.

use symphonia::core::codecs::CodecParameters;
use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_AAC, CODEC_ID_ALAC, CODEC_ID_FLAC, CODEC_ID_MP3, CODEC_ID_OPUS, CODEC_ID_VORBIS,
};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatOptions, FormatReader};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes};
use symphonia::default::formats::{
    AdtsReader, CafReader, FlacReader, IsoMp4Reader, MkvReader, MpaReader, OggReader, WavReader,
};

use super::compressed::Compressed;
use super::container::{Container, Span};
use super::packets::{Packets, Seeking};
use super::part::Part;
use super::track::{Track, cause};
use super::{flac, mp4, ogg, sbr};
use crate::Cause;
use crate::input::Input;

pub(super) fn open(container: Container, input: Input) -> Result<Compressed, Cause> {
    let (mut packets, track, span) = match container {
        Container::Ogg => open_ogg(input)?,
        Container::Mp4 => open_mp4(input)?,
        Container::Matroska => open_matroska(input)?,
        _ => open_plain(container, input)?,
    };
    if track.codec == CODEC_ID_AAC && sbr::is_present(packets.look_ahead(sbr::PACKETS)?) {
        return Err(Cause::Unsupported("HE-AAC".into()));
    }
    Compressed::new(container, packets, track, span)
}

type Opened = (Packets, Track, Span);

fn open_plain(container: Container, mut input: Input) -> Result<Opened, Cause> {
    if container == Container::Flac {
        flac::prepare(&mut input)?;
    }
    let (packets, track) = follow(container, input, None)?;
    let frames = match (container, track.spec.frames) {
        (Container::Adpcm(Some(stated)), Some(in_blocks)) if stated > 0 => Some(stated.min(in_blocks)),
        (_, frames) => frames,
    };
    let span = Span { origin: track.origin(), frames, after_picture: None };
    Ok((packets, track, span))
}

fn open_ogg(mut input: Input) -> Result<Opened, Cause> {
    ogg::check_first_pages(&mut input)?;
    let last_page = ogg::stated_end(&mut input)?;
    let (mut packets, track) = follow(Container::Ogg, input, None)?;
    let mut end = track.spec.frames;
    if end.is_none() {
        end = last_page.filter(|&(serial, _)| serial == track.id).map(|(_, end)| end);
        packets.seeking = Seeking::Never;
    }
    // Ogg states where a stream ends, not how long it is.
    let frames = end.map(|end| end.saturating_sub(track.origin() as u64));
    let span = Span { origin: track.origin(), frames, after_picture: None };
    Ok((packets, track, span))
}

fn open_mp4(mut input: Input) -> Result<Opened, Cause> {
    let movie = mp4::Movie::read(&mut input)?;
    movie.hide_other_tracks(&mut input)?;
    let (packets, track) = follow(Container::Mp4, input, Some(movie.sound_id()?))?;
    // Symphonia would take uncompressed sound one frame a packet.
    if ![CODEC_ID_AAC, CODEC_ID_ALAC, CODEC_ID_FLAC, CODEC_ID_MP3, CODEC_ID_OPUS].contains(&track.codec) {
        return Err(Cause::Unsupported("PCM or a rare coding in MP4".into()));
    }
    let span = movie.span(track.spec.rate_hz)?;
    Ok((packets, track, span))
}

fn open_matroska(input: Input) -> Result<Opened, Cause> {
    let (mut packets, mut track) = follow(Container::Matroska, input, None)?;
    let kinds = || packets.format().tracks().iter().map(|track| &track.codec_params);
    // Symphonia overlooks a default track that is one by saying nothing, as most are.
    if kinds().filter(|kind| matches!(kind, None | Some(CodecParameters::Audio(_)))).count() > 1 {
        return Err(Cause::Unsupported("several sound tracks in Matroska".into()));
    }
    let has_picture = kinds().any(|kind| matches!(kind, Some(CodecParameters::Video(_))));
    if track.codec == CODEC_ID_VORBIS {
        // The first packet only primes the decoder.
        let primer = packets.look_ahead(1)?.pop_front().ok_or(Cause::Empty)?;
        track.decode(primer, &mut Vec::new());
    }
    let start = track.frames(packets.look_ahead(1)?.front().ok_or(Cause::Empty)?.pts.get());
    // Opus states its delay to the sample. Other codecs have it before 0.
    let origin = if track.pre_skip > 0 { start + track.pre_skip as i64 } else { start.max(0) };
    let zero = packets.earliest_of_others().map_or(origin, |time| track.frames(time.get())).max(0);
    let after_picture = has_picture.then_some((origin - zero).max(0) as u64);
    Ok((packets, track, Span { origin, frames: None, after_picture }))
}

fn follow(container: Container, input: Input, track_id: Option<u32>) -> Result<(Packets, Track), Cause> {
    let mut packets = packets(container, input)?;
    let track = Track::new(packets.format(), container, track_id)?;
    packets.follow(track.id);
    Ok((packets, track))
}

pub(super) fn packets(container: Container, input: Input) -> Result<Packets, Cause> {
    let seeking = match container {
        Container::Matroska => Seeking::PassPackets,
        _ if container == Container::Adts || !input.is_seekable() => Seeking::Never,
        _ => Seeking::Jump,
    };
    let (bytes, part): (Box<dyn MediaSource>, _) = match container {
        Container::Flac | Container::Mpeg | Container::Adts => {
            let part = Part::new(container, input);
            (Box::new(part.clone()), Some(part))
        }
        // Given a file, this demuxer refuses one that is cut off.
        Container::Matroska => (Box::new(Input::stream(input)), None),
        _ => (Box::new(input), None),
    };
    let format = demuxer(container, bytes).map_err(cause)?;
    Ok(Packets::new(container, format, seeking, part))
}

fn demuxer(container: Container, bytes: Box<dyn MediaSource>) -> Result<Box<dyn FormatReader>, Error> {
    let mut stream = MediaSourceStream::new(bytes, Default::default());
    let options = FormatOptions::default();
    Ok(match container {
        Container::Flac => Box::new(FlacReader::try_new(stream, options)?),
        Container::Ogg => Box::new(OggReader::try_new(stream, options)?),
        Container::Mpeg => Box::new(MpaReader::try_new(stream, options)?),
        Container::Adts => Box::new(AdtsReader::try_new(stream, options)?),
        Container::Matroska | Container::Decoded => Box::new(MkvReader::try_new(stream, options)?),
        Container::Caf => Box::new(CafReader::try_new(stream, options)?),
        Container::Adpcm(_) => Box::new(WavReader::try_new(stream, options)?),
        Container::Mp4 => {
            // This reader expects to stand at the name of the first box.
            stream.ignore_bytes(4)?;
            Box::new(IsoMp4Reader::try_new(stream, options)?)
        }
    })
}
