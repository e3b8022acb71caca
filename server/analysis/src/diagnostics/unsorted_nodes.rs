//! A node comes before one whose result it reads.

use rustc_hash::FxHashSet;
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name};

use super::cycle;
use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::sorting;
use crate::engine::ScopeView;

pub const CODE: Code = Code::new("unsorted-nodes");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE) };

const PAGE: &str = r"A value is read before the node that makes it.

ONNX Runtime tolerates this; onnx's checker and most other tools do not. It is reported once a graph. The safe fix moves
the late nodes up, with their comments. Until then the main graph is inferred and run as if it were sorted.

```bad
g (float[N] X) => (float[N] Y) {
  Y = Neg (h)
  h = Relu (X)
}
```
```good
g (float[N] X) => (float[N] Y) {
  h = Relu (X)
  Y = Neg (h)
}
```
";

const MOST_NOTES: usize = 6;

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let early = cycle::early_reads(checked, scope).sortable;
    let Some((item, first)) = early.first() else { return };
    let mut seen = FxHashSet::default();
    let names: Vec<Name> = early.iter().map(|(_, name)| *name).filter(|name| seen.insert(*name)).collect();
    let more = match names.len() - 1 {
        0 => String::new(),
        1 => ", and so is 1 other value".into(),
        others => format!(", and so are {others} other values"),
    };
    let message = format!("{} is read before the node that makes it{more}", first.quoted());
    let mut draft = DEFINITION.on(item, item.part_reading(*first), message).fix(sorting(scope.graph().id));
    for &name in names.iter().take(MOST_NOTES) {
        if let Some(place) = item.scope().own_value(name).and_then(|value| value.place()) {
            draft = draft.note(place, format!("{} is made here", name.quoted()));
        }
    }
    drafts.push(draft);
}
