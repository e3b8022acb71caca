//! Sizes that must agree do not. Rules raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::code;
use tensorlint_ops::{Aspect, Fault};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::{bodies, layouts, reshape_targets, squeeze_axes};
use crate::trail::Lead;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(add_leads),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::SHAPE_MISMATCH, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"Sizes that must agree do not.

The message names both values and both sizes. Its related locations follow each size back to where it was made, through
every node that moved it, the likeliest cause first. It is also reported when two nodes ask things of a dynamic dim that
no one size can meet. In a branch that may not run, it is an error only if onnx's own inference would refuse the model.

Where transposing or unsqueezing an operand fits in exactly one way, that is offered as an unsafe fix. It changes what is
already there if it can: a `perm`, a `keepdims`, Gemm's `transB`, or a constant's shape. A Conv may instead lack its
`group`, and a Squeeze before the node its axes.

```bad
g (float[N,8] X, float[4,8] W) => (float[N,4] Y) {
  Y = MatMul (X, W)
}
```
```good
g (float[N,8] X, float[4,8] W) => (float[N,4] Y) {
  Wt = Transpose <perm = [1, 0]> (W)
  Y = MatMul (X, Wt)
}
```
";

/// Gives the draft somewhere to start its trails, if the rule blames nothing.
pub(super) fn add_leads<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    if draft.leads.is_empty() {
        draft.leads = bodies::state_leads(item);
    }
    if draft.leads.is_empty() {
        draft.leads = (0..2).filter_map(|at| item.input(at)).map(|value| Lead::new(&value, Aspect::Rank)).collect();
    }
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    if item.is("Reshape") {
        draft.fixes.extend(reshape_targets::free_leading_axes(item));
    } else {
        layouts::offer(draft, item);
    }
    squeeze_axes::offer(draft);
}
