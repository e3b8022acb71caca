//! The faults that schema checks, rules and kernels raise, each given its place among the others and its repairs.

use tensorlint_graph::Name;
use tensorlint_ops::{Aspect, Fault};

use super::{Kind, Report, Subject};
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

fn report<'a>(_subject: Subject<'a>, item: &ItemView<'a>, fault: &'a Fault) -> Option<Report<'a>> {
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
    if report.leads.is_empty() && matches!(fault.code, code::SHAPE_MISMATCH | code::RANK_MISMATCH) {
        let operands = (0..2).filter_map(|operand| item.input(operand));
        report.leads.extend(operands.map(|value| Lead { value, aspect: Aspect::Rank }));
    }
    Some(report)
}
