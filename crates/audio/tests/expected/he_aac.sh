#!/usr/bin/env bash
# Writes he-aac/: a second of seeded noise at 44.1 kHz, as HE-AAC in ADTS. ffmpeg's usual builds cannot encode that, so
# this builds Fraunhofer's encoder. Needs cargo, a C++ compiler and ffmpeg.
set -euo pipefail
out=$(cd "$(dirname "$0")" && pwd)/he-aac
work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
mkdir -p "$out" && cd "$work"
cargo init --quiet --vcs none --name encode && cargo add --quiet fdk-aac@0.7
cat >src/main.rs <<'RUST'
use fdk_aac::enc::{AudioObjectType, BitRate, ChannelMode, Encoder, EncoderParams, Transport};

fn main() {
    let bytes = std::fs::read("noise.raw").unwrap();
    let noise: Vec<i16> = bytes.chunks(2).map(|pair| i16::from_le_bytes([pair[0], pair[1]])).collect();
    for (name, audio_object_type, bit_rate) in [
        ("v1.aac", AudioObjectType::Mpeg4HeAac, BitRate::Cbr(32_000)),
        ("v2.aac", AudioObjectType::Mpeg4HeAacV2, BitRate::Cbr(24_000)),
    ] {
        let (transport, channels) = (Transport::Adts, ChannelMode::Stereo);
        let settings = EncoderParams { bit_rate, sample_rate: 44_100, transport, channels, audio_object_type };
        let encoder = Encoder::new(settings).unwrap();
        let (mut file, mut packet) = (Vec::new(), [0; 2048]);
        for frame in noise.chunks_exact(4096) {
            let size = encoder.encode(frame, &mut packet).unwrap().output_size;
            file.extend(&packet[..size]);
        }
        std::fs::write(name, file).unwrap();
    }
}
RUST
# The encoder pads the packets of the silence, which puts more behind the upper half.
ffmpeg -v error -f lavfi -i anoisesrc=r=44100:d=0.7:a=0.3:seed=1 -af adelay=300 -ac 2 -f s16le noise.raw
cargo run --quiet
cp v1.aac v2.aac "$out"
