//! OpenVINO's IR: an XML file of layers and edges, whose constants are in the `.bin` file beside it.
//!
//! A value is an output port, and is called `LAYER:PORT`. The type on every port, input ports included, is a claim.

mod bodies;
mod edited;
mod network;
mod ports;
mod xml;

use std::sync::Arc;

use tensorlint_graph::code;
use tensorlint_graph::{Attribute, Dialect, Literal, Name, Part, Tensor, Unavailable};

use self::edited::{LayerLayout, NetworkFile};
use self::network::{Layer, Network};
use self::xml::{Element, Xml};
use super::builder::Builder;
use super::pieces::{Printed, Spanned, Statement, Written};
use super::untyped::attribute_value;
use crate::Context;
use crate::external::External;
use crate::source::Graphs;

/// The first IR version whose layers are the ops of an opset.
const OLDEST_VERSION: i64 = 10;

/// The root element is `net`, and holds layers.
pub(crate) fn recognises(head: &str) -> bool {
    let first_tag = head.split('<').skip(1).find(|tag| tag.starts_with(char::is_alphabetic)).unwrap_or_default();
    let is_net = first_tag.split([' ', '\t', '\r', '\n', '>']).next() == Some("net");
    is_net && head.trim_start_matches('\u{feff}').trim_start().starts_with('<') && head.contains("<layers")
}

pub(crate) fn read(text: &str, context: &Context) -> Arc<dyn Graphs> {
    let mut builder = Builder::new(Dialect::OpenVino, text);
    let xml = Xml::parse(text);
    match xml.as_ref().map(Xml::root) {
        Ok(net) => match net.number("version") {
            Some(version @ OLDEST_VERSION..) => {
                // Version 10 often has the precision that a layer's weights are stored in.
                let reader = Reader { text, context, claims_dtypes: version > OLDEST_VERSION };
                let layers = reader.graph(&mut builder, net).layouts;
                return Arc::new(NetworkFile::new(builder.finish(), &reader, layers));
            }
            Some(version) => {
                let message = format!("this is version {version} of OpenVINO's IR; only 10 and later can be read");
                builder.error(code::UNREADABLE_FILE, net.tag(), message);
            }
            None => builder.syntax_error(net.tag(), "expected the IR's `version`, such as `version=\"11\"`"),
        },
        Err(fault) => builder.syntax_error(fault.range.clone(), &fault.value),
    }
    Arc::new(vec![builder.finish()])
}

struct Reader<'a> {
    text: &'a str,
    context: &'a Context,
    claims_dtypes: bool,
}

/// What is known of a graph beyond its items.
#[derive(Default)]
struct Interface {
    /// The ids of the layers that are its inputs and outputs, in their order.
    inputs: Vec<i64>,
    outputs: Vec<i64>,
    /// One for each layer, if they all join up.
    layouts: Vec<LayerLayout>,
}

