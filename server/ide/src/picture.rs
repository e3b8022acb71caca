//! The graph around one item, as nodes and edges to draw, with a fault's trail marked.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{Diagnostic, ItemView, ValueView};
use tensorlint_formats::Severity;
use tensorlint_graph::{ItemId, Name, Part, Role};

use crate::markup::excerpt;
use crate::snapshot::{View, touches};
use crate::structure::Nesting;
use crate::{Snapshot, show};

/// The most readers of one value that are drawn in a neighbourhood. A mask may feed every layer.
const MOST_READERS: usize = 6;
const LONGEST_LABEL: usize = 200;

/// What to draw around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    /// The start of the first model, of which all is drawn if the limit allows.
    Start,
    Offset(usize),
    /// The first value of this name, in any graph.
    Value(Name),
}

/// What a [`Vertex`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VertexKind {
    Node,
    Constant,
    Input,
    Initializer,
    Output,
}

impl VertexKind {
    /// Its name in the protocol.
    pub fn name(self) -> &'static str {
        ["node", "constant", "input", "initializer", "output"][self as usize]
    }
}

/// A node or declaration in a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vertex {
    pub id: u32,
    pub kind: VertexKind,
    /// A node's operator, or a declaration's name.
    pub title: String,
    /// A node's label or first result, or a declaration's name.
    pub name: String,
    /// Its result, if that is known and small.
    pub value: Option<String>,
    pub range: Range<usize>,
    /// That of its worst diagnostic.
    pub severity: Option<Severity>,
    pub is_focus: bool,
    pub is_on_trail: bool,
    /// How many of its neighbours are left out.
    pub hidden: usize,
}

/// A value on its way from one vertex to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub name: String,
    pub ty: String,
    pub is_on_trail: bool,
}

/// A graph, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// The name of the graph that holds the focus, and how many nodes it has.
    pub name: String,
    pub total: usize,
    /// Whether anything is left out.
    pub is_cut: bool,
    /// In the order of the file.
    pub nodes: Vec<Vertex>,
    pub edges: Vec<Edge>,
    /// The diagnostic whose trail is marked, and the vertex that it is on.
    pub fault: Option<(u32, Diagnostic)>,
}

/// The items of a picture, each once.
#[derive(Default)]
struct Chosen<'a> {
    items: Vec<ItemView<'a>>,
    ids: FxHashSet<ItemId>,
}

impl<'a> Chosen<'a> {
    fn add(&mut self, item: &ItemView<'a>, limit: usize) {
        // An argument that is written where it is used is part of its node.
        let is_literal = item.decl().is_some_and(|(role, decl)| role == Role::Local && decl.name.is_inline());
        let is_added = !is_literal && self.items.len() < limit && self.ids.insert(item.id());
        self.items.extend(is_added.then(|| item.clone()));
    }

    /// Adds the items nearest to `start`, until there are `limit`: first what it depends on, and what depends on it
    /// with the other operands of that. A mask that feeds every layer would otherwise bring them all in.
    fn spread(&mut self, start: &ItemView<'a>, limit: usize) {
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
            let makers = item.reads().into_iter().filter_map(|value| value.definer());
            let onward = if way == Way::Up { Way::Up } else { Way::Aside };
            waiting.extend(makers.filter(|next| next.id() != start.id()).map(|next| (next, onward)));
            let results = if way == Way::Down { own_results(&item) } else { Vec::new() };
            let readers = results.iter().flat_map(|value| value.users().into_iter().take(MOST_READERS));
            waiting.extend(readers.filter(|next| next.id() != start.id()).map(|next| (next, Way::Down)));
        }
    }
}

