//! Repairs for `unknown-op`, `op-not-in-opset`, `nonstandard-op` and `missing-import`.

use tensorlint_graph::{Edit, ItemId, Name, Opset};
use tensorlint_ops::schema::{self, Schema};

use super::header::ir_version_for;
use super::spelling::closest;
use super::{Report, Subject};
use crate::fixes::upgrading;
use crate::{ItemView, Repair};

/// The opsets of the default domain to try for a model that imports none: each starts a run with the same operands.
const USUAL_OPSETS: [i64; 8] = [21, 23, 17, 13, 11, 9, 24, 26];

/// What other frameworks call ONNX's operators.
const ALIASES: &[(&str, &str)] = &[
    ("cat", "Concat"),
    ("clamp", "Clip"),
    ("concatenate", "Concat"),
    ("conv1d", "Conv"),
    ("conv2d", "Conv"),
    ("divide", "Div"),
    ("layernorm", "LayerNormalization"),
    ("batchnorm", "BatchNormalization"),
    ("multiply", "Mul"),
    ("permute", "Transpose"),
    ("subtract", "Sub"),
];

pub(super) fn misspelt(subject: Subject<'_>, report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let (node, header) = (item.node()?, item.scope().header());
    let domain = node.canonical_domain();
    let functions = || subject.source.model().functions.iter();
    let mut homes = functions().filter(|it| it.body.name == node.op).map(|function| function.domain);
    let is_home = |other: &Name| !schema::versions(other, &node.op).is_empty();
    let (domain, op) = match homes.next().or(schema::domains().map(Name::new).find(is_home)) {
        Some(home) if home != domain => (home, node.op),
        _ => {
            let own =
                functions().filter(|function| function.domain == domain).map(|function| function.body.name.as_str());
            let alias = ALIASES.iter().find(|(alias, _)| domain.is_empty() && node.op.eq_ignore_ascii_case(alias));
            let near = || closest(&node.op, schema::names(&domain).chain(own));
            (node.domain, alias.map(|(_, op)| *op).or_else(near)?.into())
        }
    };
    let spelled = Name::new(&if domain.is_empty() { op.to_string() } else { format!("{domain}.{op}") }).quoted();
    report.message += &format!("; did you mean {spelled}?");
    let mut edits = vec![Edit::SetOp { node: node.id, domain, op }];
    if header.opset(domain).is_none() && domain != node.domain {
        edits.push(Edit::SetOpset { header: header.id, opset: Opset { domain, version: 1 } });
    }
    report.repairs.push(Repair::risky(format!("Write {spelled}"), edits));
    Some(())
}

/// Offers the first opset that has the node's operator as standard.
pub(super) fn raise_opset(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let node = item.node()?;
    let own = schema::lookup(&node.canonical_domain(), &node.op, item.resolved()?.opset?);
    report.repairs.push(upgrade(item, |_| own.is_none_or(|it| it.runtime_only || it.deprecated))?);
    Some(())
}

/// The repair that imports the first later opset whose version of the node's operator `suits`.
pub(super) fn upgrade(item: &ItemView<'_>, suits: impl Fn(&Schema) -> bool) -> Option<Repair> {
    let (node, now) = (item.node()?, item.resolved()?.opset?);
    let domain = node.canonical_domain();
    let mut later = schema::versions(&domain, &node.op).iter().filter(|it| it.since > now);
    let version = later.find(|it| !it.runtime_only && !it.deprecated && suits(it))?.since;
    Some(upgrading(Opset { domain, version }))
}

pub(super) fn add_import(subject: Subject<'_>, report: &mut Report<'_>, item: &ItemView<'_>) -> Option<()> {
    let (node, header, model) = (item.node()?, item.scope().header(), subject.source.model());
    let domain = node.canonical_domain();
    let is_main = header.id == model.header.id
        && std::iter::successors(Some(item), |it| it.scope().parent()).last()?.scope().is_main();
    let imported = model.functions.iter().map(|function| &function.header).chain([&*model.header]);
    let mut versions: Vec<_> = imported.rev().filter_map(|header| header.opset(domain)).take(1).collect();
    // Softmax and others changed their meaning at opset 13, so in a model from before then any choice is a guess.
    let is_guess = domain.is_empty() && versions.is_empty() && header.ir_version.is_some_and(|version| version < 7);
    if is_guess {
        versions.extend([11, 9]);
    }
    if domain.is_empty() {
        versions.extend(USUAL_OPSETS);
    } else {
        versions.extend(item.resolved()?.schema.map(|schema| schema.since));
        versions.extend((1..=schema::latest_opset(&domain).unwrap_or(1)).rev());
    }
    let import = |version| {
        let mut edits = vec![Edit::SetOpset { header: header.id, opset: Opset { domain, version } }];
        if is_main && header.ir_version.is_none() {
            edits.insert(0, Edit::SetIrVersion { header: header.id, version: ir_version_for(version).max(8) });
        }
        let what = if domain.is_empty() { "opset".into() } else { format!("{} at version", domain.quoted()) };
        Repair::Graph { title: format!("Import {what} {version}"), safe: !is_guess, edits }
    };
    if header.id == ItemId::NONE && is_main {
        report.message = "the model has no header, so it imports no opset".into();
    }
    if header.id != ItemId::NONE || is_main {
        report.repairs.push(Repair::FirstOf(versions.into_iter().map(import).collect()));
    }
    Some(())
}
