//! The ranks together. With one rank, every exchange is free and nothing listens on a socket.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use auricle_stage::Identity;
use auricle_tensors::{Group, Meeting};
use tch::{Device, Kind, Tensor};

use super::placement::{CHILD_MARK, Host, LOOPBACK, Placement};
use crate::device::{Chosen, NcclObstacle};

/// One rank's view before a step, or what all agree on.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    /// The run has nothing left to do.
    pub complete: bool,
    /// A stop signal arrived.
    pub signalled: bool,
    /// The time limit is near.
    pub out_of_time: bool,
    /// The most examples that fit in memory at once.
    pub piece_size: usize,
}

pub struct World {
    rank: usize,
    size: usize,
    /// What keeps any of the ranks from NCCL, and so all of them.
    nccl_obstacle: Option<NcclObstacle>,
    /// Before `_children`, so that it is dropped first: they notice, and end.
    group: Option<Group>,
    _children: Children,
}

impl World {
    /// Meets the other ranks, first starting them if that is this process's task.
    pub fn join(placement: &Placement, device: &Chosen, timeout: Duration) -> Result<Self> {
        let &Placement { rank, size, .. } = placement;
        let mut children = Children(Vec::new());
        if size == 1 {
            return Ok(Self { rank, size, nccl_obstacle: None, group: None, _children: children });
        }
        let loopback = placement.local_size == size;
        let (host, port, listener, prefix) = match &placement.host {
            Host::Parent => {
                let listener = listen(LOOPBACK, 0)?;
                let port = listener.local_addr()?.port();
                (1..size).try_for_each(|rank| start_worker(rank, size, port).map(|child| children.0.push(child)))?;
                (LOOPBACK.into(), port, Some(listener), String::new())
            }
            Host::FirstRank { address, port } => {
                (address.clone(), *port, (rank == 0).then(|| listen(address, *port)).transpose()?, String::new())
            }
            Host::Launcher { address, port, attempt } => (address.clone(), *port, None, attempt.clone()),
        };
        let place = format!("{host}:{port}");
        let meeting = Meeting { host, port, listener, prefix: format!("auricle{prefix}"), loopback, timeout };
        let group = Group::join(meeting, rank, size).map_err(|error| {
            anyhow!(
                "rank {rank} did not meet all {size} ranks at {place} within {timeout:?} (--rank-timeout): {}",
                first_line(&error)
            )
        })?;
        let mut world = Self { rank, size, nccl_obstacle: None, group: Some(group), _children: children };
        world.choose_back_end(device)?;
        Ok(world)
    }

    /// Ranks that chose apart would wait for each other in different libraries.
    fn choose_back_end(&mut self, device: &Chosen) -> Result<()> {
        for obstacle in NcclObstacle::ALL {
            if self.any(device.nccl_obstacle == Some(obstacle))? {
                self.nccl_obstacle = Some(obstacle);
                return Ok(());
            }
        }
        let Some(group) = &self.group else { return Ok(()) };
        group.add_nccl(device.device).context("NCCL does not start; NCCL_DEBUG=INFO makes it say why")
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn is_alone(&self) -> bool {
        self.group.is_none()
    }

    /// This rank's places in a batch.
    pub fn share(&self, batch_size: u64) -> Range<u64> {
        let edge = |rank: usize| rank as u64 * batch_size / self.size as u64;
        edge(self.rank)..edge(self.rank + 1)
    }

    /// Whether it `holds` for any rank.
    pub fn any(&self, holds: bool) -> Result<bool> {
        let mut count = Tensor::from_slice(&[i64::from(holds)]);
        self.sum(&mut count)?;
        Ok(count.int64_value(&[0]) > 0)
    }

    /// Replaces `tensor` by its sum over the ranks.
    pub fn sum(&self, tensor: &mut Tensor) -> Result<()> {
        self.group.as_ref().map_or(Ok(()), |group| group.sum(tensor).map_err(|error| self.lost(&error)))
    }

    /// Any rank's reason to end is everyone's, and the smallest piece size holds.
    pub fn agree(&self, vote: Vote) -> Result<Vote> {
        if self.is_alone() {
            return Ok(vote);
        }
        let mut numbers = vec![0i64; 3 + self.size];
        numbers[..3].copy_from_slice(&[vote.complete, vote.signalled, vote.out_of_time].map(i64::from));
        numbers[3 + self.rank] = vote.piece_size as i64;
        let mut tensor = Tensor::from_slice(&numbers);
        self.sum(&mut tensor)?;
        let sums = Vec::<i64>::try_from(tensor)?;
        let piece_size = sums[3..].iter().min().map_or(vote.piece_size, |&size| size as usize);
        Ok(Vote { complete: sums[0] > 0, signalled: sums[1] > 0, out_of_time: sums[2] > 0, piece_size })
    }

    /// The last exchange. It holds every rank until the first has saved: a launcher may kill all as soon as one exits.
    pub fn part(&self) {
        if let Some(group) = &self.group {
            group.part();
        }
    }

    /// The first rank's `bytes`.
    pub fn broadcast(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let Some(group) = &self.group else { return Ok(bytes) };
        let mut length = Tensor::from_slice(&[bytes.len() as i64]);
        group.broadcast(&mut length).map_err(|error| self.lost(&error))?;
        let length = length.int64_value(&[0]);
        let mut tensor = if self.rank == 0 {
            Tensor::from_slice(&bytes)
        } else {
            Tensor::zeros([length], (Kind::Uint8, Device::Cpu))
        };
        group.broadcast(&mut tensor).map_err(|error| self.lost(&error))?;
        Ok(Vec::try_from(tensor)?)
    }

    /// Fails if this rank was started with other settings or data than the first.
    pub fn check_same(&self, identity: &Identity) -> Result<()> {
        let first: Identity = serde_json::from_slice(&self.broadcast(serde_json::to_vec(identity)?)?)?;
        let differences = identity.differences(&first);
        ensure!(differences.is_empty(), "rank {} differs from the first rank: {}", self.rank, differences.join("; "));
        Ok(())
    }

    fn lost(&self, error: &anyhow::Error) -> anyhow::Error {
        anyhow!(
            "rank {} lost contact with another rank, which ended or outlasted --rank-timeout; that rank's log says why. \
             The run resumes on any number of workers. ({})",
            self.rank,
            first_line(error)
        )
    }
}

impl fmt::Display for World {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "workers: {}, ", self.size)?;
        match self.nccl_obstacle {
            _ if self.is_alone() => formatter.write_str("so no gradients are exchanged"),
            None => formatter.write_str("with gradients over NCCL"),
            Some(NcclObstacle::Cpu) => formatter.write_str("with gradients over Gloo"),
            Some(obstacle) => write!(formatter, "with gradients over Gloo, not NCCL: {obstacle}"),
        }
    }
}

