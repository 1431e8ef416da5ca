//! Compiles the C++ shim against libtorch's headers.

use std::path::{Path, PathBuf};

#[path = "run_path.rs"]
mod run_path;

fn main() {
    run_path::main();
    println!("cargo::rerun-if-changed=cpp");
    let Some(libtorch) = run_path::libtorch() else {
        println!("cargo::error=libtorch is missing. Run `make setup`, or set LIBTORCH to the folder of PyTorch 2.11.");
        return;
    };
    let mut build = cc::Build::new();
    // Nothing here computes, so optimising would only slow the build.
    build.cpp(true).std("c++17").opt_level(0).warnings(false).include("cpp").include(libtorch.join("include"));
    build.include(libtorch.join("include/torch/csrc/api/include"));
    build.define("USE_DISTRIBUTED", None).define("USE_C10D_GLOO", None);
    build_nccl_plugin(&build, &libtorch);
    build.files(["cpp/runtime.cpp", "cpp/group.cpp", "cpp/node.cpp"]).compile("auricle_shim");
}

/// Writes `nccl.so`, which is empty where the CUDA headers are not installed.
fn build_nccl_plugin(build: &cc::Build, libtorch: &Path) {
    let plugin = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("nccl.so");
    // PyTorch's wheels keep each CUDA package beside `torch`; a plain libtorch relies on an installed toolkit.
    let packages = libtorch.join("../nvidia");
    if packages.exists() {
        println!("cargo::rerun-if-changed={}", packages.display());
    }
    println!("cargo::rerun-if-env-changed=CUDA_HOME");
    let roots = std::fs::read_dir(&packages).into_iter().flatten().flatten().map(|entry| entry.path());
    let includes: Vec<_> =
        roots.chain(std::env::var_os("CUDA_HOME").map(PathBuf::from)).map(|root| root.join("include")).collect();
    let has = |header: &str| includes.iter().any(|folder| folder.join(header).exists());
    if ["nccl.h", "cuda_runtime.h", "cublas_v2.h", "cusparse.h", "crt/host_config.h", "nv/target"].into_iter().all(has)
    {
        let mut compile = build.clone().includes(&includes).define("USE_C10D_NCCL", None).get_compiler().to_command();
        if compile
            .args(["-shared", "-s", "cpp/nccl.cpp", "-o"])
            .arg(&plugin)
            .status()
            .is_ok_and(|status| status.success())
        {
            return;
        }
        println!(
            "cargo::warning=NCCL support did not compile (`cargo build -vv` shows why); several GPUs will use Gloo"
        );
    }
    std::fs::write(plugin, []).expect("OUT_DIR is writable");
}
