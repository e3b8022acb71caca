//! The subgraphs of TensorIterator, Loop and If, and the port maps that tie them to their layers.
//!
//! A body called `then_body` becomes that attribute, and its maps become lists of rows, with -1 for what is left out:
//!
//! - `then_inputs`: for each input of the body, its operand, the output that feeds it back, and its slicing;
//! - `then_outputs`: for each result of the layer, the output of the body, -1, and its slicing.
//!
//! A slicing is a flag, then `axis`, `start`, `end` and `part_size`. A Loop's `condition` is an output of its body.

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrValue, Attribute, limits};

use super::Reader;
use super::network::Layer;
use super::xml::Element;
use crate::frameworks::builder::Builder;
use crate::frameworks::pieces::Written;

pub(super) const BODIES: [&str; 3] = ["body", "then_body", "else_body"];
/// Each subgraph takes three levels of elements.
const DEEPEST: usize = 3 * limits::NESTING + 2;

fn row(tied: i64, fed_back: i64, entry: Option<Element<'_>>) -> [i64; 7] {
    let number = |name: &str, default: i64| entry.and_then(|entry| entry.number(name)).unwrap_or(default);
    let is_sliced = entry.is_some_and(|entry| entry.number("axis").is_some());
    [tied, fed_back, is_sliced.into(), number("axis", 0), number("start", 0), number("end", -1), number("part_size", 1)]
}

impl Reader<'_> {
    /// The attributes that stand for a layer's subgraphs.
    pub(super) fn bodies(&self, builder: &mut Builder<'_>, layer: &Layer<'_>) -> Vec<Written> {
        let mut attributes = Vec::new();
        for body in BODIES.into_iter().filter_map(|name| layer.element.child(name)) {
            if body.depth() > DEEPEST {
                builder
                    .syntax_error(body.tag(), format!("subgraphs nest more than {} deep, the limit", limits::NESTING));
                continue;
            }
            let (graph, interface) = builder.subgraph(body.whole(), |builder| self.graph(builder, body));
            let prefix = body.name().trim_end_matches("body");
            let positions: FxHashMap<i64, i64> = interface.outputs.iter().copied().zip(0..).collect();
            let output =
                |entry: Element<'_>, key: &str| *entry.number(key).and_then(|id| positions.get(&id)).unwrap_or(&-1);
            let external = |entry: Element<'_>| entry.number("external_port_id").unwrap_or(-1);
            let entries = |side| layer.element.listed(&format!("{prefix}port_map"), side);

            let fed_back = layer.element.listed("back_edges", "edge");
            let fed_back: FxHashMap<_, _> =
                fed_back.map(|it| (it.number("to-layer"), output(it, "from-layer"))).collect();
            let given: FxHashMap<_, _> = entries("input").map(|it| (it.number("internal_layer_id"), it)).collect();
            let inputs = interface.inputs.iter().flat_map(|&id| {
                let entry = given.get(&Some(id)).copied();
                row(entry.map_or(-1, external), fed_back.get(&Some(id)).copied().unwrap_or(-1), entry)
            });
            let mut results: Vec<_> = entries("output").filter(|&entry| external(entry) >= 0).collect();
            results.sort_by_key(|&entry| external(entry));
            let outputs = results.into_iter().flat_map(|it| row(output(it, "internal_layer_id"), -1, Some(it)));
            let condition = entries("output").find(|entry| entry.value("purpose") == Some("execution_condition"));

            attributes.extend([
                Attribute::new(body.name(), AttrValue::Graph(graph)),
                Attribute::new(&format!("{prefix}inputs"), inputs.collect::<Vec<_>>()),
                Attribute::new(&format!("{prefix}outputs"), outputs.collect::<Vec<_>>()),
            ]);
            attributes.extend(condition.map(|entry| Attribute::new("condition", output(entry, "internal_layer_id"))));
        }
        attributes.into_iter().map(Written::from).collect()
    }
}
