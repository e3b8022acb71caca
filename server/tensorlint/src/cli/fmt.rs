//! `tensorlint fmt`: lays ONNX text out in the standard way.

use std::path::PathBuf;

use tensorlint_formats::table;
use tensorlint_jobs::files;
use tensorlint_jobs::format::format;

use super::{Finished, Status, counted, fail, note, print, printable, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of ONNX text, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    /// For hooks, which name whatever files have changed: honour `exclude`
    #[arg(long)]
    changed_files: bool,
}

pub fn run(arguments: &Arguments) -> Finished {
    let found = files::find(&arguments.paths, table::is_named_as_onnx_text, arguments.changed_files)?;
    let (mut status, mut changed) = (Status::Clean, 0);
    for file in &found {
        match format(&file.path, !arguments.check) {
            Ok(None) => {}
            Ok(Some(notes)) => {
                warn(&notes);
                changed += 1;
                if arguments.check {
                    print(|out| writeln!(out, "{}", printable(&file.path.to_string_lossy())))?;
                    status = status.max(Status::Faulty);
                }
            }
            Err(error) => status = fail(&error),
        }
    }
    let verb = if arguments.check { "would change" } else { "changed" };
    note(&format!("{changed} of {} {verb}", counted(found.len(), "file")));
    Ok(status)
}
