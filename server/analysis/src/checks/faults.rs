//! The faults that schema checks, rules and kernels raise, each given its place among the others and its repairs.

use tensorlint_graph::{Dialect, Name};
use tensorlint_ops::{Aspect, Fault};

use super::{
    Kind, Report, Subject, arrange, attributes, casts, dtypes, frameworks, frozen, habits, lengths, operators, results,
    squeezes,
};
use crate::trail::Lead;
use crate::{Finding, ItemView, code};

pub(super) fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    for finding in item.findings() {
        if let Finding::Fault(fault) = finding {
            reports.extend(report(subject, item, fault));
        }
    }
    Some(())
}

fn report<'a>(subject: Subject<'a>, item: &ItemView<'a>, fault: &'a Fault) -> Option<Report<'a>> {
    let (node, mut report) = (item.node()?, Report::of_fault(item, fault)?);
    report.kind = match fault.code {
        code::MISSING_IMPORT => Kind::Once(node.canonical_domain()),
        code::NONSTANDARD_OP | code::OP_NOT_IN_OPSET | code::NO_KERNEL => Kind::Once(node.op),
        code::UNKNOWN_OP if !fault.level.is_error() => Kind::Once(node.op),
        code::LIMIT_EXCEEDED if !fault.level.is_error() => Kind::Once(Name::EMPTY),
        code::RECURSIVE_FUNCTION => Kind::Once(Name::EMPTY),
        code::POOLING_WINDOW | code::RESIZE_LENGTH => Kind::Cause,
        _ => report.kind,
    };
    if let Some(leads) = results::state_leads(item).filter(|_| report.leads.is_empty()) {
        report.leads = leads;
    }
    // These ops want two operands of one rank, so either may be the wrong one.
    let is_relative =
        fault.code == code::RANK_MISMATCH && (node.op.starts_with("Conv") || node.op.ends_with("Elements"));
    if is_relative || (report.leads.is_empty() && matches!(fault.code, code::SHAPE_MISMATCH | code::RANK_MISMATCH)) {
        let blamed = report.leads.first().map(|lead| lead.value.name());
        let operands = (0..2).filter_map(|operand| item.input(operand)).filter(|value| Some(value.name()) != blamed);
        report.leads.extend(operands.map(|value| Lead { value, aspect: Aspect::Rank }));
    } else if report.leads.is_empty() && fault.code == code::DTYPE_MISMATCH {
        report.leads = results::leads(item);
    }
    report.leads.extend(frameworks::wrapped_constant(item, fault, &report.leads));
    let item = item.clone();
    Some(report.detail(move |report| {
        add_repairs(subject, report, &item, fault);
        if node.dialect() == Dialect::Onnx {
            habits::detail(report, &item, fault);
            casts::explain_rounding(report);
            if matches!(fault.code, code::SHAPE_MISMATCH | code::RANK_MISMATCH | code::INVALID_AXIS) {
                squeezes::offer_axes(report);
            }
        }
    }))
}

fn add_repairs<'a>(subject: Subject<'a>, report: &mut Report<'a>, item: &ItemView<'a>, fault: &Fault) -> Option<()> {
    match fault.code {
        _ if item.node()?.dialect() != Dialect::Onnx => frameworks::repairs(subject, report, item, fault),
        code::DTYPE_MISMATCH if item.bodies().next().is_some() => results::detail(report, item),
        code::DTYPE_MISMATCH | code::UNSUPPORTED_DTYPE => dtypes::detail(report, item, fault),
        code::SHAPE_MISMATCH if item.is("Reshape") => {
            frozen::free_leading_axes(item).map(|repair| report.repairs.push(repair))
        }
        code::SHAPE_MISMATCH | code::RANK_MISMATCH => arrange::rearrange(report, item),
        code::POOLING_WINDOW => lengths::pooling(report, item),
        code::RESIZE_LENGTH => lengths::resize(report, item),
        code::UNKNOWN_ATTRIBUTE | code::MISSING_ATTRIBUTE | code::INVALID_ATTRIBUTE | code::OPERAND_COUNT => {
            attributes::detail(report, item, fault)
        }
        code::UNKNOWN_OP if fault.level.is_error() => operators::misspelt(subject, report, item),
        code::OP_NOT_IN_OPSET | code::NONSTANDARD_OP => operators::raise_opset(report, item),
        code::MISSING_IMPORT => operators::add_import(subject, report, item),
        _ => None,
    }
}
