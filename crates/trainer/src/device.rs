//! Choosing the device. A job that was given a GPU never quietly trains on the CPU.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use auricle_stage::{say, threads, usage};
use auricle_tensors::cuda;
use tch::{Device, Kind, Tensor};

/// The `--device` flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A GPU if one is visible, else the CPU.
    Auto,
    /// The CPU.
    Cpu,
    /// This GPU, or the one that goes with the worker's rank.
    Cuda(Option<usize>),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(None)),
            _ => (text.strip_prefix("cuda:").and_then(|index| index.parse().ok()))
                .map(|index| Self::Cuda(Some(index)))
                .ok_or("expected auto, cpu, cuda or cuda:N"),
        }
    }
}

/// The flags of a command that uses a trained model.
#[derive(clap::Args)]
pub struct DeviceArgs {
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// CPU threads [default: the job's allowance]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

impl DeviceArgs {
    /// Picks the device and sets libtorch up. Call it before any tensor is made.
    pub fn start(&self) -> Result<Device> {
        let device = choose(self.device, 0, 1)?.device;
        auricle_tensors::init(threads::count(self.threads));
        Ok(device)
    }

    /// The threads that may work on recordings. Two keep a GPU busy, and each more would only take its memory.
    pub fn workers(&self, device: Device) -> usize {
        if device.is_cuda() { self.threads.unwrap_or(2) } else { threads::count(self.threads) }
    }
}

/// A device that works.
#[derive(Clone, Debug)]
pub struct Chosen {
    /// For tensors.
    pub device: Device,
    /// `cpu`, or the GPU's model.
    pub name: String,
    /// Why NCCL cannot carry its gradients, if it can't.
    pub nccl_obstacle: Option<NcclObstacle>,
}

/// What keeps a worker from NCCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NcclObstacle {
    /// It has no GPU.
    #[error("a worker is on the CPU")]
    Cpu,
    /// NCCL 2.28 fails with "invalid device ordinal" when it can't see a neighbour's GPU.
    #[error("the scheduler shows each task only its own GPUs; ask for them with --gpus-per-node")]
    Hidden,
    /// NCCL wants a GPU for each.
    #[error("workers share a GPU, or each sees only its own")]
    Shared,
    /// [`check`] gives the reason.
    #[error("this build has no NCCL; see --check-device")]
    NotBuilt,
}

impl NcclObstacle {
    pub(crate) const ALL: [Self; 4] = [Self::Cpu, Self::Hidden, Self::Shared, Self::NotBuilt];

    /// For one of `workers` on a machine, which sees `gpus` and takes the one of its rank unless an `index` is given.
    fn of_sharing(workers: usize, gpus: usize, index: Option<usize>, bound_by_scheduler: bool) -> Option<Self> {
        match workers {
            1 => None,
            _ if bound_by_scheduler => Some(Self::Hidden),
            _ => (index.is_some() || workers > gpus).then_some(Self::Shared),
        }
    }
}

impl fmt::Display for Chosen {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device {
            Device::Cuda(index) => write!(formatter, "cuda:{index} ({})", self.name),
            _ => formatter.write_str("the CPU"),
        }
    }
}

/// The device for worker `local_rank` of `local_size` on this machine.
pub fn choose(choice: DeviceChoice, local_rank: usize, local_size: usize) -> Result<Chosen> {
    let gpu = |index| open_gpu(index, local_rank, local_size);
    match choice {
        DeviceChoice::Cuda(index) => gpu(index).context("cannot use CUDA"),
        DeviceChoice::Auto if gpu_is_visible() => {
            gpu(None).context("a GPU is visible but unusable (--device cpu trains without it)")
        }
        DeviceChoice::Auto | DeviceChoice::Cpu => {
            Ok(Chosen { device: Device::Cpu, name: "cpu".into(), nccl_obstacle: Some(NcclObstacle::Cpu) })
        }
    }
}

/// Whether this process was given a GPU, usable or not.
pub fn gpu_is_visible() -> bool {
    if let Ok(list) = std::env::var("CUDA_VISIBLE_DEVICES") {
        // SLURM says `NoDevFiles` on a node without GPUs.
        return !matches!(list.trim(), "" | "-1" | "NoDevFiles");
    }
    // A scheduler hides a node's other GPUs by refusing to open their files, so their presence alone says nothing.
    let is_gpu = |name: &str| name.strip_prefix("nvidia").is_some_and(|index| index.parse::<u32>().is_ok());
    let mut files = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    files.any(|file| file.file_name().to_str().is_some_and(is_gpu) && std::fs::File::open(file.path()).is_ok())
        || cuda::driver().is_ok_and(|driver| !driver.gpus.is_empty())
}

