//! A size comes out below 0. Rules and kernels raise it.

use tensorlint_formats::Severity;
use tensorlint_graph::{Dialect, Tensor, code};
use tensorlint_ops::{Aspect, Fault};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ValueView};
use crate::trail::Lead;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(add_leads),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::NEGATIVE_SIZE, Severity::Error, Group::Shapes, PAGE)
};

const PAGE: &str = r"A node would make an axis of negative size.

Common causes are a crop larger than its axis, and a size that wrapped in a narrow integer type. In the second case the
diagnostic leads to the Cast, and offers to widen it.

```bad
g (float[4] X) => (float[?] Y) <int64[2] crop = {-3, -3}> {
  Y = Pad (X, crop)
}
```
```good
g (float[4] X) => (float[?] Y) <int64[2] crop = {-1, -1}> {
  Y = Pad (X, crop)
}
```
";

fn add_leads<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    let lead = draft.leads.first().and_then(|blamed| wrapped_constant(item, blamed));
    draft.leads.extend(lead);
}

/// Core ML's converter folds arithmetic, so its text has only a constant where a size wrapped. This is the lead to an
/// earlier constant that wrapped to that very number.
fn wrapped_constant<'a>(item: &ItemView<'a>, blamed: &Lead<'a>) -> Option<Lead<'a>> {
    let is_const = |item: &ItemView<'_>| item.op_name() == "const";
    if item.dialect() != Dialect::CoreMl || !is_const(&blamed.value.definer()?) {
        return None;
    }
    let size = blamed.size()?;
    for earlier in item.scope().noted().iter().filter(|it| it.order() < item.order() && is_const(it)) {
        if let (Some(witness), Some(result)) = (earlier.witness(code::LOSSY_CAST), earlier.output(0)) {
            let lead = Lead::new(&result, Aspect::Element(witness.position));
            if lead.size().as_ref() == Some(&size) {
                return Some(lead);
            }
        }
    }
    None
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    if item.is("Expand") {
        draft.prefer(keep_axes(item));
    }
}

/// PyTorch's `expand` keeps an axis with -1, and Expand with 1.
fn keep_axes(item: &ItemView<'_>) -> Option<Fix> {
    let target = item.input(1).filter(ValueView::is_written)?;
    let sizes: Vec<_> = target.constant()?.ints()?.iter().map(|&size| if size == -1 { 1 } else { size }).collect();
    let mut plan = Plan::default();
    plan.set_constant(item, 1, Tensor::int64s(&sizes))?;
    Some(Fix::new_unsafe("Write 1 for -1, to keep an axis as it is", plan.finish()))
}
