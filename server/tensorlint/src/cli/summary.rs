//! `tensorlint summary`.

use std::path::PathBuf;

use tensorlint_jobs::summary::Summary;
use tensorlint_jobs::{JobError, Opened};

use super::answer::{JsonFile, PlainFormat, write_json};
use super::bindings::SizeFlags;
use super::{Finished, Status, print, printable, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model, or - for standard input
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
    #[command(flatten)]
    json: JsonFile,
    #[command(flatten)]
    sizes: SizeFlags,
}

pub fn run(arguments: &Arguments) -> Finished {
    let opened = Opened::open(&arguments.file, &arguments.sizes.to_bindings(), false)?;
    let status = report::show_errors(&opened);
    if status == Status::Failed {
        return Ok(status);
    }
    let summary = Summary::of(&opened.analysis).ok_or_else(|| JobError::NoGraph(arguments.file.clone()))?;
    arguments.json.write(&summary)?;
    print(|out| match arguments.format {
        PlainFormat::Text => summary
            .lines()
            .iter()
            .try_for_each(|(heading, text)| writeln!(out, "{}", printable(&format!("{heading:15}{text}")))),
        PlainFormat::Json => write_json(out, &summary),
    })?;
    opened.leak();
    Ok(status)
}
