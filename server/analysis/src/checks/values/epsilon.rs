//! `zero-epsilon`: a constant of 0 added just before a square root that divides. It needs no run.
//!
//! Nobody adds 0 there on purpose. It is an epsilon such as 1e-12 that was too small for the float16 it was turned to.

use tensorlint_formats::Severity;
use tensorlint_graph::{DType, Fact, Part, Scalar, Tensor};
use tensorlint_ops::{Reach, Site};

use super::as_written;
use crate::checks::{Report, Subject};
use crate::fixes::{Plan, is_written};
use crate::{ItemView, Repair, code};

/// The one element of a float constant.
fn number(fact: &Fact) -> Option<f64> {
    fact.constant().filter(|tensor| tensor.len() == 1 && tensor.dtype().is_float())?.to_f64().first().copied()
}

pub(in crate::checks) fn watches(site: &Site<'_>) -> bool {
    site.node.op == "Add" && site.inputs.iter().flatten().any(|fact| number(fact) == Some(0.0))
}

/// The node that divides by the square root of what `sum` gives.
fn division<'a>(sum: &ItemView<'a>) -> Option<ItemView<'a>> {
    sum.output(0)?.users().into_iter().find_map(|user| {
        let exponent = user.input(1).filter(|_| user.is("Pow")).and_then(|exponent| number(exponent.fact()));
        if exponent == Some(-0.5) {
            return Some(user);
        }
        let root = user.output(0).filter(|_| user.is("Sqrt") || exponent == Some(0.5))?;
        let divides = |next: &ItemView<'_>| {
            next.is("Reciprocal")
                || (next.is("Div") && next.input(1).is_some_and(|divisor| divisor.name() == root.name()))
        };
        root.users().into_iter().find(divides)
    })
}

pub(in crate::checks) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (a, b) = (item.input(0).filter(|_| item.is("Add") && item.scope().reach() != Reach::Never)?, item.input(1)?);
    let (zero, other) = if number(b.fact()) == Some(0.0) { (b, a) } else { (a, b) };
    let dtype =
        zero.fact().dtype().filter(|_| number(zero.fact()) == Some(0.0) && other.fact().constant().is_none())?;
    let (division, constant) = (division(item)?, as_written(&zero)?);
    let (name, guarded) = (constant.name().quoted(), other.name().quoted());
    let hint = if dtype == DType::Float16 { "; an epsilon below 3e-8 becomes 0 in float16" } else { "" };
    let message = format!("the epsilon {name} is 0, so where {guarded} is 0 its square root divides by zero{hint}");
    let mut report =
        Report::on(&constant.definer()?, constant.place()?.part, code::ZERO_EPSILON, Severity::Warning, message)
            .note(item.id().at(Part::Op), format!("it is added to {guarded} here"))
            .note(division.id().at(Part::Op), "this divides by the square root: 0 / 0 is NaN");
    // A zero that others read too may be a true zero to them.
    let epsilon = if dtype == DType::Float16 { 2f64.powi(-14) } else { 1e-12 };
    let written = zero.fact().constant()?;
    let (tensor, mut plan) = (Tensor::from_f64(dtype, written.shape(), vec![epsilon]), Plan::default());
    let all_guard = || zero.users().iter().all(|user| user.is("Add") && self::division(user).is_some());
    if is_written(&zero) && all_guard() {
        plan.rewrite_constant(&zero, tensor);
    } else {
        plan.set_constant(item, usize::from(item.node()?.input(1) == Some(zero.name())), tensor);
    }
    let title = format!("Make the epsilon {}", Scalar::Float(dtype.round(epsilon), dtype));
    report = report.repair(Repair::Graph { title, safe: false, edits: plan.finish() });
    reports.push(report);
    Some(())
}
