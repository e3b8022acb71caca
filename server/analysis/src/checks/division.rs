//! `truncating-division`: an integer quotient whose fraction is wanted.
//!
//! Exporters divide sizes and indices as integers all the time, so it takes evidence: the quotient is cast to a float,
//! or 1 is divided. Where it is declared or used as a float there is an error already, which [`explain`] leads here.

use rustc_hash::FxHashSet;
use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Value};
use tensorlint_ops::{Outcome, Reach, Site};

use super::{Report, Subject};
use crate::fixes::{cast_target, compute_in};
use crate::trail::Note;
use crate::{ItemView, Repair, ValueView, code};

/// The most nodes looked at on either side of a division.
const MOST_NODES: usize = 48;

/// Ops whose first result holds just the elements of their first operand.
const CARRYING: &[&str] =
    &["Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Expand", "Tile", "Slice", "Gather"];
/// Ops whose integer results are sizes or positions.
const COUNTING: &[&str] =
    &["Shape", "Size", "Range", "ArgMax", "ArgMin", "TopK", "NonZero", "NonMaxSuppression", "Unique", "MaxPool"];

pub(super) fn watches(site: &Site<'_>, outcome: &Outcome) -> bool {
    let is_unknown_integer = |fact: &Fact| fact.value == Value::Unknown && fact.dtype().is_some_and(DType::is_integer);
    site.node.is("Div") && outcome.outputs.first().is_some_and(is_unknown_integer)
}

/// The dtype of `item`, if it is a Div of integers that is valid in itself.
fn integer_dtype(item: &ItemView<'_>) -> Option<DType> {
    let dtype = item.is("Div").then(|| item.input(0))??.fact().dtype().filter(|dtype| dtype.is_integer())?;
    (item.input(1)?.fact().dtype() == Some(dtype)).then_some(dtype)
}

/// The repair that makes an integer Div divide in floats: in `wanted`, if that holds its operands.
pub(crate) fn cast_operands(item: &ItemView<'_>, wanted: Option<DType>) -> Option<Repair> {
    integer_dtype(item)?;
    let cast = || cast_target(&float_cast(item)?).filter(|&dtype| dtype == DType::Double);
    let to = wanted.or_else(cast).unwrap_or(DType::Float);
    Some(Repair::risky(format!("Cast the operands to {to} before dividing"), compute_in(item, 0, to)?))
}

pub(super) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let dtype = integer_dtype(item).filter(|_| item.findings().is_empty() && item.scope().reach() != Reach::Never)?;
    let (dividend, divisor, quotient) = (item.input(0)?, item.input(1)?, item.output(0)?);
    let is_truncated = item.events().iter().any(|event| event.code == code::TRUNCATING_DIVISION);
    let is_one = |value: &ValueView<'_>| {
        value.fact().constant().and_then(|tensor| tensor.ints()).is_some_and(|ints| ints.iter().all(|&x| x == 1))
    };
    if is_one(&divisor) || (quotient.fact().value != Value::Unknown && !is_truncated) {
        return None;
    }
    let is_reciprocal = is_one(&dividend) && divisor.fact().constant().is_none();
    let cast = float_cast(item);
    if (cast.is_none() && !is_reciprocal) || is_counted(&dividend) || has_remainder(item, &dividend, &divisor) {
        return None;
    }
    // A position over a width is a row number, while a sum over a count is a mean.
    let is_sum = dividend.definer().is_some_and(|definer| definer.is("ReduceSum"));
    if is_counted(&divisor) && !is_sum && cast.as_ref().is_none_or(|_| !is_reciprocal) {
        return None;
    }
    let (x, y, q) = (dividend.name().quoted(), divisor.name().quoted(), quotient.name().quoted());
    let message = match &cast {
        _ if is_reciprocal => {
            format!("Div takes the reciprocal of {y} in {dtype}, so {q} is 0 wherever {y} is beyond ±1")
        }
        Some(cast) => format!(
            "Div divides {x} by {y} in {dtype}, so the fraction is lost before the Cast to {}: {}",
            cast.output(0)?.fact().dtype()?,
            witness(item)
        ),
        None => return None,
    };
    let mut report = Report::on(item, Part::Op, code::TRUNCATING_DIVISION, Severity::Warning, message);
    if let Some(cast) = cast {
        report =
            report.note(cast.id().at(Part::Op), format!("{q} becomes a float here, too late to keep its fraction"));
    }
    let item = item.clone();
    reports.push(report.detail(move |report| report.repairs.extend(cast_operands(&item, None))));
    Some(())
}

/// What the division loses: its own values if they are known, else an example.
fn witness(item: &ItemView<'_>) -> String {
    let constant = |value: Option<ValueView<'_>>| value?.fact().constant().cloned();
    let (dividend, divisor) = (constant(item.input(0)), constant(item.input(1)));
    if let (Some(x), Some(y), Some(quotient)) = (&dividend, &divisor, constant(item.output(0)))
        && [x, y].iter().all(|operand| operand.len() == 1 || operand.len() == quotient.len())
        && quotient.len() <= 6
    {
        let (x, y) = (x.to_f64(), y.to_f64());
        let exact = x.iter().cycle().zip(y.iter().cycle()).take(quotient.len()).map(|(x, y)| x / y).collect();
        let exact = tensorlint_graph::Tensor::from_f64(DType::Float, quotient.shape(), exact);
        return format!("it gives {}, not {}", quotient.excerpt(6), exact.excerpt(6));
    }
    if let Some(event) = item.events().iter().find(|event| event.code == code::TRUNCATING_DIVISION) {
        return event.witness.clone();
    }
    let y = divisor.and_then(|tensor| tensor.ints()?.first().copied()).filter(|y| (2..10_000).contains(y)).unwrap_or(2);
    format!("{} / {y} is 1, not {}", y + y / 2, (y + y / 2) as f32 / y as f32)
}

