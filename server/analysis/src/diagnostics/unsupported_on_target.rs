//! A `--target` refuses a node, the header or an input.
//!
//! One draft says what all the targets make of a node, so the check here also gives `differs-on-target`.

use tensorlint_formats::Severity;
use tensorlint_graph::{Header, Name, Part, TextKind, code};
use tensorlint_ops::targets::target_faults;
use tensorlint_ops::{Outcome, Site, Target};

use crate::drafting::{Checked, Definition, Draft, Group, Merging};
use crate::engine::{ItemFault, ItemView, ScopeView};
use crate::mending::targets;

pub(crate) const DEFINITION: Definition = Definition {
    watches_node: Some(watches),
    check_item: Some(check_node),
    check_graph: Some(check_model),
    ..Definition::new(code::UNSUPPORTED_ON_TARGET, Severity::Error, Group::Targets, PAGE)
};

const PAGE: &str = r"A framework named by `--target` refuses this valid ONNX.

The message names the release that was measured. Where a portable form exists, such as the same node between two casts, it
is offered as a fix.

```bad --target onnxruntime
g (double[N] X) => (double[N] Y) {
  Y = Erf (X)
}
```
```good
g (double[N] X) => (double[N] Y) {
  X_float = Cast <to = 1> (X)
  Y_float = Erf (X_float)
  Y = Cast <to = 11> (Y_float)
}
```
";

fn watches(site: &Site<'_>, outcome: &Outcome, wanted: &[Target]) -> bool {
    wanted.iter().any(|&target| !outcome.has_error() && !target_faults(site, &outcome.outputs, target).is_empty())
}

fn wanted_targets<'a>(checked: Checked<'a>) -> &'a [Target] {
    // Another framework's graph is not ONNX, so ONNX is nothing for it to depart from.
    if checked.is_onnx() { &checked.inference.options().targets } else { &[] }
}

fn check_node<'a>(checked: Checked<'a>, item: &ItemView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if item.never_runs() || item.faults().iter().any(ItemFault::is_rule_error) {
        return;
    }
    let mut found = Vec::new();
    for &target in wanted_targets(checked) {
        found.extend(targets::gravest_fault(item, target).map(|fault| (target, fault)));
    }
    found.sort_by_key(|(_, it)| it.fault.level);
    let Some((_, gravest)) = found.first().cloned() else { return };
    let Some(mut draft) = Draft::of_fault(item, &gravest.fault) else { return };
    // A remark is not worth adding to a warning.
    found.retain(|(_, it)| it.topic.is_some() == gravest.topic.is_some());
    draft.message = found.iter().map(|(_, it)| &*it.fault.message).collect::<Vec<_>>().join("; ");
    if let Some(topic) = &gravest.topic {
        draft.merging = Merging::OncePer(Name::new(topic));
    } else {
        draft.merging = Merging::Never;
        let rewritable = found.iter().filter(|(_, it)| it.rewrite.is_some());
        draft.fixes.extend(rewritable.map(|(target, _)| targets::portable_form(item.id(), *target)));
    }
    drafts.push(draft);
}

fn check_model<'a>(checked: Checked<'a>, scope: &ScopeView<'a>, drafts: &mut Vec<Draft<'a>>) {
    if !scope.is_main() || checked.model().kind != TextKind::Model {
        return;
    }
    for &target in wanted_targets(checked) {
        drafts.extend(too_new(scope.header(), target));
        let inputs = scope.graph().inputs.iter().filter_map(|input| scope.item(input.id));
        drafts.extend(inputs.filter_map(|input| refused_input(&input, target)));
    }
}

fn too_new<'a>(header: &Header, target: Target) -> Option<Draft<'a>> {
    if !target.profile().has_kernel_table {
        return None;
    }
    let newest = tensorlint_ops::targets::runtime_release();
    let opset =
        header.opsets.iter().position(|it| matches!(it.domain.as_str(), "" | "ai.onnx") && it.version > newest.opset);
    let (part, what, limit, version) = match opset {
        Some(index) => (Part::Opset(index), "opsets", newest.opset, header.opsets[index].version),
        None => {
            (Part::Whole, "IR versions", newest.ir_version, header.ir_version.filter(|&it| it > newest.ir_version)?)
        }
    };
    let message = format!("{} loads {what} up to {limit}, but this model's is {version}", target.release());
    Some(DEFINITION.at(header.id.at(part), message))
}

fn refused_input<'a>(input: &ItemView<'a>, target: Target) -> Option<Draft<'a>> {
    let value = input.output(0).filter(|value| value.definers().len() == 1)?;
    let limit = match target.profile().highest_rank {
        _ if value.shape()?.is_empty() && target.profile().refuses_scalar_inputs => "takes no input of rank 0".into(),
        Some(rank) if targets::is_past_rank(&value, rank) => format!("stops at rank {rank}"),
        _ => return None,
    };
    let message = format!("{} {limit}, but {} is {}", target.release(), value.quoted(), value.type_name());
    Some(DEFINITION.on(input, Part::Type, message))
}
