//! One evaluation from start to end, under the stage contract.

use anyhow::{Result, bail};
use auricle_stage::{Identity, StageDir, atomic, fingerprint, note, say, threads};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::SharedArgs;
use crate::family::Family;
use crate::model::Model;
use crate::scores::{Listed, Plan, Scores};
use crate::settings::Settings;
use crate::summary::{Figure, Named, Summary};
use crate::tables::{self, Style};
use crate::{report, score_files, seeds, workers};

/// What a command is asked to do.
pub struct Job {
    pub settings: Settings,
    pub families: Vec<Box<dyn Family>>,
    /// The trained models among the systems.
    pub models: Vec<Model>,
    /// What the report says of the inputs: a label and its text.
    pub facts: Vec<(String, String)>,
    /// What a reader must know before trusting the figures.
    pub notes: Vec<String>,
    /// Model families that were not trained, each with its reason.
    pub skipped: Vec<String>,
    /// Rows that a fault kept out of the plans.
    pub passed_over: Vec<Listed>,
}

/// The manifest's summary: enough to apply a gate to a finished run.
#[derive(Serialize, Deserialize)]
struct Means {
    systems: Named<Named<Figure>>,
}

impl Job {
    /// With no systems yet.
    pub fn new(settings: Settings, facts: Vec<(String, String)>) -> Self {
        Self {
            settings,
            families: Vec::new(),
            models: Vec::new(),
            facts,
            notes: Vec::new(),
            skipped: Vec::new(),
            passed_over: Vec::new(),
        }
    }

    /// One family of systems whose outputs are in files.
    pub fn of_files(settings: Settings, family: impl Family + 'static, facts: Vec<(String, String)>) -> Self {
        Self { families: vec![Box::new(family)], ..Self::new(settings, facts) }
    }

    pub fn run(&self, args: &SharedArgs) -> Result<()> {
        let plans: Vec<&Plan> = self.families.iter().map(|family| family.plan()).collect();
        args.gates.validate(&plans)?;
        let threads = threads::count(args.threads);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        // The report runs networks again, on this thread, and has to hear what the workers scored.
        auricle_tensors::init(1);

        let identity = self.identity(&plans)?;
        let dir = StageDir::open(&args.out, identity.clone(), args.restart)?;
        let means = match dir.completed()? {
            Some(manifest) => {
                dir.say_up_to_date();
                serde_json::from_value(manifest.summary)?
            }
            None => self.evaluate(&dir, &identity, threads)?,
        };
        args.gates.apply(&means.systems)
    }

    fn identity(&self, plans: &[&Plan]) -> Result<Identity> {
        let mut settings = serde_json::to_value(&self.settings)?;
        settings["systems"] = json!(plans.iter().flat_map(|plan| &plan.systems).collect::<Vec<_>>());
        settings["metrics"] =
            json!(plans.iter().flat_map(|plan| &plan.metrics).map(|metric| metric.key).collect::<Vec<_>>());
        settings["skipped"] = json!(self.skipped);
        let conditions =
            serde_json::to_vec(&plans.iter().map(|plan| (&plan.ids, &plan.conditions)).collect::<Vec<_>>())?;
        let mut identity =
            Identity::new("evaluate", &settings)?.input("utterances", fingerprint::of_bytes(&conditions));
        for model in &self.models {
            identity = identity.input(&format!("model {}", model.name), model.fingerprint()?);
        }
        self.families.iter().try_fold(identity, |identity, family| family.identify(identity))
    }

    fn evaluate(&self, dir: &StageDir, identity: &Identity, threads: usize) -> Result<Means> {
        let out = dir.path();
        let mut summary = Summary::new(self.notes.clone(), self.skipped.clone());
        summary.problems.extend_from_slice(&self.passed_over);
        let mut all = Vec::new();
        for family in &self.families {
            let mut scores = workers::score(family.as_ref(), out, threads)?;
            scores.lineup = seeds::lineup(scores.plan, &self.models);
            summary.add(&scores);
            summary
                .notes
                .extend(self.models.iter().filter_map(|model| model.validation_gap(&scores, &summary.overall)));
            family.conclude(&scores, &mut summary);
            all.push(scores);
        }

        atomic::write(&out.join("problems.csv"), score_files::problems(&summary.problems)?)?;
        atomic::write(&out.join("scores.csv"), score_files::scores(&all)?)?;
        all.iter().try_for_each(|scores| require_a_mean(scores, dir))?;
        atomic::write_json(&out.join("summary.json"), &summary)?;
        atomic::write(&out.join("summary.md"), tables::render(&all, &summary, Style::Markdown))?;
        atomic::write(&out.join("summary.tex"), tables::render(&all, &summary, Style::Latex))?;
        let subject = report::Subject { families: &self.families, models: &self.models, facts: &self.facts, identity };
        atomic::write(&out.join("index.html"), report::render(&subject, &all, &summary)?)?;

        let verdicts = report::verdicts(&all, &summary);
        atomic::write(&out.join("verdict.txt"), &verdicts)?;

        let fixed =
            ["index.html", "verdict.txt", "summary.json", "scores.csv", "problems.csv", "summary.md", "summary.tex"];
        let outputs = fixed.map(String::from).into_iter().chain(self.families.iter().flat_map(|family| family.files()));
        let means = Means { systems: summary.overall.systems.clone() };
        workers::forget(out);
        dir.finish(&outputs.collect::<Vec<_>>(), &means)?;

        say!("{}", tables::render(&all, &summary, Style::Text).trim_end_matches('\n'));
        summary.notes.iter().for_each(|note| note!("note: {note}"));
        summary.skipped.iter().for_each(|family| note!("skipped {family}"));
        say!("{verdicts}Report: {}", out.join("index.html").display());
        Ok(means)
    }
}

fn require_a_mean(scores: &Scores, dir: &StageDir) -> Result<()> {
    if scores.plan.metrics.iter().any(|metric| scores.values(0, metric).next().is_some()) {
        return Ok(());
    }
    let first = scores.problems().find(|listed| listed.problem.left_out);
    let first = first.map_or(String::new(), |it| format!(" For {} of {}: {}.", it.id, it.system, it.problem.detail));
    bail!("no utterance has a score from every system.{first} {} lists all.", dir.path().join("problems.csv").display())
}
