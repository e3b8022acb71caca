//! A conversion wraps, overflows or flushes a known value, or cuts the fraction off a factor.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Scalar, Tensor, Value, code};
use tensorlint_ops::{Aspect, Outcome, Site, Target, Trait, Witness};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::editing::{Fix, Plan, retarget};
use crate::engine::ItemView;
use crate::mending::casts;
use crate::running::is_discarded;
use crate::trail::Lead;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check),
    word_witness: Some(word_witness),
    ..Definition::new(code::LOSSY_CAST, Severity::Warning, Group::Values, PAGE)
};

const PAGE: &str = r"A Cast wraps, overflows, truncates or flushes to zero a value that is known.

Constants are computed in their true width, so 128 in int8 is -128. If that makes a later node fail, there is one
diagnostic, at the failure, which leads back to the Cast. The unsafe fixes widen the Cast, or clamp the constant to the
narrow type's range. A written factor such as 0.5 that is cast to an integer before it meets data is reported too. A change
of sign alone is only an info from 32 bits up and before a bitwise op, since masks and hashes are written so.

The spot-checks also report a value that a bounded op takes past the limit, such as `Sigmoid (X) * 255` in int8. An
element that a Where discards is no fault.

```bad
g (float16[N] X) => (float16[N] Y) <float fill = {-3.0e38}> {
  fill16 = Cast <to = 10> (fill)
  Y = Max (X, fill16)
}
```
```good
g (float16[N] X) => (float16[N] Y) <float fill = {-65504}> {
  fill16 = Cast <to = 10> (fill)
  Y = Max (X, fill16)
}
```
";

/// The most elements of a constant whose fractions are taken to be meant.
const MOST_FACTORS: usize = 16;
const MOST_USERS: usize = 100;

/// The position of the first element of a small float constant that has a fraction.
fn first_fraction(tensor: &Tensor) -> Option<usize> {
    if !tensor.dtype().is_float() || tensor.len() > MOST_FACTORS {
        return None;
    }
    tensor.to_f64().iter().position(|x| x.is_finite() && x.fract() != 0.0)
}

fn watches(site: &Site<'_>, outcome: &Outcome, _: &[Target]) -> bool {
    site.resolved.op.is_some_and(|op| op.has(Trait::Converts))
        && outcome.outputs.first().and_then(Fact::dtype).is_some_and(DType::is_integer)
        && site.inputs.first().and_then(|fact| first_fraction((*fact)?.constant()?)).is_some()
}

fn check<'a>(_: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.never_runs() {
        return;
    }
    for witness in item.witnesses().iter().filter(|witness| witness.code == code::LOSSY_CAST) {
        if !is_discarded(item, witness, None) {
            drafts.extend(unfit_constant(item, witness));
        }
    }
    if item.witnesses().is_empty() && item.has(Trait::Converts) {
        drafts.extend(cut_factor(item));
    }
}

/// For what a spot-check saw.
fn word_witness(item: &ItemView<'_>, witness: &Witness) -> Option<String> {
    // Tiny probabilities and weights vanish in float16 all the time, and are not missed.
    if matches!(witness.result, Scalar::Float(0.0, _)) {
        return None;
    }
    let (op, result) = (item.op_name(), item.output(0)?);
    Some(format!(
        "{} does not fit the {} that {op} makes of it: {}",
        result.quoted(),
        result.dtype_name()?,
        witness.wording
    ))
}

/// A written number such as 0.5 that is cast to an integer, and then meets data in arithmetic.
fn cut_factor<'a>(item: &ItemView<'a>) -> Option<Draft<'a>> {
    let (operand, result) = (item.input(0)?, item.output(0)?);
    let (from, to) = (operand.dtype()?, result.dtype()?);
    if !operand.is_written() || !to.is_integer() || result.use_count() > MOST_USERS {
        return None;
    }
    let position = first_fraction(operand.constant()?)?;
    let (before, after) = (operand.constant()?.get(position)?, result.constant()?.get(position)?);
    let reads_data = |user: &ItemView<'_>| user.reads().iter().any(|other| other.fact().value == Value::Unknown);
    let user = result.users().into_iter().find(|user| user.has(Trait::Arithmetic) && reads_data(user))?;
    let (cast, name, op) = (item.op_name(), operand.quoted(), user.op_name());
    let message = format!("{cast} to {to} drops the fraction of {name}: {before} becomes {after} before the {op}");
    let draft = DEFINITION
        .on(item, Part::Op, message)
        .note(user.id().at(Part::Op), format!("{op} works with {after}, not {before}"))
        .following(Lead::new(&operand, Aspect::Element(position)))
        .merging(Merging::Cause);
    let item = item.clone();
    Some(draft.when_shown(move |draft| {
        draft
            .fixes
            .extend(retarget(&item, from).map(|edits| Fix::new_unsafe(format!("Compute the {op} in {from}"), edits)));
    }))
}

fn unfit_constant<'a>(item: &ItemView<'a>, witness: &Witness) -> Option<Draft<'a>> {
    let (op, operand, result) = (item.op_name(), item.input(0)?, item.output(0)?);
    let (from, to) = (operand.dtype()?, result.dtype()?);
    // The same bits under another sign are how masks and hashes are written.
    let is_mask = to.bits() >= 32 || result.users().iter().any(|user| user.has(Trait::Bitwise));
    let is_reinterpreted = from.is_integer() && to.is_integer() && from.bits() <= to.bits() && is_mask;
    let link = if op == "const" { "of" } else { "to" };
    let message = format!("{op} {link} {} cannot hold {}: {}", result.dtype_name()?, operand.quoted(), witness.wording);
    let draft = DEFINITION
        .on(item, Part::Op, message)
        .severity(if is_reinterpreted { Severity::Info } else { Severity::Warning })
        .following(Lead::new(&operand, Aspect::Element(witness.position)))
        .merging(Merging::Cause);
    let item = item.clone();
    Some(draft.when_shown(move |draft| {
        draft.fixes.extend(casts::widen(&item, from));
        // A graph in float16 means to stay there, and an open-ended bound means the same once it is clamped.
        if to.is_float() && from.is_float() {
            draft.prefer(clamp(&item, to));
        } else {
            draft.fixes.extend(clamp(&item, to));
        }
    }))
}

/// Brings the constant that is cast within the range of `to`.
fn clamp(item: &ItemView<'_>, to: DType) -> Option<Fix> {
    let operand = item.input(0)?;
    let tensor = operand.constant()?;
    if !operand.is_written() && tensor.len() != 1 {
        return None;
    }
    let clamped = if let Some(range) = to.integer_range() {
        let clamp = |&x: &i64| tensor.dtype().widen(x).clamp(*range.start(), *range.end()) as i64;
        Tensor::from_i64(tensor.dtype(), tensor.shape(), tensor.ints()?.iter().map(clamp).collect())
    } else {
        let (least, largest) = (to.decode(1), to.largest()?);
        let clamp = |&x: &f64| match x.abs() {
            size if size.is_finite() && size > largest => largest.copysign(x),
            size if size > 0.0 && to.round(size) == 0.0 => least.copysign(x),
            _ => x,
        };
        Tensor::from_f64(tensor.dtype(), tensor.shape(), tensor.to_f64().iter().map(clamp).collect())
    };
    let mut plan = Plan::default();
    plan.set_constant(item, 0, clamped)?;
    Some(Fix::new_unsafe(format!("Clamp {} to the range of {to}", operand.quoted()), plan.finish()))
}
