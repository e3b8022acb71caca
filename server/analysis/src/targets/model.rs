//! What a target refuses in a model's header and inputs.

use tensorlint_formats::Severity;
use tensorlint_graph::{Part, TextKind};
use tensorlint_ops::Target;
use tensorlint_ops::targets::{CORE_ML_RANK, runtime_release};

use super::provisos::is_too_deep;
use super::targets_of;
use crate::checks::{Report, Subject};
use crate::{ScopeView, code};

pub(crate) fn check_model<'a>(
    subject: Subject<'a>,
    scope: &ScopeView<'a>,
    reports: &mut Vec<Report<'a>>,
) -> Option<()> {
    let targets =
        Some(targets_of(subject)).filter(|_| scope.is_main() && subject.inference.model().kind == TextKind::Model)?;
    if targets.contains(&Target::OnnxRuntime) {
        reports.extend(too_new(scope));
    }
    if targets.contains(&Target::CoreMl) {
        reports.extend(scope.graph().inputs.iter().filter_map(|input| {
            let item = scope.item(input.id)?;
            let value = item.output(0).filter(|value| value.definers().len() == 1)?;
            let limit = match value.fact().shape()?.len() {
                0 => "takes no input of rank 0".into(),
                _ if is_too_deep(&value) => format!("stops at rank {CORE_ML_RANK}"),
                _ => return None,
            };
            let message =
                format!("{} {limit}, but {} is {}", Target::CoreMl.release(), input.name.quoted(), value.fact().ty);
            Some(Report::on(&item, Part::Type, code::UNSUPPORTED_ON_TARGET, Severity::Error, message))
        }));
    }
    Some(())
}

fn too_new<'a>(scope: &ScopeView<'a>) -> Option<Report<'a>> {
    let (header, limits) = (scope.header(), runtime_release());
    let opset =
        header.opsets.iter().position(|it| matches!(it.domain.as_str(), "" | "ai.onnx") && it.version > limits.opset);
    let (part, what, limit, version) = match opset {
        Some(at) => (Part::Opset(at), "opsets", limits.opset, header.opsets[at].version),
        None => {
            (Part::Whole, "IR versions", limits.ir_version, header.ir_version.filter(|&it| it > limits.ir_version)?)
        }
    };
    let message =
        format!("{} loads {what} up to {limit}, but this model's is {version}", Target::OnnxRuntime.release());
    Some(Report::at(header.id.at(part), code::UNSUPPORTED_ON_TARGET, Severity::Error, message))
}
