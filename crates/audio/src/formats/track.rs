//! The audio track of a compressed file: its codec, and how its timestamps map to frames.

use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_ALAC, CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use super::Spec;
use super::container::Container;
use crate::{Cause, Depth};

const UNSUPPORTED_OPUS: &str = if cfg!(feature = "opus") { "Opus with more than two channels" } else { "Opus" };
const OPUS_RATE_HZ: u32 = 48_000;

pub(super) struct Track {
    pub(super) id: u32,
    pub(super) codec: AudioCodecId,
    pub(super) decoder: Box<dyn AudioDecoder>,
    /// As the container states it: delay and padding are still to be taken off for Opus and MP4.
    pub(super) spec: Spec,
    /// The frames that Opus puts before the recording.
    pub(super) pre_skip: u64,
    /// The timestamp at which the track starts, where that is not 0.
    start: Timestamp,
    frames_per_tick: f64,
    gain: f32,
}

impl Track {
    /// The track with `id`, or the only one.
    pub(super) fn new(format: &dyn FormatReader, container: Container, id: Option<u32>) -> Result<Self, Cause> {
        let no_audio = || Cause::Unsupported("a rare coding".into());
        let track = match id {
            Some(id) => format.tracks().iter().find(|track| track.id == id),
            None => format.default_track(TrackType::Audio),
        };
        let track = track.ok_or_else(no_audio)?;
        let mut parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or_else(no_audio)?.clone();
        // All trimming is done in one place, by the caller.
        let options = AudioDecoderOptions::default().gapless(false);
        let (mut pre_skip, mut gain) = (0, 1.0);
        let decoder = if parameters.codec == CODEC_ID_OPUS {
            // Given the header, the adapter would trim one packet at most, and it ignores the gain.
            let header =
                parameters.extra_data.take().filter(|_| matches!(container, Container::Ogg | Container::Matroska));
            if let Some(&[a, b, _, _, _, _, c, d]) = header.as_deref().and_then(|header| header.get(10..18)) {
                pre_skip = u64::from(u16::from_le_bytes([a, b]));
                gain = 10f32.powf(f32::from(i16::from_le_bytes([c, d])) / 256.0 / 20.0);
            }
            opus_decoder(parameters.with_sample_rate(OPUS_RATE_HZ), &options)
        } else {
            symphonia::default::get_codecs().make_audio_decoder(&parameters, &options)
        };
        let decoder = decoder.map_err(|error| match error {
            Error::Unsupported(_) if parameters.codec == CODEC_ID_AAC => {
                Cause::Unsupported("AAC other than mono or stereo AAC-LC".into())
            }
            Error::Unsupported(_) if parameters.codec == CODEC_ID_OPUS => Cause::Unsupported(UNSUPPORTED_OPUS.into()),
            Error::Unsupported(_) => no_audio(),
            error => cause(error),
        })?;
        let parameters = decoder.codec_params();
        let rate_hz = parameters.sample_rate.unwrap_or(0);
        let channels = parameters.channels.as_ref().map_or(0, |channels| channels.count());
        let frames = track.num_frames.filter(|&frames| frames > 0 && container != Container::Mp4);
        // ALAC states its depth only in its own header.
        let alac_bits = parameters.extra_data.as_ref().filter(|_| parameters.codec == CODEC_ID_ALAC);
        let alac_bits = alac_bits.and_then(|header| header.iter().nth_back(18)).map(|&bits| u32::from(bits));
        let depth = Depth::of_codec(decoder.codec_info().short_name, parameters.bits_per_sample.or(alac_bits));
        let tick_s = track.time_base.map(|base| f64::from(base.numer.get()) / f64::from(base.denom.get()));
        // The first Vorbis packet only primes the decoder.
        let lead_in = track.delay.filter(|_| parameters.codec == CODEC_ID_VORBIS);
        Ok(Self {
            id: track.id,
            spec: Spec::new(rate_hz, channels, frames, depth)?,
            codec: parameters.codec,
            decoder,
            pre_skip,
            start: track.start_ts.saturating_add(Duration::from(lead_in.unwrap_or(0))),
            frames_per_tick: tick_s.map_or(1.0, |tick_s| tick_s * f64::from(rate_hz)),
            gain,
        })
    }

    /// The time, in frames, at which the recording starts. Vorbis and MP3 put their delay below 0.
    pub(super) fn origin(&self) -> i64 {
        self.frames(self.start.get()).max(0) + self.pre_skip as i64
    }

    pub(super) fn frames(&self, ticks: i64) -> i64 {
        // Far from overflow, whatever a damaged file says.
        (ticks as f64 * self.frames_per_tick).round().clamp(-1e18, 1e18) as i64
    }

    pub(super) fn timestamp(&self, frames: i64) -> Timestamp {
        Timestamp::new((frames as f64 / self.frames_per_tick) as i64)
    }

    /// Decodes a whole packet into interleaved `samples`, and says whether that worked.
    pub(super) fn decode(&mut self, mut packet: Packet, samples: &mut Vec<f32>) -> bool {
        (packet.trim_start, packet.trim_end) = (Duration::ZERO, Duration::ZERO);
        let Ok(audio) = self.decoder.decode(&packet) else { return false };
        if (audio.spec().rate(), audio.spec().channels().count()) != (self.spec.rate_hz, self.spec.channels) {
            return false;
        }
        samples.resize(audio.samples_interleaved(), 0.0);
        audio.copy_to_slice_interleaved(&mut samples[..]);
        if self.gain != 1.0 {
            samples.iter_mut().for_each(|sample| *sample *= self.gain);
        }
        true
    }
}

#[cfg(feature = "opus")]
fn opus_decoder(codec: &AudioCodecParameters, options: &AudioDecoderOptions) -> Result<Box<dyn AudioDecoder>, Error> {
    use symphonia::core::codecs::registry::RegisterableAudioDecoder;
    symphonia_adapter_libopus::OpusDecoder::try_registry_new(codec, options)
}

#[cfg(not(feature = "opus"))]
fn opus_decoder(_: &AudioCodecParameters, _: &AudioDecoderOptions) -> Result<Box<dyn AudioDecoder>, Error> {
    Err(Error::Unsupported("Opus"))
}

pub(super) fn cause(error: Error) -> Cause {
    match error {
        Error::IoError(error) if error.raw_os_error().is_some() => error.into(),
        // Symphonia also reports bad data as I/O errors of its own making.
        Error::IoError(error) => match error.into() {
            Cause::Unreadable(error) => Cause::Damaged(error.to_string()),
            cause => cause,
        },
        Error::Unsupported(what) => Cause::Unsupported(format!("a rare feature ({what})")),
        Error::DecodeError(what) | Error::LimitError(what) => Cause::damaged(what),
        error => Cause::Damaged(error.to_string()),
    }
}
