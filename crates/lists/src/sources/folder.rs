//! A folder of audio, with the transcripts and the `utt2spk` that lie in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use auricle_audio::Location;

use super::collector::Collector;
use super::walk::{self, Found};
use crate::labels::{read_beside, read_chapter};
use crate::{Entries, Entry, Error, Form, Labels, SpeakerRule, Unlisted};

pub(super) fn read(root: &Path, collector: &mut Collector) -> Result<Form, Error> {
    let (mut audio, mut chapters, mut beside) =
        (Entries::default(), HashMap::<PathBuf, Vec<_>>::new(), Entries::default());
    let (mut speakers, mut texts) = (Labels::default(), Labels::default());
    let (strays, rejected) = (&mut collector.strays, &mut collector.rejected);
    let unusable = |path: &Path, error: Error| {
        let name = walk::text_of(path.strip_prefix(root).unwrap_or(path).as_os_str());
        Unlisted::new(&name, path.display(), ("bad-transcript", error.to_string()))
    };
    walk::walk(root, &mut |path, name, found| {
        let entry = |id: &str| Entry::new(id, Location::File(path.to_owned()));
        match found {
            Found::Audio => audio.push(&entry(walk::without_extension(name))),
            Found::Transcript(stem) => beside.push(&entry(&name[..stem])),
            Found::Chapter => {
                chapters.entry(path.parent().unwrap_or(root).to_owned()).or_default().push(path.to_owned())
            }
            Found::Stray(_) if name == "utt2spk" => speakers = read_chapter(path)?,
            Found::Stray(_) if name == "text" => match read_chapter(path) {
                Ok(labels) => texts = labels,
                Err(error) => rejected.push(unusable(path, error)),
            },
            Found::Stray(fault) => strays.push(Unlisted::new(name, path.display(), fault)),
            Found::Lost(fault) => rejected.push(Unlisted::new(name, path.display(), fault)),
        }
        Ok(())
    })?;
    audio.sort();
    beside.sort();
    for file in beside.iter().filter(|file| audio.find(&file.id).is_none()) {
        let fault = ("not-audio", "it is text with no recording of its name".to_owned());
        strays.push(Unlisted::new(&format!("{}.txt", file.id), file.location, fault));
    }

    let (speakers, texts) = (speakers.matcher(audio.ids()), texts.matcher(audio.ids()));
    // Entries of one folder mostly follow each other, so only that folder's `*.trans.txt` are held.
    let (mut chapter_folder, mut chapter) = (None, HashMap::new());
    for mut entry in audio.iter() {
        let Location::File(path) = &entry.location else { continue };
        if chapter_folder.as_deref() != path.parent() {
            chapter_folder = path.parent().map(Path::to_owned);
            chapter.clear();
            for file in path.parent().and_then(|folder| chapters.get(folder)).into_iter().flatten() {
                match read_chapter(file) {
                    Ok(labels) => chapter.extend(labels.iter().map(|(id, text)| (id.to_owned(), text.clone()))),
                    Err(error) => rejected.push(unusable(file, error)),
                }
            }
        }
        let stem = entry.id.rsplit('/').next().unwrap_or_default();
        entry.text = texts.get(&entry.id).or(chapter.get(stem)).cloned();
        if let (None, Some(Entry { location: Location::File(file), .. })) = (&entry.text, beside.find(&entry.id)) {
            entry.text = read_beside(&file).map_err(|error| rejected.push(unusable(&file, error))).ok();
        }
        entry.text = entry.text.filter(|text| !text.is_empty());
        entry.speaker = speakers.get(&entry.id).filter(|speaker| !speaker.is_empty()).cloned();
        if entry.speaker.is_some() {
            collector.speakers = SpeakerRule::Utt2spk;
        }
        collector.entries.push(&entry);
    }
    collector.unordered = true;
    Ok(Form::Folder)
}
