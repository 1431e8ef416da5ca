//! The flags that every such command has, and what `IN` and `OUT` may be.

use std::path::{Path, PathBuf};

use auricle_audio::HeaderlessFlags;

// A command gives `OUT` its own help, with `mut_arg("out", ..)`. A doc comment here would become its description.
#[derive(clap::Args, Default)]
pub struct RunArgs {
    /// An audio or video file, a folder, a list, or - for standard input
    #[arg(value_name = "IN")]
    pub source: PathBuf,
    /// The folder to write to
    #[arg(value_name = "OUT")]
    pub out: PathBuf,
    /// Also replace your own files in a result's place, and results of other recordings, models or options
    #[arg(long)]
    pub overwrite: bool,
    /// Run the commands that a list gives in place of files
    #[arg(long)]
    pub allow_commands: bool,
    #[command(flatten)]
    pub(crate) raw: HeaderlessFlags,
}

impl RunArgs {
    /// Whether `OUT` is a file or a stream, or has the name of a file.
    pub fn out_is_file(&self) -> bool {
        let out = &self.out;
        let is_folder = out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/");
        !is_folder && (out.extension().is_some() || out.is_file() || is_stream(out))
    }
}

/// Whether a path stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether it is `-`, a device or a named pipe: something that is read once, or written to and never replaced.
pub fn is_stream(path: &Path) -> bool {
    is_dash(path)
        || path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// A file's absolute path, with the links among its folders resolved. The file need not exist.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    resolve().unwrap_or(path)
}
