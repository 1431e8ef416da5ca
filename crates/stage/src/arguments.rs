//! The command line, with the flag that every stage has: `--completions SHELL`.

use std::io::Write;

use clap::{Arg, Command, Parser, value_parser};
use clap_complete::Shell;

const FLAG: &str = "completions";

/// Parses the stage's command line. Help, completions and bad usage end the process.
pub fn arguments<T: Parser>() -> T {
    let flag = Arg::new(FLAG)
        .long(FLAG)
        .value_name("SHELL")
        .value_parser(value_parser!(Shell))
        .help("Print the completion script for a shell, and exit");
    let mut command = T::command().arg(flag.clone().exclusive(true));
    let name = command.get_name().to_owned();
    // Alone, the flag is parsed by itself, since the stage would still insist on its subcommand.
    let alone = Command::new(FLAG).arg(flag).try_get_matches();
    let mut matches = alone.ok().filter(|found| found.contains_id(FLAG)).unwrap_or_else(|| command.get_matches_mut());
    if let Some(&shell) = matches.get_one::<Shell>(FLAG) {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, name, &mut script);
        std::process::exit(std::io::stdout().write_all(&script).is_err().into());
    }
    T::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut command).exit())
}
