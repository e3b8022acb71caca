//! Running a model on inputs from files, and writing its outputs: `.npz` archives, or folders laid out as ONNX's test data.

use std::path::{Path, PathBuf};

use tensorlint_analysis::{Control, RunError, RunRequest, RunResult};
use tensorlint_formats::atomic;
use tensorlint_formats::tensor_files::{stage_npz, stage_pb};
use tensorlint_graph::{Fact, Name};

use crate::inputs::{Given, input_files, is_npz, read_inputs};
use crate::{JobError, Opened};

/// Runs the first model of a file. The inputs that `from` lacks are seeded. Beside the result come notes on how `from` was read.
pub fn run(
    opened: &Opened,
    from: Option<&Path>,
    to: Option<&Path>,
    seed: u64,
    control: &Control,
) -> Result<(RunResult, Vec<String>), JobError> {
    let (source, _) = opened.analysis.models().next().ok_or(RunError::NoGraph)?;
    let graph = &source.model().graph;
    let mut sources = opened.file.with_weights_files();
    let mut given = Given::default();
    if let Some(from) = from {
        given = read_inputs(from, graph)?;
        sources.extend(input_files(from));
    }
    if let Some(to) = to {
        refuse_overwriting(&output_files(to, graph.outputs.len()), &sources)?;
    }
    let result = opened.analysis.run(&RunRequest { inputs: given.inputs, seed, ..RunRequest::default() }, control);
    opened.file.verify()?;
    let result = result?;
    if let Some(to) = to {
        write_outputs(to, &result.outputs, &sources)?;
    }
    Ok((result, given.notes))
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
