//! Where set-up put the pretrained models. Stages only read there: they never download.

use std::path::PathBuf;

/// The cache: `AURICLE_CACHE` now, else its value at build time, else the user's cache folder.
pub fn root() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("AURICLE_CACHE").or(option_env!("AURICLE_CACHE").map(PathBuf::from)).unwrap_or_else(|| {
        variable("XDG_CACHE_HOME")
            .unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"))
            .join("auricle")
    })
}

/// The folder of a pretrained model, such as `openai/whisper-tiny`.
pub fn model_dir(name: &str) -> PathBuf {
    root().join("models").join(name)
}
