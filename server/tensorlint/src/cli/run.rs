//! `tensorlint run`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tensorlint_analysis::{Analysis, Control, Ran, RunError, RunRequest, Summary};
use tensorlint_formats::tensor_files::{read_npz, read_pb, write_npz, write_pb};
use tensorlint_graph::{Fact, Graph, Name};

use super::bindings::{Bindable, Bindings};
use super::report::{self, printable};
use super::{Finished, Status, files, print};
use crate::config::Config;

#[derive(clap::Args)]
pub struct Arguments {
    file: PathBuf,
    /// A folder with input_0.pb and so on, or an .npz file with an array for each input. Other inputs are seeded
    #[arg(long, value_name = "DIR|FILE.npz")]
    inputs: Option<PathBuf>,
    /// Where to write the outputs: a folder, for output_0.pb and so on, or an .npz file
    #[arg(long, value_name = "DIR|FILE.npz")]
    outputs: Option<PathBuf>,
    /// The seed for made-up inputs and random ops
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    bindings: Bindings,
}

pub fn run(arguments: &Arguments) -> Finished {
    let path = &arguments.file;
    let options = arguments.bindings.options(&Config::discover(path).map_err(|error| error.to_string())?, path);
    let analysis = Analysis::new(files::open(path)?, &options);
    let graph = &analysis.models().next().ok_or(format!("{} holds no graph", path.display()))?.0.model().graph;
    arguments.bindings.verify(&Bindable::of(&analysis))?;
    let inputs = arguments.inputs.as_deref().map_or(Ok(Vec::new()), |from| read_inputs(from, graph))?;
    let ran = match run_with_progress(&analysis, graph, &RunRequest { source: 0, inputs, seed: arguments.seed }) {
        Ok(ran) => ran,
        Err(RunError::Faulty(diagnostics)) => return Ok(report::show(path, &analysis, &diagnostics)),
        Err(RunError::Refused(reason)) => return Err(reason),
        Err(RunError::Cancelled) => return Err("the run was stopped".into()),
    };
    arguments.outputs.as_deref().map_or(Ok(()), |to| write_outputs(to, &ran.outputs))?;
    print(|out| {
        for (name, fact) in &ran.seeded {
            writeln!(out, "seeded {}: {}", printable(name), fact.ty)?;
        }
        for (name, fact) in &ran.outputs {
            writeln!(out, "{}: {}", printable(name), Summary(fact))?;
        }
        let Some(found) = &ran.non_finite else { return Ok(()) };
        writeln!(
            out,
            "{}:{}: {}",
            path.display(),
            analysis.document().text().byte_to_line(found.range.start) + 1,
            found.message
        )
    })?;
    std::mem::forget(analysis);
    Ok(Status::Clean)
}

/// Shows a bar, on a terminal, once the run has taken long enough to want one.
fn run_with_progress(analysis: &Analysis, graph: &Graph, request: &RunRequest) -> Result<Ran, RunError> {
    let control = Control::default();
    let items = graph.inputs.len() + graph.locals.len() + graph.nodes.len() + graph.outputs.len();
    let (running, ended) = channel::<()>();
    let progress = control.progress.clone();
    let painter = std::thread::spawn(move || {
        let mut bar = None;
        while ended.recv_timeout(Duration::from_millis(if bar.is_some() { 100 } else { 500 }))
            == Err(RecvTimeoutError::Timeout)
        {
            let style = || {
                ProgressStyle::with_template("running {wide_bar} {percent}% {elapsed}")
                    .unwrap_or(ProgressStyle::default_bar())
            };
            bar.get_or_insert_with(|| ProgressBar::new(items as u64).with_style(style()))
                .set_position(progress.load(Ordering::Relaxed) as u64);
        }
        bar.inspect(ProgressBar::finish_and_clear);
    });
    let ran = tensorlint_analysis::run(analysis, request, &control);
    drop(running);
    // A bar that could not be drawn is no reason to lose the result.
    let _ = painter.join();
    ran
}

fn is_npz(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"))
}

/// A tensor that carries the name of an input is bound by that name. The others go by position, as in ONNX's test data,
/// where inputs with a default are not counted.
fn read_inputs(from: &Path, graph: &Graph) -> Result<Vec<(Name, Fact)>, String> {
    let input = |name: Name| graph.inputs.iter().find(|decl| decl.name == name);
    if is_npz(from) {
        let arrays = read_npz(from, &|name| input(name)?.ty.dtype())?;
        return Ok(arrays.into_iter().map(|(name, tensor)| (name, tensor.into())).collect());
    }
    if !from.is_dir() {
        return Err(format!("{} is neither a folder nor an .npz file", from.display()));
    }
    let has_default = |name: Name| graph.locals.iter().any(|local| local.name == name && local.data.is_some());
    let required: Vec<_> = graph.inputs.iter().filter(|decl| decl.data.is_none() && !has_default(decl.name)).collect();
    let mut inputs: Vec<(Name, Fact)> = Vec::new();
    for (index, path) in
        (0..).map(|index| from.join(format!("input_{index}.pb"))).take_while(|path| path.exists()).enumerate()
    {
        let (carried, fact) = read_pb(&path, &required.get(index).map(|decl| decl.ty.clone()).unwrap_or_default())?;
        let decl = input(carried).or(required.get(index).copied());
        let name = decl
            .ok_or_else(|| format!("{} has no input to go to: the graph takes {}", path.display(), required.len()))?
            .name;
        if inputs.iter().any(|(earlier, _)| *earlier == name) {
            return Err(format!("{} is a second value for the input {}", path.display(), name.quoted()));
        }
        inputs.push((name, fact));
    }
    if inputs.is_empty() && !required.is_empty() {
        return Err(format!("{} has no input_0.pb", from.display()));
    }
    Ok(inputs)
}

fn write_outputs(to: &Path, outputs: &[(Name, Fact)]) -> Result<(), String> {
    if is_npz(to) {
        let array = |(name, fact): &(Name, Fact)| match fact.constant() {
            Some(tensor) => Ok((*name, tensor.clone())),
            None => Err(format!(
                "the output {} is {}, which an .npz file cannot hold; write to a folder",
                name.quoted(),
                fact.ty
            )),
        };
        return write_npz(to, &outputs.iter().map(array).collect::<Result<Vec<_>, _>>()?);
    }
    std::fs::create_dir_all(to).map_err(|error| format!("cannot make the folder {}: {error}", to.display()))?;
    outputs
        .iter()
        .enumerate()
        .try_for_each(|(index, (name, fact))| write_pb(&to.join(format!("output_{index}.pb")), name, fact))
}
