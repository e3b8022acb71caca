//! `tensorlint edit`.

use std::path::PathBuf;

use clap::ArgGroup;
use tensorlint_jobs::edit::{self, Changes, Static, Task};

use super::answer::{JsonFile, PlainFormat, write_json};
use super::progress::{Steps, with_progress};
use super::{Finished, Status, print, printable, warn};

const ORDER: &str = "\
The changes are made in this order: --extract, --expose, --static, --dynamic, --fold, --opset, --rename. So names are \
those of the original. After each, the model is run and compared with what it was.

Exit status: 0 the model was written, 2 nothing was written.";

#[derive(clap::Args)]
#[command(after_help = ORDER, group(ArgGroup::new("destination").required(true)))]
#[command(group(ArgGroup::new("changes").required(true).multiple(true)))]
pub struct Arguments {
    /// An ONNX model, as text or binary, or - for standard input
    file: PathBuf,
    /// Where to write the result, as text or binary according to its name
    #[arg(short, long, value_name = "OUT", group = "destination")]
    output: Option<PathBuf>,
    /// Replace the file
    #[arg(long, group = "destination")]
    in_place: bool,
    /// Make an axis of an input dynamic, such as pixels:0=batch. Axes with one name share their size
    #[arg(long, value_name = "INPUT:AXIS=NAME", value_parser = dynamic, group = "changes")]
    dynamic: Vec<(String, usize, String)>,
    /// Give a named dim a size, such as batch=1. INPUT:AXIS stands for a dim that has no name
    #[arg(long = "static", value_name = "NAME=SIZE", value_parser = fixed, group = "changes")]
    fixed: Vec<Static>,
    /// Rename a value or a dim
    #[arg(long, value_name = "OLD=NEW", value_parser = rename, group = "changes")]
    rename: Vec<(String, String)>,
    /// Make a value an output too
    #[arg(long, value_name = "VALUE", group = "changes")]
    expose: Vec<String>,
    /// Keep only what this value depends on, with it as an output
    #[arg(long, value_name = "VALUE", group = "changes")]
    extract: Vec<String>,
    /// Make this value an input, and drop what computes it
    #[arg(long, value_name = "VALUE", group = "changes")]
    from: Vec<String>,
    /// Convert to this opset of the default domain, up or down
    #[arg(long, value_name = "N", group = "changes")]
    opset: Option<i64>,
    /// Replace what is known to be constant, and each If whose condition is
    #[arg(long, group = "changes")]
    fold: bool,
    /// Compare on these inputs, as for `run`, where made-up ones do not suit the model
    #[arg(long, value_name = "DIR|FILE")]
    inputs: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
    #[command(flatten)]
    json: JsonFile,
}

fn dynamic(text: &str) -> Result<(String, usize, String), &'static str> {
    const EXPECTED: &str = "expected INPUT:AXIS=NAME, such as pixels:0=batch";
    let (place, name) = text.rsplit_once('=').ok_or(EXPECTED)?;
    let (input, axis) = place.rsplit_once(':').ok_or(EXPECTED)?;
    if !name.starts_with(|first: char| first.is_alphabetic() || first == '_') {
        return Err("the name of a dim starts with a letter");
    }
    Ok((input.into(), axis.parse().map_err(|_| "an axis is a whole number, counted from 0")?, name.into()))
}

fn fixed(text: &str) -> Result<Static, String> {
    super::bindings::dim(text).map(|(name, size)| Static { name, size })
}

fn rename(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.rsplit_once('=').ok_or("expected OLD=NEW, such as input.1=pixels")?;
    Ok((old.into(), new.into()))
}

pub fn run(arguments: &Arguments) -> Finished {
    let Arguments { dynamic, fixed, rename, expose, extract, from, .. } = arguments;
    let task = Task {
        path: &arguments.file,
        output: arguments.output.as_deref(),
        inputs: arguments.inputs.as_deref(),
        changes: Changes {
            extract,
            from,
            expose,
            fixed,
            dynamic,
            fold: arguments.fold,
            opset: arguments.opset,
            rename,
        },
    };
    let done = with_progress(Steps::Named("steps of the comparison"), |control| edit::edit(&task, control))?;
    warn(&done.notes);
    arguments.json.write(&done)?;
    print(|out| match arguments.format {
        PlainFormat::Text => done.lines().iter().try_for_each(|line| writeln!(out, "{}", printable(line))),
        PlainFormat::Json => write_json(out, &done),
    })?;
    Ok(Status::Clean)
}
