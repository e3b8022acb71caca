//! The outline: graphs and functions, with their nodes grouped by the module paths in exporters' names.

use std::ops::Range;

use tensorlint_formats::{Document, Source};
use tensorlint_graph::{Decl, Graph, ItemId, List, Node, Part, limits};

use crate::markup::excerpt;
use crate::show;

/// The most entries of one file.
pub(crate) const MOST_ENTRIES: usize = 5000;

/// What an [`Entry`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Graph,
    Function,
    /// A module, or a list of declarations.
    Group,
    /// An input or output.
    Interface,
    Initializer,
    Node,
}

/// One line of the outline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Never blank.
    pub name: String,
    pub detail: String,
    pub kind: EntryKind,
    pub range: Range<usize>,
    /// Where to go; inside `range`.
    pub selection: Range<usize>,
    pub children: Vec<Entry>,
}

/// A run of nodes whose names share a path, such as `/encoder/layer.0/`.
pub(crate) struct Module<'a> {
    pub name: &'a str,
    /// How many modules are around it.
    pub depth: usize,
    pub nodes: Range<usize>,
}

/// At most `most` of a graph's modules, the outermost by preference, each before those inside it.
/// A node with no path belongs to a module only if nodes of that module come both before and after it.
pub(crate) fn modules(graph: &Graph, most: usize) -> Vec<Module<'_>> {
    let (mut modules, mut open) = (Vec::<Module<'_>>::new(), Vec::<usize>::new());
    for (index, path) in graph.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.module_path()?))) {
        let mut depth = 0;
        for name in path.split('/').filter(|name| !name.is_empty()).take(limits::MODULE_DEPTH) {
            if open.get(depth).is_none_or(|&module| modules[module].name != name) {
                open.truncate(depth);
                open.push(modules.len());
                modules.push(Module { name, depth, nodes: index..index });
            }
            modules[open[depth]].nodes.end = index + 1;
            depth += 1;
        }
        open.truncate(depth);
    }
    for depth in (1..limits::MODULE_DEPTH).rev() {
        if modules.len() > most {
            modules.retain(|module| module.depth < depth);
        }
    }
    modules.truncate(most);
    modules
}

/// From the start of one item to the end of another.
pub(crate) fn span(source: &dyn Source, first: ItemId, last: ItemId) -> Option<Range<usize>> {
    let (first, last) = (source.locate(first.at(Part::Whole))?, source.locate(last.at(Part::Whole))?);
    Some(first.start.min(last.start)..first.end.max(last.end))
}

/// The range of some of a graph's nodes.
pub(crate) fn node_span(source: &dyn Source, graph: &Graph, nodes: &Range<usize>) -> Option<Range<usize>> {
    span(source, graph.nodes.get(nodes.start)?.id, graph.nodes.get(nodes.end.checked_sub(1)?)?.id)
}

/// The range of a list of declarations.
pub(crate) fn decl_span(source: &dyn Source, decls: &List<Decl>) -> Option<Range<usize>> {
    span(source, decls.get(0)?.id, decls.get(decls.len() - 1)?.id)
}

/// The outline of every model in the file.
pub fn outline(document: &Document) -> Vec<Entry> {
    let (mut entries, mut room) = (Vec::new(), MOST_ENTRIES);
    for source in document.sources() {
        let model = source.model();
        let functions = model.functions.iter().take(room / 2);
        let graphs =
            [(&model.graph, EntryKind::Graph)].into_iter().chain(functions.map(|it| (&it.body, EntryKind::Function)));
        let graphs: Vec<_> = graphs.filter(|(graph, _)| graph.id != ItemId::NONE || !graph.nodes.is_empty()).collect();
        let mut builder = Builder { source, room: room.saturating_sub(graphs.len()) };
        entries.extend(graphs.into_iter().filter_map(|(graph, kind)| builder.graph(graph, kind)));
        room = builder.room;
    }
    entries
}

struct Builder<'a> {
    source: &'a dyn Source,
    /// How many more entries may be made.
    room: usize,
}

impl Entry {
    fn new(kind: EntryKind, name: &str, detail: String, range: Range<usize>, children: Vec<Entry>) -> Entry {
        let name = if name.trim().is_empty() { "(unnamed)".into() } else { excerpt(name, 120) };
        Entry { name, detail, kind, selection: range.start..range.start, range, children }
    }

