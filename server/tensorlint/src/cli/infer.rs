//! `tensorlint infer`.

use std::io::{self, Write};
use std::path::PathBuf;

use tensorlint_jobs::infer::{self, Inferred};
use tensorlint_jobs::{Opened, edit};

use super::bindings::BindingFlags;
use super::{Finished, Status, print, printable, report, warn};

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Drop every declared type but the inputs'
    #[arg(long)]
    ignore_declared: bool,
    /// Also give the range of each value, for any input. This reads the weights
    #[arg(long)]
    ranges: bool,
    /// Also write the model, as text or binary, with the inferred types declared
    #[arg(short, long, value_name = "ANNOTATED")]
    output: Option<PathBuf>,
    #[command(flatten)]
    bindings: BindingFlags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(arguments: &Arguments) -> Finished {
    let bindings = arguments.bindings.to_bindings();
    let opened = Opened::open(&arguments.file, &bindings, arguments.ignore_declared)?;
    let status = report::show_errors(&opened);
    if status == Status::Failed {
        return Ok(status);
    }
    if let Some(output) = &arguments.output {
        warn(&edit::write_annotated(&opened, &bindings, output)?);
    }
    let ranges = if arguments.ranges { opened.analysis.find_ranges() } else { Vec::new() };
    let models = infer::models(&opened.analysis, &ranges);
    print(|out| match arguments.format {
        Format::Text => models.iter().try_for_each(|model| write_table(model, out)),
        Format::Json => {
            serde_json::to_writer(&mut *out, &Inferred::of_file(&models))?;
            writeln!(out)
        }
    })?;
    opened.leak();
    Ok(status)
}

fn write_table(model: &Inferred<'_>, out: &mut dyn Write) -> io::Result<()> {
    const WIDEST: usize = 60;
    if let Some(line) = model.line {
        writeln!(out, "# the graph at line {line}")?;
    }
    let width = model.values().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(WIDEST);
    for (name, fact) in model.values() {
        let elements = fact.excerpt(8).map(|elements| printable(&format!(" = {{{elements}}}")));
        let range = || Some(format!("  {}", model.range(name)?.in_words(fact.dtype()?)?));
        let value = elements.or_else(range).unwrap_or_default();
        writeln!(out, "{:width$}  {}{value}", printable(&name), printable(&model.type_name(&fact.ty)))?;
    }
    let requirements = model.inference.solved().described().to_vec();
    if !requirements.is_empty() {
        writeln!(out, "\nThe inputs must meet these requirements:")?;
    }
    for requirement in requirements {
        writeln!(out, "  {}", printable(&requirement.words))?;
    }
    Ok(())
}
