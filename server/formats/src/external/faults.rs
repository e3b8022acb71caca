//! Reports on external data that is absent, out of reach, too short or changed.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tensorlint_graph::code;
use tensorlint_graph::{AttrValue, Decl, Graph, List, Literal, Model, Name, Node, Part, Place, Unavailable};

use super::{External, Reference, folder};
use crate::Severity;
use crate::mapped::{Mapped, Stamp};

/// A place, a diagnostic code, a severity and a message.
pub type ExternalFault = (Place, tensorlint_graph::Code, Severity, String);

/// How many bytes one check hashes. Weights beyond that are still verified whenever they are read.
const HASHED_BYTES: usize = 256 << 20;
/// Up to this many files are looked at on every call; more only once in [`WATCH_INTERVAL`].
const ALWAYS_WATCHED: usize = 8;
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

/// One `missing-external-data` warning for each absent file, and one `invalid-external-data` error for each faulty
/// reference, or for the first of those that share a faulty file.
pub fn faults(model: &Model) -> Vec<ExternalFault> {
    Checker::default().faults(model).to_vec()
}

/// [`faults`] for one version of a model after another, at the cost of the edit unless it touched external data.
#[derive(Clone, Default)]
pub struct Checker {
    model: Model,
    findings: Arc<[ExternalFault]>,
    watched: Arc<[(PathBuf, Option<Stamp>)]>,
    watched_at: Option<Instant>,
}

impl Checker {
    /// The findings for `model`.
    pub fn faults(&mut self, model: &Model) -> &[ExternalFault] {
        if model_differs(&self.model, model) || self.files_changed() {
            self.check(model);
        }
        self.model = model.clone();
        &self.findings
    }

    fn files_changed(&mut self) -> bool {
        if self.watched.len() > ALWAYS_WATCHED && self.watched_at.is_some_and(|at| at.elapsed() < WATCH_INTERVAL) {
            return false;
        }
        self.watched_at = Some(Instant::now());
        self.watched.iter().any(|(path, stamp)| Stamp::of(path).ok() != *stamp)
    }

    fn check(&mut self, model: &Model) {
        let (mut findings, mut watched, mut budget) = (Vec::new(), Vec::new(), HASHED_BYTES);
        let all = uses(model);
        let mut files = Vec::new();
        let mut positions = FxHashMap::default();
        for used in &all {
            let payload: &dyn Any = &*used.literal.payload;
            let Some(external) = payload.downcast_ref::<External>() else { continue };
            match (Reference::parse(&external.entries), &external.folder) {
                (Err(reason), _) => findings.push(used.error(&reason, 0)),
                // An editor's view is checked against its model when it is saved.
                (Ok(reference), Some(folder)) if reference.within_model().is_none() => {
                    let position = *positions.entry(reference.location).or_insert_with(|| {
                        files.push((folder, reference.location, Vec::new()));
                        files.len() - 1
                    });
                    files[position].2.push((used, reference));
                }
                _ => {}
            }
        }
        for (folder, location, users) in files {
            let found = folder::find(folder, location);
            if !matches!(found, Err(Unavailable::Invalid(_))) {
                let path = folder.join(location);
                watched.push((path.clone(), Stamp::of(&path).ok()));
            }
            findings.extend(check_file(found, &users, &mut budget));
        }
        (self.findings, self.watched) = (findings.into(), watched.into());
    }
}

fn check_file(
    found: Result<PathBuf, Unavailable>,
    users: &[(&Use<'_>, Reference<'_>)],
    budget: &mut usize,
) -> Option<ExternalFault> {
    let (first, reference) = users.first()?;
    let unreadable = |error| {
        Unavailable::Absent(format!("{} cannot be read ({error})", Name::new(reference.location).quoted_whole()))
    };
    let (length, path) = match found.and_then(|path| Ok((Mapped::open_part(&path, 0..0).map_err(unreadable)?, path))) {
        Ok((file, path)) => (file.stamp.length, path),
        Err(Unavailable::Invalid(reason)) => return Some(first.error(&reason, users.len() - 1)),
        Err(Unavailable::Absent(reason)) => {
            let tensors = if users.len() == 1 { first.name().quoted() } else { format!("{} tensors", users.len()) };
            let message = format!("the weights file {reason}, so the values of {tensors} are unknown");
            return Some((first.place, code::MISSING_EXTERNAL_DATA, Severity::Warning, message));
        }
    };
    let mut faults = users.iter().filter_map(|(used, reference)| {
        let checked = reference.range(used.literal.dtype, &used.literal.shape, length).and_then(|range| {
            let Some(left) = budget.checked_sub(range.len()) else { return Ok(()) };
            reference.verify(|| {
                *budget = left;
                Mapped::open_part(&path, range).map(|part| part.digest(&part.bytes)).unwrap_or_default()
            })
        });
        Some((used, checked.err()?))
    });
    let (used, reason) = faults.next()?;
    Some(used.error(&reason, faults.count()))
}

