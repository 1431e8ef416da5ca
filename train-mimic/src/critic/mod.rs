//! `train-mimic critic`: a classifier of frames, on clean speech.

mod examples;
mod family;
mod settings;

use anyhow::{Result, bail, ensure};
use auricle_corpus::Part;
use auricle_labeller::Classes;
use auricle_nets::mimic::{Critic, CriticConfig};
use auricle_stage::{note, usage};
use auricle_tensors::Weights;
use auricle_trainer::{Session, spread};

use self::examples::Windows;
use self::family::{Classification, HeldOut};
use self::settings::CriticSettings;
use crate::args::DataArgs;
use crate::labels::{Labels, Survey};
use crate::source::{LONGEST_FRAMES, Source, Store};

pub fn train(args: &DataArgs) -> Result<()> {
    auricle_trainer::train(&args.train, &CriticSettings::default(), |session, settings| run(args, session, &settings))
}

fn run(args: &DataArgs, session: &Session, settings: &CriticSettings) -> Result<()> {
    args.keep_apart(&[])?;
    let source = Source::open(session, None, args, &settings.features, None)?;
    let (labels, name) = (Labels::given(args, &source, session.device())?, &source.name);
    let labels = match (labels, &source.store) {
        (Some(labels), _) => labels,
        (None, Store::Audio(_)) => Labels::own(&source),
        (None, Store::Kaldi(_)) => return Err(usage(format!("give --alignments or --ctm for the features of {name}"))),
    };
    let (Survey { rows, classes: mut names }, origin) = (labels.survey(&source, Part::Train)?, &labels.origin);
    ensure!(
        !rows.is_empty(),
        "no training utterance of {name} has frame labels in {origin}. A dataset needs featurize's --ctm, or its \
         --text and --aligner here; a file of labels needs the same ids."
    );
    if let Some(wanted) = settings.classes {
        if args.alignments.is_empty() || wanted < names.len() {
            let found = names.len();
            return Err(usage(format!("classes is for --alignments, and must cover the {found} of {origin}")));
        }
        names = (0..wanted).map(|class| class.to_string()).collect();
    }
    let (used, all) = (rows.len(), source.rows(Part::Train).len());
    note!("training on the {used} of {all} utterances that have labels: {} classes from {origin}", names.len());

    let classes = Classes::new(&names);
    let valid = held_out(&source, &labels, &classes, settings.valid_utterances)?;
    let (features, network, batch_norm) = (source.features, settings.network, settings.batch_norm);
    let mut weights = Weights::trainable(session.backend(&settings.train), settings.train.seed);
    let critic = Critic::new(CriticConfig { features, network, batch_norm, labels: names }, &mut weights);
    critic.fit_scale(&source.scaling_sample()?);

    let mut inputs = source.inputs();
    inputs.add("labels", &labels.fingerprint);
    let family = Classification { settings, critic, weights, files: &labels.files, valid };
    let windows = Windows::new(&source, (&labels, &classes), rows, settings);
    session.train(settings, &inputs, &family, &windows)
}

/// At most `count` labelled utterances: the validation split's, or else those kept aside.
fn held_out(source: &Source, labels: &Labels, classes: &Classes, count: usize) -> Result<Vec<HeldOut>> {
    for (part, whose) in [(Part::Valid, "of the validation split"), (Part::Aside, "that training speakers kept aside")]
    {
        let mut all = Vec::new();
        for &row in spread(&labels.survey(source, part)?.rows, count) {
            let (mut features, mut labels) = (source.clean(row)?, labels.read(source, row, classes)?);
            features.truncate(LONGEST_FRAMES * source.features.width);
            labels.truncate(LONGEST_FRAMES);
            all.extend(labels.iter().any(Option::is_some).then_some(HeldOut { features, labels }));
        }
        if !all.is_empty() {
            note!("validating on {} utterances {whose}", all.len());
            return Ok(all);
        }
    }
    bail!(
        "no held-out utterance of {} has frame labels in {}, so there is nothing to validate on. Give it more \
         labelled speech.",
        source.name,
        labels.origin
    )
}
