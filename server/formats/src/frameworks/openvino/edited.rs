//! Reading one layer again after an edit. The edges stay as they were, so its name and its ports must too.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_graph::{Dialect, Name};

use super::bodies::BODIES;
use super::network::{End, Layer};
use super::xml::Xml;
use super::{Interface, Reader};
use crate::change::Change;
use crate::frameworks::builder::Builder;
use crate::frameworks::spans::{Counts, SpannedModel, Stretches};
use crate::source::Graphs;
use crate::{Context, Source};

/// The items that one step of the reading made.
#[derive(Clone, Default)]
pub(super) struct Made {
    items: Range<Counts>,
    id_before: u32,
}

pub(super) fn track(builder: &mut Builder<'_>, step: impl FnOnce(&mut Builder<'_>)) -> Made {
    let (before, id_before) = (builder.counts(), builder.last_id());
    step(builder);
    Made { items: before..builder.counts(), id_before }
}

pub(super) struct LayerLayout {
    /// As the file was first read.
    whole: Range<usize>,
    /// `None` if the layer has a subgraph.
    identity: Option<Identity>,
    /// The values on its ports.
    values: Vec<Name>,
    pub declared: Made,
    pub computed: Made,
}

impl LayerLayout {
    pub fn of(layer: &Layer<'_>) -> LayerLayout {
        let values = layer.operands.iter().chain(&layer.results).map(|end| end.name.value).collect();
        let (declared, computed) = Default::default();
        LayerLayout { whole: layer.element.whole(), identity: identity(layer), values, declared, computed }
    }
}

/// All that other layers and the edges know of a layer.
#[derive(PartialEq)]
struct Identity {
    id: i64,
    name: Option<String>,
    /// The ids of its input ports, and of its output ports.
    ports: [Vec<Option<Name>>; 2],
}

fn identity(layer: &Layer<'_>) -> Option<Identity> {
    if layer.kind().is_empty() || BODIES.iter().any(|body| layer.element.child(body).is_some()) {
        return None;
    }
    let ids = |ends: &[End<'_>]| ends.iter().map(|end| end.port.value("id").map(Name::new)).collect();
    let name = layer.element.attribute("name").map(|name| name.value.into());
    Some(Identity { id: layer.id, name, ports: [ids(&layer.operands), ids(&layer.results)] })
}

pub(super) struct NetworkFile {
    source: SpannedModel,
    stretches: Stretches,
    layers: Arc<[LayerLayout]>,
    claims_dtypes: bool,
}

impl NetworkFile {
    pub fn new(source: SpannedModel, reader: &Reader<'_>, layers: Vec<LayerLayout>) -> NetworkFile {
        let mut stretches = Stretches::default();
        layers.iter().for_each(|layer| stretches.push(reader.text, layer.whole.clone()));
        NetworkFile { source, stretches, layers: layers.into(), claims_dtypes: reader.claims_dtypes }
    }
}

impl Graphs for NetworkFile {
    fn count(&self) -> usize {
        1
    }

    fn get(&self, index: usize) -> Option<&dyn Source> {
        (index == 0).then_some(&self.source)
    }

    fn edited(&self, text: &str, change: Change, context: &Context) -> Option<Arc<dyn Graphs>> {
        let (index, change, stretches) = self.stretches.follow(change)?;
        let (old, own) = (&self.layers[index], text.get(change.start..change.new_end)?);
        let xml = Xml::parse(own).ok()?;
        let element = xml.root();
        if element.name() != "layer" || element.whole() != (own.len() - own.trim_ascii_start().len()..own.len()) {
            return None;
        }
        let mut layer = Layer::new(element.number("id")?, element, &mut FxHashSet::default());
        if old.identity.is_none() || identity(&layer) != old.identity {
            return None;
        }
        for (end, &value) in layer.operands.iter_mut().chain(&mut layer.results).zip(&old.values) {
            end.name.value = value;
        }

        // Its items keep their ids, under which the edges are marked.
        let reader = Reader { text: own, context, claims_dtypes: self.claims_dtypes };
        let mut builder = Builder::new(Dialect::OpenVino, own);
        builder.go_on_from(old.declared.id_before);
        let declared = track(&mut builder, |builder| reader.declare(builder, &layer, &mut Interface::default()));
        builder.go_on_from(old.computed.id_before);
        let computed = track(&mut builder, |builder| reader.compute(builder, &layer));
        let count = |made: &Made| made.items.end.less(made.items.start);
        if [count(&declared), count(&computed)] != [count(&old.declared), count(&old.computed)] {
            return None;
        }
        // A constant of no known size is a node too, and is made with the declarations.
        let with_node = if count(&computed).nodes > 0 { &old.computed } else { &old.declared };
        let start = Counts { nodes: with_node.items.start.nodes, ..old.declared.items.start };
        let items = start..start.plus(builder.counts());
        let patch = builder.into_patch(|range| change.start + range.start..change.start + range.end);
        let source = self.source.patched(change, items, patch)?;
        Some(Arc::new(NetworkFile { source, stretches, layers: self.layers.clone(), ..*self }))
    }
}
