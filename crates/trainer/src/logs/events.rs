//! The few messages of TensorBoard's `Event` format that we write.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use auricle_signal::picture::Spectrogram;
use prost::Message;

use crate::Clip;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Value>,
}

#[derive(Message)]
struct Value {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    scalar: Option<f32>,
    #[prost(message, optional, tag = "4")]
    image: Option<Image>,
    #[prost(message, optional, tag = "6")]
    audio: Option<Audio>,
}

#[derive(Message)]
struct Image {
    #[prost(uint32, tag = "1")]
    height: u32,
    #[prost(uint32, tag = "2")]
    width: u32,
    #[prost(uint32, tag = "3")]
    channels: u32,
    #[prost(bytes, tag = "4")]
    png: Vec<u8>,
}

#[derive(Message)]
struct Audio {
    #[prost(float, tag = "1")]
    sample_rate: f32,
    #[prost(uint64, tag = "2")]
    channels: u64,
    #[prost(uint64, tag = "3")]
    frames: u64,
    #[prost(bytes, tag = "4")]
    file: Vec<u8>,
    #[prost(string, tag = "5")]
    content_type: String,
}

/// The first record of every file.
pub fn file_version() -> Vec<u8> {
    Event { file_version: Some("brain.Event:2".into()), ..now(0) }.encode_to_vec()
}

pub fn scalars(step: u64, prefix: &str, values: &BTreeMap<&str, f32>) -> Vec<u8> {
    summary(
        step,
        values
            .iter()
            .map(|(&tag, &value)| Value { tag: format!("{prefix}{tag}"), scalar: Some(value), ..Value::default() })
            .collect(),
    )
}

/// The clip's audio and its spectrogram.
pub fn clip(step: u64, clip: &Clip) -> Result<Vec<u8>> {
    let audio = Audio {
        sample_rate: clip.sample_rate as f32,
        channels: 1,
        frames: clip.samples.len() as u64,
        file: auricle_audio::wav_bytes(&clip.samples, clip.sample_rate),
        content_type: "audio/wav".into(),
    };
    let picture = Spectrogram::of(&clip.samples);
    let image = Image {
        height: Spectrogram::HEIGHT as u32,
        width: picture.width() as u32,
        channels: 3,
        png: picture.png(picture.peak_db())?,
    };
    let audio = Value { tag: format!("audio/{}", clip.name), audio: Some(audio), ..Value::default() };
    Ok(summary(
        step,
        vec![audio, Value { tag: format!("spectrogram/{}", clip.name), image: Some(image), ..Value::default() }],
    ))
}

fn summary(step: u64, values: Vec<Value>) -> Vec<u8> {
    Event { summary: Some(Summary { values }), ..now(step) }.encode_to_vec()
}

fn now(step: u64) -> Event {
    Event { wall_time: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(), step, ..Event::default() }
}
