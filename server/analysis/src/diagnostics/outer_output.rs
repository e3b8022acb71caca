//! A subgraph gives a value of an enclosing graph as its output.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Edit, Name, Node, Part};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ScopeView};

pub const CODE: Code = Code::new("outer-output");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE) };

const PAGE: &str = r"A subgraph gives a value of an enclosing graph as its output.

A subgraph may read such values, but must make its outputs itself. The safe fix adds an Identity.

```bad
g (bool c, float[N] X) => (float[N] Y) {
  Y = If (c) <then_branch = a () => (float[N] X) {}, else_branch = b () => (float[N] z) { z = Neg (X) }>
}
```
```good
g (bool c, float[N] X) => (float[N] Y) {
  Y = If (c) <
    then_branch = a () => (float[N] same) { same = Identity (X) },
    else_branch = b () => (float[N] z) { z = Neg (X) }
  >
}
```
";

fn check<'a>(_: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if scope.parent().is_none() {
        return;
    }
    for output in scope.graph().outputs.iter().filter_map(|decl| scope.item(decl.id)) {
        let Some(value) = output.input(0) else { continue };
        if value.definer().is_some() && !value.scope().is_same_graph(scope) {
            let message =
                format!("{} belongs to an enclosing graph, but a subgraph must make its own outputs", value.quoted());
            let draft = DEFINITION.on(&output, Part::Name, message);
            drafts.push(draft.when_shown(move |draft| draft.fixes.extend(copy_inside(&output, value.name()))));
        }
    }
}

fn copy_inside(output: &ItemView<'_>, name: Name) -> Option<Fix> {
    let graph = output.scope().graph();
    let last = graph.nodes.iter().next_back()?;
    let fresh = Plan::default().fresh(output.scope(), &format!("{name}_{}", graph.name));
    let copy = Node::new("Identity", &[name], &[fresh]);
    let edits = vec![Edit::InsertAfter(last.id, copy), Edit::Rename(output.id().at(Part::Name), fresh)];
    Some(Fix::new_safe(format!("Pass {} through an Identity", name.quoted()), edits))
}
