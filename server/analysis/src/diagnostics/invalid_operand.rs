//! An operand holds a value that the op refuses. Rules and kernels raise most of these.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, code};
use tensorlint_ops::{Fault, Site};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::engine::ItemView;
use crate::mending::attributes;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(|site, _, _| refused_constant(site).is_some()),
    check_item: Some(check_written_constants),
    fix_fault: Some(add_fixes),
    ..Definition::new(code::INVALID_OPERAND, Severity::Error, Group::Values, PAGE)
};

const PAGE: &str = r"An operand holds a value that the operator refuses.

Examples are a step of 0, a scale below 0, and two -1 in a Reshape target. The related locations lead to where the value
is written.

```bad
g (float[4,4] X) => (float[?,?] Y) <int64[2] target = {-1, -1}> {
  Y = Reshape (X, target)
}
```
```good
g (float[4,4] X) => (float[?,?] Y) <int64[2] target = {2, -1}> {
  Y = Reshape (X, target)
}
```
";

fn add_fixes<'a>(_: Checked<'a>, draft: &mut Draft<'a>, item: &ItemView<'a>, _: &Fault) {
    attributes::explain_misplaced_operand(draft, item);
}

/// An operand that onnx's inference refuses if it can read it, and why. ONNX Runtime then does not load the model, though
/// it takes the same operand when that is computed.
fn refused_constant(site: &Site<'_>) -> Option<(usize, &'static str)> {
    let constant = |operand: usize| site.inputs.get(operand).copied().flatten().and_then(Fact::constant);
    let first_with_axes = |operands: &[usize]| {
        let operand = *operands.iter().find(|&&operand| constant(operand).is_some_and(|it| it.rank() > 0))?;
        Some((operand, "needs a scalar"))
    };
    match site.node.op.as_str() {
        _ if !site.node.canonical_domain().is_empty() => None,
        "Range" if (0..3).all(|operand| constant(operand).is_some()) => first_with_axes(&[0, 1, 2]),
        "DFT" => first_with_axes(&[1, 2]),
        "MelWeightMatrix" => first_with_axes(&[0, 1]),
        "STFT" => first_with_axes(&[3]),
        "TopK" if constant(1)?.int(0)? == 0 => Some((1, "needs a constant K of 1 or more")),
        "Pad" if constant(1).is_some_and(|pads| pads.rank() != 1) => Some((1, "needs a vector of pads")),
        "HannWindow" | "HammingWindow" | "BlackmanWindow" => {
            let size = constant(0)?;
            (size.rank() > 0 || size.int(0)? < 1).then_some((0, "needs a scalar size of 1 or more"))
        }
        "Pad" if constant(3)?.dtype() == DType::Int32 => Some((3, "takes constant axes only as int64")),
        _ => None,
    }
}

fn check_written_constants<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    let Some((operand, needs)) = item.with_site(|site| refused_constant(&site)).flatten() else { return };
    let Some(value) = item.input(operand).filter(|_| item.rule_faults().next().is_none()) else { return };
    let is_read_by_onnx =
        if item.is("Range") { item.reads().iter().all(|it| it.is_written()) } else { value.is_written() };
    if is_read_by_onnx && value.scope().is_same_graph(item.scope()) {
        let elements = value.constant().map(|it| it.excerpt(4)).unwrap_or_default();
        let message =
            format!("{} {needs}, but {} is {} {{{elements}}}", item.op_name(), value.quoted(), value.type_name());
        drafts.push(DEFINITION.on(item, Part::Input(operand), message));
    }
}
