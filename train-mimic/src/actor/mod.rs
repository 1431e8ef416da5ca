//! `train-mimic actor` and `train-mimic mimic`: one mapper, under two losses.

mod examples;
mod family;
mod judge;
mod settings;
mod validation;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_model::WEIGHTS_FILE;
use auricle_nets::mimic::{Actor, ActorConfig, MaskerConfig, Matching, Mimic};
use auricle_nets::whisper::WhisperEncoder;
use auricle_stage::usage;
use auricle_tensors::{Weights, tensor_file};
use auricle_trainer::{Examples, Section, Session};

use self::examples::Stretches;
use self::family::Mapping;
use self::judge::Judge;
use self::settings::{ActorSettings, MimicSettings};
use self::validation::ValidationSet;
use crate::args::{DataArgs, KALDI};
use crate::labels::Labels;
use crate::source::{Source, Store};

#[derive(clap::Args)]
pub struct ActorArgs {
    /// A Whisper model's folder or a trained critic, which stays as it is. It sets the features and scores validations; `mimic` trains through it
    #[arg(long, value_name = "DIR")]
    critic: Option<PathBuf>,
    /// Go on from this trained actor, with its network
    #[arg(long, value_name = "DIR")]
    actor: Option<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
    /// The noisy features, under the same keys as the clean ones
    #[arg(long, value_name = "DIR|FILE", help_heading = KALDI)]
    noisy: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct MimicArgs {
    /// A second critic, whose response to the clean speech gives the targets
    #[arg(long, value_name = "DIR")]
    target_critic: Option<PathBuf>,
    #[command(flatten)]
    shared: ActorArgs,
}

impl ActorArgs {
    fn defaults(&self) -> ActorSettings {
        let is_whispers = |dir| Actor::read_config(dir).is_ok_and(|actor| actor.features.are_whispers());
        let by_critic = self.critic.as_deref().is_some_and(WhisperEncoder::lies_in);
        if by_critic || self.actor.as_deref().is_some_and(is_whispers) {
            ActorSettings::for_whisper()
        } else {
            ActorSettings::default()
        }
    }
}

pub fn train_by_mse(args: &ActorArgs) -> Result<()> {
    auricle_trainer::train(&args.data.train, &args.defaults(), |session, mut settings| {
        adopt_network(&mut settings, args)?;
        let backend = session.backend(&settings.train);
        let mimic = args.critic.as_ref().map(|dir| Mimic::load(dir, None, Matching::default(), backend)).transpose()?;
        train_actor(args, session, &settings, &settings, mimic.map(|mimic| Judge { mimic, share: None }))
    })
}

pub fn train_by_mimicry(MimicArgs { target_critic, shared: args }: &MimicArgs) -> Result<()> {
    auricle_trainer::train(&args.data.train, &MimicSettings::from(args.defaults()), |session, mut settings| {
        adopt_network(&mut settings.actor, args)?;
        let critic = args
            .critic
            .as_ref()
            .ok_or_else(|| usage("give --critic: a Whisper model's folder, or what `train-mimic critic` wrote"))?;
        args.data.keep_apart(&[("--target-critic", target_critic.as_deref())])?;
        let backend = session.backend(&settings.actor.train);
        let mimic = Mimic::load(critic, target_critic.as_deref(), settings.matching, backend)?;
        train_actor(args, session, &settings, &settings.actor, Some(Judge { mimic, share: Some(settings.share) }))
    })
}

/// Takes the network of the actor to go on from, unless the recipe asks for another.
fn adopt_network(settings: &mut ActorSettings, args: &ActorArgs) -> Result<()> {
    let Some(dir) = &args.actor else { return Ok(()) };
    let (defaults, ActorConfig { network, residual, masker, .. }) = (args.defaults(), Actor::read_config(dir)?);
    if ![defaults.network, network].contains(&settings.network)
        || ![defaults.residual, residual].contains(&settings.residual)
        || ![defaults.recurrent, masker.is_some()].contains(&settings.recurrent)
    {
        let dir = dir.display();
        return Err(usage(format!("the actor in {dir} has another network than the recipe; leave those keys out")));
    }
    (settings.network, settings.residual, settings.recurrent) = (network, residual, masker.is_some());
    Ok(())
}

/// `settings` are the actor's own part of `section`.
fn train_actor(
    args: &ActorArgs,
    session: &Session,
    section: &impl Section,
    settings: &ActorSettings,
    judge: Option<Judge>,
) -> Result<()> {
    let (critic_dir, actor_dir) = (args.critic.as_deref(), args.actor.as_deref());
    args.data.keep_apart(&[("--critic", critic_dir), ("--actor", actor_dir), ("--noisy", args.noisy.as_deref())])?;
    let critic = judge.as_ref().and_then(|judge| judge.mimic.critic());
    let earlier = actor_dir.map(Actor::read_config).transpose()?.zip(actor_dir);
    let judged = judge.as_ref().map(|judge| judge.mimic.features()).zip(critic_dir);
    let model = judged.or(earlier.as_ref().map(|(config, dir)| (config.features, *dir)));
    let source = Source::open(session, args.noisy.as_deref(), &args.data, &settings.features, model)?;
    if matches!(source.store, Store::Kaldi(_)) && args.noisy.is_none() {
        return Err(usage(format!("give --noisy: the noisy features that pair with those of {}", source.name)));
    }
    if let (Store::Audio(audio), false) = (&source.store, session.has_first_defaults()) {
        settings.mix.refuse_for_pairs(&audio.dataset, &ActorSettings::default().mix, "mix")?;
    }

    let mut inputs = source.inputs();
    let mut weights = Weights::trainable(session.backend(&settings.train), settings.train.seed);
    let actor = start(&source, settings, earlier, &mut weights)?;
    if let Some(dir) = actor_dir {
        inputs.add_model("actor", weights.fingerprint(), dir);
    }
    let labels = match critic.map(|critic| critic.config()).zip(critic_dir) {
        Some(critic) => Labels::for_critic(&args.data, &source, critic, session.device())?,
        None => None,
    };
    if let Some(labels) = &labels {
        inputs.add("labels", &labels.fingerprint);
    }
    if let Some((judge, dir)) = judge.as_ref().zip(critic_dir) {
        inputs.add_model("critic", judge.mimic.fingerprint(), dir);
    }

    let valid = ValidationSet::read(&source, settings.valid_utterances, critic, labels.as_ref())?;
    let stretches = Stretches::new(&source, settings)?;
    let epoch_steps = settings.train.epoch_steps(stretches.epoch_len());
    session.train(section, &inputs, &Mapping { settings, actor, weights, judge, epoch_steps, valid }, &stretches)
}

/// The actor to train: the `earlier` one with its weights, or a new one.
fn start(
    source: &Source,
    settings: &ActorSettings,
    earlier: Option<(ActorConfig, &Path)>,
    weights: &mut Weights,
) -> Result<Actor> {
    let ActorSettings { network, residual, recurrent, attenuation_limit_db, .. } = *settings;
    let stored = earlier.as_ref().and_then(|(config, _)| config.masker.clone());
    let masker = match stored {
        Some(stored) => Some(MaskerConfig { attenuation_limit_db, ..stored }),
        None => recurrent.then(|| MaskerConfig::new(&network, source.features.width, attenuation_limit_db)),
    };
    let config = ActorConfig { features: source.features, network, residual, masker };
    let actor = Actor::new(config, weights);
    if let Some((earlier, dir)) = earlier {
        source.check_fit(&earlier.features, dir)?;
        let path = dir.join(WEIGHTS_FILE);
        let stored = tensor_file::read(&path, |_| true)?;
        weights.assign(&stored).with_context(|| format!("{} does not fit the network", path.display()))?;
    } else {
        actor.fit_scale(&source.scaling_sample()?);
    }
    Ok(actor)
}