/// Gloo starts its messages with a source position, and may follow them with advice of its own.
fn first_line(error: &anyhow::Error) -> String {
    let message = error.to_string();
    let message = message.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(&*message, |(_, rest)| rest);
    message.lines().next().and_then(|line| line.split(". ").next()).unwrap_or_default().to_owned()
}

fn listen(address: &str, port: u16) -> Result<TcpListener> {
    let everywhere = [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))];
    let bound = if address == LOOPBACK || address == "localhost" {
        TcpListener::bind((LOOPBACK, port))
    } else {
        TcpListener::bind(&everywhere[..])
    };
    bound.with_context(|| format!("cannot listen for the other ranks on port {port}; MASTER_PORT chooses another"))
}

fn start_worker(rank: usize, size: usize, port: u16) -> Result<Child> {
    let numbers = [
        ("RANK", rank),
        ("LOCAL_RANK", rank),
        ("WORLD_SIZE", size),
        ("LOCAL_WORLD_SIZE", size),
        ("MASTER_PORT", port.into()),
    ];
    Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .envs(numbers.map(|(name, number)| (name, number.to_string())))
        .envs([("MASTER_ADDR", LOOPBACK), (CHILD_MARK, "1")])
        .env_remove("TORCHELASTIC_USE_AGENT_STORE")
        .stdin(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot start worker {rank}"))
}

/// The workers that this process started. None outlives it for long; they write nothing, so killing one is safe.
struct Children(Vec<Child>);

impl Drop for Children {
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(5);
        for child in &mut self.0 {
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(10));
            }
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_ranks_obstacle_keeps_all_from_nccl() {
        let port = listen(LOOPBACK, 0).unwrap().local_addr().unwrap().port();
        let join = |rank, nccl_obstacle| {
            let host = Host::FirstRank { address: LOOPBACK.into(), port };
            let placement = Placement { rank, size: 3, local_rank: rank, local_size: 3, cpu_sharers: 3, host };
            let device = Chosen { device: Device::Cpu, name: "a stand-in".into(), nccl_obstacle };
            let world = World::join(&placement, &device, Duration::from_secs(60)).unwrap();
            world.part();
            world.to_string()
        };
        std::thread::scope(|scope| {
            let ranks = [(0, None), (1, None), (2, Some(NcclObstacle::Hidden))];
            for rank in ranks.map(|(rank, obstacle)| scope.spawn(move || join(rank, obstacle))) {
                let said = rank.join().unwrap();
                assert!(said.contains("over Gloo") && said.contains("--gpus-per-node"), "{said}");
            }
        });
    }
}