impl Snapshot<'_> {
    /// At most `limit` items around `focus`. `diagnostics` are those of the analysis.
    pub fn picture(self, focus: Focus, limit: usize, diagnostics: &[Diagnostic]) -> Option<Picture> {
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

        let mut chosen = Chosen::default();
        let mut fault = start.as_ref().and_then(|start| faults.concerning(start.id()));
        for item in start.iter().cloned().chain(fault.iter().flat_map(|fault| trail(&view, fault))) {
            chosen.add(&item, limit);
        }
        let initializers = graph.locals.iter().filter(|decl| decl.data.is_some() && !decl.name.is_inline());
        let declared = graph.inputs.iter().chain(initializers).chain(graph.outputs.iter());
        let fits = graph.nodes.len() <= limit && graph.nodes.len() + declared.clone().count() <= limit;
        if fits && !matches!(focus, Focus::Value(_)) {
            let all = declared.filter_map(|decl| scope.item(decl.id)).chain(scope.nodes());
            all.for_each(|item| chosen.add(&item, limit));
        }
        if let Some(from) = start.clone().or_else(|| scope.nodes().find(|item| kind(item) == VertexKind::Node)) {
            chosen.spread(&from, limit);
        }
        fault = fault.or_else(|| faults.worst(|id| chosen.ids.contains(&id)));

        let on_trail: FxHashSet<_> = fault.iter().flat_map(|fault| trail(&view, fault)).map(|item| item.id()).collect();
        let mut picture = draw(&view, &chosen, &on_trail);
        for vertex in &mut picture.0 {
            vertex.is_focus = start.as_ref().is_some_and(|start| start.id().0 == vertex.id);
            vertex.severity = faults.by_item.get(&ItemId(vertex.id)).map(|worst| worst.severity);
        }
        let (nodes, edges) = picture;
        Some(Picture {
            name: excerpt(&graph.name, LONGEST_LABEL),
            total: graph.nodes.len(),
            is_cut: !fits || nodes.iter().any(|vertex| vertex.hidden > 0),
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

fn kind(item: &ItemView<'_>) -> VertexKind {
    match item.decl() {
        Some((Role::Input, _)) => VertexKind::Input,
        Some((Role::Output, _)) => VertexKind::Output,
        Some((Role::Local, _)) => VertexKind::Initializer,
        None if item.is("Constant") => VertexKind::Constant,
        None => VertexKind::Node,
    }
}

/// The item that is drawn for the one `id`: a value info stands for what defines its value.
fn drawn<'a>(view: &View<'a>, id: ItemId) -> Option<ItemView<'a>> {
    let item = view.item(id)?;
    match item.decl() {
        Some((Role::Local, decl)) if decl.data.is_none() => item.scope().value(decl.name)?.definer(),
        _ => Some(item),
    }
}

/// The item at `offset`, else the node that starts on its line, else the last node above.
fn item_at<'a>(view: &View<'a>, offset: usize) -> Option<ItemView<'a>> {
    let blanks = view.text().get_bytes_at(offset)?.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let offset = offset + blanks;
    let exact = view.source.place_at(offset).and_then(|place| drawn(view, place.item));
    exact.or_else(|| {
        let level = Nesting::at(view.source, offset).levels.pop()?;
        view.item(level.node().or(level.graph.nodes.get(0))?.id)
    })
}

/// A diagnostic and the item that it is on.
type Fault<'d> = (ItemId, &'d Diagnostic);

struct Faults<'v, 'd> {
    view: &'v View<'v>,
    /// The worst first.
    all: Vec<Fault<'d>>,
    by_item: FxHashMap<ItemId, &'d Diagnostic>,
}

impl<'v, 'd> Faults<'v, 'd> {
    fn of(view: &'v View<'v>, diagnostics: &'d [Diagnostic]) -> Faults<'v, 'd> {
        const MOST: usize = 500;
        let mut own: Vec<_> = diagnostics.iter().filter(|diagnostic| diagnostic.source == view.index).collect();
        own.sort_by_key(|diagnostic| diagnostic.severity);
        let placed = |it: &'d Diagnostic| Some((drawn(view, view.source.place_at(it.range.start)?.item)?.id(), it));
        let all: Vec<_> = own.into_iter().take(MOST).filter_map(placed).collect();
        Faults { view, by_item: all.iter().rev().copied().collect(), all }
    }

