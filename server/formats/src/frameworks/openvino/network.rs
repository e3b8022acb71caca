//! The layers of one graph, joined by its edges.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_graph::Name;
use tensorlint_graph::code;

use super::xml::Element;
use crate::frameworks::builder::Builder;
use crate::frameworks::pieces::Spanned;

/// The most characters of a layer's name that go into the names of its values.
const LONGEST_NAME: usize = 1024;

/// A port, and the value on it.
pub(super) struct End<'a> {
    pub port: Element<'a>,
    /// Empty on an input that no edge leads to.
    pub name: Spanned<Name>,
    /// The edge that leads to an input.
    pub edge: Option<Range<usize>>,
}

pub(super) struct Layer<'a> {
    pub id: i64,
    pub element: Element<'a>,
    pub operands: Vec<End<'a>>,
    pub results: Vec<End<'a>>,
    /// An error about it has been reported.
    pub is_broken: bool,
    /// The positions of the layers that it reads.
    sources: Vec<usize>,
}

impl<'a> Layer<'a> {
    pub fn kind(&self) -> &'a str {
        self.element.value("type").unwrap_or_default()
    }

    pub fn new(id: i64, element: Element<'a>, taken: &mut FxHashSet<Name>) -> Layer<'a> {
        let label = element.attribute("name");
        let stem: String = label.as_ref().map_or("", |name| name.value).chars().take(LONGEST_NAME).collect();
        let result = |(index, port): (usize, Element<'a>)| {
            let (port_id, unique) = (port.value("id").unwrap_or_default(), taken.len());
            let name = Some(Name::new(&format!("{stem}:{port_id}"))).filter(|name| !taken.contains(name));
            let name = name.unwrap_or_else(|| Name::new(&format!("{stem}#{unique}:{port_id}")));
            taken.insert(name);
            let quoted = label.as_ref().filter(|_| index == 0).map(|label| label.range.start - 1..label.range.end + 1);
            End { port, name: Spanned::new(name, quoted.unwrap_or(port.tag())), edge: None }
        };
        let operand = |port: Element<'a>| End { port, name: Spanned::new("", port.tag()), edge: None };
        Layer {
            id,
            element,
            operands: element.listed("input", "port").map(operand).collect(),
            results: element.listed("output", "port").enumerate().map(result).collect(),
            is_broken: false,
            sources: Vec::new(),
        }
    }
}

pub(super) struct Network<'a> {
    /// In the order of the file.
    pub layers: Vec<Layer<'a>>,
}

/// For each layer's id and port's id, the positions of the two.
type Ports = FxHashMap<(i64, i64), (usize, usize)>;

impl<'a> Network<'a> {
    /// Reads the `layers` and `edges` in `graph`, and reports what does not join up.
    pub fn of(builder: &mut Builder<'_>, graph: Element<'a>) -> Network<'a> {
        let (mut layers, mut ids, mut names) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
        let mut is_whole = true;
        for element in graph.listed("layers", "layer") {
            let fault = match element.number("id").filter(|_| element.value("type").is_some_and(|it| !it.is_empty())) {
                Some(id) if ids.insert(id) => {
                    layers.push(Layer::new(id, element, &mut names));
                    continue;
                }
                Some(id) => format!("an earlier layer has the id {id} too"),
                None => "expected a number as this layer's `id`, and a `type`".into(),
            };
            builder.syntax_error(element.tag(), fault);
            is_whole = false;
        }
        let mut network = Network { layers };
        let ports = [network.ports(|layer| &layer.results), network.ports(|layer| &layer.operands)];
        for edge in graph.listed("edges", "edge") {
            // An edge to a layer that could not be read, or a port that a faulty edge misses, is no second fault.
            if let Err(fault) = network.join(edge, &ports)
                && std::mem::take(&mut is_whole)
            {
                builder.syntax_error(edge.tag(), fault);
            }
        }
        for layer in &mut network.layers {
            let Some(loose) = layer.operands.iter().find(|operand| operand.edge.is_none()) else { continue };
            layer.is_broken = true;
            if is_whole {
                builder.error(code::UNDEFINED_VALUE, loose.port.tag(), "no edge leads to this port".into());
                is_whole = graph.child("edges").is_some();
            }
        }
        network
    }

    fn ports(&self, side: for<'l> fn(&'l Layer<'a>) -> &'l Vec<End<'a>>) -> Ports {
        let mut ports = Ports::default();
        for (position, layer) in self.layers.iter().enumerate() {
            let ids = side(layer).iter().enumerate().filter_map(|(index, end)| Some((end.port.number("id")?, index)));
            ports.extend(ids.map(|(port, index)| ((layer.id, port), (position, index))));
        }
        ports
    }

    fn join(&mut self, edge: Element<'_>, [outputs, inputs]: &[Ports; 2]) -> Result<(), String> {
        let find = |ports: &Ports, side: &str, keys: [&str; 2]| {
            let [Some(layer), Some(port)] = keys.map(|key| edge.number(key)) else {
                return Err(format!("expected numbers as this edge's `{}` and `{}`", keys[0], keys[1]));
            };
            ports.get(&(layer, port)).copied().ok_or_else(|| format!("no layer {layer} has an {side} port {port}"))
        };
        let (source, result) = find(outputs, "output", ["from-layer", "from-port"])?;
        let (user, operand) = find(inputs, "input", ["to-layer", "to-port"])?;
        let name = self.layers[source].results[result].name.value;
        let end = &mut self.layers[user].operands[operand];
        if end.edge.replace(edge.tag()).is_some() && end.name.value != name {
            return Err("an earlier edge leads to the same port".into());
        }
        end.name.value = name;
        self.layers[user].sources.push(source);
        Ok(())
    }

    /// The position of each layer, after those that it reads, and otherwise in the order of the file. A cycle is cut anywhere.
    pub fn dependency_order(&self) -> Vec<usize> {
        let (mut sorted, mut seen) = (Vec::new(), vec![false; self.layers.len()]);
        let mut waiting: Vec<_> = (0..self.layers.len()).rev().map(|position| (position, false)).collect();
        while let Some((position, is_ready)) = waiting.pop() {
            if is_ready {
                sorted.push(position);
            } else if !std::mem::replace(&mut seen[position], true) {
                waiting.push((position, true));
                waiting.extend(self.layers[position].sources.iter().rev().map(|&source| (source, false)));
            }
        }
        sorted
    }
}
