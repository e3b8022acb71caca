//! `lossy-cast`: a conversion wraps, overflows or flushes a known value, or cuts the fraction off a factor.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Part, Tensor, Value};
use tensorlint_ops::{Aspect, Event, Outcome, Reach, Site};

use super::{Kind, Report, Subject};
use crate::fixes::{Plan, cast_target, is_written, retarget};
use crate::trail::{Deed, Lead};
use crate::{ItemView, Repair, code};

/// The most elements of a constant whose fractions are taken to be meant.
const MOST_FACTORS: usize = 16;

/// The position of the first element of a small float constant that has a fraction.
fn first_fraction(tensor: &Tensor) -> Option<usize> {
    let is_small = tensor.dtype().is_float() && tensor.len() <= MOST_FACTORS;
    is_small.then(|| tensor.to_f64().iter().position(|x| x.is_finite() && x.fract() != 0.0))?
}

pub(super) fn watches(site: &Site<'_>, outcome: &Outcome) -> bool {
    (site.node.is("Cast") || site.node.is("CastLike"))
        && outcome.outputs.first().and_then(|fact| fact.dtype()).is_some_and(DType::is_integer)
        && site.inputs.first().and_then(|fact| first_fraction((*fact)?.constant()?)).is_some()
}

pub(super) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let events =
        item.events().iter().filter(|event| event.code == code::LOSSY_CAST && item.scope().reach() != Reach::Never);
    reports.extend(events.filter_map(|event| lossy_cast(item, event)));
    if item.events().is_empty() && item.scope().reach() != Reach::Never {
        reports.extend(cut_factor(item));
    }
    Some(())
}

/// A written number such as 0.5 that is cast to an integer, and then meets data in arithmetic.
fn cut_factor<'a>(item: &ItemView<'a>) -> Option<Report<'a>> {
    let operand = item.input(0).filter(|value| (item.is("Cast") || item.is("CastLike")) && is_written(value))?;
    let (before, result) = (operand.fact().constant()?, item.output(0)?);
    let (at, after) = (first_fraction(before)?, result.fact().constant().filter(|it| it.dtype().is_integer())?);
    let meets_data = |user: &ItemView<'_>| {
        ["Add", "Sub", "Mul", "Div", "Pow"].iter().any(|op| user.is(op))
            && user.reads().iter().any(|other| other.fact().value == Value::Unknown)
    };
    let user = (result.use_count() <= 100).then(|| result.users())?.into_iter().find(meets_data)?;
    let (name, to, op) = (operand.name().quoted(), after.dtype(), user.node()?.op);
    let (before, after) = (before.get(at)?, after.get(at)?);
    let message =
        format!("{} to {to} drops the fraction of {name}: {before} becomes {after} before the {op}", item.node()?.op);
    let report = Report::on(item, Part::Op, code::LOSSY_CAST, Severity::Warning, message)
        .note(user.id().at(Part::Op), format!("{op} works with {after}, not {before}"))
        .following(Lead::new(&operand, Aspect::Element(at)))
        .kind(Kind::Cause);
    let (item, from) = (item.clone(), operand.fact().dtype()?);
    Some(report.detail(move |report| {
        report
            .repairs
            .extend(retarget(&item, from).map(|edits| Repair::risky(format!("Compute the {op} in {from}"), edits)));
    }))
}

/// If a size on the trails of a failure was rounded by a Cast to a narrow float, says so and offers to widen that.
pub(super) fn explain_rounding(report: &mut Report<'_>) -> Option<()> {
    let mut steps = report.trails.iter().flatten().filter(|step| step.deed == Deed::Made && step.is_parameter());
    let (item, from, said) = steps.find_map(|step| {
        let (source, to) = (step.sources.first()?, cast_target(&step.item).filter(|to| to.is_float())?);
        let from = source.value.fact().dtype().filter(|from| from.is_integer() && step.item.events().is_empty())?;
        let (before, after) = (source.size()?.as_i64()? as f64, step.lead.shown());
        (to.round(before) != before)
            .then(|| (step.item.clone(), from, format!("Cast to {to} rounds {before} to {after}")))
    })?;
    report.message += &format!("; before that, {said}");
    report.repairs.insert(0, widen(&item, from)?);
    Some(())
}

fn lossy_cast<'a>(item: &ItemView<'a>, event: &Event) -> Option<Report<'a>> {
    let (operand, op) = (item.input(0)?, item.node()?.op);
    let (from, to) = (operand.fact().dtype()?, item.output(0)?.fact().dtype()?);
    // The same bits under another sign are how masks and hashes are written.
    let is_bitwise = |user: &ItemView<'_>| user.node().is_some_and(|node| node.op.starts_with("Bit"));
    let is_mask = to.bits() >= 32 || item.output(0)?.users().iter().any(is_bitwise);
    let is_reinterpreted = from.is_integer() && to.is_integer() && from.bits() <= to.bits() && is_mask;
    let severity = if is_reinterpreted { Severity::Info } else { Severity::Warning };
    let link = if op == "const" { "of" } else { "to" };
    let message = format!("{op} {link} {to} cannot hold {}: {}", operand.name().quoted(), event.witness);
    let report = Report::on(item, Part::Op, code::LOSSY_CAST, severity, message)
        .following(Lead::new(&operand, Aspect::Element(event.position)))
        .kind(Kind::Cause);
    let item = item.clone();
    Some(report.detail(move |report| {
        let mut repairs = [widen(&item, from), clamp(&item, to)];
        // A graph in float16 means to stay there, and an open-ended bound means the same once it is clamped.
        if to.is_float() && from.is_float() {
            repairs.reverse();
        }
        report.repairs.extend(repairs.into_iter().flatten());
    }))
}

fn widen(item: &ItemView<'_>, from: DType) -> Option<Repair> {
    let to = (item.is("Cast") || item.is("CastLike")).then(|| item.output(0))??.fact().dtype()?;
    let wider = match (from.is_float(), to.is_float()) {
        (true, false) => DType::Int64,
        (false, true) => DType::Float,
        _ => from,
    };
    Some(Repair::risky(format!("Widen the Cast to {wider}"), retarget(item, wider)?))
}

/// Brings the constant that is cast within the range of `to`.
fn clamp(item: &ItemView<'_>, to: DType) -> Option<Repair> {
    let operand = item.input(0)?;
    let tensor = operand.fact().constant().filter(|_| is_written(&operand) || operand.fact().count() == Some(1))?;
    let clamped = match (tensor.ints(), to.integer_range()) {
        (Some(ints), Some(range)) => {
            let clamp = |&x: &i64| tensor.dtype().widen(x).clamp(*range.start(), *range.end()) as i64;
            Tensor::from_i64(tensor.dtype(), tensor.shape(), ints.iter().map(clamp).collect())
        }
        (_, None) => {
            let (least, largest) = (to.decode(1), to.largest()?);
            let clamp = |&x: &f64| match x.abs() {
                size if size.is_finite() && size > largest => largest.copysign(x),
                size if size > 0.0 && to.round(size) == 0.0 => least.copysign(x),
                _ => x,
            };
            Tensor::from_f64(tensor.dtype(), tensor.shape(), tensor.to_f64().iter().map(clamp).collect())
        }
        (None, Some(_)) => return None,
    };
    let mut plan = Plan::default();
    plan.set_constant(item, 0, clamped)?;
    Some(Repair::risky(format!("Clamp {} to the range of {to}", operand.name().quoted()), plan.finish()))
}