/// A tensor in a model.
pub(crate) struct Use<'a> {
    pub place: Place,
    owner: Owner<'a>,
    pub literal: &'a Arc<Literal>,
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    /// An initializer, or a function's attribute.
    Named(Name),
    Node(&'a Node),
}

impl Use<'_> {
    /// The initializer's name, or what its node is called.
    pub fn name(&self) -> Name {
        match self.owner {
            Owner::Named(name) => name,
            Owner::Node(node) => node.label(),
        }
    }

    fn error(&self, reason: &str, others: usize) -> ExternalFault {
        let more = if others == 0 { String::new() } else { format!(" (and {others} more in that file)") };
        let message = format!("the external data of {}{more} cannot be used: {reason}", self.name().quoted());
        (self.place, code::INVALID_EXTERNAL_DATA, Severity::Error, message)
    }
}

/// Every initializer and tensor attribute, at any depth.
pub(crate) fn uses(model: &Model) -> Vec<Use<'_>> {
    let mut found = Vec::new();
    graph_uses(&model.graph, &mut found);
    for function in model.functions.iter() {
        for (index, (name, default)) in function.attributes.iter().enumerate() {
            let place = function.body.id.at(Part::AttributeValue(index));
            default.iter().for_each(|value| value_uses(value, place, Owner::Named(*name), &mut found));
        }
        graph_uses(&function.body, &mut found);
    }
    found
}

fn graph_uses<'a>(graph: &'a Graph, found: &mut Vec<Use<'a>>) {
    graph.inputs.iter().chain(graph.locals.iter()).for_each(|decl| decl_uses(decl, found));
    graph.nodes.iter().for_each(|node| node_uses(node, found));
}

fn decl_uses<'a>(decl: &'a Decl, found: &mut Vec<Use<'a>>) {
    if let Some(literal) = &decl.data {
        found.push(Use { place: decl.id.at(Part::Data), owner: Owner::Named(decl.name), literal });
    }
}

fn node_uses<'a>(node: &'a Node, found: &mut Vec<Use<'a>>) {
    for (index, attribute) in node.attributes.iter().enumerate() {
        value_uses(&attribute.value, node.id.at(Part::AttributeValue(index)), Owner::Node(node), found);
    }
}

fn value_uses<'a>(value: &'a AttrValue, place: Place, owner: Owner<'a>, found: &mut Vec<Use<'a>>) {
    match value {
        AttrValue::Tensor(literal) | AttrValue::SparseTensor(literal) => found.push(Use { place, owner, literal }),
        AttrValue::Graph(graph) => graph_uses(graph, found),
        _ => {}
    }
}

/// Whether the external tensors of two models differ, looking only at the items that they do not share.
fn model_differs(old: &Model, new: &Model) -> bool {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    changed_uses(&old.graph.inputs, &new.graph.inputs, decl_uses, [&mut before, &mut after]);
    changed_uses(&old.graph.locals, &new.graph.locals, decl_uses, [&mut before, &mut after]);
    changed_uses(&old.graph.nodes, &new.graph.nodes, node_uses, [&mut before, &mut after]);
    let functions = old.functions.diff(&new.functions).map(|changed| {
        [(old, changed.old), (new, changed.new)].map(|(model, range)| Model {
            functions: model.functions.range(range).cloned().collect(),
            ..Model::default()
        })
    });
    if let Some([old, new]) = &functions {
        before.extend(uses(old));
        after.extend(uses(new));
    }
    let external = |uses: Vec<Use<'_>>| {
        let external = uses.into_iter().filter(|used| used.literal.payload.external().is_some());
        external.map(|used| (used.place, used.name(), Arc::as_ptr(used.literal))).collect::<Vec<_>>()
    };
    external(before) != external(after)
}

fn changed_uses<'a, T>(
    old: &'a List<T>,
    new: &'a List<T>,
    collect: fn(&'a T, &mut Vec<Use<'a>>),
    [before, after]: [&mut Vec<Use<'a>>; 2],
) {
    if let Some(changed) = old.diff(new) {
        old.range(changed.old).for_each(|item| collect(item, before));
        new.range(changed.new).for_each(|item| collect(item, after));
    }
}
