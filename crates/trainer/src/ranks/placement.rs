//! This process's rank and the meeting place, from `--workers` or from a launcher's variables.

use std::str::FromStr;

use anyhow::Result;
use auricle_stage::usage;

use crate::device::{self, DeviceChoice};

pub const LOOPBACK: &str = "127.0.0.1";
/// Marks the processes that `--workers` started, which see that flag too.
pub const CHILD_MARK: &str = "AURICLE_WORKER";
const DEFAULT_PORT: u16 = 29_500;

/// Each launcher's variables for the rank, the size, the local rank and the local size. An inner launcher comes before
/// one that may have started it. A SLURM batch shell has `SLURM_NTASKS` too, but only a job step has these.
const LAUNCHERS: [[&str; 4]; 4] = [
    ["RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"],
    SLURM,
];
const SLURM: [&str; 4] = ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"];

/// The `--workers` flag.
#[derive(Clone, Copy, Debug)]
pub enum Workers {
    /// So many.
    Count(usize),
    /// One for each visible GPU.
    Gpus,
}

impl FromStr for Workers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let count = text.parse().ok().filter(|count| (1..=256).contains(count)).map(Self::Count);
        count.or((text == "gpus").then_some(Self::Gpus)).ok_or("expected a number from 1 to 256, or gpus")
    }
}

/// Who serves the store at which the ranks meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// This process, on a free port; it also starts the other ranks.
    Parent,
    /// The first rank.
    FirstRank { address: String, port: u16 },
    /// torchrun, whose store outlives its attempts.
    Launcher { address: String, port: u16, attempt: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub rank: usize,
    pub size: usize,
    pub local_rank: usize,
    pub local_size: usize,
    /// The ranks that share this one's allowance of CPUs.
    pub cpu_sharers: usize,
    pub host: Host,
}

impl Placement {
    pub fn find(workers: Option<Workers>, device: DeviceChoice) -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        match (Self::from_launcher(&variable)?, workers) {
            (Some(_), Some(_)) if variable(CHILD_MARK).is_none() => {
                Err(usage("a launcher has already started several ranks, so leave out --workers"))
            }
            (Some(placement), _) => Ok(placement),
            (None, Some(Workers::Gpus)) => Ok(Self::parent(device::gpu_count(device)?)),
            (None, Some(Workers::Count(size))) => Ok(Self::parent(size)),
            (None, None) => Ok(Self::parent(1)),
        }
    }

    fn parent(size: usize) -> Self {
        Self { rank: 0, size, local_rank: 0, local_size: size, cpu_sharers: size, host: Host::Parent }
    }

    fn from_launcher(variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let number = |name: &str| {
            let parse = |text: String| {
                text.trim().parse::<usize>().map_err(|_| usage(format!("{name} is `{text}`, which is not a number")))
            };
            variable(name).map(parse).transpose()
        };
        let set = LAUNCHERS.iter().filter(|names| variable(names[0]).is_some() && variable(names[1]).is_some());
        // SLURM's own PMI sets the PMI rank but no local rank; its other variables then say more.
        let set: Vec<_> = set.collect();
        let Some(names) = set.iter().find(|names| variable(names[2]).is_some()).or(set.first()) else {
            return Ok(None);
        };
        let (rank, size) = (number(names[0])?.unwrap_or(0), number(names[1])?.unwrap_or(1));
        if rank >= size {
            return Err(usage(format!("{} is {rank}, but {} is {size}", names[0], names[1])));
        }
        if size == 1 {
            return Ok(None);
        }
        let on_loopback = variable("MASTER_ADDR").is_some_and(|address| address == LOOPBACK || address == "localhost");
        let is_task = **names == SLURM;
        let local_size = match variable(names[3]) {
            Some(counts) if is_task => tasks_on_node(&counts, number("SLURM_NODEID")?.unwrap_or(0))?,
            _ => number(names[3])?.unwrap_or(if on_loopback { size } else { 1 }).max(1),
        };
        let local_rank = number(names[2])?.unwrap_or(rank % local_size);
        // A task of srun has its CPUs to itself. The workers of a launcher inside a task share that task's.
        let cpu_sharers = if is_task && variable("SLURM_CPUS_PER_TASK").is_some() { 1 } else { local_size };

        let first_node =
            || variable("SLURM_STEP_NODELIST").or_else(|| variable("SLURM_JOB_NODELIST")).map(|list| first_host(&list));
        let address =
            variable("MASTER_ADDR").or_else(|| if local_size == size { Some(LOOPBACK.into()) } else { first_node() });
        let address =
            address.ok_or_else(|| usage("the ranks are on several machines: set MASTER_ADDR to the first rank's"))?;
        let port = match (number("MASTER_PORT")?, number("SLURM_JOB_ID")?) {
            (Some(port), _) => {
                u16::try_from(port).map_err(|_| usage(format!("MASTER_PORT is {port}, which is no port")))?
            }
            // Jobs and steps that share a node get different ports, below the range that the kernel hands out.
            (None, Some(job)) => 10_000 + ((job % 20_000 * 16 + number("SLURM_STEP_ID")?.unwrap_or(0)) % 19_997) as u16,
            (None, None) => DEFAULT_PORT,
        };
        let host = if variable("TORCHELASTIC_USE_AGENT_STORE").is_some_and(|value| value == "True") {
            Host::Launcher { address, port, attempt: variable("TORCHELASTIC_RESTART_COUNT").unwrap_or_default() }
        } else {
            Host::FirstRank { address, port }
        };
        Ok(Some(Self { rank, size, local_rank, local_size, cpu_sharers, host }))
    }
}

