//! What onnx's checker asks of functions: distinct names, declared attributes, and opsets that agree with the model's.

use rustc_hash::{FxHashMap, FxHashSet};
use tensorlint_formats::Severity;
use tensorlint_graph::{AttrValue, Edit, Function, Header, Node, Opset, Part, TextKind};
use tensorlint_ops::{conforms, schema};

use super::spelling::closest;
use super::{Kind, Report, Subject};
use crate::fixes::upgrading;
use crate::{ItemView, Repair, ScopeView, code};

pub(super) fn check<'a>(subject: Subject<'a>, scope: &ScopeView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let model = scope.is_main().then(|| subject.source.model())?;
    let mut firsts = FxHashMap::default();
    for function in model.functions.iter() {
        let (id, name) = (function.body.id, function.body.name);
        let twice = |place, what: String| Report::at(place, code::DUPLICATE_NAME, Severity::Error, what);
        let first = *firsts.entry((function.domain, name, function.overload)).or_insert(id);
        if first != id {
            let message = format!("the function {} is defined twice in its domain", name.quoted());
            reports.push(twice(id.at(Part::Name), message).note(first.at(Part::Name), "first defined here"));
        }
        let (mut outputs, mut attributes) = (FxHashSet::default(), FxHashSet::default());
        if let Some(decl) = function.body.outputs.iter().find(|decl| !outputs.insert(decl.name)) {
            reports.push(twice(decl.id.at(Part::Name), format!("{} is listed twice as an output", decl.name.quoted())));
        }
        if let Some(index) = function.attributes.iter().position(|(name, _)| !attributes.insert(*name)) {
            let message = format!("the attribute {} is declared twice", function.attributes[index].0.quoted());
            reports.push(twice(id.at(Part::Attribute(index)), message));
        }
        reports.extend(opset_conflict(&model.header, function));
    }
    Some(())
}

fn opset_conflict<'a>(model: &Header, function: &Function) -> Option<Report<'a>> {
    function.header.opsets.iter().enumerate().find_map(|(index, &Opset { domain, version: own })| {
        let version = model.opset(domain).filter(|&version| version != own)?;
        let since = |node: &Node, opset| schema::lookup(&domain, &node.op, opset).map(|schema| schema.since);
        // ONNX Runtime reads a function at the model's opset, and runs it if its nodes still make sense there.
        let is_invalid = |node: &Node| schema::lookup(&domain, &node.op, version).is_none_or(|it| !conforms(node, it));
        let differing = || {
            function
                .body
                .nodes
                .iter()
                .filter(|node| node.canonical_domain() == domain && since(node, own) != since(node, version))
        };
        let node = differing().find(|node| is_invalid(node)).or_else(|| differing().next())?;
        let severity = if is_invalid(node) { Severity::Error } else { Severity::Warning };
        let message = format!(
            "the function {} imports opset {own} and the model {version}, in which {} differs",
            function.body.name.quoted(),
            node.op
        );
        let edit = Edit::SetOpset { header: function.header.id, opset: Opset { domain, version } };
        let report = Report::at(function.header.id.at(Part::Opset(index)), code::OPSET_VERSION, severity, message);
        let report = report.kind(Kind::Once(domain)).note(node.id.at(Part::Op), format!("{} is used here", node.op));
        Some(
            report
                .repair(Repair::risky(format!("Import opset {version} in the function"), vec![edit]))
                .repair(upgrading(Opset { domain, version: version.max(own) })),
        )
    })
}

pub(super) fn watches_node(node: &Node) -> bool {
    node.attributes.iter().any(|attribute| matches!(attribute.value, AttrValue::Reference(..)))
}

/// References to attributes that nothing declares.
pub(super) fn check_node<'a>(subject: Subject<'a>, item: &ItemView<'a>, reports: &mut Vec<Report<'a>>) -> Option<()> {
    let node = item.node().filter(|node| watches_node(node) && item.scope().call().is_none())?;
    let function = std::iter::successors(Some(item), |inner| inner.scope().parent()).last()?.scope().function();
    let declared = || function.into_iter().flat_map(|function| &function.attributes).map(|(name, _)| name.as_str());
    for (index, attribute) in node.attributes.iter().enumerate() {
        let AttrValue::Reference(name, kind) = attribute.value else { continue };
        let message = match function {
            _ if declared().any(|own| name == own) => continue,
            Some(function) => {
                format!("the function {} declares no attribute {}", function.body.name.quoted(), name.quoted())
            }
            None if subject.source.model().kind != TextKind::Model => continue,
            None => format!("only a function's nodes can refer to an attribute, such as {}", name.quoted()),
        };
        let mut report =
            Report::on(item, Part::AttributeValue(index), code::INVALID_ATTRIBUTE, Severity::Error, message);
        if let Some(meant) = closest(&name, declared()) {
            let value = AttrValue::Reference(meant.into(), kind);
            let edit = Edit::SetAttribute(node.id, tensorlint_graph::Attribute { name: attribute.name, value });
            report = report.repair(Repair::risky(format!("Write `@{meant}`"), vec![edit]));
        }
        reports.push(report);
    }
    Some(())
}
