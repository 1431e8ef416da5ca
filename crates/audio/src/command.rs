//! The output of a shell command, as Kaldi's and Lhotse's lists give audio.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Cause;

const MESSAGE_BYTES: u64 = 400;

/// A running command. If it fails, reading ends in an error with its last words, not in an end of file.
pub(crate) struct CommandOutput {
    child: Child,
    stdout: ChildStdout,
    /// A file, since a pipe that nobody reads would block a talkative command.
    stderr: File,
}

impl CommandOutput {
    pub(crate) fn start(line: &str, directory: &Path) -> Result<Self, Cause> {
        let start = || -> io::Result<Self> {
            let stderr = tempfile::tempfile()?;
            let mut command = Command::new("sh");
            command.args(["-c", line]).current_dir(directory);
            let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
            let stdout = child.stdout.take().expect("stdout is piped");
            Ok(Self { child, stdout, stderr })
        };
        start().map_err(|error| Cause::Command(error.to_string()))
    }

    fn last_words(&mut self) -> io::Result<String> {
        let len = self.stderr.metadata()?.len();
        self.stderr.seek(SeekFrom::Start(len.saturating_sub(MESSAGE_BYTES)))?;
        let mut tail = Vec::new();
        self.stderr.read_to_end(&mut tail)?;
        Ok(String::from_utf8_lossy(&tail).trim().lines().last().unwrap_or("no message").to_owned())
    }
}

impl Read for CommandOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stdout.read(buffer)?;
        if read == 0 && !buffer.is_empty() {
            let status = self.child.wait()?;
            if !status.success() {
                return Err(io::Error::other(Cause::Command(format!("{} ({status})", self.last_words()?))));
            }
        }
        Ok(read)
    }
}

impl Drop for CommandOutput {
    fn drop(&mut self) {
        // Both fail only where the command has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
