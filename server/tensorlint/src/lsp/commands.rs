//! The commands of `workspace/executeCommand`. Their names and arguments are public.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde_json::{Value, json};
use tensorlint_analysis::surgery::Operation;
use tensorlint_analysis::{Analysis, Control, Diagnostic, RunError, RunRequest};
use tensorlint_graph::{DType, Fact, Graph, Name};
use tensorlint_ide::excerpt;
use tensorlint_jobs::inputs::read_inputs;
use tensorlint_jobs::precision::{self, Summary, Task};
use tensorlint_jobs::run::RunSummary;
use tensorlint_jobs::typed_inputs::read_typed;
use tensorlint_jobs::{JobError, diff};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Position, ShowDocumentParams, Url, WorkspaceEdit};

use super::actions::{self, Work};
use super::open_file::Outcome;
use super::query::{Query, failed};
use super::session::Session;

const RUN_GRAPH: &str = "tensorlint.runGraph";
const MAKE_DIM_STATIC: &str = "tensorlint.makeDimStatic";
const CONVERT_PRECISION: &str = "tensorlint.convertPrecision";
const COMPARE: &str = "tensorlint.compareWithReference";
pub(super) const APPLY_ACTION: &str = "tensorlint.applyAction";
pub(super) const SHOW_FILE: &str = "tensorlint.showFile";
pub(super) const ALL: [&str; 6] = [RUN_GRAPH, MAKE_DIM_STATIC, CONVERT_PRECISION, COMPARE, APPLY_ACTION, SHOW_FILE];

/// The most characters of a line about a run.
const LONGEST_LINE: usize = 800;
const NO_MODEL: &str = "there is no model here";

#[derive(Deserialize)]
struct Argument {
    uri: Url,
    position: Option<Position>,
    seed: Option<u64>,
    /// Typed values, by the names of their inputs.
    #[serde(default)]
    inputs: BTreeMap<String, String>,
    #[serde(rename = "inputsFile")]
    inputs_file: Option<PathBuf>,
    dim: Option<String>,
    size: Option<u32>,
    to: Option<String>,
}

/// Stops the work of a request when that is cancelled, which drops it.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(super) async fn execute(session: &Arc<Session>, command: &str, argument: Value) -> Result<Option<Value>> {
    if command == APPLY_ACTION {
        return apply(session, actions::resolve(session, argument).await?).await;
    } else if !ALL.contains(&command) {
        return Err(Error::invalid_params(format!("there is no command {command:?}")));
    }
    let argument = Argument::deserialize(&argument).map_err(|error| Error::invalid_params(error.to_string()))?;
    if command == SHOW_FILE {
        let client = session.client.clone();
        let params = ShowDocumentParams { uri: argument.uri, external: None, take_focus: Some(true), selection: None };
        tokio::spawn(async move { client.show_document(params).await });
        return Ok(None);
    }
    let query = Query::new(session, &argument.uri).ok_or_else(|| failed(format!("{} is not open", argument.uri)))?;
    let offset = argument.position.map(|position| query.lines().offset(position));
    if command == RUN_GRAPH {
        return run(query, offset, argument).await.map(Some);
    } else if command == COMPARE {
        return comparison(query).await.map(Some);
    } else if command == CONVERT_PRECISION {
        let to = argument.to.map_or(Some(DType::Float16), |name| DType::from_name(&name).filter(|to| to.is_half()));
        let to = to.ok_or_else(|| Error::invalid_params("expected `to` to be float16 or bfloat16"))?;
        return convert_precision(query, to).await.map(Some);
    }
    let (dim, size) =
        argument.dim.zip(argument.size).ok_or_else(|| Error::invalid_params("expected `dim` and `size`"))?;
    let edit = query.of_analysis(move |query, facts| {
        let operation = Operation::FixDim { name: dim, size: size.into() };
        let work = Work::Operation { source: facts.snapshot.model_at(offset)?, operation };
        Some(actions::work_out(query, facts.snapshot, &work))
    });
    apply(session, edit.await?.ok_or_else(|| failed(NO_MODEL))??).await
}

async fn run(query: Query, offset: Option<usize>, argument: Argument) -> Result<Value> {
    let control = Control::default();
    let _guard = CancelOnDrop(control.cancel.clone());
    let answer = query.of_analysis(move |query, facts| {
        let (analysis, source) = (facts.snapshot.analysis, facts.snapshot.model_at(offset)?);
        let graph = &analysis.model(source)?.0.model().graph;
        let from = argument.inputs_file.or_else(|| real_inputs(query).filter(|_| source == 0));
        let inputs = inputs_for(graph, from.as_deref(), &argument.inputs);
        Some(inputs.map_err(|error| failed(error.to_string())).and_then(|inputs| {
            let request = RunRequest { source, seed: argument.seed.unwrap_or(0), inputs, ..RunRequest::default() };
            answer_to_run(analysis, &request, &control)
        }))
    });
    answer.await?.ok_or_else(|| failed(NO_MODEL))?
}

