//! The edges of an overview.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{ItemView, ValueView};
use tensorlint_graph::{ItemId, Name};

use super::boxes::edge;
use super::faults::Faults;
use super::flow::{Flow, is_an_argument};
use super::{Edge, Vertex, VertexKind};
use crate::snapshot::View;

/// Draws the edges, and a vertex for each value that comes from outside or leaves.
pub(super) struct Wiring<'w, 'v> {
    pub view: &'w View<'v>,
    pub flow: &'w Flow,
    pub faults: &'w Faults<'v, 'w>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    pub ends: FxHashMap<(Name, bool), u32>,
}

impl Wiring<'_, '_> {
    pub fn connect(&mut self, members: &[(&ItemView<'_>, u32)], vertex_of: &FxHashMap<ItemId, u32>, limit: usize) {
        let mut seen = FxHashSet::default();
        let is_outside = |item: &ItemView<'_>| {
            !vertex_of.contains_key(&item.id()) && !self.flow.is_inside(item) && !is_an_argument(item)
        };
        let mut links: Vec<(ValueView<'_>, Option<u32>, Option<u32>)> = Vec::new();
        for &(item, id) in members {
            for (value, maker) in item.reads().into_iter().filter_map(|value| Some((value.clone(), value.definer()?))) {
                let from = vertex_of.get(&maker.id()).copied();
                links.extend((from.is_some_and(|from| from != id) || is_outside(&maker)).then_some((
                    value,
                    from,
                    Some(id),
                )));
            }
            let leaving = item.outputs().into_iter().filter(|value| value.users().iter().any(is_outside));
            links.extend(leaving.map(|value| (value, Some(id), None)));
        }
        // Repeated layers each give a key and a value, say, and one edge stands for all of a type.
        for (value, from, to) in links {
            let alike = if from.is_some() { self.view.type_name(&value.fact().ty) } else { value.name().to_string() };
            if self.edges.len() < 4 * limit && seen.insert((from, to, alike)) {
                let from = from.unwrap_or_else(|| self.end(&value, VertexKind::Input));
                let to = to.unwrap_or_else(|| self.end(&value, VertexKind::Output));
                self.edges.push(edge(self.view, &value, from, to));
            }
        }
    }

    fn end(&mut self, value: &ValueView<'_>, kind: VertexKind) -> u32 {
        let fresh = self.vertices.len() as u32;
        let id = *self.ends.entry((value.name(), kind == VertexKind::Input)).or_insert(fresh);
        if id == fresh {
            let range = value.place().and_then(|place| self.view.source.locate(place)).unwrap_or_default();
            let declaration = value.definer().filter(|maker| maker.node().is_none());
            let severity = declaration.and_then(|it| Some(self.faults.by_item.get(&it.id())?.severity));
            self.vertices.push(Vertex { range, severity, ..Vertex::new(id, kind, value.name().shown()) });
        }
        id
    }
}