/// One node's count in a list such as `4(x2),3`, which is in the order of the nodes.
fn tasks_on_node(counts: &str, node: usize) -> Result<usize> {
    let run = |item: &str| {
        let (tasks, nodes) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        Some(std::iter::repeat_n(tasks.parse().ok().filter(|&tasks| tasks > 0)?, nodes.parse().ok()?))
    };
    let found = counts.split(',').map_while(run).flatten().nth(node);
    found.ok_or_else(|| usage(format!("{} is `{counts}`, which has no count for node {node}", SLURM[3])))
}

/// The first name in a SLURM node list such as `rack[1-2]gpu[07-09,12],login`.
fn first_host(list: &str) -> String {
    let (mut host, mut rest) = (String::new(), list);
    while let Some((before, after)) = rest.split_once('[').filter(|(before, _)| !before.contains(',')) {
        host += before;
        host.extend(after.chars().take_while(char::is_ascii_digit));
        rest = after.split_once(']').map_or("", |(_, rest)| rest);
    }
    host + rest.split(',').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(variables: &str) -> Result<Option<Placement>> {
        let find =
            |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(&format!("{name}=")).map(String::from));
        Placement::from_launcher(&find)
    }

    #[test]
    fn a_batch_shell_is_one_process() {
        assert_eq!(placed("SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_LOCALID=0 SLURM_JOB_ID=7").unwrap(), None);
    }

    #[test]
    fn a_job_step_meets_on_its_first_node() {
        let step = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=4(x2) SLURM_JOB_ID=7 \
                    SLURM_STEP_ID=1 SLURM_STEP_NODELIST=gpu[07-08] PMI_RANK=5 PMI_SIZE=8";
        let host = Host::FirstRank { address: "gpu07".into(), port: 10_113 };
        let expected = Placement { rank: 5, size: 8, local_rank: 1, local_size: 4, cpu_sharers: 4, host };
        assert_eq!(placed(step).unwrap(), Some(expected));
    }

    #[test]
    fn each_node_of_an_uneven_step_finds_its_own_count() {
        let on = |node| {
            let step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=11 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=2,4(x2),1";
            let found = placed(&format!("{step} SLURM_STEP_NODELIST=a SLURM_CPUS_PER_TASK=8 SLURM_NODEID={node}"));
            found.map(|placement| placement.map(|placement| (placement.local_size, placement.cpu_sharers)))
        };
        assert_eq!([0, 1, 2, 3].map(|node| on(node).unwrap().unwrap()), [(2, 1), (4, 1), (4, 1), (1, 1)]);
        assert!(on(4).unwrap_err().to_string().contains("no count for node 4"));
    }

    #[test]
    fn torchrun_inside_a_job_step_wins() {
        let both = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_LOCALID=0 RANK=3 WORLD_SIZE=4 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2 \
                    SLURM_CPUS_PER_TASK=8 MASTER_ADDR=a MASTER_PORT=9 TORCHELASTIC_USE_AGENT_STORE=True TORCHELASTIC_RESTART_COUNT=2";
        let host = Host::Launcher { address: "a".into(), port: 9, attempt: "2".into() };
        let expected = Placement { rank: 3, size: 4, local_rank: 1, local_size: 2, cpu_sharers: 2, host };
        assert_eq!(placed(both).unwrap(), Some(expected));
    }

    #[test]
    fn bad_variables_are_named() {
        assert!(placed("RANK=2 WORLD_SIZE=2").unwrap_err().to_string().contains("RANK is 2"));
        let apart =
            "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2";
        assert!(placed(apart).unwrap_err().to_string().contains("MASTER_ADDR"));
    }

    #[test]
    fn node_lists_give_their_first_host() {
        for (list, host) in
            [("a", "a"), ("a,b[1-2]", "a"), ("gpu[07-09,12],login", "gpu07"), ("r[1-2]n[3,5]x,z", "r1n3x")]
        {
            assert_eq!(first_host(list), host);
        }
    }
}