/// Typed values take the place of those in the file.
fn inputs_for(
    graph: &Graph,
    file: Option<&Path>,
    typed: &BTreeMap<String, String>,
) -> std::result::Result<Vec<(Name, Fact)>, JobError> {
    let mut inputs = file.map(|file| read_inputs(file, graph)).transpose()?.unwrap_or_default().inputs;
    inputs.retain(|(name, _)| !typed.contains_key(name.as_str()));
    for (name, text) in typed {
        inputs.push((Name::new(name), read_typed(graph, Name::new(name), text)?));
    }
    Ok(inputs)
}

/// Waits for the comparison that the worker makes of this text anyway.
async fn comparison(query: Query) -> Result<Value> {
    let is_done =
        |outcome: &Outcome| outcome.revision.generation >= query.revision.generation && !outcome.awaits_comparison;
    let outcome = query.file.outcome_when(is_done).await.ok_or_else(|| failed("the file was closed"))?;
    let analysis = outcome.analysis.as_ref().map_err(failed)?;
    let summary = diff::Summary::of(analysis.comparison().ok_or_else(|| failed("no reference is set for this model"))?);
    let text = as_text(by_line(analysis, &analysis.differences()).chain(summary.lines()));
    Ok(json!({"text": text, "verdict": summary.verdict}))
}

fn by_line(analysis: &Analysis, diagnostics: &[Diagnostic]) -> impl Iterator<Item = String> {
    let line = |diagnostic: &Diagnostic| analysis.document().text().byte_to_line(diagnostic.range.start) + 1;
    diagnostics.iter().map(move |it| format!("line {}: {}", line(it), it.message))
}

fn as_text(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| excerpt(&line, LONGEST_LINE) + "\n").collect()
}

fn real_inputs(query: &Query) -> Option<PathBuf> {
    Some(query.session.settings().plan(query.file.context.path.as_deref()).real_inputs?.path)
}

/// Writes the mixed model beside the open one, under a name that is free.
async fn convert_precision(query: Query, to: DType) -> Result<Value> {
    let control = Control::default();
    let _guard = CancelOnDrop(control.cancel.clone());
    let path = query.file.context.path.clone().ok_or_else(|| failed("save the model first"))?;
    let answer = query.of_analysis(move |query, facts| {
        let (stem, extension) = (path.file_stem()?.to_string_lossy(), path.extension()?.to_string_lossy());
        let suffixes = [String::new()].into_iter().chain((2..1000).map(|count| format!("-{count}")));
        let output =
            suffixes.map(|it| path.with_file_name(format!("{stem}.{to}{it}.{extension}"))).find(|it| !it.exists())?;
        let (analysis, inputs) = (facts.snapshot.analysis, real_inputs(query));
        let task = Task { to, tolerance: None, inputs: inputs.as_deref(), output: Some(&output) };
        let done = precision::of_unsaved(analysis, &path, &task, &control).map_err(|error| failed(error.to_string()));
        Some(done.map(|done| {
            let lines = precision::lines(&done.precision, Some(&output)).into_iter().chain(done.notes);
            let text = as_text(lines.chain(by_line(analysis, &done.precision.diagnostics)));
            json!({"text": text, "verdict": Summary::of(&done.precision).verdict, "path": output})
        }))
    });
    answer.await?.ok_or_else(|| failed(NO_MODEL))?
}

fn answer_to_run(analysis: &Analysis, request: &RunRequest, control: &Control) -> Result<Value> {
    let result = analysis.run(request, control).map_err(|error| match &error {
        RunError::Faulty(diagnostics) if !diagnostics.is_empty() => {
            let line = analysis.document().text().byte_to_line(diagnostics[0].range.start) + 1;
            failed(format!("the graph fails on line {line}: {error}"))
        }
        _ => failed(error.to_string()),
    })?;
    let summary = RunSummary::of(analysis, request.source, &request.inputs, &result);
    let text = as_text(summary.lines("line ").into_iter());
    let inputs = [summary.given, summary.seeded].concat();
    Ok(json!({"text": text, "inputs": inputs, "outputs": summary.outputs}))
}

async fn apply(session: &Session, edit: WorkspaceEdit) -> Result<Option<Value>> {
    let client = session.client.clone();
    let answer =
        tokio::spawn(async move { client.apply_edit(edit).await }).await.map_err(|_| Error::internal_error())??;
    match answer.applied {
        true => Ok(None),
        false => Err(failed(answer.failure_reason.unwrap_or_else(|| "the editor did not apply the edit".into()))),
    }
}
