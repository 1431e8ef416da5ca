//! Where set-up or `make install` put the pretrained models and the lexicon. Stages only read there: they never download.

use std::path::{Path, PathBuf};

/// The place of a file or folder of the cache.
///
/// `AURICLE_CACHE` decides alone if it is set. Otherwise it is the first that has the item, of the program's own
/// installation, the cache at build time and the user's cache folder. If none has, it is where set-up would put it.
pub fn find(item: impl AsRef<Path>) -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(root) = variable("AURICLE_CACHE") {
        return root.join(item);
    }
    let installed = std::env::current_exe().ok().and_then(|path| Some(path.parent()?.parent()?.join("share/auricle")));
    let built = option_env!("AURICLE_CACHE").map(PathBuf::from);
    let own = variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"));
    let own = own.join("auricle");
    let mut places = installed.iter().chain(&built).chain([&own]).map(|root| root.join(&item));
    places.find(|path| path.exists()).unwrap_or_else(|| built.as_ref().unwrap_or(&own).join(&item))
}

/// The folder of a pretrained model, such as `openai/whisper-tiny`.
pub fn model_dir(name: &str) -> PathBuf {
    find(Path::new("models").join(name))
}
