//! A model by its modules: one level of them, with repeated layers drawn once.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_analysis::{Diagnostic, ItemView, Tracer, ValueView};
use tensorlint_graph::{DType, ItemId, Part};

use super::boxes::vertex;
use super::faults::Faults;
use super::flow::{Flow, is_an_argument};
use super::wiring::Wiring;
use super::{Drawn, LONGEST_LABEL, Picture, Vertex, VertexKind};
use crate::markup::excerpt;
use crate::snapshot::View;
use crate::{Snapshot, show};

/// A module with no more nodes than this, such as a Linear, is drawn as those nodes.
const MOST_UNWRAPPED: usize = 2;
/// In a path, `layer.*` stands for a run of repeated layers.
const ANY_NUMBER: char = '*';

/// A node of the flow of data.
struct Placed<'a> {
    item: ItemView<'a>,
    /// The name and the class of each module around it.
    modules: Vec<(String, String)>,
}

/// What becomes one vertex: positions among the placed nodes.
struct Group {
    /// None for a lone node, and several for repeated layers.
    modules: Vec<(String, String)>,
    nodes: Vec<usize>,
}

impl Snapshot<'_> {
    /// The inside of the module at `path`, of the model at `offset`. An empty path is the whole model.
    pub fn overview(
        self,
        offset: Option<usize>,
        path: &[String],
        limit: usize,
        diagnostics: &[Diagnostic],
    ) -> Option<Picture> {
        let view = offset.and_then(|offset| self.view_at(offset)).or_else(|| self.views().next())?;
        let faults = Faults::of(&view, diagnostics);
        let flow = Flow::new(Drawn::FlowOfData, &faults);
        let mut nodes = placed_nodes(&view, &flow);
        let mut path = path.to_vec();
        let depth = narrow(&mut nodes, &mut path);
        let mut groups = groups_of(&nodes, depth);
        if !path.last().is_some_and(|last| last.ends_with(ANY_NUMBER)) {
            let joined = with_repeats_joined(&view, &nodes, groups_of(&nodes, depth));
            // One box alone would only cost a click.
            groups = if joined.len() > 1 { joined } else { groups };
        }
        let is_cut = groups.len() > limit;
        groups.truncate(limit);

        let mut vertices = Vec::new();
        for (id, group) in (0..).zip(&groups) {
            let items: Vec<&ItemView<'_>> = group.nodes.iter().map(|&node| &nodes[node].item).collect();
            let drawn = match &group.modules[..] {
                [] => vertex(&view, items[0], &flow, &|_| false),
                modules => {
                    let mut drawn = module_vertex(&view, modules, &items, &path, &faults);
                    drawn.details.splice(0..0, repeats_in(&nodes, group, depth).filter(|_| modules.len() == 1));
                    drawn
                }
            };
            let severity = items.iter().filter_map(|item| Some(faults.by_item.get(&item.id())?.severity)).min();
            vertices.push(Vertex { id, severity, ..drawn });
        }
        let members = (0..).zip(&groups).flat_map(|(id, group)| group.nodes.iter().map(move |&node| (node, id)));
        let members: Vec<(&ItemView<'_>, u32)> = members.map(|(node, id)| (&nodes[node].item, id)).collect();
        let mut wiring = Wiring {
            view: &view,
            flow: &flow,
            faults: &faults,
            vertices,
            edges: Vec::new(),
            ends: FxHashMap::default(),
        };
        let vertex_of: FxHashMap<ItemId, u32> = members.iter().map(|(item, id)| (item.id(), *id)).collect();
        wiring.connect(&members, &vertex_of, limit);
        let fault = faults.worst(|id| vertex_of.contains_key(&id)).map(|(id, it)| (vertex_of[&id], it.clone()));
        let graph = view.inference.main().graph();
        let name = excerpt(&graph.name, LONGEST_LABEL);
        Some(Picture {
            name,
            total: show::node_count(graph),
            is_cut,
            path,
            nodes: wiring.vertices,
            edges: wiring.edges,
            fault,
        })
    }
}

fn placed_nodes<'a>(view: &View<'a>, flow: &Flow) -> Vec<Placed<'a>> {
    let origins = view.snapshot.document.origins();
    let tracer = Tracer { origins: &origins, source: view.source, inference: view.inference };
    let items = view.inference.main().nodes().filter(|item| !flow.is_inside(item) && !is_an_argument(item));
    let (items, known): (Vec<_>, Vec<_>) = items.map(|item| (item.clone(), tracer.modules(&item))).unzip();
    // A node that says nothing is in the modules that those before and after it are both in.
    let (mut next, mut after) = (None, Vec::new());
    for modules in known.iter().rev() {
        next = modules.as_ref().or(next);
        after.push(next);
    }
    let (mut placed, mut before) = (Vec::new(), None);
    for ((item, own), after) in items.into_iter().zip(&known).zip(after.into_iter().rev()) {
        before = own.as_ref().or(before);
        let both = before.into_iter().flatten().zip(after.into_iter().flatten());
        placed.push(Placed { item, modules: both.take_while(|(a, b)| a == b).map(|(a, _)| a.clone()).collect() });
    }
    placed
}

