//! The build script of every package that links libtorch: it lets the package's programs and tests find the library
//! with no `LD_LIBRARY_PATH`. Cargo passes link arguments only to the package that emits them, hence one shared file.

pub fn main() {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    // A run path, unlike an rpath, yields to LD_LIBRARY_PATH, which is how a prebuilt binary uses another libtorch.
    println!("cargo::rustc-link-arg=-Wl,--enable-new-dtags");
    if let Ok(libtorch) = std::env::var("LIBTORCH") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{libtorch}/lib");
    }
}
