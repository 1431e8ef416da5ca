//! The actor's batches: stretches of clean and noisy features, made outside the step.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_corpus::{Cache, FrontEnd, Part, Shuffle};
use auricle_mixing::{Mixer, crop};
use auricle_signal::random::stream;
use auricle_tensors::padded_rows;
use auricle_trainer::{Examples, batch};
use tch::Tensor;

use super::settings::ActorSettings;
use crate::source::{CACHE_BYTES, Row, Source, Store};

/// The clean and the noisy side.
type Pair = [Vec<f32>; 2];

batch! {
    pub struct Pairs {
        /// `[batch, frames, width]`, as is `noisy`.
        clean,
        noisy,
        /// Each example's length.
        frames,
    }
}

pub struct Stretches<'a> {
    source: &'a Source,
    maker: Maker<'a>,
}

enum Maker<'a> {
    /// Mixes a dataset's audio afresh.
    Mixed(Box<Mixer<'a>>, &'a FrontEnd),
    /// Cuts stored pairs.
    Stored { rows: Vec<Row>, order: Shuffle, held: Box<Cache<Row, Pair>>, frames: usize, seed: u64 },
}

impl<'a> Stretches<'a> {
    pub fn new(source: &'a Source, settings: &ActorSettings) -> Result<Self> {
        let seed = settings.train.seed;
        let maker = match &source.store {
            Store::Audio(audio) => {
                Maker::Mixed(Box::new(Mixer::new(&audio.dataset, &settings.mix, seed)?), &audio.front_end)
            }
            Store::Kaldi(_) => {
                let frames = ((f64::from(settings.mix.length_s) / source.frame_s).round() as usize).max(1);
                let rows = source.rows(Part::Train);
                Maker::Stored {
                    order: source.shuffle(&rows, frames, seed),
                    rows,
                    held: Box::new(Cache::new(CACHE_BYTES)),
                    frames,
                    seed,
                }
            }
        };
        Ok(Self { source, maker })
    }

    fn example(&self, position: u64) -> Result<(String, Pair)> {
        match &self.maker {
            Maker::Mixed(mixer, front_end) => {
                let example = mixer.example(position)?;
                Ok((example.id, [example.clean, example.noisy].map(|samples| front_end.compute(&samples).values)))
            }
            Maker::Stored { rows, order, held, frames, seed } => {
                let (row, width) = (rows[order.at(position)], self.source.features.width);
                let id = self.source.id(row);
                let pair = held.get_or_load(row, || {
                    let pair = self.source.pair(row)?.with_context(|| format!("{id} has no noisy side"))?;
                    let bytes = 2 * size_of_val(&pair[0][..]);
                    anyhow::Ok((Arc::new(pair), bytes))
                })?;
                let kept = crop(&mut stream(*seed, "stretch", position), pair[0].len() / width, *frames);
                Ok((id.to_owned(), pair.each_ref().map(|side| side[kept.start * width..kept.end * width].to_vec())))
            }
        }
    }
}

impl Examples for Stretches<'_> {
    type Batch = Pairs;

    /// Only an utterance that is shorter than a stretch is padded.
    fn batch(&self, positions: Range<u64>) -> Result<Pairs> {
        let (ids, pairs): (Vec<_>, Vec<_>) = positions.map(|at| self.example(at)).collect::<Result<_>>()?;
        let width = self.source.features.width;
        let size = pairs.iter().map(|pair| pair[0].len()).fold(width, usize::max);
        let side = |side: usize| {
            padded_rows(pairs.iter().map(|pair| &pair[side][..]), size).view([pairs.len() as i64, -1, width as i64])
        };
        let frames: Vec<_> = pairs.iter().map(|pair| (pair[0].len() / width) as i64).collect();
        Ok(Pairs { ids, clean: side(0).into(), noisy: side(1).into(), frames: Tensor::from_slice(&frames).into() })
    }

    fn epoch_len(&self) -> u64 {
        match &self.maker {
            Maker::Mixed(mixer, _) => mixer.epoch_len(),
            Maker::Stored { order, .. } => order.epoch_len(),
        }
    }
}
