//! All that is needed to encode one recording, in a form that can wait on disk.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use auricle_audio::{Headerless, Location};
use auricle_corpus::{Part, Sound, Span};
use auricle_lists::Entry;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::source;

/// One recording, or a pair.
#[derive(Serialize, Deserialize)]
pub struct Item {
    #[serde(with = "EntryFields")]
    pub entry: Entry,
    pub noisy: Option<NoisySide>,
    pub sound: Sound,
    /// For noise, its kind.
    pub speaker: String,
    /// What keeps rows together in a split that is not by speaker.
    pub recording: String,
    pub text: Option<String>,
    pub spans: Option<Vec<Span>>,
    /// The part that it is likely to end in. `Aside` holds only for the first few pieces.
    pub likely_part: Part,
}

impl Item {
    /// The files that it is read from.
    pub fn files(&self) -> Vec<PathBuf> {
        let sides = [Some(&self.entry), self.noisy.as_ref().map(|noisy| &noisy.0)];
        sides.into_iter().flatten().filter_map(source::file).map(Path::to_owned).collect()
    }
}

/// An optional [`Entry`] needs a type of its own to be queued.
#[derive(Serialize, Deserialize)]
pub struct NoisySide(#[serde(with = "EntryFields")] pub Entry);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Entry")]
struct EntryFields {
    id: String,
    speaker: Option<String>,
    #[serde(with = "LocationFields")]
    location: Location,
    recording: Option<String>,
    start_s: f64,
    duration_s: Option<f64>,
    channel: Option<usize>,
    file_channel: Option<usize>,
    text: Option<String>,
    headerless: Option<Headerless>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Location")]
enum LocationFields {
    File(#[serde(with = "AnyPath")] PathBuf),
    Command {
        line: String,
        #[serde(with = "AnyPath")]
        directory: PathBuf,
    },
}

/// Serde refuses a path that is not UTF-8, but not an `OsStr`.
struct AnyPath;

impl AnyPath {
    fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
