//! A group of processes, through libtorch's c10d: Gloo for host tensors, NCCL for those on GPUs.

use std::cell::Cell;
use std::ffi::{CString, c_int, c_void};
use std::net::TcpListener;
use std::os::fd::IntoRawFd;
use std::time::Duration;

use anyhow::Result;
use tch::{Device, Kind, Tensor};

use crate::{cuda, ffi};

/// Where and how the ranks meet.
#[derive(Debug)]
pub struct Meeting {
    /// The host of the store.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// The bound socket, in the one process that serves the store.
    pub listener: Option<TcpListener>,
    /// Keeps this meeting's keys apart from others in a store that a launcher serves.
    pub prefix: String,
    /// Whether all ranks are on this machine, so that nothing need listen on the network.
    pub loopback: bool,
    /// How long to wait for the others, at the meeting and in each collective.
    pub timeout: Duration,
}

/// One rank's membership. Every rank must make the same calls in the same order.
pub struct Group {
    handle: *mut c_void,
    /// Whether all ranks are known to be leaving.
    parted: Cell<bool>,
}

impl Group {
    /// Waits for all `size` ranks. Until [`add_nccl`](Self::add_nccl), GPU tensors go through the host.
    pub fn join(meeting: Meeting, rank: usize, size: usize) -> Result<Self> {
        let (host, prefix) = (CString::new(meeting.host)?, CString::new(meeting.prefix)?);
        let mut handle = std::ptr::null_mut();
        // SAFETY: the strings outlive the call, and the store takes over the socket.
        unsafe {
            ffi::auricle_group_join(
                host.as_ptr(),
                meeting.port,
                meeting.listener.map_or(-1, IntoRawFd::into_raw_fd),
                prefix.as_ptr(),
                rank as c_int,
                size as c_int,
                meeting.timeout.as_millis() as i64,
                meeting.loopback,
                &mut handle,
            )
        }
        .into_result()?;
        Ok(Self { handle, parted: Cell::new(false) })
    }

    /// Has NCCL carry the tensors of this rank's `gpu` from here on.
    pub fn add_nccl(&self, gpu: Device) -> Result<()> {
        let make_nccl = cuda::nccl_factory()?;
        // SAFETY: the handle is live until `drop`, and `make_nccl` has the type that the shim expects.
        unsafe { ffi::auricle_group_add_nccl(self.handle, make_nccl) }.into_result()?;
        // NCCL allocates at its first sum. After a step, libtorch's cache may have left it nothing.
        self.sum(&mut Tensor::f_zeros([1], (Kind::Float, gpu))?)
    }

    /// Replaces `tensor` by its sum over the ranks.
    pub fn sum(&self, tensor: &mut Tensor) -> Result<()> {
        if tensor.device().is_cuda() {
            // Gloo sees at once that a rank has gone, while NCCL would spin until its time-out.
            self.meet()?;
        }
        // SAFETY: the handle is live until `drop`, and the tensor is borrowed for the call.
        unsafe { ffi::auricle_group_sum(self.handle, ffi::pointer(tensor)) }.into_result()
    }

    /// Replaces a host `tensor` by the first rank's.
    pub fn broadcast(&self, tensor: &mut Tensor) -> Result<()> {
        // SAFETY: as in `sum`.
        unsafe { ffi::auricle_group_broadcast(self.handle, ffi::pointer(tensor)) }.into_result()
    }

    /// The last call: waits until every rank is about to leave. A rank that leaves without it aborts NCCL.
    pub fn part(&self) {
        self.parted.set(self.meet().is_ok());
    }

    fn meet(&self) -> Result<()> {
        self.sum(&mut Tensor::from_slice(&[0i64]))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: the handle came from `auricle_group_join`, and is not used again.
        let left = unsafe { ffi::auricle_group_leave(self.handle, self.parted.get()) };
        // The process is ending, and its work is already saved or already failed.
        let _ = left.into_result();
    }
}
