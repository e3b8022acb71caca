//! `tensorlint view`, `save` and `revision`, with which editors show a binary model as text.

use std::io::{self, Read};
use std::path::PathBuf;

use serde_json::json;
use tensorlint_formats::{TEXT_LIMIT, convert, encoding};

use super::{Finished, Status, print, warn};

#[derive(clap::Args)]
pub struct ViewArguments {
    /// A binary model
    model: PathBuf,
    /// With json, the text and a revision token for `save`
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct SaveArguments {
    /// The binary model that the text is a view of
    model: PathBuf,
    /// The token from `view` or the last `save`; refuse if the model has changed since
    #[arg(long, value_name = "TOKEN")]
    revision: Option<String>,
    /// Write here, and leave the model as it is
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RevisionArguments {
    #[arg(value_enum)]
    action: Action,
    /// The binary model that is being edited
    model: PathBuf,
    /// The token from `view` or the last `save`
    token: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print `current` if the model is still as it was, and else `changed`
    Status,
    /// Keep a copy, so that the edit can be saved under another name even if the model is overwritten
    Keep,
    /// Remove that copy
    Release,
}

pub fn revision(arguments: &RevisionArguments) -> Finished {
    let RevisionArguments { action, model, token } = arguments;
    match action {
        Action::Status => {
            let status = if convert::is_current(model, token)? { "current" } else { "changed" };
            print(|out| writeln!(out, "{status}"))?;
        }
        Action::Keep => convert::keep(model, token)?,
        Action::Release => convert::release(token)?,
    }
    Ok(Status::Clean)
}

pub fn view(arguments: &ViewArguments) -> Finished {
    let viewed = convert::view(&arguments.model)?;
    print(|out| match arguments.format {
        Format::Text => out.write_all(viewed.text.as_bytes()),
        Format::Json => writeln!(out, "{}", json!({"revision": viewed.revision, "text": viewed.text})),
    })?;
    Ok(Status::Clean)
}

pub fn save(arguments: &SaveArguments) -> Finished {
    let failed = |reason: &dyn std::fmt::Display| format!("cannot read the text from standard input: {reason}");
    let mut bytes = Vec::new();
    io::stdin().take(TEXT_LIMIT as u64 + 1).read_to_end(&mut bytes).map_err(|error| failed(&error))?;
    if bytes.len() > TEXT_LIMIT {
        return Err(failed(&"it is longer than 1 GiB, the limit").into());
    }
    let (text, encoding) = encoding::decode(&bytes);
    encoding.require_whole().map_err(|error| failed(&error))?;
    let SaveArguments { model, revision, output } = arguments;
    let (revision, notes) = convert::save(model, &text, revision.as_deref(), output.as_deref())?;
    warn(&notes);
    print(|out| writeln!(out, "{revision}"))?;
    Ok(Status::Clean)
}
