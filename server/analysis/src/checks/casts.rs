//! `lossy-cast`: a conversion wraps, overflows or flushes a known value.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Scalar, Tensor};
use tensorlint_ops::{Aspect, Event, Reach, Site};

use super::{Kind, Report, Subject};
use crate::fixes::{Plan, is_written, retarget};
use crate::trail::Lead;
use crate::{ItemView, Repair, code};

pub(super) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let events =
        item.events().iter().filter(|event| event.code == code::LOSSY_CAST && item.scope().reach() != Reach::Never);
    reports.extend(events.filter_map(|event| lossy_cast(item, event)));
    if item.scope().reach() != Reach::Never {
        reports.extend(vanished_factor(item));
    }
    Some(())
}

/// The one element of a float constant that no integer holds anything of.
fn fraction(fact: &Fact) -> Option<Scalar> {
    let tensor = fact.constant().filter(|tensor| tensor.len() == 1 && tensor.dtype().is_float())?;
    tensor.get(0).filter(|_| tensor.to_f64().iter().all(|x| *x != 0.0 && x.abs() < 1.0))
}

pub(super) fn watches(site: &Site<'_>) -> bool {
    let is_cast = site.node.is("Cast") || site.node.is("CastLike");
    is_cast && site.inputs.first().and_then(|operand| fraction(operand.as_ref()?)).is_some()
}

/// A written factor such as 0.5 that is cast to an integer. Computed sizes are truncated on purpose; this is not.
fn vanished_factor<'a>(item: &ItemView<'a>) -> Option<Report<'a>> {
    let operand = item.input(0).filter(|_| item.is("Cast") || item.is("CastLike")).filter(is_written)?;
    let (number, result) = (fraction(operand.fact())?, item.output(0)?);
    let to = result.fact().dtype().filter(|to| to.is_integer())?;
    let product = result.users().into_iter().find(|user| user.is("Mul"))?;
    let message = format!("{} to {to} cannot hold {}: {number} becomes 0", item.node()?.op, operand.name().quoted());
    let report = Report::on(item, Part::Op, code::LOSSY_CAST, Severity::Warning, message).kind(Kind::Cause);
    Some(
        report
            .following(Lead::new(&operand, Aspect::Value))
            .note(product.id().at(Part::Op), "so this product is always 0"),
    )
}

fn lossy_cast<'a>(item: &ItemView<'a>, event: &Event) -> Option<Report<'a>> {
    let (operand, op) = (item.input(0)?, item.node()?.op);
    let (from, to) = (operand.fact().dtype()?, item.output(0)?.fact().dtype()?);
    // The same bits under another sign are how masks and hashes are written.
    let is_reinterpreted = from.is_integer() && to.is_integer() && from.bits() <= to.bits();
    let severity = if is_reinterpreted { Severity::Info } else { Severity::Warning };
    let message = format!("{op} to {to} cannot hold {}: {}", operand.name().quoted(), event.witness);
    let report = Report::on(item, Part::Op, code::LOSSY_CAST, severity, message)
        .following(Lead::new(&operand, Aspect::Element(event.position)))
        .kind(Kind::Cause);
    let item = item.clone();
    Some(report.detail(move |report| {
        let mut repairs = [widen(&item, from), clamp(&item, to)];
        // A graph in float16 means to stay there, and an open-ended bound means the same once it is clamped.
        if to.is_float() {
            repairs.reverse();
        }
        report.repairs.extend(repairs.into_iter().flatten());
    }))
}

fn widen(item: &ItemView<'_>, from: DType) -> Option<Repair> {
    let to = item.is("Cast").then(|| item.output(0))??.fact().dtype()?;
    let wider = if to.is_integer() && from.is_float() { DType::Int64 } else { from };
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
