//! `tensorlint infer`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value as Json, json};
use tensorlint_analysis::{Analysis, Inference, Options};
use tensorlint_dims::Dim;
use tensorlint_formats::{File, Severity, Source};
use tensorlint_graph::{DType, Dialect, Fact, Name, Type};

use super::bindings::{Bindable, Bindings};
use super::{Finished, Status, print, printable, report, warn};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Drop every declared type but the inputs'
    #[arg(long)]
    ignore_declared: bool,
    /// Also write the model, as text or binary, with the inferred types declared
    #[arg(short, long, value_name = "ANNOTATED")]
    output: Option<PathBuf>,
    #[command(flatten)]
    bindings: Bindings,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(arguments: &Arguments) -> Finished {
    let path = &arguments.file;
    let mut options = arguments.bindings.options(&Config::discover(path).map_err(|error| error.to_string())?, path);
    options.ignore_declared = arguments.ignore_declared;
    let file = tensorlint_formats::load(path)?;
    let analysis = Analysis::new(file.document().clone(), &options);
    file.verify()?;
    let models: Vec<_> = analysis.models().collect();
    if models.is_empty() {
        return Err(format!("{} holds no graph", path.display()));
    }
    arguments.bindings.verify(&Bindable::of(&analysis))?;
    let status = report::complain(path, &analysis, Severity::Error);
    if status == Status::Failed {
        return Ok(status);
    }
    if let Some(output) = &arguments.output {
        write_annotated(&file, &analysis, &arguments.bindings, output)?;
    }
    let line = |source: &dyn Source| analysis.document().text().byte_to_line(source.extent().start) + 1;
    let inferred =
        |&(source, inference)| Inferred { line: (models.len() > 1).then(|| line(source)), inference, all: &[] };
    let models: Vec<_> = models.iter().map(inferred).collect();
    print(|out| match arguments.format {
        Format::Text => models.iter().try_for_each(|model| model.write(out)),
        Format::Json => {
            let all = if models.len() > 1 { &models[..] } else { &[] };
            serde_json::to_writer(&mut *out, &Inferred { line: None, all, ..models[0] })?;
            writeln!(out)
        }
    })?;
    std::mem::forget((analysis, file));
    Ok(status)
}

fn write_annotated(file: &File, analysis: &Analysis, flags: &Bindings, output: &Path) -> Result<(), String> {
    let refusal = || format!("cannot write {}: only a file that is one ONNX model can be annotated", output.display());
    let is_whole = |source: &dyn Source| source.extent() == (0..file.document().text().len_bytes());
    if !analysis.models().any(|(source, _)| is_whole(source) && source.model().dialect == Dialect::Onnx) {
        return Err(refusal());
    }
    // A flag on this command line asks for its size to be written. A size in `tensorlint.toml` does not.
    let edits = analysis.annotation(0, &flags.on_top_of(Options::default())).ok_or_else(refusal)?;
    let mut annotated = file.document().clone();
    annotated.apply(&edits);
    warn(&file.save_as(&annotated, output)?);
    Ok(())
}

/// The types of one model.
#[derive(Clone, Copy)]
struct Inferred<'a> {
    /// Where it starts, in a file that holds several.
    line: Option<usize>,
    inference: &'a Inference,
    /// All the file's models, if there are several and this is the first.
    all: &'a [Inferred<'a>],
}

impl<'a> Inferred<'a> {
    /// Each value of the main graph, in the order of definition.
    fn values(&self) -> impl Iterator<Item = (Name, &'a Fact)> + use<'a> {
        let main = self.inference.main();
        let graph = main.graph();
        let declared =
            graph.inputs.iter().chain(graph.locals.iter().filter(|decl| decl.data.is_some())).map(|decl| decl.name);
        let mut seen = std::collections::HashSet::new();
        let names = declared.chain(graph.nodes.iter().flat_map(|node| node.outputs.iter().copied()));
        names
            .filter(move |&name| !name.is_inline() && seen.insert(name))
            .filter_map(move |name| Some((name, main.value(name)?.fact())))
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        const WIDEST: usize = 60;
        let _speaking = self.inference.model().dialect.speak();
        if let Some(line) = self.line {
            writeln!(out, "# the graph at line {line}")?;
        }
        let width = self.values().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(WIDEST);
        for (name, fact) in self.values() {
            let value = fact.excerpt(8).map_or(String::new(), |elements| printable(&format!(" = {{{elements}}}")));
            writeln!(
                out,
                "{:width$}  {}{value}",
                printable(&name),
                printable(&self.inference.solved().shown(&fact.ty).to_string())
            )?;
        }
        let requirements = self.inference.solved().requirements.describe();
        if !requirements.is_empty() {
            writeln!(out, "\nThe inputs must meet these requirements:")?;
        }
        requirements.iter().try_for_each(|requirement| writeln!(out, "  {}", printable(&requirement.words)))
    }
}

/// The `values` object, written as it is made, since it may have a million members.
struct Values<'a>(Inferred<'a>);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0.values().map(|(name, fact)| (name.as_str(), describe(&self.0.inference.solved().shown(&fact.ty)))),
        )
    }
}

impl Serialize for Inferred<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(line) = self.line {
            map.serialize_entry("line", &line)?;
        }
        map.serialize_entry("values", &Values(*self))?;
        let requirements = self.inference.solved().requirements.describe();
        map.serialize_entry(
            "requirements",
            &requirements.iter().map(|requirement| &requirement.text).collect::<Vec<_>>(),
        )?;
        if !self.all.is_empty() {
            map.serialize_entry("models", self.all)?;
        }
        map.end()
    }
}

fn describe(ty: &Type) -> Json {
    let dim = |dim: &Dim| dim.as_i64().map_or_else(|| json!(dim.is_printable().then(|| dim.to_string())), Json::from);
    match ty {
        Type::Unknown | Type::Tensor(_) | Type::Sparse(_) => {
            let tensor = ty.innermost();
            let shape = tensor.and_then(|tensor| Some(tensor.shape.as_ref()?.iter().map(dim).collect::<Vec<_>>()));
            json!({"type": ty.to_string(), "dtype": tensor.and_then(|tensor| tensor.dtype).map(DType::name), "shape": shape})
        }
        _ => json!({"type": ty.to_string()}),
    }
}
