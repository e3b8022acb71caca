//! The graph around one item, with a fault's trail marked.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{Diagnostic, ItemView, ScopeView, ValueView};
use tensorlint_graph::ItemId;

use super::boxes::{edge, vertex};
use super::faults::{self, Faults, trail};
use super::flow::{Flow, is_an_argument};
use super::{Drawn, Edge, Focus, LONGEST_LABEL, Picture, Vertex};
use crate::Snapshot;
use crate::markup::excerpt;
use crate::snapshot::View;
use crate::structure::Nesting;

/// The most readers of one value that are drawn in a neighbourhood. A mask may feed every layer.
const MOST_READERS: usize = 6;
/// A graph with more than this many items for each that may be drawn is not tried whole.
const MOST_ITEMS_PER_VERTEX: usize = 8;

/// The items of a picture, each once.
#[derive(Default)]
struct Chosen<'a> {
    items: Vec<ItemView<'a>>,
    ids: FxHashSet<ItemId>,
}

impl<'a> Chosen<'a> {
    fn add(&mut self, item: &ItemView<'a>, limit: usize) {
        let is_added = !is_an_argument(item) && self.items.len() < limit && self.ids.insert(item.id());
        self.items.extend(is_added.then(|| item.clone()));
    }

    /// Adds the items nearest to `start`, until there are `limit`: first what it depends on, and what depends on it
    /// with the other operands of that. A mask that feeds every layer would otherwise bring them all in.
    fn spread(&mut self, start: &ItemView<'a>, limit: usize, flow: &Flow) {
        #[derive(Clone, Copy, PartialEq)]
        enum Way {
            Up,
            Down,
            Aside,
        }
        let mut waiting = VecDeque::from([(start.clone(), Way::Up), (start.clone(), Way::Down)]);
        let mut seen = FxHashSet::default();
        while let Some((item, way)) = waiting.pop_front().filter(|_| self.items.len() < limit) {
            self.add(&item, limit);
            if way == Way::Aside || (item.id() != start.id() && !seen.insert(item.id())) {
                continue;
            }
            let makers = item.reads().into_iter().filter_map(|value| value.definer()).filter(|it| !flow.is_inside(it));
            let onward = if way == Way::Up { Way::Up } else { Way::Aside };
            waiting.extend(makers.filter(|next| next.id() != start.id()).map(|next| (next, onward)));
            let results = if way == Way::Down { own_results(&item) } else { Vec::new() };
            // From a weight or a size, the way leads on to the first node that has data.
            let is_wanted = |reader: &ItemView<'_>| !flow.is_inside(reader) || flow.is_inside(&item);
            let most = if flow.is_inside(&item) { 1 } else { MOST_READERS };
            let readers = results.iter().flat_map(|value| value.users().into_iter().filter(is_wanted).take(most));
            waiting.extend(readers.filter(|next| next.id() != start.id()).map(|next| (next, Way::Down)));
        }
    }
}

impl Snapshot<'_> {
    /// At most `limit` items around `focus`. `diagnostics` are those of the analysis.
    pub fn picture(self, focus: Focus, drawn: Drawn, limit: usize, diagnostics: &[Diagnostic]) -> Option<Picture> {
        let (view, start) = match focus {
            Focus::Start => self.views().next().map(|view| (view, None))?,
            Focus::Offset(offset) => {
                self.view_at(offset).map(|view| (item_at(&view, offset), view)).map(|(it, view)| (view, it))?
            }
            Focus::Value(name) => self.views().find_map(|view| {
                let definer = view.scopes().iter().find_map(|scope| scope.value(name)?.definer())?;
                Some((view, Some(definer)))
            })?,
        };
        let first_scope = || view.inference.roots().find(|root| !root.graph().nodes.is_empty());
        let scope =
            start.as_ref().map(|item| item.scope().clone()).or_else(first_scope).unwrap_or(view.inference.main());
        let graph = scope.graph();
        let faults = Faults::of(&view, diagnostics);
        let flow = Flow::new(drawn, &faults);

        let mut chosen = Chosen::default();
        let mut fault = start.as_ref().and_then(|start| faults.concerning(start.id()));
        for item in start.iter().cloned().chain(fault.iter().flat_map(|fault| trail(&view, fault))) {
            chosen.add(&item, limit);
        }
        let whole = whole_graph(&scope, &flow, limit);
        for item in whole.iter().flatten().filter(|_| !matches!(focus, Focus::Value(_))) {
            chosen.add(item, limit);
        }
        if let Some(from) =
            start.clone().or_else(|| scope.nodes().find(|item| !item.is("Constant") && !flow.is_inside(item)))
        {
            chosen.spread(&from, limit, &flow);
        }
        fault = fault.or_else(|| faults.worst(|id| chosen.ids.contains(&id)));
        for item in fault.iter().flat_map(|fault| trail(&view, fault)).filter(|item| flow.is_inside(item)) {
            chosen.add(&item, limit.saturating_mul(2));
        }

        let on_trail: FxHashSet<_> = fault.iter().flat_map(|fault| trail(&view, fault)).map(|item| item.id()).collect();
        let mut picture = draw(&view, &chosen, &on_trail, &flow);
        for vertex in &mut picture.0 {
            vertex.is_focus = start.as_ref().is_some_and(|start| start.id().0 == vertex.id);
            vertex.severity = faults.by_item.get(&ItemId(vertex.id)).map(|worst| worst.severity);
        }
        let (nodes, edges) = picture;
        Some(Picture {
            name: excerpt(&graph.name, LONGEST_LABEL),
            total: crate::show::node_count(graph),
            path: Vec::new(),
            is_cut: whole.is_none() || nodes.iter().any(|vertex| vertex.hidden > 0),
            nodes,
            edges,
            fault: fault.map(|(id, diagnostic)| (id.0, diagnostic.clone())),
        })
    }
}

