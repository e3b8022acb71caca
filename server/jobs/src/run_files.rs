//! Running a model on inputs from files, and writing its outputs: `.npz` archives, or folders laid out as ONNX's test data.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Control, RunError, RunRequest, RunResult};
use tensorlint_formats::atomic;
use tensorlint_formats::tensor_files::{read_npz, read_pb, stage_npz, stage_pb};
use tensorlint_graph::{Fact, Graph, Name};

use crate::{JobError, Opened};

/// Runs the first model of a file. The inputs that `from` lacks are seeded.
pub fn run(
    opened: &Opened,
    from: Option<&Path>,
    to: Option<&Path>,
    seed: u64,
    control: &Control,
) -> Result<RunResult, JobError> {
    let (source, _) = opened.analysis.models().next().ok_or(RunError::NoGraph)?;
    let graph = &source.model().graph;
    let mut sources = opened.file.with_weights_files();
    let mut inputs = Vec::new();
    if let Some(from) = from {
        inputs = read_inputs(from, graph)?;
        sources.extend(input_files(from));
    }
    if let Some(to) = to {
        refuse_overwriting(&output_files(to, graph.outputs.len()), &sources)?;
    }
    let result = opened.analysis.run(&RunRequest { source: 0, inputs, seed }, control);
    opened.file.verify()?;
    let result = result?;
    if let Some(to) = to {
        write_outputs(to, &result.outputs, &sources)?;
    }
    Ok(result)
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

fn refuse_overwriting(outputs: &[PathBuf], sources: &[PathBuf]) -> Result<(), JobError> {
    for output in outputs {
        if let Some(source) = sources.iter().find(|source| atomic::is_same_file(source, output)) {
            return Err(JobError::Overwrite { output: output.clone(), read: source.clone() });
        }
    }
    Ok(())
}

/// A tensor that carries the name of an input is bound by that name. The others go by position, as in ONNX's test data,
/// where inputs with a default are not counted.
fn read_inputs(from: &Path, graph: &Graph) -> Result<Vec<(Name, Fact)>, JobError> {
    let input = |name: Name| graph.inputs.iter().find(|decl| decl.name == name);
    if is_npz(from) {
        let arrays = read_npz(from, &|name| input(name)?.ty.dtype())?;
        return Ok(arrays.into_iter().map(|(name, tensor)| (name, tensor.into())).collect());
    }
    if !from.is_dir() {
        return Err(JobError::NotInputs(from.to_owned()));
    }
    let has_default = |name: Name| graph.locals.iter().any(|local| local.name == name && local.data.is_some());
    let required: Vec<_> = graph.inputs.iter().filter(|decl| decl.data.is_none() && !has_default(decl.name)).collect();
    let mut inputs: Vec<(Name, Fact)> = Vec::new();
    for (index, path) in input_files(from).into_iter().enumerate() {
        let (carried, fact) = read_pb(&path, &required.get(index).map(|decl| decl.ty.clone()).unwrap_or_default())?;
        let decl = input(carried).or(required.get(index).copied());
        let name = decl.ok_or_else(|| JobError::ExtraInput { path: path.clone(), takes: required.len() })?.name;
        if inputs.iter().any(|(earlier, _)| *earlier == name) {
            return Err(JobError::RepeatedInput { path, name });
        }
        inputs.push((name, fact));
    }
    if inputs.is_empty() && !required.is_empty() {
        return Err(JobError::NoInputs(from.to_owned()));
    }
    Ok(inputs)
}

/// Writes all the outputs or none. Nobody may read them who may not read all of `sources`.
fn write_outputs(to: &Path, outputs: &[(Name, Fact)], sources: &[PathBuf]) -> Result<(), JobError> {
    let mut staged = Vec::new();
    if is_npz(to) {
        let mut arrays = Vec::new();
        for (name, fact) in outputs {
            let Some(tensor) = fact.constant() else {
                return Err(JobError::NotAnArray { name: *name, ty: fact.ty.to_string() });
            };
            arrays.push((*name, tensor.clone()));
        }
        staged.push(stage_npz(to, &arrays, sources)?);
    } else {
        std::fs::create_dir_all(to).map_err(|cause| JobError::NoFolder { folder: to.to_owned(), cause })?;
        for (path, (name, fact)) in output_files(to, outputs.len()).iter().zip(outputs) {
            staged.push(stage_pb(path, name, fact, sources)?);
        }
    }
    atomic::commit_all(staged).map_err(|error| JobError::File(error.to_string()))
}
