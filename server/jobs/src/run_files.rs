//! Running a model on inputs from files, and writing its outputs: `.npz` archives, or folders laid out as ONNX's test data.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Control, RunError, RunRequest, RunResult};
use tensorlint_formats::atomic;
use tensorlint_formats::tensor_files::{stage_npz, stage_pb};
use tensorlint_graph::{Fact, Name};

use crate::infer::matching_values;
use crate::inputs::{Given, input_files, is_npz, read_inputs};
use crate::{JobError, Opened};

pub struct Task<'a> {
    /// The inputs that it lacks are seeded.
    pub from: Option<&'a Path>,
    pub to: Option<&'a Path>,
    /// Names of inner values, or globs over them.
    pub values: &'a [String],
    pub seed: u64,
}

/// Runs the first model of a file. Beside the result come notes on how its inputs were read.
pub fn run(opened: &Opened, task: &Task<'_>, control: &Control) -> Result<(RunResult, Vec<String>), JobError> {
    let (source, _) = opened.analysis.models().next().ok_or(RunError::NoGraph)?;
    let graph = &source.model().graph;
    let mut values = matching_values(&[graph], task.values)?;
    values.retain(|&name| graph.outputs.iter().all(|output| output.name != name));
    let mut sources = opened.file.with_weights_files();
    let mut given = Given::default();
    if let Some(from) = task.from {
        given = read_inputs(from, graph)?;
        sources.extend(input_files(from));
    }
    if let Some(to) = task.to {
        refuse_overwriting(&files_for(to, "output", graph.outputs.len() + values.len()), &sources, "--outputs")?;
    }
    let request = RunRequest { inputs: given.inputs, values, seed: task.seed, ..RunRequest::default() };
    let result = opened.analysis.run(&request, control);
    opened.file.verify()?;
    let result = result?;
    if let Some(to) = task.to {
        write_values(to, "output", &[&result.outputs[..], &result.values].concat(), &sources)?;
    }
    Ok((result, given.notes))
}

/// The files that `count` values go to. In a folder, their names start with `stem`.
pub(crate) fn files_for(to: &Path, stem: &str, count: usize) -> Vec<PathBuf> {
    if is_npz(to) {
        return vec![to.to_owned()];
    }
    (0..count).map(|index| to.join(format!("{stem}_{index}.pb"))).collect()
}

pub(crate) fn refuse_overwriting(outputs: &[PathBuf], sources: &[PathBuf], flag: &'static str) -> Result<(), JobError> {
    for output in outputs {
        if let Some(source) = sources.iter().find(|source| atomic::is_same_file(source, output)) {
            return Err(JobError::Overwrite { output: output.clone(), read: source.clone(), flag });
        }
    }
    Ok(())
}

/// Writes all the values or none. Nobody may read them who may not read all of `sources`.
pub(crate) fn write_values(
    to: &Path,
    stem: &str,
    values: &[(Name, Fact)],
    sources: &[PathBuf],
) -> Result<(), JobError> {
    let mut staged = Vec::new();
    if is_npz(to) {
        let mut arrays = Vec::new();
        for (name, fact) in values {
            let Some(tensor) = fact.constant() else {
                return Err(JobError::NotAnArray { name: *name, ty: fact.ty.to_string() });
            };
            arrays.push((*name, tensor.clone()));
        }
        staged.push(stage_npz(to, &arrays, sources)?);
    } else {
        std::fs::create_dir_all(to).map_err(|cause| JobError::NoFolder { folder: to.to_owned(), cause })?;
        for (path, (name, fact)) in files_for(to, stem, values.len()).iter().zip(values) {
            staged.push(stage_pb(path, name, fact, sources)?);
        }
    }
    atomic::commit_all(staged).map_err(|error| JobError::File(error.to_string()))
}
