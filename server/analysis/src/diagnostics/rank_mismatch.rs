//! An operand has a rank that the op does not take. Rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::{Aspect, Fault, Trait};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::{layouts, squeeze_axes};
use crate::trail::Lead;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(add_leads),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::RANK_MISMATCH, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"An operand has a number of axes that the operator does not take.

A scalar (`float`) has rank 0, which is neither a vector of one element (`float[1]`) nor an unknown rank (`float[]`).
Where adding an axis of 1, or dropping those at the end, fits in exactly one way, that is offered as an unsafe fix.

```bad
g (float[2,3,8] X, float[8,4] W) => (float[?,4] Y) {
  Y = Gemm (X, W)
}
```
```good
g (float[2,3,8] X, float[8,4] W) => (float[?,4] Y) {
  rows = Flatten <axis = 2> (X)
  Y = Gemm (rows, W)
}
```
";

fn add_leads<'a>(checked: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, fault: &Fault) {
    // Of two operands that need one rank, either may be the wrong one.
    if let Some(blamed) = draft.leads.first().map(|lead| lead.value.name())
        && item.has(Trait::NeedsEqualRanks)
    {
        let others = (0..2).filter_map(|at| item.input(at)).filter(|value| value.name() != blamed);
        draft.leads.extend(others.map(|value| Lead::new(&value, Aspect::Rank)));
    }
    super::shape_mismatch::add_leads(checked, draft, item, fault);
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    layouts::offer(draft, item);
    squeeze_axes::offer(draft);
}
