//! How a stage ends: an exit code and a sentence, never a stack trace.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use crate::note;
use crate::signals::{self, Stopped};

/// Bad usage or settings: exit code 2, wherever it stands in an error's chain.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The message of a caught panic. tch reports libtorch's errors by panicking.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Panic(pub String);

/// A [`Usage`] error.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Runs a stage with the stop signals caught, reports its error and gives the exit code.
pub fn main(run: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    if std::env::var_os("AURICLE_BACKTRACE").is_none() {
        panic::set_hook(Box::new(|_| {}));
    }
    let outcome = signals::install().and_then(|()| catch_panic(run).map_err(anyhow::Error::from).flatten());
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let code = exit_code(&error);
    let label = if code == 75 { "stopped" } else { "error" };
    note!("{label}: {}", without_cpp_trace(&format!("{error:#}")));
    if code == 75 {
        mark_stop();
    }
    ExitCode::from(code)
}

/// A launcher such as torchrun turns every exit code into 1. So a job's script may name a file for a stop to create.
fn mark_stop() {
    if let Some(path) = std::env::var_os("AURICLE_STOP_MARK") {
        // Its folder may be on the script's machine alone, and the ranks there make it.
        let _ = std::fs::File::create(path);
    }
}

/// Runs `work` and turns a panic into an error.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("an internal error with no message");
        Panic(match message.split_once("Torch(\"") {
            Some((_, inner)) => format!("libtorch: {}", without_cpp_trace(inner.trim_end_matches("\")"))),
            None => message.to_owned(),
        })
    })
}

fn without_cpp_trace(message: &str) -> &str {
    let start = ["Exception raised from", "frame #0"].into_iter().filter_map(|mark| message.find(mark)).min();
    message[..start.unwrap_or(message.len())].trim_end().trim_end_matches("\\n")
}

fn exit_code(error: &anyhow::Error) -> u8 {
    if error.chain().any(|cause| cause.is::<Stopped>()) {
        75
    } else if error.chain().any(|cause| cause.is::<Usage>()) {
        2
    } else {
        1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_survive_context() {
        assert_eq!(exit_code(&usage("bad key").context("reading the recipe")), 2);
        assert_eq!(exit_code(&anyhow::Error::from(Stopped("saved".into())).context("training")), 75);
        assert_eq!(exit_code(&anyhow::anyhow!("disk")), 1);
    }

    #[test]
    fn a_libtorch_panic_loses_its_stack_trace() {
        let text =
            r#"called `unwrap` on an `Err` value: Torch("bad shape\nException raised from f at x.cpp\nframe #0")"#;
        let caught = catch_panic(|| panic::resume_unwind(Box::new(text.to_owned()))).unwrap_err();
        assert_eq!(caught.0, "libtorch: bad shape");
        assert_eq!(without_cpp_trace("no memory\nframe #0: c10::alloc_cpu"), "no memory");
    }
}
