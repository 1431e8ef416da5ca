//! The networks that score an output by listening to it: a recogniser, DNSMOS and the built-in detector.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_engine::{Detector, ModelFile};
use auricle_nets::dnsmos::Dnsmos;
use auricle_stage::{Identity, cache, fingerprint, usage};

use super::catalogue::{DNSMOS, SPEECH_LOST, WER};
use crate::cli::AudioArgs;
use crate::metric::Metric;
use crate::recognizer::{self, Folder};

/// Where set-up puts it, within the cache.
const DNSMOS_FILE: &str = "models/microsoft/dnsmos/sig_bak_ovr.onnx";

/// Each is present where a chosen metric needs it.
#[derive(Default)]
pub struct Judges {
    pub recognizer: Option<Folder>,
    pub dnsmos: Option<(PathBuf, Dnsmos)>,
    pub detector: Option<Detector>,
    /// On those that are missing.
    pub notes: Vec<String>,
}

impl Judges {
    /// Takes out of `metrics` those that have no judge. That is an error for one that `is_demanded`.
    pub fn find(
        metrics: &mut Vec<Metric>,
        has_transcripts: bool,
        audio: &AudioArgs,
        is_demanded: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut judges = Self::default();
        if let Some(wer) = metrics.iter_mut().find(|metric| metric.key == WER) {
            let folder = audio.recognizer.clone().unwrap_or_else(|| cache::model_dir(recognizer::DEFAULT_MODEL));
            let demanded = is_demanded(WER) || audio.recognizer.is_some();
            match (has_transcripts, Folder::find(&folder)) {
                (true, Ok(found)) => judges.recognizer = Some(found),
                (true, Err(file)) => judges.miss(no_recognizer(&folder, file), demanded)?,
                (false, _) if demanded => {
                    return Err(usage("the word error rate needs transcripts; give them with --text"));
                }
                (false, _) => {}
            }
            let name = audio.recognizer.as_ref().map_or(recognizer::DEFAULT_MODEL.into(), |dir| dir.to_string_lossy());
            wer.implementation = format!("{}, with the recogniser {name}", wer.implementation);
        }
        if metrics.iter().any(|metric| DNSMOS.contains(&metric.key)) {
            let path = cache::find(DNSMOS_FILE);
            if path.exists() {
                judges.dnsmos = Some((path.clone(), Dnsmos::load(&path)?));
            } else {
                let missing =
                    format!("There is no DNSMOS, since {} is missing. `make setup` fetches it.", path.display());
                judges.miss(missing, DNSMOS.into_iter().any(&is_demanded))?;
            }
        }
        if metrics.iter().any(|metric| metric.key == SPEECH_LOST) {
            judges.detector = Some(Detector::pretrained()?);
        }
        metrics.retain(|metric| metric.key != WER || judges.recognizer.is_some());
        metrics.retain(|metric| !DNSMOS.contains(&metric.key) || judges.dnsmos.is_some());
        Ok(judges)
    }

    pub fn identify(&self, mut identity: Identity) -> Result<Identity> {
        if let Some(recognizer) = &self.recognizer {
            identity = identity.input("recognizer", recognizer.fingerprint()?);
        }
        if let Some((path, _)) = &self.dnsmos {
            identity = identity.input("dnsmos", fingerprint::of_file(path)?);
        }
        if self.detector.is_some() {
            identity = identity.input("detector", fingerprint::of_bytes(&ModelFile::pretrained_detector().bytes));
        }
        Ok(identity)
    }

    fn miss(&mut self, why: String, is_demanded: bool) -> Result<()> {
        if is_demanded {
            return Err(usage(why));
        }
        self.notes.push(why);
        Ok(())
    }
}

fn no_recognizer(folder: &Path, missing_file: &str) -> String {
    format!(
        "There are transcripts, but no word error rate: {} has no {missing_file}. \
         Fetch the recogniser with `make setup WER=1`, or name its folder with --recognizer.",
        folder.display()
    )
}
