//! The commands of `workspace/executeCommand`. Their names and arguments are public.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde_json::{Value, json};
use tensorlint_analysis::surgery::Operation;
use tensorlint_analysis::{Analysis, Control, RunError, RunRequest};
use tensorlint_ide::excerpt;
use tensorlint_jobs::run::RunSummary;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Position, ShowDocumentParams, Url, WorkspaceEdit};

use super::actions::{self, Work};
use super::query::{Query, failed};
use super::session::Session;

const RUN_GRAPH: &str = "tensorlint.runGraph";
const MAKE_DIM_STATIC: &str = "tensorlint.makeDimStatic";
pub(super) const APPLY_ACTION: &str = "tensorlint.applyAction";
pub(super) const SHOW_FILE: &str = "tensorlint.showFile";
pub(super) const ALL: [&str; 4] = [RUN_GRAPH, MAKE_DIM_STATIC, APPLY_ACTION, SHOW_FILE];

/// The most characters of a line about a run.
const LONGEST_LINE: usize = 800;
const NO_MODEL: &str = "there is no model here";

#[derive(Deserialize)]
struct Argument {
    uri: Url,
    position: Option<Position>,
    seed: Option<u64>,
    dim: Option<String>,
    size: Option<u32>,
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
        return run(query, offset, argument.seed.unwrap_or(0)).await.map(Some);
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

async fn run(query: Query, offset: Option<usize>, seed: u64) -> Result<Value> {
    let control = Control::default();
    let _guard = CancelOnDrop(control.cancel.clone());
    let answer = query.of_analysis(move |_, facts| {
        let request = RunRequest { source: facts.snapshot.model_at(offset)?, seed, ..RunRequest::default() };
        Some(answer_to_run(facts.snapshot.analysis, &request, &control))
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
    let summary = RunSummary::of(analysis, request.source, &result);
    let text: String = summary.lines("line ").iter().map(|line| excerpt(line, LONGEST_LINE) + "\n").collect();
    Ok(json!({"text": text, "outputs": summary.outputs}))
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
