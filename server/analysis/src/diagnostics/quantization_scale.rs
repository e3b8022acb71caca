//! A quantization scale is 0, or so large that nothing of the values is left.

use tensorlint_formats::Severity;
use tensorlint_graph::{Fact, Part, Tensor, code};
use tensorlint_ops::{Outcome, Site, Target, Trait, Witness};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::ItemView;
use crate::mending::constants;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::QUANTIZATION_SCALE, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A quantization scale is 0 or not finite, or so large that every value becomes 0.

Calibration leaves a scale of 0 where it saw no data. It leaves a huge one where it saw a mask: scores with -3.4e38 among
them get a scale of 1e36, which wipes out the real ones. Calibrate again, and leave the masked tensor unquantized. A scale
of 0 for some channels of a weight is no fault, since those may be all zeros.

```bad
g (float[N] X) => (float[N] Y) <float scale = {0}, int8 zero = {0}> {
  codes = QuantizeLinear (X, scale, zero)
  Y = DequantizeLinear (codes, scale, zero)
}
```
```good
g (float[N] X) => (float[N] Y) <float scale = {0.05}, int8 zero = {0}> {
  codes = QuantizeLinear (X, scale, zero)
  Y = DequantizeLinear (codes, scale, zero)
}
```
";

/// The first element of a constant that cannot be a scale: one that is not finite, or 0 if all are.
fn first_unusable(fact: &Fact) -> Option<usize> {
    let scales = fact.constant().filter(|tensor| tensor.dtype().is_float() && !tensor.is_empty())?;
    let is_all_zeros = |scales: &Tensor| scales.to_f32().iter().all(|&scale| scale == 0.0);
    scales.first_non_finite().or(is_all_zeros(scales).then_some(0))
}

fn watches(site: &Site<'_>, _: &Outcome, _: &[Target]) -> bool {
    site.resolved.op.is_some_and(|op| op.has(Trait::Quantizes))
        && site.inputs.iter().flatten().any(|fact| first_unusable(fact).is_some())
}

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.has(Trait::Quantizes) && !item.never_runs() {
        drafts.extend(unusable_scale(item).or_else(|| constants::folded(&DEFINITION, item)));
    }
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    Some(format!(
        "nothing is left in {} of what {} quantizes: {}",
        item.output(0)?.quoted(),
        item.op_name(),
        witness.wording
    ))
}

fn unusable_scale<'a>(item: &ItemView<'a>) -> Option<Draft<'a>> {
    let schema = item.schema()?;
    for operand in 1..item.node()?.inputs.len() {
        let is_scale = schema.input(operand).is_some_and(|formal| formal.name.to_lowercase().contains("scale"));
        let Some(scale) = item.input(operand).filter(|_| is_scale) else { continue };
        let Some(element) = first_unusable(scale.fact()).and_then(|at| scale.constant()?.get(at)) else { continue };
        // A constant of zeros, such as a bias, needs no scale.
        let scaled = item.input(operand - 1).and_then(|value| value.fact().load().map(Tensor::statistics));
        if element.as_number() == 0.0 && scaled.and_then(|it| it.finite_bounds()).is_some_and(|(a, b)| a == b) {
            continue;
        }
        let message =
            format!("the scale {} is {element}, so {} keeps nothing of its values", scale.quoted(), item.op_name());
        let draft = DEFINITION.on(item, Part::Op, message).merging(Merging::OncePer(scale.name()));
        return Some(draft.note(scale.place()?, format!("{} is {element}", scale.quoted())));
    }
    None
}
