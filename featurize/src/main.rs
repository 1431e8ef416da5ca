//! `featurize`: audio and lists in, a dataset of shards out.
//!
//! The listing is cut into [units](source) of work that depend on the corpus alone. `--shard` [encodes](encode)
//! its share of them into `.work/`. `--finish` [splits](split) the rows and [assembles](assemble) the dataset, mostly by
//! linking those files into place. So any number of shards, stops and reruns gives the same bytes.

mod args;
mod array;
mod assemble;
mod copies;
mod encode;
mod finish;
mod holds;
mod inputs;
mod item;
mod judge;
mod key;
mod labels;
mod mixtures;
mod output;
mod pair;
mod patches;
mod pieces;
mod qualities;
mod queue;
mod report;
mod run;
mod settings;
mod source;
mod split;
mod stamp;
mod upgrade;
mod words;
mod work;

fn main() -> std::process::ExitCode {
    auricle_stage::main(|| run::run(&auricle_stage::arguments()))
}
