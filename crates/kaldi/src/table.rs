//! An index of the values in some ark and scp files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{signals, text};
use flate2::bufread::MultiGzDecoder;
use tempfile::NamedTempFile;

use crate::script::{Cut, Line};
use crate::specifier::Specifier;
use crate::{Value, value};

const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

/// What is known of a value without reading it.
pub struct Entry {
    /// Its utterance.
    pub key: String,
    /// Its rows.
    pub frames: usize,
    /// The numbers in each.
    pub width: usize,
    digest: String,
    file: Arc<Source>,
    offset: u64,
    cut: Option<Cut>,
}

impl Entry {
    /// A hash of its key and its value.
    pub fn fingerprint(&self) -> String {
        Fingerprint::default().add(&self.key).add((self.width as u64).to_le_bytes()).add(&self.digest).finish()
    }
}

/// A file of values.
struct Source {
    path: PathBuf,
    /// A gzipped file cannot be read from the middle, so this copy is.
    unpacked: Option<NamedTempFile>,
}

impl Source {
    fn new(path: PathBuf) -> Result<Arc<Self>> {
        let is_pipe = path == Path::new("-") || path.to_string_lossy().trim_end().ends_with('|');
        let is_stream = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        ensure!(!is_pipe && !is_stream, "{} is a pipe. Write its output to a file, and give that.", path.display());
        let unpack = || -> io::Result<_> {
            let mut input = BufReader::new(File::open(&path)?);
            if !input.fill_buf()?.starts_with(&GZIP_MARK) {
                return Ok(None);
            }
            let mut copy = NamedTempFile::new()?;
            io::copy(&mut MultiGzDecoder::new(input), &mut copy)?;
            Ok(Some(copy))
        };
        let unpacked = unpack().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Arc::new(Self { path, unpacked }))
    }

    fn open(&self, offset: u64) -> Result<BufReader<File>> {
        let mut file = File::open(self.unpacked.as_ref().map_or(&*self.path, NamedTempFile::path))?;
        ensure!(offset <= file.metadata()?.len(), "the file ends before that");
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufReader::new(file))
    }

    fn read<V: Value>(&self, key: &str, offset: u64, cut: Option<&Cut>) -> Result<V> {
        let whole = self.open(offset).and_then(|mut input| V::read(&mut input));
        let value = if let Some(cut) = cut { whole.and_then(|whole| cut.apply(whole)) } else { whole };
        value.with_context(|| self.place(key, offset))
    }

    fn place(&self, key: &str, offset: u64) -> String {
        format!("cannot read {key} at offset {offset} of {}", self.path.display())
    }
}

/// Values by key, in the byte order of the keys. Threads may share it.
pub struct Table<V> {
    entries: Vec<Entry>,
    scripts: Vec<PathBuf>,
    kind: PhantomData<fn() -> V>,
}

impl<V: Value> Table<V> {
    /// Reads every value once, to check it, and shows it to `visit`. Each of `given` is an ark file (which may be
    /// gzipped), an scp file or a data directory; `ark:` or `scp:` before a file says which it is.
    pub fn open(given: &[PathBuf], mut visit: impl FnMut(&V)) -> Result<Self> {
        let mut entries = Vec::new();
        let mut scripts = Vec::new();
        for name in given {
            let before = entries.len();
            let mut add = |key: &str, value: V, file: &Arc<Source>, offset, cut| {
                visit(&value);
                let ([frames, width], digest) = (value.shape(), fingerprint::of_bytes(&value.to_bytes()));
                entries.push(Entry { key: key.into(), frames, width, digest, file: file.clone(), offset, cut });
                Ok(signals::check()?)
            };
            match Specifier::new(name) {
                Specifier::Archive(path) => scan_archive(&Source::new(path)?, &mut add)?,
                Specifier::Script(path) => {
                    scan_script(&path, &mut add)?;
                    scripts.push(path);
                }
            }
            ensure!(entries.len() > before, "{} is empty", name.display());
        }
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        if let Some([first, second]) = entries.array_windows().find(|[a, b]| a.key == b.key) {
            let [one, other] = [first, second].map(|entry| entry.file.path.display());
            bail!("{} is listed twice, in {one} and in {other}; keep one of the two", first.key);
        }
        Ok(Self { entries, scripts, kind: PhantomData })
    }

    /// All entries.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry with this key.
    pub fn find(&self, key: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok().map(|index| &self.entries[index])
    }

    /// The value of one of its entries.
    pub fn read(&self, entry: &Entry) -> Result<V> {
        let Entry { key, file, offset, .. } = entry;
        let value: V = file.read(key, *offset, entry.cut.as_ref())?;
        ensure!(value.shape() == [entry.frames, entry.width], "{}: it has changed", file.place(key, *offset));
        Ok(value)
    }

    /// The scp files that it was read from, and the files that hold its values. One may come several times.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let runs = self.entries.chunk_by(|a, b| Arc::ptr_eq(&a.file, &b.file));
        self.scripts.iter().chain(runs.map(|run| &run[0].file.path)).map(PathBuf::as_path)
    }

    /// A hash of the keys and the values. It depends on no path, order or form.
    pub fn fingerprint(&self) -> String {
        let mut all = Fingerprint::default();
        for Entry { key, width, digest, .. } in &self.entries {
            all.add(key).add((*width as u64).to_le_bytes()).add(digest);
        }
        all.finish()
    }
}

/// Takes a key, its value, and where that lies.
type Add<'a, V> = &'a mut dyn FnMut(&str, V, &Arc<Source>, u64, Option<Cut>) -> Result<()>;

fn scan_archive<V: Value>(file: &Arc<Source>, add: Add<V>) -> Result<()> {
    let unreadable = || format!("cannot read {}", file.path.display());
    let mut input = file.open(0).with_context(unreadable)?;
    while let Some(key) = value::token(&mut input).with_context(unreadable)? {
        let offset = input.stream_position().with_context(unreadable)?;
        add(&key, V::read(&mut input).with_context(|| file.place(&key, offset))?, file, offset, None)?;
    }
    Ok(())
}

fn scan_script<V: Value>(script: &Path, add: Add<V>) -> Result<()> {
    let (lines, mut files) = (text::read(script)?, std::collections::HashMap::<&str, Arc<Source>>::new());
    for (line, number) in lines.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let mut take = || {
            let Line { key, path, offset, cut } = Line::parse(line)?;
            if !files.contains_key(path) {
                files.insert(path, Source::new(locate(path, script))?);
            }
            add(key, files[path].read(key, offset, cut.as_ref())?, &files[path], offset, cut)
        };
        take().with_context(|| format!("{}, line {number}", script.display()))?;
    }
    Ok(())
}

/// Kaldi takes a relative path from the working directory. Failing that, it is taken from the script's own.
fn locate(path: &str, script: &Path) -> PathBuf {
    let beside = script.with_file_name(path);
    if !Path::new(path).exists() && beside.exists() { beside } else { path.into() }
}
