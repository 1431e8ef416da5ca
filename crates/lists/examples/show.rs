//! Prints what Auricle makes of a source or a file of labels.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use auricle_lists::{Labels, Options, list_packed, read_conditions, read_ctm, read_rttm, read_transcripts};

fn main() -> ExitCode {
    match run(&mut io::stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            auricle_stage::note!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--text", path] => print(out, &read_transcripts(path)?)?,
        ["--rttm", path] => print(out, &read_rttm(path)?)?,
        ["--ctm", path] => print(out, &read_ctm(path)?)?,
        ["--conditions", path] => {
            let conditions = read_conditions(path)?;
            writeln!(out, "{:?}", conditions.columns)?;
            print(out, &conditions.rows)?;
        }
        [source] => {
            // Listing runs no command.
            let listing = list_packed(source, &Options { allow_commands: true, ..Options::default() })?;
            writeln!(
                out,
                "{}, {} utterances, speakers from {}",
                listing.form,
                listing.entries.len(),
                listing.speakers
            )?;
            listing.entries.iter().try_for_each(|entry| writeln!(out, "{entry:?}"))?;
            for (kind, items) in [("rejected", &listing.rejected), ("stray", &listing.strays)] {
                items
                    .iter()
                    .try_for_each(|item| writeln!(out, "{kind}: {} {}: {}", item.id, item.reason, item.detail))?;
            }
        }
        _ => return Err("usage: show SRC | --text F | --rttm F | --ctm F | --conditions F".into()),
    }
    Ok(())
}

fn print<T: std::fmt::Debug>(out: &mut impl Write, labels: &Labels<T>) -> io::Result<()> {
    labels.iter().try_for_each(|(name, label)| writeln!(out, "{name}\t{label:?}"))
}
