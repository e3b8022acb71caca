//! `tensorlint fmt`: lays ONNX text out in the standard way.

use std::path::{Path, PathBuf};

use tensorlint_formats::FormatError;

use super::{Finished, Status, counted, fail, files, note, print, printable, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of ONNX text, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: &Arguments) -> Finished {
    let found = files::find(&arguments.paths, files::TEXT_ENDINGS)?;
    let (mut status, mut changed) = (Status::Clean, 0);
    for file in &found {
        match format(&file.path, arguments.check) {
            Ok(false) => {}
            Ok(true) if arguments.check => {
                print(|out| writeln!(out, "{}", printable(&file.path.to_string_lossy())))?;
                (status, changed) = (status.max(Status::Faulty), changed + 1);
            }
            Ok(true) => changed += 1,
            Err(message) => status = fail(&message),
        }
    }
    let verb = if arguments.check { "would change" } else { "changed" };
    note(&format!("{changed} of {} {verb}", counted(found.len(), "file")));
    Ok(status)
}

/// Whether the file needed formatting.
fn format(path: &Path, only_check: bool) -> Result<bool, String> {
    let file = tensorlint_formats::load(path)?;
    let edits = tensorlint_formats::format(file.document()).map_err(|error| match &error {
        FormatError::Syntax(problem) => {
            let line = file.document().text().byte_to_line(problem.range.start) + 1;
            format!("{}:{line}: {error}", path.display())
        }
        FormatError::NotOnnxText => format!("{}: {error}", path.display()),
    })?;
    if !edits.is_empty() && !only_check {
        let mut document = file.document().clone();
        document.apply(&edits);
        warn(&file.save_layout(&document)?);
    }
    Ok(!edits.is_empty())
}
