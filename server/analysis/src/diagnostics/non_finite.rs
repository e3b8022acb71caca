//! NaN or infinity first appears at a node, and harms an output.
//!
//! Folding and spot-checks see that happen. One case needs no run: a mask of the least float32 becomes infinite when a
//! model is turned to float16, and `(1 - keep) * -inf` is NaN wherever a position is kept.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Scalar, Tensor, code};
use tensorlint_ops::{Outcome, Site, Target, Trait, Witness};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ValueView};
use crate::mending::constants;
use crate::running::{harm_of, reaches_an_output};

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::NON_FINITE, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"NaN or infinity first appears here, and harms an output.

It gets to the output, or it is an overflow that is divided by and leaves zeros, as in a float16 norm. What a Where
discards, or a Softmax or a Tanh absorbs, is no fault. Nor is `Log (X)` of a free input: the spot-checks must show that
the model is to blame. For an overflow in float16 or bfloat16, the unsafe fix computes the smallest region that mends it
in float32.

A common cause is a mask of the least float32 that became -inf when the model was turned to float16: `(1 - keep) * -inf`
is NaN wherever a position is kept. There the unsafe fix clamps the constant.

```bad
g (float16[N] drop, float16[N] X) => (float16[N] Y) <float16 least = {64512}> {
  mask = Mul (drop, least)
  Y = Add (X, mask)
}
```
```good
g (float16[N] drop, float16[N] X) => (float16[N] Y) <float16 least = {64511}> {
  mask = Mul (drop, least)
  Y = Add (X, mask)
}
```
";

fn infinite_element(fact: &Fact) -> Option<Scalar> {
    let tensor = fact.constant().filter(|tensor| tensor.dtype().is_float())?;
    tensor.get(tensor.to_f64().iter().position(|element| element.is_infinite())?)
}

fn watches(site: &Site<'_>, outcome: &Outcome, _: &[Target]) -> bool {
    outcome.acts_as(site.node, "Mul") && site.inputs.iter().flatten().any(|fact| infinite_element(fact).is_some())
}

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.acts_as("Mul") && !item.never_runs() {
        drafts.extend(infinite_factor(item));
    }
    if let Some(witness) = item.witness(code::NON_FINITE)
        && harm_of(item, witness, None).is_some()
    {
        drafts.extend(constants::folded(&DEFINITION, item));
    }
}

fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    // Then a conversion is the fault, and has a diagnostic of its own.
    let is_converted = |value: &ValueView<'_>| value.constant().is_some() && constants::as_written(value).is_none();
    let is_folded = item.witness(code::NON_FINITE).is_some();
    if !is_folded && (item.has(Trait::Converts) || item.reads().iter().any(is_converted)) {
        return None;
    }
    let what = if witness.result.is_nan() { "NaN" } else { "infinity" };
    Some(format!("{what} first appears in {}: {}", item.output(0)?.quoted(), witness.wording))
}

/// An infinite constant that is multiplied by a value which can be 0.
fn infinite_factor<'a>(item: &ItemView<'a>) -> Option<Draft<'a>> {
    let (a, b) = (item.operand(0)?, item.operand(1)?);
    let (infinite, other) = if infinite_element(a.fact()).is_some() { (a, b) } else { (b, a) };
    let infinity = infinite_element(infinite.fact())?;
    let is_never_zero = other.definer().is_some_and(|definer| definer.has(Trait::NeverZero));
    // Two constants have been multiplied already, and are judged by the result.
    if other.constant().is_some() || is_never_zero || !reaches_an_output(item) {
        return None;
    }
    let constant = constants::as_written(&infinite)?;
    let (name, factor) = (constant.quoted(), other.quoted());
    let message = format!("{name} is {infinity}, and is multiplied by {factor}, which can be 0: 0 * {infinity} is NaN");
    let draft = DEFINITION
        .on(&constant.definer()?, constant.place()?.part, message)
        .note(item.id().at(Part::Op), format!("this gives NaN wherever {factor} is 0"));
    Some(draft.fix(clamp(&constant, infinite.dtype()?)))
}

fn clamp(constant: &ValueView<'_>, dtype: DType) -> Option<Fix> {
    if !constant.is_written() {
        return None;
    }
    let written = constant.constant()?;
    let largest = dtype.largest()?.min(written.dtype().largest()?);
    let clamped = written.to_f64().iter().map(|element| element.clamp(-largest, largest)).collect();
    let mut plan = Plan::default();
    plan.rewrite_constant(constant, Tensor::from_f64(written.dtype(), written.shape(), clamped))?;
    let title = format!("Clamp {} to the range of {dtype}, ±{}", constant.quoted(), Scalar::Float(largest, dtype));
    Some(Fix::new_unsafe(title, plan.finish()))
}
