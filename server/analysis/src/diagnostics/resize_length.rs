//! Runtimes round the length of a Resize differently. Resize's rule raises it.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Edit, Tensor, code};
use tensorlint_ops::Fault;
use tensorlint_ops::agreeing_resize_sizes;

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, Plan};
use crate::engine::ItemView;
use crate::mending::declarations::Corrections;

pub(crate) const DEFINITION: Definition = Definition {
    prepare_fault: Some(mark_as_cause),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::RESIZE_LENGTH, Severity::Warning, Group::Shapes, PAGE)
};

const PAGE: &str = r#"Runtimes round the length of a Resize differently.

10 × 0.7 is 7 in float32 and just under 7 in double. The fix gives the sizes in place of the scales. It is unsafe, since
the sampled coordinates then follow from the ratio of the sizes.

```bad
g (float[1,1,1,10] X) => (float[1,1,1,?] Y) <float[4] scales = {1, 1, 1, 0.7}> {
  Y = Resize (X, "", scales)
}
```
```good
g (float[1,1,1,10] X) => (float[1,1,1,?] Y) <int64[4] sizes = {1, 1, 1, 7}> {
  Y = Resize (X, "", "", sizes)
}
```
"#;

fn mark_as_cause<'a>(_: Checked<'a>, draft: &mut Draft<'a>, _: &ItemView<'a>, _: &Fault) {
    draft.merging = Merging::Cause;
}

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    let (id, raised, corrections) = (item.id(), raised_scales(item), Corrections::of(draft));
    draft.fixes.push(Fix::later(move |grounds| {
        let facts = grounds.declared();
        let (title, mut edits) = match facts.agreed(id, explicit_sizes) {
            Some(edits) => ("Give the sizes in place of the scales", edits),
            None => {
                // Scales that are computed from a bound size must not become a constant.
                facts.agreed(id, scales_of)?;
                ("Raise the scales just past the edge", raised.clone()?)
            }
        };
        edits.extend(corrections.edits(grounds)?);
        Some(Fix::new_unsafe(title, edits))
    }));
}

/// The edits that give a Resize its sizes in place of its scales.
fn explicit_sizes(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let (node, result, scales) = (item.node()?, item.output(0)?, item.input(2)?);
    let sizes = agreeing_resize_sizes(node, item.resolved()?, result.fact())?;
    let mut plan = Plan::default();
    // Before opset 13 the scales cannot be left out, only empty.
    if item.schema()?.since < 13 {
        plan.set_constant(item, 2, Tensor::from_f32(scales.dtype()?, &[0], Vec::new()))?;
    } else {
        plan.leave_out(item, 2);
    }
    let name = plan.constant(item, &format!("{}_sizes", result.name()), sizes);
    plan.push(Edit::SetInput { node: node.id, index: 3, name });
    Some(plan.finish())
}

/// Which operand of a Resize holds the scales, and those, if they are constant.
fn scales_of<'a>(item: &ItemView<'a>) -> Option<(usize, &'a Tensor)> {
    let operand = if item.schema()?.since < 11 { 1 } else { 2 };
    Some((operand, item.input(operand)?.constant()?))
}

/// Where a size is dynamic, the least larger scales whose exact products reach the lengths that ONNX Runtime gives.
fn raised_scales(item: &ItemView<'_>) -> Option<Vec<Edit>> {
    let (from, to) = (item.input(0)?.shape()?, item.output(0)?.shape()?);
    let (operand, scales) = scales_of(item)?;
    if scales.len() != from.len() {
        return None;
    }
    let mut raised = scales.to_f32().to_vec();
    for ((scale, from), to) in raised.iter_mut().zip(from).zip(to) {
        if let (Some(from), Some(to)) = (from.as_i64(), to.as_i64())
            && f64::from(*scale) * (from as f64) < to as f64
        {
            *scale = scale.next_up();
        }
    }
    let mut plan = Plan::default();
    plan.set_constant(item, operand, Tensor::from_f32(DType::Float, scales.shape(), raised))?;
    Some(plan.finish())
}
