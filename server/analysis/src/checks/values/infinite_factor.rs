//! `non-finite`: an infinite constant multiplied by a value that can be 0. It needs no run.
//!
//! This is what a mask of the least float32 becomes when a model is turned to float16: `(1 - keep) * -inf` is NaN
//! wherever a position is kept. An infinite constant that is added or selected is a mask that works.

use tensorlint_formats::Severity;
use tensorlint_graph::{Fact, Part, Scalar, Tensor};
use tensorlint_ops::{Reach, Site};

use super::as_written;
use crate::checks::{Report, Subject};
use crate::fixes::{Plan, is_written};
use crate::{ItemView, Repair, ValueView, code};

fn infinite_element(fact: &Fact) -> Option<Scalar> {
    let tensor = fact.constant().filter(|tensor| tensor.dtype().is_float())?;
    tensor.get(tensor.to_f64().iter().position(|element| element.is_infinite())?)
}

pub(in crate::checks) fn watches(site: &Site<'_>) -> bool {
    site.node.op == "Mul" && site.inputs.iter().flatten().any(|fact| infinite_element(fact).is_some())
}

/// Whether the op that makes `value` never gives 0, short of underflow.
fn is_never_zero(value: &ValueView<'_>) -> bool {
    value.definer().is_some_and(|definer| ["Exp", "Sigmoid", "Softplus", "Cosh"].iter().any(|op| definer.is(op)))
}

pub(in crate::checks) fn check<'a>(_: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let (a, b) = (item.input(0).filter(|_| item.is("Mul") && item.scope().reach() != Reach::Never)?, item.input(1)?);
    let (infinite, other) = if infinite_element(a.fact()).is_some() { (a, b) } else { (b, a) };
    let infinity = infinite_element(infinite.fact())?;
    // Two constants have been multiplied already, and are judged by the result.
    if other.fact().constant().is_some() || is_never_zero(&other) || !crate::execute::escapes_as_nan(item) {
        return None;
    }
    let (constant, dtype) = (as_written(&infinite)?, infinite.fact().dtype()?);
    let (name, factor) = (constant.name().quoted(), other.name().quoted());
    let message = format!("{name} is {infinity}, and is multiplied by {factor}, which can be 0: 0 * {infinity} is NaN");
    let mut report =
        Report::on(&constant.definer()?, constant.place()?.part, code::NON_FINITE, Severity::Warning, message)
            .note(item.id().at(Part::Op), format!("this gives NaN wherever {factor} is 0"));
    if let Some(written) = constant.fact().constant().filter(|_| is_written(&constant)) {
        let largest = dtype.largest()?.min(written.dtype().largest()?);
        let clamped = written.to_f64().iter().map(|element| element.clamp(-largest, largest)).collect();
        let mut plan = Plan::default();
        plan.rewrite_constant(&constant, Tensor::from_f64(written.dtype(), written.shape(), clamped));
        let title = format!("Clamp {name} to the range of {dtype}, ±{}", Scalar::Float(largest, dtype));
        report = report.repair(Repair::Graph { title, safe: false, edits: plan.finish() });
    }
    reports.push(report);
    Some(())
}
