//! Code actions: fixes and refactorings, worked out at once or when the user picks one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tensorlint_analysis::surgery::Operation;
use tensorlint_formats as formats;
use tensorlint_ide::{Action, Refactoring, Snapshot};
use tensorlint_jobs::operate::{TextChange, operate};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;

use super::query::{Facts, Query, SMALL_BYTES, failed};
use super::session::Session;
use super::{commands, diagnostics};

const QUICK_FIX: &str = "quickfix";
const FIX_ALL: &str = "source.fixAll.tensorlint";
const REWRITE: &str = "refactor.rewrite";
const EXTRACT: &str = "refactor.extract";
/// The kinds of action that we offer.
pub(super) const KINDS: [&str; 4] = [QUICK_FIX, FIX_ALL, REWRITE, EXTRACT];

/// The most diagnostics whose fixes are tried for one request.
const MOST_FIXED: usize = 20;

/// An action whose edit is worked out when the user picks it.
#[derive(Serialize, Deserialize)]
struct Deferred {
    uri: Url,
    version: i32,
    work: Work,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Work {
    FixAll,
    /// `source` is which of the document's models.
    Operation {
        source: usize,
        operation: Operation,
    },
}

/// The actions for a range.
pub(super) fn list(query: &Query, facts: &Facts<'_>, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let (snapshot, lines, only) = (facts.snapshot, query.lines(), params.context.only.as_deref());
    let is_wanted = |kind: &str| {
        let covers = |asked: &CodeActionKind| format!("{kind}.").starts_with(&format!("{}.", asked.as_str()));
        only.is_none_or(|only| only.iter().any(covers))
    };
    let range = lines.offsets(params.range);
    let mut actions = Vec::new();
    let mut has_safe_fix = false;
    // Some clients send only the cursor, and name the diagnostics of its line.
    let named: Vec<_> = params.context.diagnostics.iter().take(MOST_FIXED).map(|it| lines.offsets(it.range)).collect();
    let touched = facts.diagnostics().iter().filter(|found| {
        (found.range.start <= range.end && range.start <= found.range.end) || named.contains(&found.range)
    });
    for diagnostic in touched.take(if is_wanted(QUICK_FIX) { MOST_FIXED } else { 0 }) {
        for (rank, fix) in snapshot.analysis.fixes(diagnostic).into_iter().enumerate() {
            has_safe_fix |= fix.safe;
            actions.push(CodeAction {
                title: fix.title,
                kind: Some(QUICK_FIX.into()),
                diagnostics: Some(vec![diagnostics::convert(diagnostic, &query.file.uri, lines)]),
                edit: Some(edit_of(query, fix.edits)),
                is_preferred: Some(rank == 0),
                ..CodeAction::default()
            });
        }
    }

    let is_eager = !query.abilities().resolves_edits && query.revision.text.len_bytes() <= SMALL_BYTES;
    if is_wanted(FIX_ALL) && !facts.diagnostics().is_empty() && (has_safe_fix || only.is_some()) {
        // Asked for by kind, as on saving, it is about to be applied.
        let action = titled("Apply every safe fix".into(), FIX_ALL);
        actions.extend(complete(query, snapshot, action, Work::FixAll, only.is_some() || is_eager));
    }
    if is_wanted(REWRITE) || is_wanted(EXTRACT) {
        let can_create = query.abilities().creates_files && query.file.context.path.is_some();
        for Refactoring { title, source, action } in snapshot.refactorings(range.start) {
            let makes_file = matches!(action, Action::Operation(Operation::Extract { .. }));
            let kind = if makes_file { EXTRACT } else { REWRITE };
            if !is_wanted(kind) || (makes_file && !can_create) {
                continue;
            }
            match action {
                Action::Edits(edits) => {
                    actions.push(CodeAction { edit: Some(edit_of(query, edits)), ..titled(title, kind) })
                }
                Action::Operation(operation) => {
                    // One that runs the model may take long, and may end in a refusal that the user should read.
                    let now = is_eager && !operation.runs_the_model();
                    actions.extend(complete(
                        query,
                        snapshot,
                        titled(title, kind),
                        Work::Operation { source, operation },
                        now,
                    ));
                }
            }
        }
    }
    actions.into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

fn titled(title: String, kind: &'static str) -> CodeAction {
    CodeAction { title, kind: Some(kind.into()), ..CodeAction::default() }
}

/// Gives an action its edit, or a way to get it later: editors ask for actions at every move of the cursor.
fn complete(query: &Query, snapshot: Snapshot<'_>, action: CodeAction, work: Work, now: bool) -> Option<CodeAction> {
    if now {
        return Some(with_edit(&query.session, action, work_out(query, snapshot, &work).ok()?));
    }
    let data =
        serde_json::to_value(Deferred { uri: query.file.uri.clone(), version: query.revision.version, work }).ok()?;
    let command = Command::new(action.title.clone(), commands::APPLY_ACTION.into(), Some(vec![data.clone()]));
    Some(CodeAction { command: (!query.abilities().resolves_edits).then_some(command), data: Some(data), ..action })
}

/// Gives an action its edit. A file that this creates is then shown, or the user would see nothing happen.
pub(super) fn with_edit(session: &Session, action: CodeAction, edit: WorkspaceEdit) -> CodeAction {
    let created = match &edit.document_changes {
        Some(DocumentChanges::Operations(operations)) => operations.iter().find_map(|operation| match operation {
            DocumentChangeOperation::Op(ResourceOp::Create(file)) => Some(json!({"uri": file.uri})),
            _ => None,
        }),
        _ => None,
    };
    let show = |argument| Command::new("Show the new model".into(), commands::SHOW_FILE.into(), Some(vec![argument]));
    CodeAction { command: created.filter(|_| session.abilities().shows_files).map(show), edit: Some(edit), ..action }
}

/// The edit of the action that has this `data`.
pub(super) async fn resolve(session: &Arc<Session>, data: Value) -> Result<WorkspaceEdit> {
    let deferred: Deferred = serde_json::from_value(data).map_err(|error| Error::invalid_params(error.to_string()))?;
    let query = Query::new(session, &deferred.uri).filter(|query| query.revision.version == deferred.version);
    let query = query.ok_or_else(Error::content_modified)?;
    let edit = query.of_analysis(move |query, facts| Some(work_out(query, facts.snapshot, &deferred.work))).await?;
    edit.ok_or_else(Error::content_modified)?
}

pub(super) fn work_out(query: &Query, snapshot: Snapshot<'_>, work: &Work) -> Result<WorkspaceEdit> {
    let Work::Operation { source, operation } = work else {
        let edits = snapshot.fix_all();
        return if edits.is_empty() { Err(failed("there is no safe fix to apply")) } else { Ok(edit_of(query, edits)) };
    };
    match operate(snapshot.analysis, *source, operation).map_err(|error| failed(error.to_string()))? {
        TextChange::Edits(edits) => Ok(edit_of(query, edits)),
        TextChange::NewFile(text) => {
            creation(query, &tag_of(operation), text).ok_or_else(|| failed("cannot name the new file"))
        }
    }
}

/// What can stand for the operation in a file's name.
fn tag_of(operation: &Operation) -> String {
    const LONGEST: usize = 48;
    let name = if let Operation::Extract { values, .. } = operation { values.join("_") } else { String::new() };
    let words: Vec<_> = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tag = words.join("_");
    if tag.is_empty() { "part".into() } else { tag[tag.len().saturating_sub(LONGEST)..].into() }
}

/// Edits to the queried file, tied to its version if the client can check that.
pub(super) fn edit_of(query: &Query, edits: Vec<formats::TextEdit>) -> WorkspaceEdit {
    let (uri, edits) = (query.file.uri.clone(), query.lines().edits(edits));
    if !query.abilities().has_versioned_edits {
        return WorkspaceEdit::new([(uri, edits)].into());
    }
    let changes = DocumentChanges::Edits(vec![document_edit(uri, Some(query.revision.version), edits)]);
    WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() }
}

fn document_edit(uri: Url, version: Option<i32>, edits: Vec<TextEdit>) -> TextDocumentEdit {
    let text_document = OptionalVersionedTextDocumentIdentifier { uri, version };
    TextDocumentEdit { text_document, edits: edits.into_iter().map(OneOf::Left).collect() }
}

/// Creates a file beside the queried one, where references to weights still hold, under a name that is free.
fn creation(query: &Query, tag: &str, text: String) -> Option<WorkspaceEdit> {
    let path = query.file.context.path.as_deref()?;
    let stem = path.file_stem()?.to_string_lossy();
    let named = |count: u32| {
        let suffix = if count == 1 { String::new() } else { format!("-{count}") };
        Url::from_file_path(path.with_file_name(format!("{stem}.{tag}{suffix}.onnxtxt"))).ok()
    };
    let is_free = |uri: &Url| query.session.file(uri).is_none() && uri.to_file_path().is_ok_and(|path| !path.exists());
    let uri = (1..1000).filter_map(named).find(is_free)?;
    let create = ResourceOp::Create(CreateFile { uri: uri.clone(), options: None, annotation_id: None });
    let write = document_edit(uri, None, vec![TextEdit::new(Range::default(), text)]);
    let operations = vec![DocumentChangeOperation::Op(create), DocumentChangeOperation::Edit(write)];
    Some(WorkspaceEdit { document_changes: Some(DocumentChanges::Operations(operations)), ..WorkspaceEdit::default() })
}