    /// The worst error or warning on an item that `is_wanted` accepts.
    fn worst(&self, is_wanted: impl Fn(ItemId) -> bool) -> Option<Fault<'d>> {
        self.all.iter().copied().find(|(id, diagnostic)| diagnostic.severity <= Severity::Warning && is_wanted(*id))
    }

    /// The worst on the item `id`, or else the worst whose trail passes through it.
    fn concerning(&self, id: ItemId) -> Option<Fault<'d>> {
        let range = self.view.locate(id, Part::Whole)?;
        let passes = |fault: &Fault<'_>| fault.1.related.iter().any(|step| touches(&range, step.range.start));
        self.worst(|other| other == id).or_else(|| self.all.iter().copied().find(passes))
    }
}

/// The item of a fault, those of its related locations, and those by which a value gets from one to another.
fn trail<'a>(view: &View<'a>, (id, diagnostic): &Fault<'_>) -> Vec<ItemView<'a>> {
    /// How many items upstream are searched for the way to a related location.
    const MOST_SEARCHED: usize = 300;
    let related = diagnostic.related.iter().filter_map(|step| Some(view.source.place_at(step.range.start)?.item));
    let mut items: Vec<_> = [*id].into_iter().chain(related).filter_map(|id| drawn(view, id)).collect();
    let ends: FxHashSet<_> = items.iter().map(ItemView::id).collect();
    // Each item found, with the index of the one that it was reached from.
    let mut found: Vec<_> = items.first().map(|item| (item.clone(), 0)).into_iter().collect();
    let (mut seen, mut next) = (FxHashSet::default(), 0);
    while next < found.len().min(MOST_SEARCHED) {
        let makers: Vec<_> = found[next].0.reads().iter().filter_map(ValueView::definer).collect();
        found.extend(makers.into_iter().filter(|maker| seen.insert(maker.id())).map(|maker| (maker, next)));
        next += 1;
    }
    for (_, mut from) in found.iter().filter(|(item, _)| ends.contains(&item.id())).cloned() {
        while from > 0 {
            items.push(found[from].0.clone());
            from = found[from].1;
        }
    }
    items
}

fn draw(view: &View<'_>, chosen: &Chosen<'_>, on_trail: &FxHashSet<ItemId>) -> (Vec<Vertex>, Vec<Edge>) {
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    let is_hidden = |item: &ItemView<'_>| !chosen.ids.contains(&item.id());
    for item in &chosen.items {
        let (id, mut hidden, mut seen) = (item.id(), 0, FxHashSet::default());
        for value in item.reads().iter().filter(|value| seen.insert(value.name())) {
            match value.definer() {
                Some(maker) if maker.node().is_none() && value.name().is_inline() => {}
                Some(maker) if is_hidden(&maker) => hidden += 1,
                Some(maker) => edges.push(Edge {
                    from: maker.id().0,
                    to: id.0,
                    name: excerpt(value.name().shown(), LONGEST_LABEL),
                    ty: excerpt(&view.type_name(&value.fact().ty), LONGEST_LABEL),
                    is_on_trail: on_trail.contains(&id) && on_trail.contains(&maker.id()),
                }),
                None => {}
            }
        }
        hidden += own_results(item).iter().flat_map(ValueView::users).filter(is_hidden).count();
        let name = item.node().map(|node| node.label()).or(item.decl().map(|(_, decl)| decl.name)).unwrap_or_default();
        let name = excerpt(name.shown(), LONGEST_LABEL);
        nodes.push(Vertex {
            id: id.0,
            kind: kind(item),
            title: item.node().map_or_else(|| name.clone(), |node| show::operator(node)),
            name,
            value: item.output(0).and_then(|value| show::few_elements(value.fact())),
            range: view.locate(id, if item.node().is_some() { Part::Op } else { Part::Name }).unwrap_or_default(),
            severity: None,
            is_focus: false,
            is_on_trail: on_trail.contains(&id),
            hidden,
        });
    }
    nodes.sort_by_key(|vertex| (vertex.range.start, vertex.id));
    let rank: FxHashMap<_, _> = nodes.iter().enumerate().map(|(rank, vertex)| (vertex.id, rank)).collect();
    edges.sort_by_key(|edge| rank.get(&edge.to).copied());
    (nodes, edges)
}