    fn selecting(self, selection: Option<Range<usize>>) -> Entry {
        let is_inside = |it: &Range<usize>| self.range.start <= it.start && it.end <= self.range.end;
        Entry { selection: selection.filter(is_inside).unwrap_or(self.selection), ..self }
    }
}

impl Builder<'_> {
    /// Takes room for `count` entries, if there is that much.
    fn reserve(&mut self, count: usize) -> bool {
        self.room.checked_sub(count).inspect(|&left| self.room = left).is_some()
    }

    fn graph(&mut self, graph: &Graph, kind: EntryKind) -> Option<Entry> {
        let range = match graph.id {
            ItemId::NONE => self.source.extent(),
            id => self.source.locate(id.at(Part::Whole))?,
        };
        let modules = modules(graph, self.room);
        self.room -= modules.len();
        let with_nodes = self.reserve(graph.nodes.len());
        let lists = [("inputs", &graph.inputs), ("outputs", &graph.outputs), ("initializers", &graph.locals)];
        let mut children: Vec<_> =
            lists.into_iter().filter_map(|(title, decls)| self.declarations(title, decls)).collect();
        children.extend(self.nodes(graph, 0..graph.nodes.len(), &mut &modules[..], with_nodes));
        let entry =
            Entry::new(kind, &graph.name, show::counted(show::node_count(graph) as u128, "node"), range, children);
        Some(entry.selecting(self.source.locate(graph.id.at(Part::Name))))
    }

    fn declarations(&mut self, title: &str, decls: &List<Decl>) -> Option<Entry> {
        let listed =
            decls.iter().filter(|decl| !decl.name.is_inline() && (decl.data.is_some() || title != "initializers"));
        let count = Some(listed.clone().count()).filter(|&count| count > 0 && self.reserve(1))?;
        let shown = if self.reserve(count) { count } else { 0 };
        let entry = |decl: &std::sync::Arc<Decl>| {
            let kind = if decl.data.is_some() { EntryKind::Initializer } else { EntryKind::Interface };
            let range = self.source.locate(decl.id.at(Part::Whole))?;
            let entry = Entry::new(
                kind,
                &decl.name,
                excerpt(&self.source.model().dialect.type_name(&decl.ty), 80),
                range,
                Vec::new(),
            );
            Some(entry.selecting(self.source.locate(decl.id.at(Part::Name))))
        };
        let children = listed.take(shown).filter_map(entry).collect();
        Some(Entry::new(EntryKind::Group, title, count.to_string(), decl_span(self.source, decls)?, children))
    }

    /// The entries for the nodes in `range`, taking from `modules` those that lie in it.
    fn nodes(&mut self, graph: &Graph, range: Range<usize>, modules: &mut &[Module], with_nodes: bool) -> Vec<Entry> {
        let (mut entries, mut next) = (Vec::new(), range.start);
        loop {
            let module = modules.first().filter(|module| module.nodes.start < range.end);
            let loose = next..module.map_or(range.end, |module| module.nodes.start);
            if with_nodes {
                entries.extend(
                    graph.nodes.range(loose).filter(|node| !node.is_inline()).filter_map(|node| self.node(node)),
                );
            }
            let Some(module) = module else { return entries };
            *modules = &modules[1..];
            let children = self.nodes(graph, module.nodes.clone(), modules, with_nodes);
            let detail = show::counted(module.nodes.len() as u128, "node");
            let span = node_span(self.source, graph, &module.nodes);
            entries.extend(span.map(|span| Entry::new(EntryKind::Group, module.name, detail, span, children)));
            next = module.nodes.end;
        }
    }

    fn node(&mut self, node: &Node) -> Option<Entry> {
        let mut children = Vec::new();
        for graph in node.subgraphs() {
            children.extend(self.reserve(1).then(|| self.graph(graph, EntryKind::Graph)).flatten());
        }
        let name = node.label().as_str().rsplit('/').next().unwrap_or_default();
        let range = self.source.locate(node.id.at(Part::Whole))?;
        Some(Entry::new(EntryKind::Node, name, show::operator(node), range, children))
    }
}
