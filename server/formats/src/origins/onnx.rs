//! The stack traces in a binary model: in each node's metadata, or from the TorchScript exporter, in its doc string.

use std::sync::Arc;

use tensorlint_graph::{Name, limits};

use super::traces::{self, TraceReader};
use super::{Lineage, Origin, Recorded};
use crate::backing::fields;
use crate::protobuf::schema::{attribute, entry, function, graph, model, node};

pub(super) fn read(bytes: &[u8]) -> Recorded {
    let mut reader = Reader::default();
    for graph in fields(&model::SCHEMA, bytes, &[model::GRAPH]) {
        reader.graph(graph, 0);
    }
    for function in fields(&model::SCHEMA, bytes, &[model::FUNCTIONS]) {
        fields(&function::SCHEMA, function, &[function::NODE]).for_each(|node| reader.node(node, 0));
    }
    reader.recorded
}

#[derive(Default)]
struct Reader {
    recorded: Recorded,
    traces: TraceReader,
}

/// The fields of a node that tell where it came from.
#[derive(Default)]
struct Notes<'a> {
    label: &'a str,
    result: &'a str,
    trace: &'a str,
    namespace: &'a str,
    call: &'a str,
    is_rewritten: bool,
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

impl Reader {
    fn graph(&mut self, bytes: &[u8], depth: usize) {
        if depth <= limits::NESTING {
            fields(&graph::SCHEMA, bytes, &[graph::NODE]).for_each(|node| self.node(node, depth));
        }
    }

    fn node(&mut self, bytes: &[u8], depth: usize) {
        let mut notes = Notes::default();
        for field in node::SCHEMA.read(bytes).flatten() {
            let Ok(content) = field.bytes() else { continue };
            match field.number {
                node::NAME => notes.label = text(content),
                node::OUTPUT if notes.result.is_empty() => notes.result = text(content),
                node::DOC_STRING if notes.trace.is_empty() => notes.trace = text(content),
                node::METADATA_PROPS => notes.add(content),
                node::ATTRIBUTE => {
                    fields(&attribute::SCHEMA, content, &[attribute::G]).for_each(|body| self.graph(body, depth + 1));
                }
                _ => {}
            }
        }
        if let Some(origin) = self.origin(&notes) {
            self.recorded.add(Name::new(notes.label), Name::new(notes.result), &origin);
        }
    }

    fn origin(&mut self, notes: &Notes<'_>) -> Option<Origin> {
        let frames = self.traces.frames(notes.trace)?;
        let modules = match notes.namespace {
            "" => traces::modules_of_label(notes.label),
            namespace => self.traces.modules_of_namespace(namespace),
        };
        let call = traces::call(notes.call, notes.is_rewritten);
        Some(Origin { frames, modules, lineage: call.map_or(Lineage::Unknown, |call| Lineage::Call(Arc::new(call))) })
    }
}

impl<'a> Notes<'a> {
    fn add(&mut self, property: &'a [u8]) {
        let part = |numbers| fields(&entry::SCHEMA, property, numbers).last().map_or("", text);
        let value = part(&[entry::VALUE]);
        match part(&[entry::KEY]) {
            "pkg.torch.onnx.stack_trace" => self.trace = value,
            "pkg.torch.onnx.fx_node" => self.call = value,
            "namespace" => self.namespace = value,
            "pkg.onnxscript.rewriter.rule_name" => self.is_rewritten = true,
            _ => {}
        }
    }
}
