//! `tensorlint run`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tensorlint_analysis::{Analysis, Control, Ran, RunError, RunRequest, Summary};
use tensorlint_formats::atomic;
use tensorlint_formats::tensor_files::{read_npz, read_pb, stage_npz, stage_pb};
use tensorlint_graph::{Fact, Graph, Name};

use super::bindings::{Bindable, Bindings};
use super::{Finished, Status, print, printable, report};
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
    let file = tensorlint_formats::load(path)?;
    let analysis = Analysis::new(file.document().clone(), &options);
    let graph = &analysis.models().next().ok_or(format!("{} holds no graph", path.display()))?.0.model().graph;
    arguments.bindings.verify(&Bindable::of(&analysis))?;
    let mut sources = file.with_weights_files();
    let mut inputs = Vec::new();
    if let Some(from) = &arguments.inputs {
        inputs = read_inputs(from, graph)?;
        sources.extend(input_files(from));
    }
    if let Some(to) = &arguments.outputs {
        refuse_overwriting(&output_files(to, graph.outputs.len()), &sources)?;
    }
    let ran = run_with_progress(&analysis, graph, &RunRequest { source: 0, inputs, seed: arguments.seed });
    file.verify()?;
    let ran = match ran {
        Ok(ran) => ran,
        Err(RunError::Faulty(diagnostics)) => return Ok(report::show(path, &analysis, &diagnostics)),
        Err(RunError::Refused(reason)) => return Err(reason),
        Err(RunError::Cancelled) => return Err("the run was stopped".into()),
    };
    if let Some(to) = &arguments.outputs {
        write_outputs(to, &ran.outputs, &sources)?;
    }
    let mut lines = Vec::new();
    for (name, fact) in &ran.seeded {
        lines.push(format!("seeded {name}: {}", fact.ty));
    }
    for (name, fact) in &ran.outputs {
        lines.push(format!("{name}: {}", Summary(fact)));
    }
    if let Some(found) = &ran.non_finite {
        let line = analysis.document().text().byte_to_line(found.range.start) + 1;
        lines.push(format!("{}:{line}: {}", path.display(), found.message));
    }
    print(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line))))?;
    std::mem::forget((analysis, file));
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

fn input_files(from: &Path) -> Vec<PathBuf> {
    if is_npz(from) {
        return vec![from.to_owned()];
    }
    (0..).map(|index| from.join(format!("input_{index}.pb"))).take_while(|path| path.exists()).collect()
}

fn output_files(to: &Path, count: usize) -> Vec<PathBuf> {
    if is_npz(to) {
        return vec![to.to_owned()];
    }
    (0..count).map(|index| to.join(format!("output_{index}.pb"))).collect()
}

fn refuse_overwriting(outputs: &[PathBuf], sources: &[PathBuf]) -> Result<(), String> {
    for output in outputs {
        if let Some(source) = sources.iter().find(|source| atomic::is_same_file(source, output)) {
            return Err(format!(
                "cannot write {}: that would overwrite {}, which this run reads; give --outputs another name",
                output.display(),
                source.display()
            ));
        }
    }
    Ok(())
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
    for (index, path) in input_files(from).into_iter().enumerate() {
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

/// Writes all the outputs or none. Nobody may read them who may not read all of `sources`.
fn write_outputs(to: &Path, outputs: &[(Name, Fact)], sources: &[PathBuf]) -> Result<(), String> {
    let mut staged = Vec::new();
    if is_npz(to) {
        let mut arrays = Vec::new();
        for (name, fact) in outputs {
            let Some(tensor) = fact.constant() else {
                let (name, ty) = (name.quoted(), &fact.ty);
                return Err(format!("the output {name} is {ty}, which an .npz file cannot hold; write to a folder"));
            };
            arrays.push((*name, tensor.clone()));
        }
        staged.push(stage_npz(to, &arrays, sources)?);
    } else {
        std::fs::create_dir_all(to).map_err(|error| format!("cannot make the folder {}: {error}", to.display()))?;
        for (path, (name, fact)) in output_files(to, outputs.len()).iter().zip(outputs) {
            staged.push(stage_pb(path, name, fact, sources)?);
        }
    }
    atomic::commit_all(staged).map_err(|error| error.to_string())
}
