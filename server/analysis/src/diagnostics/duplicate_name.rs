//! Two values, node labels or functions share a name.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Edit, Model, Name, Node, Part};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemFault, ItemView, ScopeView};

pub const CODE: Code = Code::new("duplicate-name");

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check_values),
    check_graph: Some(check_graph),
    ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r"A name is defined twice.

Each value has one definition, and a subgraph's nodes may not reuse a name from a graph around them. The unsafe fix
renames one definition, taking each reader to mean the latest before it. The code also covers a function that is defined
twice, or that lists an output or attribute twice, and two nodes with one label, which ONNX Runtime refuses unless one is a
Constant. Labels are compared in graphs of up to 20,000 nodes.

```bad
g (float[N] X) => (float[N] Y) {
  h = Relu (X)
  h = Neg (h)
  Y = Abs (h)
}
```
```good
g (float[N] X) => (float[N] Y) {
  h = Relu (X)
  h_2 = Neg (h)
  Y = Abs (h_2)
}
```
";

/// The most nodes of a graph whose labels are compared, since that is done afresh at every keystroke.
const MOST_LABELS: usize = 20_000;

fn check_values<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    for fault in item.faults() {
        if let ItemFault::Duplicate(name) = *fault
            && item.scope().call().is_none()
            && let Some(first) = item.scope().value(name).and_then(|value| value.place())
        {
            let message = format!("{} is defined twice; each value needs a name of its own", name.quoted());
            drafts.push(redefined(item, name, message).note(first, "first defined here"));
        }
    }
}

fn check_graph<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    // A function's nodes are given new labels as it is inlined.
    if checked.is_onnx() && scope.function().is_none() && scope.graph().nodes.len() <= MOST_LABELS {
        drafts.extend(repeated_labels(scope));
    }
    for holder in scope.enclosing_nodes() {
        let (graph, outer) = (scope.graph(), holder.scope().graph());
        // Whichever side is smaller is walked: either may be nearly the whole model.
        let walked = if graph.nodes.len() <= outer.nodes.len() + outer.locals.len() { graph } else { outer };
        let declared = walked.inputs.iter().chain(walked.locals.iter()).map(|decl| decl.name);
        for name in declared.chain(walked.nodes.iter().flat_map(|node| node.outputs.iter().copied())) {
            drafts.extend(shadowing(scope, holder, name));
        }
    }
    if scope.is_main() {
        check_functions(checked.model(), drafts);
    }
}

/// A draft on the second definition of `name`, which the nodes after it are taken to mean.
fn redefined<'a>(item: &ItemView<'a>, name: Name, message: String) -> Draft<'a> {
    let result = item.node().and_then(|node| node.outputs.iter().rposition(|&output| output == name));
    let part = result.map_or(Part::Name, Part::Output);
    let draft = DEFINITION.on(item, part, message);
    let item = item.clone();
    draft.when_shown(move |draft| draft.fixes.extend(rename(&item, part, name)))
}

fn rename(item: &ItemView<'_>, part: Part, name: Name) -> Option<Fix> {
    let value = item.scope().value(name)?;
    let (users, definers) = (value.users(), value.definers());
    let next = definers.iter().map(ItemView::order).find(|&order| order > item.order());
    // The model's outputs keep their names, so there it is the earlier definition that gives way.
    let gives_the_output = next.is_none() && item.scope().is_main() && users.iter().any(|user| user.decl().is_some());
    let (renamed, place, end) = if gives_the_output {
        (definers.first().filter(|first| first.node().is_some())?, value.place()?, item.order())
    } else {
        (item, item.id().at(part), next.unwrap_or(u64::MAX))
    };
    let mut plan = Plan::default();
    let fresh = plan.fresh(item.scope(), &name);
    plan.push(Edit::Rename(place, fresh));
    for user in &users {
        if renamed.node().is_some() && user.order() > renamed.order() && user.order() <= end {
            plan.rewire(user, name, fresh)?;
        }
    }
    let which = if gives_the_output { "the first" } else { "this" };
    Some(Fix::new_unsafe(format!("Rename {which} {} to {}", name.quoted(), fresh.quoted()), plan.finish()))
}

/// Two nodes of one graph with the same label, which onnx's checker lets pass and ONNX Runtime does not.
fn repeated_labels<'a>(scope: &ScopeView<'a>) -> Option<Draft<'a>> {
    let nodes = &scope.graph().nodes;
    let mut firsts = FxHashMap::default();
    firsts.reserve(nodes.len());
    let mut repeats = Vec::new();
    // ONNX Runtime turns each Constant into an initializer before it compares labels.
    for node in nodes.iter().filter(|node| !node.name.is_empty() && !node.broken && !node.is("Constant")) {
        if *firsts.entry(&node.name).or_insert(node.id) != node.id {
            repeats.push(node);
        }
    }
    let node = *repeats.first()?;
    let message = format!("two nodes have the label {}, so ONNX Runtime refuses the model", node.label().quoted());
    let draft = DEFINITION
        .on(&scope.item(node.id)?, Part::Name, message)
        .note(firsts[&node.name].at(Part::Name), "first used here");
    let taken = || nodes.iter().map(|node| Name::new(&node.name)).collect();
    Some(draft.when_shown(move |draft| draft.fixes.push(relabel(&repeats, taken()))))
}

fn relabel(repeats: &[&Arc<Node>], mut taken: FxHashSet<Name>) -> Fix {
    let mut edits = Vec::new();
    let mut number = 1;
    for node in repeats {
        let mut label = node.label();
        while !taken.insert(label) {
            number += 1;
            label = Name::new(&format!("{}_{number}", node.name));
        }
        edits.push(Edit::Rename(node.id.at(Part::Name), label));
    }
    Fix::new_safe("Give each node a label of its own", edits)
}

/// A node of `scope` that defines `name` again, after the graph of `holder` has.
fn shadowing<'a>(scope: &ScopeView<'a>, holder: &ItemView<'a>, name: Name) -> Option<Draft<'a>> {
    let outer = holder.scope().own_value(name)?;
    let inner = scope.own_value(name)?.definer()?;
    if outer.definer()?.order() >= holder.order() || inner.node()?.broken {
        return None;
    }
    let message =
        format!("{} is already defined in an enclosing graph, and a subgraph may not reuse it", name.quoted());
    Some(redefined(&inner, name, message).note(outer.place()?, "first defined here"))
}

fn check_functions(model: &Model, drafts: &mut Vec<Draft<'_>>) {
    let mut firsts = FxHashMap::default();
    for function in model.functions.iter() {
        let (id, name) = (function.body.id, function.body.name);
        let first = *firsts.entry([function.domain, name, function.overload].map(Name::address)).or_insert(id);
        if first != id {
            let message = format!("the function {} is defined twice in its domain", name.quoted());
            drafts.push(DEFINITION.at(id.at(Part::Name), message).note(first.at(Part::Name), "first defined here"));
        }
        let mut outputs = FxHashSet::default();
        if let Some(decl) = function.body.outputs.iter().find(|decl| !outputs.insert(decl.name.address())) {
            drafts.push(
                DEFINITION.at(decl.id.at(Part::Name), format!("{} is listed twice as an output", decl.name.quoted())),
            );
        }
        let mut attributes = FxHashSet::default();
        if let Some(index) = function.attributes.iter().position(|(name, _)| !attributes.insert(*name)) {
            let message = format!("the attribute {} is declared twice", function.attributes[index].0.quoted());
            drafts.push(DEFINITION.at(id.at(Part::Attribute(index)), message));
        }
    }
}