/// How many GPUs `--workers gpus` means.
pub(crate) fn gpu_count(choice: DeviceChoice) -> Result<usize> {
    if matches!(choice, DeviceChoice::Cpu | DeviceChoice::Cuda(Some(_))) {
        return Err(usage("--workers gpus takes every GPU, so --device must be auto or cuda"));
    }
    Ok(driver_with_gpus().context("--workers gpus")?.gpus.len())
}

/// `--check-device`: prints what is found, and fails if `choice` is unusable.
pub fn check(choice: DeviceChoice) -> Result<()> {
    match cuda::load_back_end() {
        Ok(()) => {
            say!("CUDA back end: registered");
            for (part, found) in [("NVRTC", cuda::check_compiler()), ("NCCL", cuda::check_nccl())] {
                match found {
                    Ok(()) => say!("{part}: linked"),
                    Err(error) => say!("{part}: not available: {error:#}"),
                }
            }
        }
        Err(error) => say!("CUDA back end: not loaded: {error:#}"),
    }
    match cuda::driver() {
        Ok(driver) => say!("Driver: supports CUDA {}; GPUs: [{}]", version(&driver), driver.gpus.join(", ")),
        Err(error) => say!("Driver: {error:#}"),
    }
    say!("Training would run on {}", choose(choice, 0, 1)?);
    Ok(())
}

fn open_gpu(index: Option<usize>, local_rank: usize, local_size: usize) -> Result<Chosen> {
    let driver = driver_with_gpus()?;
    cuda::load_back_end()?;
    let count = driver.gpus.len();
    let is_bound = binds_gpus_to_tasks(|name| std::env::var(name).ok());
    let nccl_obstacle = NcclObstacle::of_sharing(local_size, count, index, is_bound)
        .or_else(|| cuda::check_nccl().is_err().then_some(NcclObstacle::NotBuilt));
    let index = index.unwrap_or(local_rank % count);
    ensure!(index < count, "there is no cuda:{index}; this process sees {count} GPUs");
    let (device, name) = (Device::Cuda(index), driver.gpus[index].clone());
    // Only a kernel's launch shows whether the driver is new enough and libtorch has code for this card.
    let launch =
        || Ok::<_, anyhow::Error>(Tensor::f_ones([2], (Kind::Float, device))?.f_sum(Kind::Float)?.f_double_value(&[])?);
    cuda::select(index).and_then(|()| launch()).with_context(|| {
        format!(
            "libtorch cannot run on {name}, whose driver supports CUDA {} (docs/gpu.md lists what it needs)",
            version(&driver)
        )
    })?;
    Ok(Chosen { device, name, nccl_obstacle })
}

/// Whether SLURM gave this process a task's own GPUs. Under torchrun, one task's workers all see the same ones.
fn binds_gpus_to_tasks(variable: impl Fn(&str) -> Option<String>) -> bool {
    // SLURM 23.11 replaced the first by the second.
    let per_task = variable("SLURM_GPUS_PER_TASK").is_some()
        || variable("SLURM_TRES_PER_TASK").is_some_and(|resources| resources.contains("gpu"));
    per_task && variable("LOCAL_RANK").is_none()
}

fn driver_with_gpus() -> Result<cuda::Driver> {
    let driver = cuda::driver()?;
    ensure!(
        !driver.gpus.is_empty(),
        "NVIDIA's driver shows this process no GPU; check CUDA_VISIBLE_DEVICES and the job's request"
    );
    Ok(driver)
}

fn version(driver: &cuda::Driver) -> String {
    format!("{}.{}", driver.cuda_version / 1000, driver.cuda_version % 1000 / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn obstacle(variables: &[(&str, &str)], workers: usize, gpus: usize) -> Option<NcclObstacle> {
        let variable = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        NcclObstacle::of_sharing(workers, gpus, None, binds_gpus_to_tasks(variable))
    }

    #[test]
    fn nccl_needs_every_gpu_of_the_machine_in_sight() {
        let per_task = ("SLURM_TRES_PER_TASK", "cpu=8,gres/gpu=2");
        assert_eq!(obstacle(&[("SLURM_TRES_PER_TASK", "cpu=8")], 4, 4), None);
        assert_eq!(obstacle(&[], 4, 1), Some(NcclObstacle::Shared));
        assert_eq!(obstacle(&[("SLURM_GPUS_PER_TASK", "1")], 4, 1), Some(NcclObstacle::Hidden));
        assert_eq!(obstacle(&[per_task], 2, 2), Some(NcclObstacle::Hidden));
        assert_eq!(obstacle(&[per_task], 1, 2), None);
        assert_eq!(obstacle(&[per_task, ("LOCAL_RANK", "1")], 2, 2), None);
        assert_eq!(NcclObstacle::of_sharing(2, 2, Some(0), false), Some(NcclObstacle::Shared));
    }
}