/// Whether `item` gives the elements of its first operand unchanged. A Cast that changes nothing does not count: it is
/// how exporters mark a division that is meant to truncate.
fn is_carrying(item: &ItemView<'_>) -> bool {
    let widens = |to: DType| {
        to.is_integer() && item.input(0).and_then(|it| it.fact().dtype()).is_some_and(|from| from.bits() < to.bits())
    };
    CARRYING.iter().any(|op| item.is(op)) || cast_target(item).is_some_and(widens)
}

/// The first node that casts the quotient to a float, unless the quotient is also used as an index or a size.
fn float_cast<'a>(division: &ItemView<'a>) -> Option<ItemView<'a>> {
    let (mut waiting, mut found, mut budget) = (vec![division.output(0)?], None, MOST_NODES);
    while let Some(value) = waiting.pop() {
        budget = budget.checked_sub(value.use_count())?;
        for user in value.users() {
            let Some(node) = user.node() else { continue };
            let is_first = node.input(0) == Some(value.name());
            if is_first && (node.is("Cast") || node.is("CastLike")) && user.output(0)?.fact().dtype()?.is_float() {
                found.get_or_insert(user);
            } else if is_first && is_carrying(&user) {
                waiting.extend(user.output(0));
            } else if is_index(&user, &value) || (node.is("Mul") && node.inputs.contains(&division.node()?.input(1)?)) {
                return None;
            }
        }
    }
    found
}

/// Whether `user` takes `value` where only integers will do.
fn is_index(user: &ItemView<'_>, value: &ValueView<'_>) -> bool {
    let (Some(node), Some(schema)) = (user.node(), user.resolved().and_then(|resolved| resolved.schema)) else {
        return false;
    };
    let formals =
        (0..node.inputs.len()).filter(|&at| node.inputs[at] == value.name()).filter_map(|at| schema.input(at));
    formals.into_iter().any(|formal| !schema.constraints[formal.constraint].tensors.contains(DType::Float))
}

/// Whether `value` is made from sizes or positions.
fn is_counted(value: &ValueView<'_>) -> bool {
    let (mut waiting, mut seen) = (vec![value.clone()], FxHashSet::default());
    while let Some(value) = waiting.pop().filter(|_| seen.len() < MOST_NODES) {
        let fact = value.fact();
        let is_ramp = |ints: &[i64]| ints.len() >= 4 && ints.iter().copied().eq(0..ints.len() as i64);
        if matches!(fact.value, Value::Sizes(_) | Value::Ratios(_) | Value::Span { .. })
            || fact.constant().and_then(|tensor| tensor.ints()).is_some_and(is_ramp)
        {
            return true;
        }
        let Some(definer) = value.definer().filter(|definer| seen.insert(definer.key())) else { continue };
        if COUNTING.iter().any(|op| definer.is(op)) {
            return true;
        }
        let operands = if is_carrying(&definer) || definer.is("ReduceSum") { 1 } else { 4 };
        let is_integer = |operand: &ValueView<'_>| operand.fact().dtype().is_some_and(DType::is_integer);
        let operands = (0..operands).filter_map(|operand| definer.input(operand)).filter(|_| definer.node().is_some());
        waiting.extend(operands.filter(|operand| is_integer(operand) || operand.fact().value != Value::Unknown));
    }
    false
}

/// Whether a Mod takes the same operands, so that nothing is lost.
fn has_remainder(item: &ItemView<'_>, dividend: &ValueView<'_>, divisor: &ValueView<'_>) -> bool {
    let is_same = |other: ValueView<'_>| {
        other.name() == divisor.name() || (other.fact().constant().is_some() && other.fact() == divisor.fact())
    };
    let is_remainder =
        |user: &ItemView<'_>| user.key() != item.key() && user.is("Mod") && user.input(1).is_some_and(is_same);
    dividend.use_count() <= MOST_NODES && dividend.users().iter().any(is_remainder)
}

/// If `value`, which `report` wants as the float `wanted`, is an integer quotient, says so and offers to cast first.
pub(super) fn explain(report: &mut Report<'_>, value: &ValueView<'_>, wanted: DType) -> Option<()> {
    let upstream =
        std::iter::successors(value.definer(), |item| item.input(0).filter(|_| is_carrying(item))?.definer());
    let division = upstream.take(MOST_NODES).last().filter(|_| wanted.is_float())?;
    let dtype = integer_dtype(&division).filter(|_| division.input(0).is_some_and(|it| !is_counted(&it)))?;
    report.message += &format!("; Div on {dtype} operands drops the fraction: {}", witness(&division));
    if division.id() != report.place.item {
        let message = format!("{} is an integer quotient", division.output(0)?.name().quoted());
        report.related.insert(0, Note { place: division.id().at(Part::Op), message });
    }
    report.repairs.insert(0, cast_operands(&division, Some(wanted))?);
    Some(())
}
