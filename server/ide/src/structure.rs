//! How the text nests: the graphs and nodes around an offset, found by bisection, and the selections that they make.

use std::ops::Range;
use std::sync::Arc;

use tensorlint_formats::{Document, Source};
use tensorlint_graph::{Function, Graph, Header, ItemId, Node, Part};

use crate::snapshot::{source_at, touches};

/// A graph around an offset.
pub(crate) struct Level<'a> {
    pub graph: &'a Graph,
    /// How many of its nodes start at or before the offset.
    pub started: usize,
}

/// What is around an offset.
pub(crate) struct Nesting<'a> {
    /// The header whose imports are in force.
    pub header: &'a Header,
    pub function: Option<&'a Function>,
    /// Outermost first; never empty.
    pub levels: Vec<Level<'a>>,
}

impl<'a> Level<'a> {
    /// The last node that starts at or before the offset.
    pub fn node(&self) -> Option<&'a Arc<Node>> {
        self.graph.nodes.get(self.started.checked_sub(1)?)
    }
}

impl<'a> Nesting<'a> {
    pub fn at(source: &'a dyn Source, offset: usize) -> Nesting<'a> {
        let whole = |id: ItemId| source.locate(id.at(Part::Whole));
        let has_started = |id| whole(id).is_none_or(|range| range.start <= offset);
        let model = source.model();
        let started = model.functions.partition_point(|function| has_started(function.body.id));
        let function = started.checked_sub(1).and_then(|index| model.functions.get(index)).map(|function| &**function);
        let mut next = Some(function.map_or(&model.graph, |function| &function.body));
        let mut levels = Vec::new();
        while let Some(graph) = next {
            let level = Level { graph, started: graph.nodes.partition_point(|node| has_started(node.id)) };
            let holds = |graph: &&Arc<Graph>| whole(graph.id).is_some_and(|range| touches(&range, offset));
            next = level.node().and_then(|node| node.subgraphs().find(holds));
            levels.push(level);
        }
        Nesting { header: function.map_or(&model.header, |function| &function.header), function, levels }
    }
}

/// Ever larger ranges around `offset`, each inside the next. Empty outside any model.
pub fn selections(document: &Document, offset: usize) -> Vec<Range<usize>> {
    let Some(source) = source_at(document, offset) else { return Vec::new() };
    let mut places = Vec::new();
    if let Some(place) = source.place_at(offset) {
        let larger = match place.part {
            Part::AttributeName(index) | Part::AttributeValue(index) => Part::Attribute(index),
            Part::Dim(_) => Part::Type,
            part => part,
        };
        places.extend([place, place.item.at(larger), place.item.at(Part::Whole)]);
    }
    for level in Nesting::at(source, offset).levels {
        places.push(level.graph.id.at(Part::Whole));
        places.extend(level.node().map(|node| node.id.at(Part::Whole)));
    }
    let token = source.tokens(offset..offset).pop().map(|token| token.range);
    let located = places.into_iter().filter_map(|place| source.locate(place));
    let mut ranges: Vec<_> = located.chain(token).chain([source.extent()]).filter(|it| touches(it, offset)).collect();
    ranges.sort_by_key(Range::len);
    ranges.dedup_by(|outer, inner| outer == inner || outer.start > inner.start || outer.end < inner.end);
    ranges
}