/// `layer.` of `layer.11`. `None` if it has no number.
fn stem(name: &str) -> Option<&str> {
    Some(name.trim_end_matches(|letter: char| letter.is_ascii_digit())).filter(|stem| stem.len() < name.len())
}

/// Keeps the nodes under `path`, and extends that while they are all in one module. Gives how many modules deep it is.
fn narrow(nodes: &mut Vec<Placed<'_>>, path: &mut Vec<String>) -> usize {
    let mut depth = 0;
    for step in path.iter() {
        let run = step.strip_suffix(ANY_NUMBER);
        nodes.retain(|node| {
            node.modules.get(depth).is_some_and(|(name, _)| name == step || (run.is_some() && stem(name) == run))
        });
        depth += usize::from(run.is_none());
    }
    while let Some((name, _)) = nodes.first().and_then(|first| first.modules.get(depth))
        && nodes.iter().all(|node| node.modules.get(depth).is_some_and(|(other, _)| other == name))
    {
        path.push(name.clone());
        depth += 1;
    }
    depth
}

fn groups_of(nodes: &[Placed<'_>], depth: usize) -> Vec<Group> {
    let mut sizes = FxHashMap::<&str, usize>::default();
    for (name, _) in nodes.iter().filter_map(|node| node.modules.get(depth)) {
        *sizes.entry(name).or_default() += 1;
    }
    let (mut groups, mut positions) = (Vec::<Group>::new(), FxHashMap::default());
    for (index, node) in nodes.iter().enumerate() {
        let Some(module) = node.modules.get(depth).filter(|(name, _)| sizes[name.as_str()] > MOST_UNWRAPPED) else {
            groups.push(Group { modules: Vec::new(), nodes: vec![index] });
            continue;
        };
        let position = *positions.entry(&module.0).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.nodes.push(index),
            None => groups.push(Group { modules: vec![module.clone()], nodes: vec![index] }),
        }
    }
    groups
}

/// Joins modules that follow each other, differ only in their number, and give the same type.
fn with_repeats_joined(view: &View<'_>, nodes: &[Placed<'_>], groups: Vec<Group>) -> Vec<Group> {
    let likeness = |group: &Group| {
        let ((name, class), last) = (group.modules.first()?, nodes[*group.nodes.last()?].item.output(0)?);
        Some((stem(name)?.to_owned(), class.clone(), view.type_name(&last.fact().ty)))
    };
    let mut joined: Vec<Group> = Vec::new();
    for group in groups {
        match joined.last_mut().filter(|last| likeness(last).is_some() && likeness(last) == likeness(&group)) {
            Some(last) => {
                last.modules.extend(group.modules);
                last.nodes.extend(group.nodes);
            }
            None => joined.push(group),
        }
    }
    joined
}

/// `6 × layer`, if a module holds such a run.
fn repeats_in(nodes: &[Placed<'_>], group: &Group, depth: usize) -> Option<String> {
    let inner = group.nodes.iter().filter_map(|&node| nodes[node].modules.get(depth + 1));
    let numbered: BTreeSet<&str> =
        inner.map(|(name, _)| name.as_str()).filter(|name| stem(name).is_some_and(|it| it.ends_with('.'))).collect();
    let first = stem(numbered.first()?)?;
    let count = numbered.iter().filter(|name| stem(name) == Some(first)).count();
    (count > 1).then(|| format!("{count} × {}", excerpt(first.trim_end_matches('.'), LONGEST_LABEL)))
}

fn module_vertex(
    view: &View<'_>,
    modules: &[(String, String)],
    items: &[&ItemView<'_>],
    path: &[String],
    faults: &Faults<'_, '_>,
) -> Vertex {
    let ((first, class), (last, _)) = (&modules[0], &modules[modules.len() - 1]);
    let (title, step) = match stem(first).filter(|_| modules.len() > 1) {
        Some(stem) => (format!("{first}–{} ×{}", &last[stem.len()..], modules.len()), format!("{stem}{ANY_NUMBER}")),
        None => (first.clone(), first.clone()),
    };
    let mut seen = FxHashSet::default();
    let is_a_weight = |value: &ValueView<'_>| {
        let is_a_size = value.dtype() == Some(DType::Int64) || value.fact().count() == Some(1);
        value.fact().is_constant() && !is_a_size
    };
    let weights = items.iter().flat_map(|item| item.reads()).filter(|it| is_a_weight(it) && seen.insert(it.name()));
    let weights: u128 = weights.filter_map(|it| it.fact().count()).map(|count| count as u128).sum();
    let faulty: Vec<_> = items.iter().filter(|item| faults.is_serious(item.id())).collect();
    let counts = [(items.len() as u128, "node"), (weights, "weight"), (faulty.len() as u128, "fault")];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| show::counted(count, noun));
    Vertex {
        details: [excerpt(class, LONGEST_LABEL)].into_iter().filter(|it| !it.is_empty()).chain(counts).collect(),
        opens: Some(path.iter().cloned().chain([step]).collect()),
        range: view.locate(items[0].id(), Part::Op).unwrap_or_default(),
        ..Vertex::new(0, VertexKind::Module, &title)
    }
}
