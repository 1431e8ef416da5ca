//! Prints what Auricle makes of a source or a file of labels.

use std::error::Error;
use std::process::ExitCode;

use auricle_lists::{Labels, Options, list_packed, read_conditions, read_ctm, read_rttm, read_transcripts};

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--text", path] => print(&read_transcripts(path)?),
        ["--rttm", path] => print(&read_rttm(path)?),
        ["--ctm", path] => print(&read_ctm(path)?),
        ["--conditions", path] => {
            let conditions = read_conditions(path)?;
            println!("{:?}", conditions.columns);
            print(&conditions.rows);
        }
        [source] => {
            // Listing runs no command.
            let listing = list_packed(source, &Options { allow_commands: true, ..Options::default() })?;
            println!("{}, {} utterances, speakers from {}", listing.form, listing.entries.len(), listing.speakers);
            listing.entries.iter().for_each(|entry| println!("{entry:?}"));
            listing.rejected.iter().for_each(|item| println!("rejected: {} {}: {}", item.id, item.reason, item.detail));
            listing.strays.iter().for_each(|item| println!("stray: {} {}: {}", item.id, item.reason, item.detail));
        }
        _ => return Err("usage: show SRC | --text F | --rttm F | --ctm F | --conditions F".into()),
    }
    Ok(())
}

fn print<T: std::fmt::Debug>(labels: &Labels<T>) {
    labels.iter().for_each(|(name, label)| println!("{name}\t{label:?}"));
}
