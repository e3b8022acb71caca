//! The custom requests behind an editor's picture of the graph and its pickers.

use serde::Deserialize;
use serde_json::{Value, json};
use tensorlint_ide::{Focus, Snapshot};
use tensorlint_ops::Target;
use tower_lsp::lsp_types::{Position, TextDocumentIdentifier};

use super::query::{Facts, Query};

const USUAL_NODES: usize = 60;
const MOST_NODES: usize = 2000;

/// The parameters of `tensorlint/graph` and `tensorlint/model`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub(super) text_document: TextDocumentIdentifier,
    pub(super) position: Option<Position>,
    pub(super) limit: Option<usize>,
}

pub(super) fn graph(query: &Query, facts: &Facts<'_>, offset: Option<usize>, limit: Option<usize>) -> Option<Value> {
    let limit = limit.unwrap_or(USUAL_NODES).clamp(1, MOST_NODES);
    let picture = facts.snapshot.picture(offset.map_or(Focus::Start, Focus::Offset), limit, facts.diagnostics)?;
    let nodes = picture.nodes.iter().map(|node| {
        json!({
            "id": node.id, "kind": node.kind.name(), "title": node.title, "name": node.name, "value": node.value,
            "range": query.lines().range(&node.range), "severity": node.severity,
            "focus": node.is_focus, "onTrail": node.is_on_trail, "hidden": node.hidden,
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
        "fault": fault,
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
