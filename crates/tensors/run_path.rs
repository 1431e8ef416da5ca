//! The build script of every package that links libtorch: it lets the package's programs and tests find the library
//! with no `LD_LIBRARY_PATH`. Cargo passes link arguments only to the package that emits them, hence one shared file.

use std::path::PathBuf;
use std::process::Command;

pub fn main() {
    // A run path, unlike an rpath, yields to LD_LIBRARY_PATH, which is how a prebuilt binary uses another libtorch.
    println!("cargo::rustc-link-arg=-Wl,--enable-new-dtags");
    // This is where `make install` puts its copy.
    println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/../lib/auricle/torch/lib");
    if let Some(libtorch) = libtorch() {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}/lib", libtorch.display());
    }
}

/// The libtorch that tch builds against, found in the three ways that tch's own error message offers.
pub fn libtorch() -> Option<PathBuf> {
    let variable = |name| {
        println!("cargo::rerun-if-env-changed={name}");
        std::env::var_os(name)
    };
    if variable("LIBTORCH_USE_PYTORCH").is_some() {
        let locate = "import importlib.util as u; print(*u.find_spec('torch').submodule_search_locations)";
        let found = Command::new("python3").args(["-c", locate]).output().ok().filter(|run| run.status.success())?;
        return Some(String::from_utf8(found.stdout).ok()?.trim_end().into());
    }
    variable("LIBTORCH")
        .map(PathBuf::from)
        .or_else(|| PathBuf::from("/usr/lib/libtorch.so").exists().then(|| "/usr".into()))
}
