//! libtorch's CUDA back end and NVIDIA's driver, both loaded only when a GPU is wanted.
//!
//! The linker drops `libtorch_cuda.so`, since no symbol of it is used, and CUDA would then look absent with no error.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::ffi;
use crate::library::Library;

/// Loads the CUDA back end that lies beside the libtorch in use. It needs no GPU, and must precede any other use of tch.
pub fn load_back_end() -> Result<()> {
    let folder = folder_of("libtorch_cpu.so")?;
    let path = folder.join("libtorch_cuda.so");
    ensure!(path.exists(), "the libtorch in {} is a CPU-only build", folder.display());
    Library::load(&path).context("libtorch's CUDA libraries are not installed (`make build CUDA=1` fetches them)")?;
    ensure!(ffi::auricle_cuda_registered(), "{} loaded, but registered no CUDA kernels", path.display());
    load_compiler()
}

/// NVRTC opens its built-ins by name, along the search path of whichever library loaded it. If that was cuDNN, they are
/// not found, and no kernel compiles. So both are loaded by path, from beside the CUDA runtime or from their own package.
fn load_compiler() -> Result<()> {
    // A libtorch with the runtime linked in has no such folder, and brings its own compiler.
    let Ok(runtime) = folder_of("libcudart.so") else { return Ok(()) };
    let folders = [runtime.join("../../cuda_nvrtc/lib"), runtime];
    let files: Vec<_> = folders.iter().flat_map(std::fs::read_dir).flatten().flatten().collect();
    for name in ["libnvrtc-builtins.so.", "libnvrtc.so."] {
        if let Some(file) = files.iter().find(|file| file.file_name().to_string_lossy().starts_with(name)) {
            Library::load(&file.path())?;
        }
    }
    Ok(())
}

/// Makes GPU `index` this thread's current one, and lets matrix products and convolutions use TF32.
pub fn select(index: usize) -> Result<()> {
    ffi::auricle_set_cuda_device(index as c_int).into_result()?;
    ffi::auricle_allow_tf32().into_result()
}

/// What NVIDIA's driver offers this process.
#[derive(Clone, Debug)]
pub struct Driver {
    /// The newest CUDA that it supports, as 1000 × major + 10 × minor.
    pub cuda_version: i32,
    /// The visible GPUs' names.
    pub gpus: Vec<String>,
}

/// Asks the driver for its GPUs.
pub fn driver() -> Result<Driver> {
    const NO_DEVICE: c_int = 100;
    type Init = unsafe extern "C" fn(c_uint) -> c_int;
    type GetNumber = unsafe extern "C" fn(*mut c_int) -> c_int;
    type GetName = unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int;
    let library = Library::load(Path::new("libcuda.so.1")).context("there is no NVIDIA driver")?;
    // SAFETY: these are the signatures in CUDA's driver API, every pointer is to a live local, and the name's buffer
    // is longer than the length passed, so it ends in a zero.
    unsafe {
        let init = std::mem::transmute::<*mut c_void, Init>(library.symbol(c"cuInit")?);
        let get_version = std::mem::transmute::<*mut c_void, GetNumber>(library.symbol(c"cuDriverGetVersion")?);
        let get_count = std::mem::transmute::<*mut c_void, GetNumber>(library.symbol(c"cuDeviceGetCount")?);
        let get_name = std::mem::transmute::<*mut c_void, GetName>(library.symbol(c"cuDeviceGetName")?);
        let (mut cuda_version, mut count) = (0, 0);
        get_version(&mut cuda_version);
        match init(0) {
            0 => drop(get_count(&mut count)),
            NO_DEVICE => {}
            code => bail!("NVIDIA's driver does not start (CUDA error {code}); see what nvidia-smi says"),
        }
        let gpus = (0..count).map(|index| {
            let mut name = [0; 256];
            get_name(name.as_mut_ptr(), 255, index);
            CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned()
        });
        Ok(Driver { cuda_version, gpus: gpus.collect() })
    }
}

/// The function that makes an NCCL process group. [`load_back_end`] must have succeeded.
pub(crate) fn nccl_factory() -> Result<*mut c_void> {
    let plugin: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/nccl.so"));
    ensure!(!plugin.is_empty(), "this program was built without CUDA's headers (`make build CUDA=1` fetches them)");
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"auricle-nccl".as_ptr(), libc::MFD_CLOEXEC) };
    ensure!(descriptor >= 0, "memfd_create failed: {}", std::io::Error::last_os_error());
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
    file.write_all(plugin)?;
    Library::load(Path::new(&format!("/proc/self/fd/{}", file.as_raw_fd())))?.symbol(c"auricle_make_nccl")
}

/// Checks that CUDA's run-time compiler and its built-ins are loaded. It needs no GPU.
pub fn check_compiler() -> Result<()> {
    folder_of("libnvrtc.so").and(folder_of("libnvrtc-builtins.so")).map(drop)
}

/// Checks that NCCL support was built and links against the libtorch in use. It needs no GPU.
pub fn check_nccl() -> Result<()> {
    nccl_factory().map(drop)
}

/// Where the loaded library lies whose name starts with `library`.
fn folder_of(library: &str) -> Result<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").context("cannot read /proc/self/maps")?;
    let mut files = maps.lines().filter_map(|line| line[line.find('/')?..].rsplit_once('/'));
    let found = files.find(|(_, name)| name.starts_with(library));
    found.map(|(folder, _)| folder.into()).with_context(|| format!("{library} is not among this program's libraries"))
}
