//! A source's frame labels: Kaldi's alignments, a CTM, or a recogniser's alignment of the transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_corpus::{Part, Span, SpanKind};
use auricle_kaldi::{Alignment, Table};
use auricle_labeller::{Aligner, Classes, Labeller, SILENCE, ctm_class, from_spans};
use auricle_lists::Keys;
use auricle_model::{DESCRIPTION_FILE, WEIGHTS_FILE};
use auricle_nets::mimic::{ALIGNER_DIR, CriticConfig};
use auricle_nets::ppg::LEXICON_FILE;
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{signals, usage};
use tch::Device;

use crate::args::DataArgs;
use crate::source::{Row, Source, Store, check_lengths};

/// No acoustic model has more pdfs, and each needs an output.
pub const MOST_CLASSES: usize = 1 << 17;

pub struct Labels {
    kind: Kind,
    /// What messages call them.
    pub origin: String,
    /// Of all that they depend on, beside the source.
    pub fingerprint: String,
    /// What a critic's directory keeps of the aligner, so that the critic can be scored on any speech.
    pub files: Vec<(String, Vec<u8>)>,
    /// The source's ids as files of labels have them.
    keys: Keys,
}

enum Kind {
    Alignments { table: Table<Alignment>, classes: usize },
    CtmFile(BTreeMap<String, Vec<Span>>),
    Dataset(Labeller),
}

/// The utterances of a part that have labels.
pub struct Survey {
    pub rows: Vec<Row>,
    /// The name of every class.
    pub classes: Vec<String>,
}

impl Labels {
    /// Those that a flag names, if one does.
    pub fn given(args: &DataArgs, source: &Source, device: Device) -> Result<Option<Self>> {
        let labels = match (&args.aligner, &args.ctm, &args.alignments[..]) {
            (Some(dir), ..) => Self::aligned(dir, source, device)?,
            (_, Some(path), _) => Self::of_ctm(path)?,
            (_, _, []) => return Ok(None),
            (_, _, paths @ [first, rest @ ..]) => {
                let mut classes = 0;
                let table = Table::open(paths, |Alignment(ids)| {
                    classes = ids.iter().fold(classes, |classes, &id| classes.max(id as usize + 1));
                })?;
                let origin = format!("{}{}", first.display(), if rest.is_empty() { "" } else { " and the others" });
                ensure!(classes <= MOST_CLASSES, "{origin} has the label {}, too high for a pdf id", classes - 1);
                Self { fingerprint: table.fingerprint(), ..Self::new(Kind::Alignments { table, classes }, origin) }
            }
        };
        let rows = [Part::Train, Part::Valid].into_iter().flat_map(|part| source.rows(part));
        Ok(Some(Self { keys: Keys::new(rows.map(|row| source.id(row))), ..labels }))
    }

    /// Those of a dataset's own CTM.
    pub fn own(source: &Source) -> Self {
        Self::new(Kind::Dataset(Labeller::Ctm), format!("the CTM of {}", source.name))
    }

    /// Those to score the critic in `dir` against on the validation split, if there are any.
    pub fn for_critic(
        args: &DataArgs,
        source: &Source,
        (critic, dir): (&CriticConfig, &Path),
        device: Device,
    ) -> Result<Option<Self>> {
        if let Some(given) = Self::given(args, source, device)? {
            let numbered = critic.labels.iter().zip(0..).all(|(label, number)| label.parse() == Ok(number));
            if numbered != matches!(given.kind, Kind::Alignments { .. }) {
                let (dir, origin) = (dir.display(), given.origin);
                return Err(usage(format!("the critic in {dir} did not learn labels such as those of {origin}")));
            }
            return Ok(Some(given));
        }
        let Store::Audio(audio) = &source.store else { return Ok(None) };
        let table = audio.dataset.table(Part::Valid);
        let rows = (0..table.len()).map(|row| table.read(row));
        Ok(Labeller::for_critic(dir, &Classes::new(&critic.labels), rows, device)?.map(|labeller| match labeller {
            Labeller::Ctm => Self::own(source),
            aligner => Self::new(Kind::Dataset(aligner), "the critic's aligner".into()),
        }))
    }

    fn new(kind: Kind, origin: String) -> Self {
        Self { kind, origin, fingerprint: "in the other inputs".into(), files: Vec::new(), keys: Keys::default() }
    }

