//! `tensorlint infer`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use tensorlint_jobs::infer::{self, Inferred};
use tensorlint_jobs::{Opened, operate};

use super::answer::{JsonFile, PlainFormat, write_json};
use super::bindings::BindingFlags;
use super::{Finished, Status, print, printable, report, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model, or - for standard input
    file: PathBuf,
    /// List only the values with this name or glob, such as '*Softmax*'
    #[arg(long, visible_alias = "filter", value_name = "PATTERN")]
    values: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
    #[command(flatten)]
    json: JsonFile,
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

pub fn run(arguments: &Arguments) -> Finished {
    let bindings = arguments.bindings.to_bindings();
    let opened = Opened::open(&arguments.file, &bindings, arguments.ignore_declared)?;
    let status = report::show_errors(&opened);
    if status == Status::Failed {
        return Ok(status);
    }
    let graphs: Vec<_> = opened.analysis.models().map(|(source, _)| &*source.model().graph).collect();
    let mut wanted = None;
    if !arguments.values.is_empty() {
        wanted = Some(HashSet::from_iter(infer::matching_values(&graphs, &arguments.values)?));
    }
    if let Some(output) = &arguments.output {
        warn(&operate::write_annotated(&opened, &bindings, output)?);
    }
    let ranges = if arguments.ranges { opened.analysis.find_ranges() } else { Vec::new() };
    let models = infer::models(&opened.analysis, &ranges, wanted.as_ref());
    arguments.json.write(&Inferred::of_file(&models))?;
    print(|out| match arguments.format {
        PlainFormat::Text => models.iter().try_for_each(|model| write_table(model, out)),
        PlainFormat::Json => write_json(out, &Inferred::of_file(&models)),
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
    let [inputs, outputs] = [model.inputs(), model.outputs()].map(HashSet::<_>::from_iter);
    for (name, fact) in model.values() {
        let elements = fact.excerpt(8).map(|elements| printable(&format!(" = {{{elements}}}")));
        let range = || Some(format!("  {}", model.range(name)?.in_words(fact.dtype()?)?));
        let value = elements.or_else(range).unwrap_or_default();
        let mark = match (inputs.contains(&name), outputs.contains(&name)) {
            (true, true) => "  (input, output)",
            (true, false) => "  (input)",
            (false, true) => "  (output)",
            (false, false) => "",
        };
        writeln!(out, "{:width$}  {}{value}{mark}", printable(&name), printable(&model.type_name(&fact.ty)))?;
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
