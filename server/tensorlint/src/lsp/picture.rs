//! The custom requests behind an editor's picture of the graph and its pickers.

use serde::Deserialize;
use serde_json::{Value, json};
use tensorlint_formats::Document;
use tensorlint_ide::{Drawn, Focus, Match, Snapshot};
use tensorlint_ops::Target;
use tower_lsp::lsp_types::{Position, TextDocumentIdentifier};

use super::query::{Facts, Query};

const USUAL_NODES: usize = 60;
const MOST_NODES: usize = 2000;

const MOST_MATCHES: usize = 50;

/// The parameters of our own requests.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub(super) text_document: TextDocumentIdentifier,
    pub(super) position: Option<Position>,
    limit: Option<usize>,
    /// Whether to draw only the flow of data.
    #[serde(default)]
    flow: bool,
    /// The module to give an overview of.
    path: Option<Vec<String>>,
    #[serde(default)]
    query: String,
}

pub(super) fn graph(query: &Query, facts: &Facts<'_>, offset: Option<usize>, params: &Params) -> Option<Value> {
    let limit = params.limit.unwrap_or(USUAL_NODES).clamp(1, MOST_NODES);
    let drawn = if params.flow { Drawn::FlowOfData } else { Drawn::Everything };
    let picture = match &params.path {
        Some(path) => facts.snapshot.overview(offset, path, limit, facts.diagnostics())?,
        None => {
            facts.snapshot.picture(offset.map_or(Focus::Start, Focus::Offset), drawn, limit, facts.diagnostics())?
        }
    };
    let nodes = picture.nodes.iter().map(|node| {
        json!({
            "id": node.id, "kind": node.kind.name(), "title": node.title, "name": node.name, "value": node.value,
            "range": query.lines().range(&node.range), "severity": node.severity,
            "focus": node.is_focus, "onTrail": node.is_on_trail, "hidden": node.hidden,
            "details": node.details, "family": node.family, "opens": node.opens,
        })
    });
    let edges = picture.edges.iter().map(|edge| {
        json!({"from": edge.from, "to": edge.to, "name": edge.name, "type": edge.ty, "onTrail": edge.is_on_trail})
    });
    let fault = picture.fault.as_ref().map(
        |(node, fault)| json!({"node": node, "code": fault.code, "severity": fault.severity, "message": fault.message}),
    );
    Some(json!({
        "version": query.revision.version, "name": picture.name, "total": picture.total,
        "truncated": picture.is_cut, "nodes": nodes.collect::<Vec<_>>(), "edges": edges.collect::<Vec<_>>(),
        "fault": fault, "path": picture.path,
    }))
}

pub(super) fn model(snapshot: Snapshot<'_>, offset: Option<usize>) -> Option<Value> {
    let interface = snapshot.interface(offset)?;
    let values = |values: &[(String, String)]| -> Vec<Value> {
        values.iter().map(|(name, ty)| json!({"name": name, "type": ty})).collect()
    };
    let dims =
        interface.dims.iter().map(|it| json!({"name": it.name, "size": it.size, "requirements": it.requirements}));
    let targets: Vec<_> = snapshot.analysis.options().targets.iter().map(|target| target.name()).collect();
    Some(json!({
        "name": interface.name, "dims": dims.collect::<Vec<_>>(), "inputs": values(&interface.inputs),
        "outputs": values(&interface.outputs), "targets": targets, "knownTargets": Target::all().map(Target::name).collect::<Vec<_>>(),
    }))
}

pub(super) fn search(query: &Query, snapshot: Snapshot<'_>, offset: Option<usize>, params: &Params) -> Option<Value> {
    let (matches, total) = snapshot.search(offset, &params.query, MOST_MATCHES)?;
    let found = |it: &Match| json!({"title": it.title, "name": it.name, "range": query.lines().range(&it.range)});
    Some(json!({"matches": matches.iter().map(found).collect::<Vec<_>>(), "total": total}))
}

pub(super) fn opening(query: &Query, document: &Document) -> Option<Value> {
    let opening = tensorlint_ide::opening(document)?;
    let folds = opening.folds.iter().map(|fold| json!({"startLine": fold.first_line, "endLine": fold.last_line}));
    Some(json!({"position": query.lines().position(opening.offset), "folds": folds.collect::<Vec<_>>()}))
}
