//! Nodes read each other's results.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::{Code, Name, Part};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::{ItemFault, ItemView, ScopeView, ValueView};
use crate::trail::MOST_NOTES;

pub const CODE: Code = Code::new("cycle");

pub(crate) const DEFINITION: Definition =
    Definition { check_graph: Some(check), ..Definition::new(CODE, Severity::Error, Group::Structure, PAGE) };

const PAGE: &str = r"A value is computed from itself.

No order of the nodes can work. To feed a result back, use a Loop or a Scan.

```bad
g (float[N] X) => (float[N] Y) {
  h = Add (X, Y)
  Y = Relu (h)
}
```
```good
g (float[N] X) => (float[N] Y) {
  h = Add (X, X)
  Y = Relu (h)
}
```
";

/// The most nodes visited in looking for cycles in one graph.
const MOST_VISITS: usize = 10_000;
const MOST_NAMED: usize = 6;

/// The reads of values that are made later.
#[derive(Default)]
pub(super) struct EarlyReads<'a> {
    /// The reader and the name, where sorting the nodes would help.
    pub sortable: Vec<(ItemView<'a>, Name)>,
    /// The values of each cycle, each made from the one before. The first is made by a reader of the last.
    cycles: Vec<Vec<ValueView<'a>>>,
}

pub(super) fn early_reads<'a>(checked: Checked<'a>, scope: &ScopeView<'a>) -> EarlyReads<'a> {
    let scope = if scope.is_main() { checked.as_written.main() } else { scope.clone() };
    let mut reads = EarlyReads::default();
    let mut in_cycles = FxHashSet::default();
    let mut budget = MOST_VISITS;
    for item in scope.noted() {
        for fault in item.faults() {
            let ItemFault::Unsorted(name) = *fault else { continue };
            if in_cycles.contains(&item.id()) {
                continue;
            }
            if let Some(values) = find_cycle(&item, name, &mut budget) {
                in_cycles.extend(values.iter().filter_map(|value| Some(value.definer()?.id())));
                reads.cycles.push(values);
            } else {
                reads.sortable.push((item.clone(), name));
            }
        }
    }
    reads
}

fn check<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    drafts.extend(early_reads(checked, scope).cycles.iter().filter_map(|values| draft(values)));
}

/// The values by which `name` depends on `reader`, from a result of `reader` to `name`.
fn find_cycle<'a>(reader: &ItemView<'a>, name: Name, budget: &mut usize) -> Option<Vec<ValueView<'a>>> {
    let scope = reader.scope();
    // For each value reached, the value that is made from it.
    let mut feeds = FxHashMap::from_iter([(name, None)]);
    let mut waiting = VecDeque::from([name]);
    while let Some(name) = waiting.pop_front() {
        *budget = budget.checked_sub(1)?;
        let Some(definer) = scope.own_value(name).and_then(|value| value.definer()) else { continue };
        if definer.id() == reader.id() {
            return std::iter::successors(Some(name), |name| feeds[name]).map(|name| scope.own_value(name)).collect();
        }
        // A cycle is found from its first node, so nothing before the reader can be part of it.
        if definer.order() < reader.order() {
            continue;
        }
        for read in definer.reads() {
            if let Entry::Vacant(entry) = feeds.entry(read.name()) {
                entry.insert(Some(name));
                waiting.push_back(read.name());
            }
        }
    }
    None
}

fn draft<'a>(values: &[ValueView<'a>]) -> Option<Draft<'a>> {
    let (first, reader) = (values.first()?.quoted(), values.first()?.definer()?);
    let mut message = format!("{first} is computed from itself");
    if values.len() > 1 {
        let mut names: Vec<_> = values.iter().take(MOST_NAMED).map(ValueView::quoted).collect();
        if values.len() > MOST_NAMED {
            names.push("…".into());
        }
        message += &format!(", in the cycle {} → {first}", names.join(" → "));
    }
    let mut draft = DEFINITION.on(&reader, reader.part_reading(values.last()?.name()), message);
    for pair in values.windows(2).take(MOST_NOTES - 1) {
        let message = format!("{} is made from {}", pair[1].quoted(), pair[0].quoted());
        draft = draft.note(pair[1].definer()?.id().at(Part::Op), message);
    }
    Some(draft)
}
