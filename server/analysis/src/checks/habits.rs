//! Repairs for nodes that are written as PyTorch, NumPy or another opset would have them.

use tensorlint_graph::{AttrValue, Attribute, DType, Edit, Name, Node, Part, Tensor};
use tensorlint_ops::schema::Schema;
use tensorlint_ops::{At, Fault};

use super::Report;
use crate::fixes::Plan;
use crate::{ItemView, Repair, code};

/// What other frameworks call ONNX's attributes.
const ALIASES: &[(&str, &str)] = &[
    ("axis", "axes"),
    ("dilation", "dilations"),
    ("dim", "axes"),
    ("dim", "axis"),
    ("dims", "axes"),
    ("dims", "perm"),
    ("dtype", "to"),
    ("eps", "epsilon"),
    ("kernel_size", "kernel_shape"),
    ("negative_slope", "alpha"),
    ("padding", "pads"),
];

/// The attribute of `schema` that another framework calls `name`.
pub(super) fn attribute_meant(schema: &Schema, name: &str) -> Option<&'static str> {
    ALIASES.iter().find(|(alias, own)| *alias == name && schema.attribute(own).is_some()).map(|(_, own)| *own)
}

pub(super) fn detail(report: &mut Report<'_>, item: &ItemView<'_>, fault: &Fault) -> Option<()> {
    let node = item.node().filter(|node| node.canonical_domain().is_empty())?;
    let repair = match (node.op.as_str(), fault.code) {
        ("Expand", code::NEGATIVE_SIZE) => kept_axes(item),
        ("Constant", code::INVALID_ATTRIBUTE) => plain_constant(node),
        ("Resize", code::INVALID_OPERAND | code::UNSUPPORTED_DTYPE) => misplaced_operand(report, item),
        ("Split", code::UNKNOWN_ATTRIBUTE) if fault.at == At::attribute("num_outputs") => {
            Some(remove(node, "num_outputs"))
        }
        (op, code::INVALID_ATTRIBUTE) if op.contains("Conv") && fault.at == At::attribute("pads") => {
            let is_automatic = node.attribute("auto_pad").is_some_and(|mode| *mode != "NOTSET".into());
            if is_automatic { Some(remove(node, "pads")) } else { meant(item, fault).map(|it| write(node, it)) }
        }
        _ => meant(item, fault).map(|attribute| write(node, attribute)),
    };
    report.repairs.insert(0, repair?);
    Some(())
}

fn remove(node: &Node, name: &str) -> Repair {
    Repair::risky(format!("Remove `{name}`"), vec![Edit::RemoveAttribute(node.id, name.into())])
}

fn write(node: &Node, attribute: Attribute) -> Repair {
    let title = format!("Write {}", Name::new(&tensorlint_formats::print::attribute(&attribute)).quoted());
    Repair::risky(title, vec![Edit::SetAttribute(node.id, attribute)])
}

/// The attribute that says in ONNX what the node seems to mean.
fn meant(item: &ItemView<'_>, fault: &Fault) -> Option<Attribute> {
    let (node, rank) = (item.node()?, item.input(0).and_then(|value| Some(value.fact().shape()?.len() as i64)));
    let name = if let At::Attribute(name) = fault.at { name.as_str() } else { "" };
    let value: AttrValue = match (node.op.as_str(), fault.code, name, node.attribute(name)) {
        (_, code::UNKNOWN_ATTRIBUTE, ..) => return None,
        ("Split", code::MISSING_ATTRIBUTE, "num_outputs", _) => (node.outputs.len() as i64).into(),
        ("Mod", code::INVALID_ATTRIBUTE, "fmod", _) => 1i64.into(),
        ("Flatten", code::INVALID_AXIS, _, Some(AttrValue::Int(axis @ ..0))) => (axis + rank?).into(),
        ("Transpose", _, "perm", Some(AttrValue::Ints(perm))) if perm.iter().any(|&axis| axis < 0) => {
            perm.iter().map(|&axis| if axis < 0 { axis + perm.len() as i64 } else { axis }).collect::<Vec<_>>().into()
        }
        (_, code::INVALID_ATTRIBUTE, "pads", Some(AttrValue::Ints(pads))) if pads.len() as i64 + 2 == rank? => {
            pads.repeat(2).into()
        }
        (_, _, "auto_pad", Some(AttrValue::String(mode))) if mode.eq_ignore_ascii_case("same") => "SAME_UPPER".into(),
        ("GridSample" | "Resize", code::INVALID_ATTRIBUTE, "mode", Some(AttrValue::String(mode))) => match &**mode {
            "bilinear" | "trilinear" => "linear".into(),
            "bicubic" => "cubic".into(),
            "linear" => "bilinear".into(),
            "cubic" => "bicubic".into(),
            _ => return None,
        },
        ("Pad", code::INVALID_ATTRIBUTE, "mode", Some(AttrValue::String(mode))) => match &**mode {
            "replicate" => "edge".into(),
            "circular" => "wrap".into(),
            _ => return None,
        },
        _ => return None,
    };
    Some(Attribute { name: name.into(), value })
}

/// A `value` that is a number or a list, for which Constant has attributes of other names.
fn plain_constant(node: &Node) -> Option<Repair> {
    let name = format!("value_{}", node.attribute("value")?.kind()?.name());
    let edit = Edit::Rename(node.id.at(Part::AttributeName(node.attribute_index("value")?)), Name::new(&name));
    Some(Repair::risky(format!("Write `{name}`"), vec![edit]))
}

/// PyTorch's `expand` keeps an axis with -1, and Expand with 1.
fn kept_axes(item: &ItemView<'_>) -> Option<Repair> {
    let target = item.input(1).filter(crate::fixes::is_written)?;
    let sizes: Vec<_> = target.fact().constant()?.ints()?.iter().map(|&it| if it == -1 { 1 } else { it }).collect();
    let mut plan = Plan::default();
    plan.set_constant(item, 1, Tensor::int64s(&sizes))?;
    Some(Repair::risky("Write 1 for -1, to keep an axis as it is", plan.finish()))
}

/// Scales in the place of the region, as at opset 10, or sizes in the place of either.
fn misplaced_operand(report: &mut Report<'_>, item: &ItemView<'_>) -> Option<Repair> {
    let (node, since) = (item.node()?, item.resolved()?.schema?.since);
    let from = node.inputs.len().checked_sub(1).filter(|from| matches!(from, 1 | 2) && since >= 11)?;
    let value = item.input(from).filter(|value| value.fact().count() != Some(0))?;
    let (to, role) = if value.fact().dtype()? == DType::Int64 { (3, "sizes") } else { (2, "scales") };
    (to != from).then_some(())?;
    let mut plan = Plan::default();
    // Before opset 13 an operand that is not wanted cannot be left out, only empty.
    let empty = || Tensor::from_f32(DType::Float, &[0], Vec::new());
    let nothing = if since < 13 { plan.constant(item, "empty", empty()) } else { Name::EMPTY };
    for index in from..=to {
        plan.push(Edit::SetInput { node: node.id, index, name: if index == to { value.name() } else { nothing } });
    }
    let name = value.name().quoted();
    report.message += &format!("; its inputs are X, roi, scales and sizes, so {name} is in the wrong place");
    Some(Repair::risky(format!("Pass {name} as the {role}"), plan.finish()))
}
