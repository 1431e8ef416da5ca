//! `adapt deliver`: the model that a report has chosen, in a directory of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_model::{DESCRIPTION_FILE, ONNX_FILE, TRAINING_AUDIO_FILE, WEIGHTS_FILE, check_against_manifest};
use auricle_stage::{Identity, Manifest, StageDir, atomic, fingerprint, say, usage};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
pub struct Args {
    /// What `evaluate enhance --choose` wrote
    #[arg(long, value_name = "DIR")]
    report: PathBuf,
    /// The model that the report calls shipped
    #[arg(long, value_name = "DIR")]
    shipped: PathBuf,
    /// The model that it calls adapted
    #[arg(long, value_name = "DIR")]
    adapted: PathBuf,
    /// Where the chosen one goes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Moves a different model in OUT aside
    #[arg(long)]
    restart: bool,
}

#[derive(Deserialize)]
struct Summary {
    choice: Option<Choice>,
}

#[derive(Serialize, Deserialize)]
struct Choice {
    system: String,
    sentence: String,
}

pub fn run(args: &Args) -> Result<()> {
    let is_finished = args.report.join(Manifest::FILE).exists();
    ensure!(is_finished, "{} holds no finished report. Run evaluate first.", args.report.display());
    let path = args.report.join("summary.json");
    let summary: Summary =
        serde_json::from_slice(&checked(&path)?).with_context(|| format!("cannot read {}", path.display()))?;
    let choice =
        summary.choice.ok_or_else(|| usage(format!("{} has no choice: give evaluate --choose", path.display())))?;
    let source = match choice.system.as_str() {
        "shipped" => &args.shipped,
        "adapted" => &args.adapted,
        other => return Err(usage(format!("{} chose {other}, which is neither shipped nor adapted", path.display()))),
    };

    let record = Some(TRAINING_AUDIO_FILE).filter(|name| source.join(name).exists());
    let names: Vec<_> = [DESCRIPTION_FILE, WEIGHTS_FILE, ONNX_FILE].into_iter().chain(record).collect();
    let files =
        names.iter().map(|&name| Ok((name, checked(&source.join(name))?))).collect::<Result<BTreeMap<_, _>>>()?;
    let identity = Identity::new("adapt deliver", &choice)?;
    let identity =
        files.iter().fold(identity, |identity, (name, bytes)| identity.input(name, fingerprint::of_bytes(bytes)));
    let dir = StageDir::open(&args.out, identity, args.restart)?;
    if dir.completed()?.is_none() {
        files.iter().try_for_each(|(name, bytes)| atomic::write(&dir.path().join(name), bytes))?;
        dir.finish(&names, &choice)?;
    }
    say!("{}.\n{} holds the {} denoiser.", choice.sentence, args.out.display(), choice.system);
    Ok(())
}

fn checked(path: &Path) -> Result<Vec<u8>> {
    check_against_manifest(path)
        .and_then(|()| Ok(std::fs::read(path)?))
        .with_context(|| format!("cannot read {}", path.display()))
}
