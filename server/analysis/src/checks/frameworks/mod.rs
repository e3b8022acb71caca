//! The checks and repairs that belong to one framework's files. A repair is text in that file's own syntax.

mod pooling;
mod quotient;
mod reprint;
mod wrapped;

use tensorlint_graph::{Dialect, Place};
use tensorlint_ops::{Fault, Outcome, Site};

pub(super) use self::wrapped::wrapped_constant;
use super::{Report, Subject};
use crate::ItemView;

/// What one framework adds to the checks.
struct Framework {
    dialect: Dialect,
    /// Whether `check` wants to see a node that has nothing else noted on it.
    watches: fn(&Site<'_>, &Outcome) -> bool,
    check: super::ItemCheck,
    /// Adds repairs to the report of a fault that a rule raised.
    repairs: for<'a> fn(Subject<'a>, &mut Report<'a>, &ItemView<'a>, &Fault) -> Option<()>,
}

const FRAMEWORKS: &[Framework] = &[pooling::MXNET, pooling::OPENVINO, quotient::RELAX];

fn framework(dialect: Dialect) -> Option<&'static Framework> {
    FRAMEWORKS.iter().find(|framework| framework.dialect == dialect)
}

pub(super) fn watches(site: &Site<'_>, outcome: &Outcome) -> bool {
    !site.node.domain.is_empty() && framework(site.node.dialect()).is_some_and(|it| (it.watches)(site, outcome))
}

pub(super) fn check<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    (framework(subject.source.model().dialect)?.check)(subject, item, reports)
}

pub(super) fn repairs<'a>(
    subject: Subject<'a>,
    report: &mut Report<'a>,
    item: &ItemView<'a>,
    fault: &Fault,
) -> Option<()> {
    (framework(subject.source.model().dialect)?.repairs)(subject, report, item, fault)
}

/// The text at `place`.
fn written(subject: Subject<'_>, place: Place) -> Option<String> {
    subject.document.text().get_byte_slice(subject.source.locate(place)?).map(String::from)
}
