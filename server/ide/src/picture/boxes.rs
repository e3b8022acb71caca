//! What is written in one vertex, and on one edge.

use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_formats::print;
use tensorlint_graph::{AttrValue, Attribute, Node, Part, Role};
use tensorlint_ops::{Moved, Trait};

use super::flow::{Flow, is_an_argument};
use super::{Drawn, Edge, LONGEST_LABEL, Vertex, VertexKind};
use crate::markup::excerpt;
use crate::show;
use crate::snapshot::View;

/// The most attributes of one node, and the most operands.
const MOST_DETAILS: usize = 6;

pub(super) fn edge(view: &View<'_>, value: &ValueView<'_>, from: u32, to: u32) -> Edge {
    let name = excerpt(value.name().shown(), LONGEST_LABEL);
    Edge { from, to, name, ty: excerpt(&view.type_name(&value.fact().ty), LONGEST_LABEL), is_on_trail: false }
}

impl Vertex {
    pub(super) fn new(id: u32, kind: VertexKind, title: &str) -> Vertex {
        let title = excerpt(title, LONGEST_LABEL);
        Vertex {
            id,
            kind,
            name: title.clone(),
            title,
            value: None,
            details: Vec::new(),
            family: None,
            opens: None,
            range: 0..0,
            severity: None,
            is_focus: false,
            is_on_trail: false,
            hidden: 0,
        }
    }
}

pub(super) fn vertex(
    view: &View<'_>,
    item: &ItemView<'_>,
    flow: &Flow,
    is_drawn: &dyn Fn(&ItemView<'_>) -> bool,
) -> Vertex {
    let name = item.node().map(|node| node.label()).or(item.decl().map(|(_, decl)| decl.name)).unwrap_or_default();
    let mut vertex = Vertex::new(item.id().0, kind(item), name.shown());
    vertex.value = item.output(0).and_then(|value| show::few_elements(value.fact()));
    vertex.range =
        view.locate(item.id(), if item.node().is_some() { Part::Op } else { Part::Name }).unwrap_or_default();
    let Some(node) = item.node() else { return vertex };
    (vertex.title, vertex.family) = (show::operator(node), family(item));
    if flow.drawn == Drawn::FlowOfData {
        let is_written = |maker: &ItemView<'_>| !is_drawn(maker) && (flow.is_inside(maker) || is_an_argument(maker));
        // Of size arithmetic on a trail, the result says enough.
        let count = if vertex.value.is_some() { 0 } else { node.inputs.len() };
        let operands = (0..count).filter_map(|index| Some((index, item.input(index)?)));
        let inside = operands.filter(|(_, value)| value.definer().is_some_and(|maker| is_written(&maker)));
        vertex.details.extend(inside.take(MOST_DETAILS).map(|(index, value)| operand(view, item, node, index, &value)));
        let attributes = node.attributes.iter().filter(|attribute| is_worth_showing(item, attribute));
        vertex.details.extend(attributes.take(MOST_DETAILS).map(|it| attribute(node, it)));
    }
    vertex
}

fn kind(item: &ItemView<'_>) -> VertexKind {
    match item.decl() {
        Some((Role::Input, _)) => VertexKind::Input,
        Some((Role::Output, _)) => VertexKind::Output,
        Some((Role::Local, _)) => VertexKind::Initializer,
        None if item.is("Constant") => VertexKind::Constant,
        None => VertexKind::Node,
    }
}

/// `W float[64,3,7,7]`, or `shape {batch, 12, 32}`.
fn operand(view: &View<'_>, item: &ItemView<'_>, node: &Node, index: usize, value: &ValueView<'_>) -> String {
    let role = item.schema().and_then(|schema| schema.input(index)).map_or(node.keyword(index), |formal| formal.name);
    let shown = match value.name().is_inline() {
        true => value.name().shown().to_owned(),
        false => show::few_elements(value.fact()).unwrap_or_else(|| view.type_name(&value.fact().ty)),
    };
    excerpt(format!("{role} {shown}").trim_start(), LONGEST_LABEL)
}

/// Exporters write out defaults too, and lists such as `dilations = [1, 1]` that come to the same.
fn is_worth_showing(item: &ItemView<'_>, attribute: &Attribute) -> bool {
    let declared = item.schema().and_then(|schema| schema.attribute(&attribute.name));
    match (&attribute.value, attribute.name.as_str()) {
        (AttrValue::Ints(sizes), "dilations" | "strides") => sizes.iter().any(|&size| size != 1),
        (AttrValue::Ints(sizes), "pads") => sizes.iter().any(|&size| size != 0),
        (AttrValue::Graph(_) | AttrValue::Tensor(_) | AttrValue::SparseTensor(_) | AttrValue::Unread(_), _) => false,
        (value, name) => {
            !name.starts_with("__") && (name == "axis" || declared.and_then(|it| it.default.as_ref()) != Some(value))
        }
    }
}

fn attribute(node: &Node, attribute: &Attribute) -> String {
    let meant = show::meaning(node, attribute).map(|meaning| format!("{} = {meaning}", attribute.name));
    excerpt(&meant.unwrap_or_else(|| print::attribute(attribute)), LONGEST_LABEL)
}

fn family(item: &ItemView<'_>) -> Option<&'static str> {
    let takes = |attribute: &str| item.schema().is_some_and(|schema| schema.attribute(attribute).is_some());
    let has_any = |traits: &[Trait]| traits.iter().any(|&wanted| item.has(wanted));
    Some(match item.op()? {
        _ if has_any(&[Trait::Convolves, Trait::MultipliesMatrices]) => "layer",
        _ if has_any(&[Trait::Quantizes, Trait::Converts]) => "conversion",
        _ if has_any(&[Trait::Broadcasts, Trait::Arithmetic]) => "arithmetic",
        _ if item.has(Trait::Elementwise) && !item.has(Trait::Copies) => "activation",
        _ if takes("epsilon") || has_any(&[Trait::HasLearnedWeights, Trait::IgnoresMasked]) => "normalization",
        _ if takes("kernel_shape") || item.has(Trait::Reduces) => "reduction",
        op if op.moved != Moved::None || has_any(&[Trait::Copies, Trait::Gathers, Trait::Measures]) => "layout",
        _ => return None,
    })
}
