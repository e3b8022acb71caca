//! What the graph asks of its dynamic dims, in words.

use tensorlint_dims::{Described, Dim};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, ItemId, Node, Part};

use super::pinned_dim;
use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::{Inference, ItemView, ScopeView};

pub const CODE: Code = Code::new("input-requirement");

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(|site, _, _| has_no_axes(site.node)),
    check_graph: Some(check),
    ..Definition::new(CODE, Severity::Info, Group::Shapes, PAGE)
};

const PAGE: &str = r"The model works only at some sizes of a dynamic dim.

This is no fault, but whoever calls the model must know it. Each requirement is shown at the node that makes it, and
`tensorlint infer` lists them all. That a dim must not be 0 goes without saying. A Squeeze with no axes also drops a dynamic
dim when that is 1, so the model is checked at that size too.

```bad
g (float[N] X) => (float[?,8] Y) <int64[2] target = {-1, 8}> {
  Y = Reshape (X, target)
}
```
```good
g (float[N,8] X) => (float[?,8] Y) <int64[2] target = {-1, 8}> {
  Y = Reshape (X, target)
}
```
";

/// The most that are shown for one model.
const MOST_SHOWN: usize = 8;
/// The most nodes of a graph that is inferred again at other sizes, since that is done at every keystroke.
const MOST_NODES: usize = 5_000;

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    // After a fault, what is asked of a dim most likely follows from that.
    let is_faulty = drafts.iter().any(|draft| draft.severity == Severity::Error || draft.code == pinned_dim::CODE);
    if !scope.is_main() || is_faulty {
        return;
    }
    if checked.model().graph.nodes.len() <= MOST_NODES {
        check_squeezes(checked, scope, drafts);
    }
    let mut worth_saying: Vec<&Described> = checked.inference.solved().described().iter().collect();
    worth_saying.retain(|requirement| !requirement.only_rules_out_zero);
    for of_same_dims in worth_saying.chunk_by(|a, b| a.symbols == b.symbols).take(MOST_SHOWN) {
        let words: Vec<&str> = of_same_dims.iter().map(|requirement| requirement.words.as_str()).collect();
        let mut sources = of_same_dims.iter().rev().filter_map(|it| Some((node_behind(checked, it)?, &it.words)));
        let Some((item, _)) = sources.next() else { continue };
        let mut draft = DEFINITION.on(&item, Part::Op, in_one_sentence(&words));
        for (other, words) in sources.filter(|(other, _)| other.id() != item.id()) {
            draft = draft.note(other.id().at(Part::Op), words);
        }
        drafts.push(draft);
    }
}

/// "H must be at least 28" and "H must be even" become "H must be at least 28, and be even".
fn in_one_sentence(requirements: &[&str]) -> String {
    let mut sentence = requirements[0].to_owned();
    let subject = requirements[0].split_inclusive(" must ").next().unwrap_or_default();
    for words in &requirements[1..] {
        sentence += ", and ";
        sentence += words.strip_prefix(subject).unwrap_or(words);
    }
    sentence
}

fn node_behind<'a>(checked: Checked<'a>, requirement: &Described) -> Option<ItemView<'a>> {
    let (_, id) = checked.inference.conditions().get(requirement.source)?;
    checked.inference.main().item(*id)
}

fn has_no_axes(node: &Node) -> bool {
    node.is("Squeeze") && node.input(1).is_none() && node.attribute("axes").is_none()
}

/// Looks at the first Squeeze that may drop a named dim, and infers the model again with that dim at 1.
fn check_squeezes<'a>(checked: Checked<'a>, main: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let noted = main.noted();
    let Some((item, names)) = noted.iter().find_map(|item| Some((item, dims_at_risk(item)?))) else { return };
    for &name in &names {
        let failure_at = |size: i64| {
            let mut options = checked.inference.options().clone();
            options.dims.extend(names.iter().map(|&other| (other.to_owned(), if other == name { size } else { 2 })));
            first_failure(&checked.inference.under(&options))
        };
        if let Some((failing, why)) = failure_at(1).filter(|_| failure_at(2).is_none()) {
            let message = format!("the model fails when {name} is 1, since this Squeeze has no axes and then drops it");
            drafts.push(DEFINITION.on(item, Part::Op, message).note(failing.at(Part::Op), why));
        }
    }
}

fn dims_at_risk<'a>(item: &ItemView<'a>) -> Option<Vec<&'a str>> {
    if !has_no_axes(item.node()?) {
        return None;
    }
    let names: Vec<&str> = item.input(0)?.shape()?.iter().filter_map(Dim::name).take(4).collect();
    if names.is_empty() { None } else { Some(names) }
}

fn first_failure(inference: &Inference) -> Option<(ItemId, String)> {
    let noted = inference.main().noted();
    noted.iter().find_map(|item| Some((item.id(), item.rule_faults().find(|it| it.level.is_error())?.message.clone())))
}