/// The results of `item` that others read from it. Of a name that is defined many times, only the first counts.
fn own_results<'a>(item: &ItemView<'a>) -> Vec<ValueView<'a>> {
    let mut results = item.outputs();
    results.retain(|value| value.definer().is_some_and(|definer| definer.id() == item.id()));
    results
}

/// The item at `offset`, else the node that starts on its line, else the last node above.
fn item_at<'a>(view: &View<'a>, offset: usize) -> Option<ItemView<'a>> {
    let blanks = view.text().get_bytes_at(offset)?.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let offset = offset + blanks;
    let exact = view.source.place_at(offset).and_then(|place| faults::drawn(view, place.item));
    exact.or_else(|| {
        let level = Nesting::at(view.source, offset).levels.pop()?;
        view.item(level.node().or(level.graph.nodes.get(0))?.id)
    })
}

/// All that is drawn of a graph, if that is no more than `limit` items.
fn whole_graph<'a>(scope: &ScopeView<'a>, flow: &Flow, limit: usize) -> Option<Vec<ItemView<'a>>> {
    let graph = Some(scope.graph()).filter(|graph| graph.nodes.len() <= limit.saturating_mul(MOST_ITEMS_PER_VERTEX))?;
    let initializers = graph.locals.iter().filter(|decl| decl.data.is_some());
    let declared = graph.inputs.iter().chain(initializers).chain(graph.outputs.iter());
    let all = declared.filter_map(|decl| scope.item(decl.id)).chain(scope.nodes());
    let items: Vec<_> =
        all.filter(|item| !is_an_argument(item) && !flow.is_inside(item)).take(limit.saturating_add(1)).collect();
    (items.len() <= limit).then_some(items)
}

fn draw(view: &View<'_>, chosen: &Chosen<'_>, on_trail: &FxHashSet<ItemId>, flow: &Flow) -> (Vec<Vertex>, Vec<Edge>) {
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    let is_drawn = |item: &ItemView<'_>| chosen.ids.contains(&item.id());
    let is_left_out = |item: &ItemView<'_>| !is_drawn(item) && !is_an_argument(item) && !flow.is_inside(item);
    for item in &chosen.items {
        let (id, mut hidden, mut seen) = (item.id(), 0, FxHashSet::default());
        for value in item.reads().iter().filter(|value| seen.insert(value.name())) {
            let Some(maker) = value.definer() else { continue };
            hidden += usize::from(is_left_out(&maker));
            if is_drawn(&maker) {
                let is_on_trail = on_trail.contains(&id) && on_trail.contains(&maker.id());
                edges.push(Edge { is_on_trail, ..edge(view, value, maker.id().0, id.0) });
            }
        }
        hidden += own_results(item).iter().flat_map(ValueView::users).filter(is_left_out).count();
        let vertex = vertex(view, item, flow, &is_drawn);
        nodes.push(Vertex { is_on_trail: on_trail.contains(&id), hidden, ..vertex });
    }
    nodes.sort_by_key(|vertex| (vertex.range.start, vertex.id));
    let rank: FxHashMap<_, _> = nodes.iter().enumerate().map(|(rank, vertex)| (vertex.id, rank)).collect();
    edges.sort_by_key(|edge| rank.get(&edge.to).copied());
    (nodes, edges)
}
