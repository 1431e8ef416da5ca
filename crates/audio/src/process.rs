//! Another program that gives or takes audio: a list's shell command, or ffmpeg.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, ChildStdin, Command, Stdio};

use crate::Cause;

const MESSAGE_BYTES: u64 = 1000;

/// A running program. If it fails, reading its output ends in an error with its last words, not in an end of file.
pub(crate) struct Process {
    child: Child,
    /// A file, since a pipe that nobody reads would block a talkative program.
    stderr: File,
    /// What its messages start with, and how many of its last lines they quote.
    label: &'static str,
    lines: usize,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        let stderr = tempfile::tempfile()?;
        let child = command.stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
        Ok(Self { child, stderr, label: "", lines: 1 })
    }

    /// For a program that the user did not name, and that states a cause some lines before it gives up.
    pub(crate) fn quoted_as(mut self, label: &'static str, lines: usize) -> Self {
        (self.label, self.lines) = (label, lines);
        self
    }

    /// Its standard input, if that is a pipe and has not been closed by [`Self::wait`].
    pub(crate) fn stdin(&mut self) -> Option<&mut ChildStdin> {
        self.child.stdin.as_mut()
    }

    /// Closes its input and waits for its end. A failure gives its last words and its status.
    pub(crate) fn wait(&mut self) -> io::Result<Result<(), String>> {
        let status = self.child.wait()?;
        if status.success() {
            return Ok(Ok(()));
        }
        let words = self.last_words()?;
        Ok(Err(format!("{}{} ({status})", self.label, if words.is_empty() { "no message" } else { &words })))
    }

    pub(crate) fn last_words(&mut self) -> io::Result<String> {
        let len = self.stderr.metadata()?.len();
        self.stderr.seek(SeekFrom::Start(len.saturating_sub(MESSAGE_BYTES)))?;
        let mut tail = Vec::new();
        self.stderr.read_to_end(&mut tail)?;
        let tail = String::from_utf8_lossy(&tail);
        let lines: Vec<&str> = tail.trim().lines().map(str::trim).collect();
        Ok(lines[lines.len().saturating_sub(self.lines)..].join("; "))
    }
}

impl Read for Process {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.child.stdout.as_mut().expect("stdout is piped").read(buffer)?;
        if read == 0 && !buffer.is_empty() {
            self.wait()?.map_err(|words| io::Error::other(Cause::Command(words)))?;
        }
        Ok(read)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only where the program has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
