//! Candidates that come from the model: values and dims.

use rustc_hash::FxHashSet;
use tensorlint_formats::Source;
use tensorlint_graph::{Name, Part};

use super::{Candidate, CandidateKind};
use crate::markup::excerpt;
use crate::snapshot::View;
use crate::structure::{Level, Nesting};
use crate::subject::declared_dims;

const MOST_VALUES: usize = 200;
/// How many nodes back, and how many declarations, are searched for a name.
const MOST_SEARCHED: usize = 20_000;
/// How many of the nearest results come before a graph's inputs and initializers.
const NEAREST: usize = 100;

/// The values whose names hold `typed`, the nearest first, and whether any were left out.
///
/// For an operand they are those defined above it; for a declaration, all that its graph makes.
pub(super) fn in_scope(
    view: &View<'_>,
    nesting: &Nesting<'_>,
    typed: &str,
    is_declared: bool,
) -> (Vec<Candidate>, bool) {
    let holds = |name: &Name| {
        typed.is_empty() || name.as_bytes().windows(typed.len()).any(|part| part.eq_ignore_ascii_case(typed.as_bytes()))
    };
    let mut seen = FxHashSet::from_iter([Name::EMPTY]);
    let mut candidates = Vec::new();
    for (depth, &Level { graph, started }) in nesting.levels.iter().rev().enumerate() {
        // The last node that has started is the one being typed, or the one that holds the subgraph.
        let end = if is_declared && depth == 0 { graph.nodes.len() } else { started.saturating_sub(1) };
        let results = |back: std::ops::Range<usize>| {
            let nodes = (end.saturating_sub(back.end)..end.saturating_sub(back.start)).rev();
            nodes.filter_map(|index| graph.nodes.get(index)).flat_map(|node| node.outputs.iter().copied())
        };
        let initializers = graph.locals.iter().take(MOST_SEARCHED).filter(|decl| decl.data.is_some());
        let declared = graph.inputs.iter().chain(initializers).map(|decl| decl.name);
        let names = results(0..NEAREST).chain(declared).chain(results(NEAREST..MOST_SEARCHED));
        let scope = view.scope(graph.id).unwrap_or_else(|| view.inference.main());
        for name in names.filter(|name| holds(name) && seen.insert(*name)) {
            if candidates.len() == MOST_VALUES {
                return (candidates, true);
            }
            let detail = scope.value(name).map(|value| excerpt(&view.shown(&value.fact().ty).to_string(), 100));
            candidates.push(Candidate { detail, ..Candidate::named(CandidateKind::Value, &name) });
        }
    }
    (candidates, !typed.is_empty())
}

/// The dims that the inputs and outputs of the graphs around the cursor name, but for the one being typed.
pub(super) fn dims(source: &dyn Source, nesting: &Nesting<'_>, offset: usize) -> Vec<Candidate> {
    let typed = source.place_at(offset);
    let decls = nesting.levels.iter().flat_map(|level| level.graph.inputs.iter().chain(level.graph.outputs.iter()));
    let dims = decls.flat_map(|decl| {
        let dims = declared_dims(decl).iter().enumerate();
        dims.filter(move |&(axis, _)| Some(decl.id.at(Part::Dim(axis))) != typed).filter_map(|(_, dim)| dim.name())
    });
    let mut seen = FxHashSet::default();
    dims.filter(|name| seen.insert(*name))
        .take(MOST_VALUES)
        .map(|name| Candidate::named(CandidateKind::Dim, name))
        .collect()
}