impl Reader<'_> {
    fn graph(&self, builder: &mut Builder<'_>, graph: Element<'_>) -> Interface {
        let (network, mut interface) = (Network::of(builder, graph), Interface::default());
        let joins_up = !builder.has_faults();
        for layer in &network.layers {
            let mut layout = LayerLayout::of(layer);
            layout.declared = edited::track(builder, |builder| self.declare(builder, layer, &mut interface));
            interface.layouts.push(layout);
        }
        for position in network.dependency_order() {
            let layer = &network.layers[position];
            interface.layouts[position].computed = edited::track(builder, |builder| self.compute(builder, layer));
        }
        interface.layouts.retain(|_| joins_up);
        interface
    }

    /// The input, constant or output that a layer is, and the types on its ports.
    fn declare(&self, builder: &mut Builder<'_>, layer: &Layer<'_>, interface: &mut Interface) {
        match (layer.kind(), &layer.results[..], &layer.operands[..]) {
            ("Parameter", [result], []) => {
                let printed = self.stated_type(builder, layer);
                builder.input(result.name.clone(), printed);
                interface.inputs.push(layer.id);
            }
            ("Const", [result], []) => self.constant(builder, layer, result.name.clone()),
            ("Result", _, [operand]) => {
                let id = builder.output(operand.name.clone());
                operand.edge.iter().for_each(|edge| builder.mention(id.at(Part::Name), edge.clone()));
                interface.outputs.push(layer.id);
            }
            _ => {}
        }
        for end in layer.operands.iter().chain(&layer.results).filter(|end| !end.name.value.is_empty()) {
            let printed = ports::printed(builder, self.text, end.port, self.claims_dtypes);
            builder.claim(Spanned::new(end.name.value, 0..0), printed);
        }
    }

    /// The node of a layer that is no input, constant or output.
    fn compute(&self, builder: &mut Builder<'_>, layer: &Layer<'_>) {
        match (layer.kind(), layer.results.len(), layer.operands.len()) {
            ("Parameter" | "Const", 1, 0) | ("Result", _, 1) => {}
            _ => self.node(builder, layer),
        }
    }

    /// The type in the `data` of a Parameter or a Const.
    fn stated_type(&self, builder: &mut Builder<'_>, layer: &Layer<'_>) -> Printed {
        let data = layer.element.child("data");
        let Some((data, shape)) = data.zip(data.and_then(|data| data.attribute("shape"))) else {
            builder.syntax_error(layer.element.tag(), "expected `data` with a `shape` in this layer");
            return Printed::default();
        };
        ports::stated(builder, self.text, shape.range.clone(), data.value("element_type").and_then(ports::dtype))
    }

    fn constant(&self, builder: &mut Builder<'_>, layer: &Layer<'_>, name: Spanned<Name>) {
        let ty = self.stated_type(builder, layer).ty;
        let Some(((dtype, shape), data)) = ty.dtype().zip(ty.sizes()).zip(layer.element.child("data")) else {
            builder.given(name, ty);
            return;
        };
        let weights = self.context.path.as_ref().map(|path| path.with_extension("bin"));
        let location = weights.as_ref().and_then(|path| path.file_name()?.to_str());
        // Strings have a table of their own, and types of under 4 bits are packed from the high end.
        let literal = match location.zip(data.value("offset")).filter(|_| dtype.bits() >= 4) {
            Some((location, offset)) => {
                // A size may be more than the elements take: an empty tensor is given one byte.
                let needed = Tensor::count(&shape).and_then(|count| dtype.raw_length(count));
                let size = data.value("size").filter(|size| size.parse().ok() < needed).unwrap_or("0");
                let entries = [("location", location), ("offset", offset), ("length", size)];
                let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
                Literal::new(Name::EMPTY, dtype, shape, External::payload(entries, self.context.folder()))
            }
            None => Literal::new(Name::EMPTY, dtype, shape, Unavailable::Absent("its elements are not read".into())),
        };
        let id = builder.constant(name, literal);
        builder.mark(id.at(Part::Data), data.tag());
        builder.mark(id.at(Part::Type), data.tag());
    }

    fn node(&self, builder: &mut Builder<'_>, layer: &Layer<'_>) {
        let (element, kind) = (layer.element, layer.kind());
        let data = element.child("data").into_iter().flat_map(Element::attributes);
        let mut attributes: Vec<Written> = data.map(|it| written(&it, it.value)).collect();
        let version = element.attribute("version");
        let opset = version.as_ref().and_then(|version| Some(written(version, version.value.strip_prefix("opset")?)));
        // An extension may give one of the standard names another meaning.
        let op = match version.filter(|_| opset.is_none()) {
            Some(version) => Name::new(&format!("{}.{kind}", version.value)),
            None => Name::new(kind),
        };
        attributes.extend(opset);
        attributes.extend(self.bodies(builder, layer));
        let is_misshapen = matches!(kind, "Parameter" | "Const" | "Result");
        if is_misshapen {
            let side = if kind == "Result" { "input" } else { "output" };
            builder.syntax_error(element.tag(), format!("expected one {side} port in this {kind}, and no other"));
        }
        let id = builder.node(Statement {
            whole: element.whole(),
            op: Spanned::new(op, element.attribute("type").map_or(element.tag(), |kind| kind.range.clone())),
            label: element.attribute("name").map(|name| Spanned::new(name.value, 0..0)),
            operands: layer.operands.iter().map(|operand| operand.name.clone().into()).collect(),
            results: layer.results.iter().map(|result| result.name.clone()).collect(),
            attributes,
            broken: is_misshapen || layer.is_broken,
        });
        for (index, operand) in layer.operands.iter().enumerate() {
            operand.edge.iter().for_each(|edge| builder.mention(id.at(Part::Input(index)), edge.clone()));
        }
        for (index, result) in layer.results.iter().enumerate() {
            builder.mention(id.at(Part::Output(index)), result.port.tag());
        }
    }
}

fn written(attribute: &xml::Attribute<'_>, value: &str) -> Written {
    let whole = attribute.whole.clone();
    Written {
        attribute: Attribute::new(attribute.name, attribute_value(value)),
        name: whole.start..whole.start + attribute.name.len(),
        value: attribute.range.clone(),
        whole,
    }
}
