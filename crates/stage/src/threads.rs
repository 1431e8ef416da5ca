//! How many threads a stage may use.

use crate::note;

/// Each thread has a stack and buffers of its own, so a request gets at most this many, or one a core.
const MAX_THREADS: usize = 64;

/// Variables in which schedulers state a task's CPU allowance: SLURM, PBS Pro, Torque, Grid Engine, LSF.
const ALLOWANCES: [&str; 5] = ["SLURM_CPUS_PER_TASK", "NCPUS", "PBS_NUM_PPN", "NSLOTS", "LSB_DJOB_NUMPROC"];

/// `requested`, else the job's CPU allowance, else every core that the affinity mask and cgroup quota permit.
pub fn count(requested: Option<usize>) -> usize {
    let Some(requested) = requested.filter(|&threads| threads > 0) else {
        return allowance().unwrap_or(usize::MAX).min(cores());
    };
    let most = MAX_THREADS.max(cores());
    if requested > most {
        note!("warning: --threads {requested} is too many for {} core(s), so {most} are used", cores());
    }
    requested.min(most)
}

/// Like [`count`], for one of several `processes` that have one allowance between them.
pub fn share(requested: Option<usize>, processes: usize) -> usize {
    if requested.is_some() { count(requested) } else { (count(None) / processes).max(1) }
}

fn allowance() -> Option<usize> {
    ALLOWANCES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok().filter(|&cpus| cpus > 0))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absurd_request_is_cut_down() {
        assert_eq!([count(Some(7)), count(Some(100_000))], [7, cores().max(64)]);
    }
}
