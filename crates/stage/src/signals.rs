//! TERM, INT, USR1 and USR2 ask a stage to finish its step, save and exit with code 75.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};

/// The stage saved its work and can be resumed: exit code 75.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Stopped(pub String);

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(crate) fn install() -> anyhow::Result<()> {
    for signal in [SIGTERM, SIGINT, SIGUSR1, SIGUSR2] {
        signal_hook::flag::register(signal, Arc::clone(&STOP)).context("cannot catch the stop signals")?;
    }
    // With a handler, a write past the file-size limit fails with an error; without one it kills the process.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).context("cannot catch SIGXFSZ")?;
    Ok(())
}

/// Whether a stop signal has arrived.
pub fn stop_requested() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// Fails with [`Stopped`] once a stop signal has arrived. For work that has nothing to save first.
pub fn check() -> Result<(), Stopped> {
    if stop_requested() { Err(Stopped("a signal arrived. Run the same command to go on.".into())) } else { Ok(()) }
}
