//! Generates `auricle.h` and `auricle.pc`, and leaves them beside the libraries.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    for input in ["src", "cbindgen.toml", "auricle.pc.in"] {
        println!("cargo::rerun-if-changed={input}");
    }
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Without a name of its own, a program would record the path that it was linked from.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libauricle.so");
    }
    // OUT_DIR is PROFILE/build/PACKAGE/out.
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    let libraries = out.ancestors().nth(3).ok_or("OUT_DIR lies in the profile's folder")?;

    let config = cbindgen::Config::from_file("cbindgen.toml")?;
    let header = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate()?;
    header.write_to_file(libraries.join("auricle.h"));
    let description = fs::read_to_string("auricle.pc.in")?.replace("@VERSION@", env!("CARGO_PKG_VERSION"));
    Ok(fs::write(libraries.join("auricle.pc"), description)?)
}
