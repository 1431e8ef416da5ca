//! Results in NumPy's format, whose length is known only at their end.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::atomic::write_error;
use auricle_stage::usage;

use crate::{Output, Recording, Recordings, Run, Warnings};

const EXTENSION: &str = "npy";

/// An `.npy` file of `f32`, which grows along its first axis.
pub struct Array {
    output: Output,
    path: PathBuf,
    item_shape: Vec<usize>,
    values: usize,
}

impl Array {
    /// `item_shape` has the other axes, and at least one.
    pub fn create(path: &Path, item_shape: Vec<usize>) -> Result<Self> {
        let mut array = Self { output: Output::create(path)?, path: path.into(), item_shape, values: 0 };
        array.output.write(array.header())?;
        Ok(array)
    }

    /// Adds whole items.
    pub fn write(&mut self, values: &[f32]) -> Result<()> {
        self.values += values.len();
        self.output.write_floats(values)
    }

    /// Whether it has no item yet.
    pub fn is_empty(&self) -> bool {
        self.values == 0
    }

    /// Puts the length into the header.
    pub fn finish(self) -> Result<()> {
        let header = self.header();
        self.output.finish()?;
        let from_start = OpenOptions::new().write(true).open(&self.path);
        from_start.and_then(|mut file| file.write_all(&header)).map_err(|error| write_error(&self.path, error))
    }

    /// It always has 128 bytes, so it can be filled in afterwards.
    fn header(&self) -> Vec<u8> {
        let items = self.values / self.item_shape.iter().product::<usize>();
        let rest: Vec<_> = self.item_shape.iter().map(usize::to_string).collect();
        let fields = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({items}, {}), }}", rest.join(", "));
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:<117}\n").as_bytes()].concat()
    }
}

impl Run<'_> {
    /// Has `work` write an array for each recording: into the folder `OUT`, or for one recording to `OUT` itself.
    pub fn arrays(
        self,
        recordings: Recordings,
        work: impl Fn(&Recording, &Path) -> Result<Warnings> + Sync,
    ) -> Result<()> {
        let out = &self.args.out;
        let names_array = out.extension().is_some_and(|extension| extension == EXTENSION);
        match recordings.single() {
            Some(recording) if names_array && self.args.out_is_file() => {
                self.one(recording, |path| work(recording, path))
            }
            _ if self.args.out_is_file() => Err(usage(format!(
                "{} must be a folder, ending in /, or for one recording a file that ends in .{EXTENSION}",
                out.display()
            ))),
            _ => {
                let names = |recording: &Recording| vec![recording.result_name(EXTENSION)];
                self.each(recordings, names, |recording, paths| work(recording, &paths[0]))
            }
        }
    }
}