    fn aligned(dir: &Path, source: &Source, device: Device) -> Result<Self> {
        let (Store::Audio(audio), name) = (&source.store, &source.name) else {
            return Err(usage("--aligner needs a dataset's audio. For Kaldi's features, give --alignments or --ctm."));
        };
        let aligner = Aligner::load(dir, device)?;
        let (rate, theirs) = (audio.dataset.sample_rate(), aligner.sample_rate());
        ensure!(
            rate == theirs,
            "{name} is at {rate} Hz, and the recogniser in {} at {theirs} Hz. Run featurize with sample_rate = {theirs}.",
            dir.display()
        );
        let (mut files, mut all) = (Vec::new(), Fingerprint::default());
        // A recogniser of characters has no lexicon.
        for name in [DESCRIPTION_FILE, WEIGHTS_FILE, LEXICON_FILE].into_iter().filter(|name| dir.join(name).exists()) {
            let path = dir.join(name);
            let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            all.add(&bytes);
            files.push((format!("{ALIGNER_DIR}/{name}"), bytes));
        }
        let kind = Kind::Dataset(Labeller::Aligner(Box::new(aligner)));
        let origin = format!("the transcripts, aligned by {}", dir.display());
        Ok(Self { fingerprint: all.finish(), files, ..Self::new(kind, origin) })
    }

    fn of_ctm(path: &Path) -> Result<Self> {
        let (mut by_id, mut all) = (BTreeMap::new(), Fingerprint::default());
        for (id, spans) in auricle_lists::read_ctm(path)?.iter() {
            let span = |span: &auricle_lists::Span| {
                let (start_s, end_s, label) = (span.start_s, span.start_s + span.duration_s, span.label.clone());
                all.add(id).add(format!("{start_s} {end_s} {label}"));
                Span { kind: SpanKind::Ctm, start_s, end_s, label }
            };
            by_id.insert(id.to_owned(), spans.iter().map(span).collect());
        }
        Ok(Self { fingerprint: all.finish(), ..Self::new(Kind::CtmFile(by_id), path.display().to_string()) })
    }

    /// Finds the rows that have labels, and refuses any whose labels don't fit its length.
    pub fn survey(&self, source: &Source, part: Part) -> Result<Survey> {
        let (mut rows, mut names) = (Vec::new(), BTreeSet::from([SILENCE.to_owned()]));
        let mut learn = |span: &Span| names.extend(ctm_class(&span.label).map(String::from));
        for row in source.rows(part) {
            signals::check()?;
            let covered = match (&self.kind, &source.store) {
                (Kind::Dataset(labeller), Store::Audio(audio)) => {
                    let utterance = audio.dataset.table(part).read(row.1)?;
                    utterance.spans_of(SpanKind::Ctm).for_each(&mut learn);
                    labeller.covers(&utterance)
                }
                (Kind::CtmFile(by_id), _) => {
                    by_id.get(source.id(row)).into_iter().flatten().for_each(&mut learn);
                    self.has(source, row)?
                }
                _ => self.has(source, row)?,
            };
            rows.extend(covered.then_some(row));
        }
        let classes = match &self.kind {
            Kind::Alignments { classes, .. } => (0..*classes).map(|class| class.to_string()).collect(),
            Kind::Dataset(Labeller::Aligner(aligner)) => {
                aligner.classes().map(String::from).collect::<BTreeSet<_>>().into_iter().collect()
            }
            _ => names.into_iter().collect(),
        };
        Ok(Survey { rows, classes })
    }

    /// Whether a file of labels has the row.
    fn has(&self, source: &Source, row: Row) -> Result<bool> {
        let (id, frames) = (source.id(row), source.frames(row));
        let labelled = match &self.kind {
            Kind::Alignments { table, .. } => table.find(&self.keys.get(id)).map(|entry| entry.frames),
            // A CTM need not say that an utterance ends in silence.
            Kind::CtmFile(by_id) => by_id.get(&*self.keys.get(id)).map(|spans| {
                spans.iter().map(|span| (span.end_s / source.frame_s).round() as usize).fold(frames, usize::max)
            }),
            Kind::Dataset(_) => None,
        };
        labelled
            .map_or(Ok(()), |labelled| check_lengths(id, frames, labelled, &format!("labels in {}", self.origin)))?;
        Ok(labelled.is_some())
    }

    /// The class of each of a row's frames. A frame, or all of them, may have none.
    pub fn read(&self, source: &Source, row: Row, classes: &Classes) -> Result<Vec<Option<u32>>> {
        let (id, frames) = (source.id(row), source.frames(row));
        let mut labels = match (&self.kind, &source.store) {
            (Kind::Dataset(labeller), Store::Audio(audio)) => {
                let utterance = audio.dataset.table(row.0).read(row.1)?;
                classes.numbered(&labeller.label(&utterance, &audio.mel)?)
            }
            _ if !self.has(source, row)? => Vec::new(),
            (Kind::Alignments { table, .. }, _) if let Some(entry) = table.find(&self.keys.get(id)) => {
                table.read(entry)?.0.into_iter().map(Some).collect()
            }
            (Kind::CtmFile(by_id), _) => {
                let times_s = (0..frames).map(|frame| (frame as f64 + 0.5) * source.frame_s);
                classes.numbered(&from_spans(&by_id[&*self.keys.get(id)].iter().collect::<Vec<_>>(), times_s))
            }
            _ => Vec::new(),
        };
        labels.resize(frames, None);
        Ok(labels)
    }
}
