//! `truncating-division`: an integer quotient whose fraction is wanted.
//!
//! Exporters divide sizes and indices as integers all the time, so it takes evidence: the quotient is cast to a float,
//! or 1 is divided. Where it is declared or used as a float there is an error already, which [`explain`] leads here.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Value};
use tensorlint_ops::{Outcome, Reach, Site};

use super::quotients::{float_cast, gives_scales, has_remainder, is_counted, is_rounded, maker};
use super::{Report, Subject};
use crate::fixes::{cast_target, compute_in};
use crate::trail::Note;
use crate::{ItemView, Repair, ValueView, code};

pub(super) fn watches(site: &Site<'_>, outcome: &Outcome) -> bool {
    let is_unknown_integer = |fact: &Fact| fact.value == Value::Unknown && fact.dtype().is_some_and(DType::is_integer);
    let is_reciprocal = || site.inputs.first().is_some_and(|fact| fact.is_some_and(is_one));
    site.node.is("Div") && (outcome.outputs.first().is_some_and(is_unknown_integer) || is_reciprocal())
}

fn is_one(fact: &Fact) -> bool {
    fact.constant().and_then(|tensor| tensor.ints()).is_some_and(|ints| ints.iter().all(|&x| x == 1))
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
    let is_reciprocal = is_one(dividend.fact()) && !is_counted(&dividend);
    let is_open = quotient.fact().value == Value::Unknown || (is_reciprocal && quotient.fact().constant().is_none());
    if is_one(divisor.fact()) || !(is_open || is_truncated) {
        return None;
    }
    let cast = float_cast(item);
    // Exporters leave `1 // 2` of two settings behind, as for the padding of a kernel of 1.
    let is_setting = divisor.fact().constant().is_some_and(|tensor| tensor.len() == 1);
    let is_reciprocal = is_reciprocal && (!is_setting || cast.is_some());
    if (cast.is_none() && !is_reciprocal) || has_remainder(item, &dividend, &divisor) || is_rounded(&dividend, &divisor)
    {
        return None;
    }
    let is_scale = is_truncated && cast.as_ref().is_some_and(gives_scales);
    // A position over a width is a row number, while a sum over a count is a mean.
    let is_sum = maker(&dividend).is_some_and(|maker| maker.is("ReduceSum"));
    let is_position = is_counted(&divisor) && !is_sum && cast.as_ref().is_none_or(|_| !is_reciprocal);
    if !is_scale && (is_position || is_counted(&dividend)) {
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
    // The repair stops at the edge of the graph, where it would only truncate again.
    let is_near = cast.as_ref().is_none_or(|cast| cast.scope().graph().id == item.scope().graph().id);
    if let Some(cast) = cast {
        report =
            report.note(cast.id().at(Part::Op), format!("{q} becomes a float here, too late to keep its fraction"));
    }
    let item = item.clone();
    reports.push(report.detail(move |report| report.repairs.extend(cast_operands(&item, None).filter(|_| is_near))));
    Some(())
}

/// What the division loses: its own values if they are known, else an example.
pub(super) fn witness(item: &ItemView<'_>) -> String {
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
    if divisor.is_none() && dividend.is_some_and(|tensor| tensor.ints().as_deref() == Some(&[1])) {
        return "1 / 2 is 0, not 0.5".into();
    }
    let y = divisor.and_then(|tensor| tensor.ints()?.first().copied()).filter(|y| (2..10_000).contains(y)).unwrap_or(2);
    let x = if y < 85 { y + y / 2 } else { y / 2 };
    format!("{x} / {y} is {}, not {}", x / y, (1000.0 * x as f64 / y as f64).round() / 1000.0)
}

/// If `value`, which `report` wants as the float `wanted`, is an integer quotient, says so and offers to cast first.
pub(super) fn explain(report: &mut Report<'_>, value: &ValueView<'_>, wanted: DType) -> Option<()> {
    let division = maker(value).filter(|_| wanted.is_float())?;
    let dtype = integer_dtype(&division).filter(|_| division.input(0).is_some_and(|it| !is_counted(&it)))?;
    report.message += &format!("; Div on {dtype} operands drops the fraction: {}", witness(&division));
    if division.id() != report.place.item {
        let message = format!("{} is an integer quotient", division.output(0)?.name().quoted());
        report.related.insert(0, Note { place: division.id().at(Part::Op), message });
    }
    report.repairs.insert(0, cast_operands(&division, Some(wanted))?);
    Some(())
}
