//! Turning what the engine noted into diagnostics.
//!
//! Nothing here may walk the whole graph, since it runs at every keystroke. A check that needs more than one node to
//! decide has the engine *watch* its candidates, by a cheap test on one item, and then looks around from those.

use tensorlint_dims::Verdict;
use tensorlint_formats::{Severity, Source};
use tensorlint_graph::{Decl, Part, Role};
use tensorlint_ops::{Level, Outcome, Reach, Site, Target};

use crate::{Diagnostic, Finding, Inference, ItemView, Repair, code};

/// Whether a node that has just been evaluated should be among [`crate::ScopeView::noted`].
pub(crate) fn watches_node(_site: &Site<'_>, _outcome: &Outcome, _targets: &[Target]) -> bool {
    false
}

/// Whether a declaration should be among [`crate::ScopeView::noted`].
pub(crate) fn watches_decl(_role: Role, _decl: &Decl, _is_main: bool) -> bool {
    false
}

/// The diagnostics of one model.
pub(crate) fn diagnostics(index: usize, source: &dyn Source, inference: &Inference) -> Vec<Diagnostic> {
    let plain = |code, severity, message, range| Diagnostic {
        code,
        severity,
        message,
        range,
        node: None,
        related: Vec::new(),
        is_unnecessary: false,
        source: index,
        repairs: Vec::new(),
    };
    let of_problem = |problem: tensorlint_formats::Problem| Diagnostic {
        repairs: problem.fixes.into_iter().map(Repair::Text).collect(),
        ..plain(problem.code, problem.severity, problem.message, problem.range)
    };
    let mut found: Vec<_> = source.problems().into_iter().map(of_problem).collect();
    let mut report = |item: &ItemView<'_>, part, code, level, message| {
        let severity = match (level, item.scope().reach()) {
            (Level::Invalid, _) | (Level::Fails, Reach::Always) => Severity::Error,
            (_, Reach::Never) => return,
            (Level::Info, _) => Severity::Info,
            _ => Severity::Warning,
        };
        let range = source.locate(item.id().at(part)).unwrap_or_default();
        let diagnostic =
            Diagnostic { node: item.node().map(|node| node.label()), ..plain(code, severity, message, range) };
        if !found.contains(&diagnostic) {
            found.push(diagnostic);
        }
    };
    for item in inference.scopes().iter().flat_map(|scope| scope.noted()) {
        for finding in item.findings() {
            let (code, level, message) = match finding {
                Finding::Fault(fault) => (fault.code, fault.level, fault.message.clone()),
                Finding::Undefined(name) => {
                    (code::UNDEFINED_VALUE, Level::Invalid, format!("{} is not defined", name.quoted()))
                }
                Finding::Unsorted(name) => {
                    (code::UNSORTED_NODES, Level::Invalid, format!("{} is read before it is defined", name.quoted()))
                }
                Finding::Duplicate(name) => {
                    (code::DUPLICATE_NAME, Level::Invalid, format!("{} is defined twice", name.quoted()))
                }
                Finding::Declared { name, .. } => {
                    let ty = item.scope().value(*name).map(|value| value.fact().ty.clone()).unwrap_or_default();
                    (
                        code::DECLARATION_MISMATCH,
                        Level::Fails,
                        format!("{} is {ty}, which is not what is declared", name.quoted()),
                    )
                }
            };
            let part = match (finding, item.node()) {
                (Finding::Fault(fault), Some(node)) => fault.at.of(node).part,
                _ => Part::Op,
            };
            report(&item, part, code, level, message);
        }
    }
    for (index, verdict) in &inference.solved().verdicts {
        let (condition, id) = &inference.conditions()[*index];
        let Some((item, Some(fault))) = inference.main().item(*id).and_then(|item| item.requirement(condition)) else {
            continue;
        };
        match verdict {
            Verdict::Pins(symbol, size) => {
                let message = format!("this works only when {} is {size}: {}", symbol.name(), fault.message);
                report(&item, Part::Op, code::PINNED_DIM, Level::Warning, message);
            }
            _ => report(&item, Part::Op, fault.code, Level::Fails, fault.message),
        }
    }
    found
}
