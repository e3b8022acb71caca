//! A node or an output reads a name that nothing defines.

use tensorlint_formats::Severity;
use tensorlint_graph::{Edit, Name, Role, closest, code};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemFault, ItemView, ScopeView};
use crate::trail::Note;

pub(crate) const DEFINITION: Definition = Definition {
    check_item: Some(check),
    ..Definition::new(code::UNDEFINED_VALUE, Severity::Error, Group::Structure, PAGE)
};

const PAGE: &str = r"A name is read, and nothing defines it.

It is reported once for each name. If a similar name is in reach, an unsafe fix writes that one.

```bad
g (float[N] X) => (float[N] Y) {
  hidden = Relu (X)
  Y = Neg (hiden)
}
```
```good
g (float[N] X) => (float[N] Y) {
  hidden = Relu (X)
  Y = Neg (hidden)
}
```
";

/// How many of the nodes before a misspelt name, and of each list of declarations, are searched for what was meant.
const SEARCHED: usize = 500;

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    for fault in item.faults() {
        if let ItemFault::Undefined(name) = *fault
            && item.scope().call().is_none()
        {
            drafts.push(draft(item, name));
        }
    }
}

fn draft<'a>(item: &ItemView<'a>, name: Name) -> Draft<'a> {
    let declarations = item.scope().value(name).map(|value| value.declarations()).unwrap_or_default();
    let is_declared = declarations.iter().any(|declaration| declaration.has_role(Role::Local));
    let message = match item.node() {
        None => format!("no node makes the output {}", name.quoted_whole()),
        Some(_) if is_declared => {
            format!("{} has a declared type, but no data and no node that makes it", name.quoted_whole())
        }
        Some(_) => format!("{} is not defined", name.quoted_whole()),
    };
    let draft = DEFINITION.on(item, item.part_reading(name), message).merging(Merging::OncePer(name));
    let item = item.clone();
    draft.when_shown(move |draft| match meant(&item, name) {
        Some(meant) if !is_declared => {
            draft.message += &format!("; did you mean {}?", meant.quoted_whole());
            draft.fixes.extend(read_instead(&item, name, meant));
        }
        _ if item.decl().is_some() => name_last_result(draft, item.scope(), name),
        _ => {}
    })
}

fn read_instead(item: &ItemView<'_>, name: Name, meant: Name) -> Option<Fix> {
    let mut plan = Plan::default();
    for user in item.scope().value(name)?.users() {
        plan.rewire(&user, name, meant)?;
    }
    Some(Fix::new_unsafe(format!("Write {}", meant.quoted_whole()), plan.finish()))
}

/// For an output that no node makes, offers to give its name to the last node's result, if nothing reads that.
fn name_last_result(draft: &mut Draft<'_>, scope: &ScopeView<'_>, name: Name) {
    let results = scope.nodes().next_back().map(|last| last.outputs()).unwrap_or_default();
    if let [result] = &results[..]
        && result.use_count() == 0
        && let Some(place) = result.place()
    {
        draft.related.push(Note { place, message: format!("nothing reads {}", result.name().quoted_whole()) });
        let title = format!("Rename {} to {}", result.name().quoted_whole(), name.quoted_whole());
        draft.fixes.push(Fix::new_unsafe(title, vec![Edit::Rename(place, name)]));
    }
}

/// The name in reach of `item` that `name` is likeliest to be a misspelling of. One that nothing reads wins a tie.
fn meant(item: &ItemView<'_>, name: Name) -> Option<Name> {
    let mut names = Vec::new();
    for reader in [item].into_iter().chain(item.scope().enclosing_nodes()) {
        let (scope, graph) = (reader.scope(), reader.scope().graph());
        let is_before = |other: ItemView<'_>| other.order() < reader.order();
        let unused = scope.unused().take(SEARCHED).filter(|value| value.definer().is_some_and(is_before));
        let mut unused: Vec<_> = unused.map(|value| value.name()).collect();
        unused.sort_by_key(|name| name.as_str());
        names.extend(unused);
        let end = graph.nodes.partition_point(|node| scope.item(node.id).is_some_and(is_before));
        let near: Vec<_> = graph.nodes.range(end.saturating_sub(SEARCHED)..end).collect();
        names.extend(near.iter().rev().flat_map(|node| node.outputs.iter().copied()));
        let initializers = graph.locals.iter().take(SEARCHED).filter(|decl| decl.data.is_some());
        names.extend(graph.inputs.iter().take(SEARCHED).chain(initializers).map(|decl| decl.name));
    }
    closest(&name, names.iter().map(|name| name.as_str())).map(Name::new)
}
