//! `infer map`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_engine::Mapper;
use auricle_runner::{Array, Recording, Recordings, Warnings, warnings};
use auricle_stage::signals;

use crate::args::SharedArgs;

#[derive(clap::Args)]
#[command(
    mut_arg("out", |out| out.help("A folder, which gets an .npy file for each recording. For one recording also that file")),
    mut_arg("model", |model| model.required(true).help("The directory that train-mimic wrote, or its model.onnx"))
)]
pub struct Args {
    #[command(flatten)]
    shared: SharedArgs,
}

pub fn run(Args { shared }: &Args) -> Result<()> {
    let recordings = Recordings::list(&shared.run)?;
    let model = shared.model(|| unreachable!("--model is required"))?;
    let mapper = Mapper::new(&model)?;
    let mel = mapper.mel().context(
        "this actor was trained on another program's features, so it takes no audio. `train-mimic map` takes ark files.",
    )?;
    let run = shared.start("infer map", &model, &())?;
    run.arrays(recordings, |recording, path| map(&mapper, mel.sample_rate, recording, path))
}

fn map(mapper: &Mapper, rate_hz: u32, recording: &Recording, path: &Path) -> Result<Warnings> {
    let mut reader = recording.mono(rate_hz)?;
    let mut mapping = mapper.listen(rate_hz, 1)?;
    let mut array = Array::create(path, mapping.item_shape())?;
    let mut features = Vec::new();
    while let Some(block) = reader.next_block()? {
        signals::check()?;
        mapping.push(block, &mut features)?;
        array.write(&features)?;
        features.clear();
    }
    mapping.finish(&mut features)?;
    array.write(&features)?;
    ensure!(!array.is_empty(), "it is shorter than a frame");
    array.finish().map(|()| warnings(reader.notes()))
}
