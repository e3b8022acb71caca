//! A constant of 0 added just before a square root that divides. It needs no run.
//!
//! Nobody adds 0 there on purpose. It is an epsilon such as 1e-12 that was too small for the float16 it was turned to.

use tensorlint_formats::Severity;
use tensorlint_graph::{Code, DType, Fact, Part, Scalar, Tensor};
use tensorlint_ops::{Outcome, Site, Target};

use crate::drafting::{Checked, Definition, Draft, Group};
use crate::editing::{Fix, Plan};
use crate::engine::{ItemView, ValueView};
use crate::mending::constants;

pub const CODE: Code = Code::new("zero-epsilon");

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    ..Definition::new(CODE, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A constant of 0 is added just before a square root that divides.

It is an epsilon, such as 1e-12, that was too small for float16. Where the variance is 0 the result is NaN. The unsafe fix
makes it the least normal float16, or 1e-12 in a wider type.

```bad
g (float16[N] X, float16[N] variance) => (float16[N] Y) <float16 epsilon = {0}> {
  guarded = Add (variance, epsilon)
  deviation = Sqrt (guarded)
  Y = Div (X, deviation)
}
```
```good
g (float16[N] X, float16[N] variance) => (float16[N] Y) <float16 epsilon = {1024}> {
  guarded = Add (variance, epsilon)
  deviation = Sqrt (guarded)
  Y = Div (X, deviation)
}
```
";

/// The one element of a float constant.
fn number(fact: &Fact) -> Option<f64> {
    fact.constant().filter(|tensor| tensor.len() == 1 && tensor.dtype().is_float())?.to_f64().first().copied()
}

fn watches(site: &Site<'_>, outcome: &Outcome, _: &[Target]) -> bool {
    outcome.acts_as(site.node, "Add") && site.inputs.iter().flatten().any(|fact| number(fact) == Some(0.0))
}

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.acts_as("Add") && !item.never_runs() {
        drafts.extend(draft(item));
    }
}

/// The node that divides by the square root of what `sum` gives.
fn division_by_root<'a>(sum: &ItemView<'a>) -> Option<ItemView<'a>> {
    for user in sum.output(0)?.users() {
        let exponent = if user.acts_as("Pow") { user.operand(1).and_then(|it| number(it.fact())) } else { None };
        if exponent == Some(-0.5) {
            return Some(user);
        }
        if (user.acts_as("Sqrt") || exponent == Some(0.5))
            && let Some(root) = user.output(0)
        {
            let divides =
                |next: &ItemView<'_>| next.acts_as("Reciprocal") || (next.acts_as("Div") && next.has_operand(1, &root));
            if let Some(division) = root.users().into_iter().find(divides) {
                return Some(division);
            }
        }
    }
    None
}

fn draft<'a>(sum: &ItemView<'a>) -> Option<Draft<'a>> {
    let (a, b) = (sum.operand(0)?, sum.operand(1)?);
    let (zero, other) = if number(b.fact()) == Some(0.0) { (b, a) } else { (a, b) };
    if number(zero.fact()) != Some(0.0) || other.constant().is_some() {
        return None;
    }
    let (division, constant) = (division_by_root(sum)?, constants::as_written(&zero)?);
    let (name, guarded) = (constant.quoted(), other.quoted());
    let hint = if zero.dtype()? == DType::Float16 { "; an epsilon below 3e-8 becomes 0 in float16" } else { "" };
    let message = format!("the epsilon {name} is 0, so where {guarded} is 0 its square root divides by zero{hint}");
    let draft = DEFINITION
        .on(&constant.definer()?, constant.place()?.part, message)
        .note(sum.id().at(Part::Op), format!("it is added to {guarded} here"))
        .note(division.id().at(Part::Op), "this divides by the square root: 0 / 0 is NaN");
    Some(draft.fix(restore(sum, &zero)))
}

fn restore(sum: &ItemView<'_>, zero: &ValueView<'_>) -> Option<Fix> {
    let dtype = zero.dtype()?;
    let epsilon = if dtype == DType::Float16 { 2f64.powi(-14) } else { 1e-12 };
    let tensor = Tensor::from_f64(dtype, zero.constant()?.shape(), vec![epsilon]);
    let mut plan = Plan::default();
    // A zero that others read too may be a true zero to them.
    if zero.is_written() && zero.users().iter().all(|user| user.is("Add") && division_by_root(user).is_some()) {
        plan.rewrite_constant(zero, tensor)?;
    } else {
        plan.set_constant(sum, usize::from(sum.has_operand(1, zero)), tensor)?;
    }
    Some(Fix::new_unsafe(format!("Make the epsilon {}", Scalar::Float(dtype.round(epsilon), dtype)), plan.finish()))
}
