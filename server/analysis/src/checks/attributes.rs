//! Repairs for attributes: moving one to an input or back across opsets, and correcting its name, kind or value.

use tensorlint_graph::{AttrKind, AttrValue, Attribute, DType, Edit, ItemId, Name, Node, Part};
use tensorlint_ops::schema::{self, Schema};
use tensorlint_ops::{At, Fault};

use super::spelling::closest;
use super::{Report, habits, operators};
use crate::fixes::{Plan, is_own_constant, is_same_operand, move_to_inputs};
use crate::{ItemView, Repair, code};

pub(super) fn detail(report: &mut Report<'_>, item: &ItemView<'_>, fault: &Fault) -> Option<()> {
    let (node, schema) = (item.node()?, item.resolved()?.schema?);
    let At::Attribute(name) = fault.at else {
        to_attributes(item)?;
        let next = schema::versions(schema.domain, schema.name)
            .iter()
            .find(|it| it.max_inputs >= node.inputs.len() && it.since > schema.since)?;
        let (extra, since) = (next.inputs.get(schema.max_inputs)?.name, next.since);
        report.message =
            format!("{} takes `{extra}` as an attribute at this opset; it is an input from opset {since}", node.op);
        report.repairs.push(Repair::proven(node.id, to_attributes));
        // An input's default may be what was meant, though a caller could have replaced it.
        report.repairs.push(Repair::likely(node.id, to_attributes));
        return Some(());
    };
    let index = node.attribute_index(&name)?;
    if fault.code == code::INVALID_ATTRIBUTE {
        report.repairs.push(respell(node, &node.attributes[index], schema)?);
    } else if to_inputs(item).is_some() {
        report.repairs.push(to_inputs_later(node.id));
    } else {
        let unused = schema.attributes.iter().map(|formal| formal.name).filter(|it| node.attribute(it).is_none());
        let is_of_other_opset =
            schema::versions(schema.domain, schema.name).iter().any(|it| it.attribute(&name).is_some());
        let meant = habits::attribute_meant(schema, &name).or_else(|| closest(&name, unused));
        if let Some(meant) = meant.filter(|_| !is_of_other_opset) {
            report.message += &format!("; did you mean `{meant}`?");
            let edit = Edit::Rename(node.id.at(Part::AttributeName(index)), meant.into());
            report.repairs.push(Repair::risky(format!("Write `{meant}`"), vec![edit]));
        } else {
            report.repairs.extend(drop_default(node, &node.attributes[index], schema));
            report.repairs.extend(operators::upgrade(item, |later| later.attribute(&name).is_some()));
        }
    }
    Some(())
}

/// Removes an attribute of another opset that holds its default, and so asks for nothing.
fn drop_default(node: &Node, attribute: &Attribute, schema: &Schema) -> Option<Repair> {
    let mut formals =
        schema::versions(schema.domain, schema.name).iter().filter_map(|it| it.attribute(&attribute.name));
    let title = format!("Remove {}, which holds its default", attribute.name.quoted());
    let is_default = formals.any(|formal| formal.default.as_ref() == Some(&attribute.value));
    is_default.then(|| Repair::risky(title, vec![Edit::RemoveAttribute(node.id, attribute.name)]))
}

/// The new constants take the dtype of the first operand, so every caller must agree on that.
fn to_inputs_later(node: ItemId) -> Repair {
    Repair::later(move |grounds| {
        let (title, edits) = grounds.declared().agreed(node, to_inputs)?;
        Some(Repair::safe(title, edits))
    })
}

fn to_inputs(item: &ItemView<'_>) -> Option<(String, Vec<Edit>)> {
    let mut plan = Plan::default();
    let moved = move_to_inputs(&mut plan, item, item.resolved()?.schema?)?;
    let moved: Vec<_> = moved.iter().map(|name| name.quoted()).collect();
    let inputs = if moved.len() == 1 { "an input" } else { "inputs" };
    (!moved.is_empty()).then(|| (format!("Move {} to {inputs}", moved.join(", ")), plan.finish()))
}

fn to_attributes(item: &ItemView<'_>) -> Option<(String, Vec<Edit>)> {
    let (node, schema) = (item.node()?, item.resolved()?.schema?);
    let (mut plan, mut moved) = (Plan::default(), Vec::new());
    let versions = schema::versions(schema.domain, schema.name);
    let later = versions.iter().find(|it| it.since > schema.since && it.inputs.len() >= node.inputs.len())?;
    for index in schema.max_inputs..node.inputs.len() {
        let Some(value) = item.input(index) else { continue };
        let formal = schema.attributes.iter().find(|it| is_same_operand(it.name, later.inputs[index].name))?;
        let tensor = value.fact().constant().filter(|_| node.attribute(formal.name).is_none())?;
        let written = match (formal.kind, tensor.len()) {
            (AttrKind::Int, 1) => AttrValue::Int(*tensor.ints()?.first()?),
            (AttrKind::Float, 1) => AttrValue::Float(*tensor.to_f32().first()?),
            (AttrKind::Ints, 1..) => AttrValue::Ints(tensor.ints()?.into()),
            (AttrKind::Floats, 1..) => AttrValue::Floats((*tensor.to_f32()).into()),
            _ => return None,
        };
        plan.push(Edit::SetAttribute(node.id, Attribute::new(formal.name, written)));
        if is_own_constant(item, &value) {
            plan.remove(&value.definer()?);
        }
        moved.push(value.name().quoted());
    }
    plan.push(Edit::TruncateInputs { node: node.id, index: schema.max_inputs });
    let attributes = if moved.len() == 1 { "an attribute" } else { "attributes" };
    (!moved.is_empty()).then(|| (format!("Move {} to {attributes}", moved.join(", ")), plan.finish()))
}

/// The same value in the kind that the schema wants, or the choice that a string is a misspelling of.
fn respell(node: &Node, attribute: &Attribute, schema: &Schema) -> Option<Repair> {
    let whole = |&value: &f32| (value.fract() == 0.0 && value.abs() < 1e9).then_some(value as i64);
    let (value, safe) = match (schema.attribute(&attribute.name)?.kind, &attribute.value) {
        (AttrKind::Float, AttrValue::Int(value)) => (AttrValue::Float(*value as f32), true),
        (AttrKind::Floats, AttrValue::Ints(values)) => {
            (AttrValue::Floats(values.iter().map(|&x| x as f32).collect()), true)
        }
        (AttrKind::Int, AttrValue::Float(value)) => (AttrValue::Int(whole(value)?), true),
        (AttrKind::Ints, AttrValue::Floats(values)) => {
            (AttrValue::Ints(values.iter().map(whole).collect::<Option<_>>()?), true)
        }
        (AttrKind::Ints, AttrValue::Int(value)) => (AttrValue::Ints([*value].into()), true),
        (AttrKind::Int, AttrValue::Ints(values)) if values.len() == 1 => (AttrValue::Int(*values.first()?), true),
        (AttrKind::Int, AttrValue::String(text)) if attribute.name == "to" || attribute.name == "dtype" => {
            (DType::from_name(&text.to_lowercase())?.into(), true)
        }
        (AttrKind::String, AttrValue::String(text)) => {
            (closest(text, schema::allowed_values(schema.name, &attribute.name).iter().copied())?.into(), false)
        }
        _ => return None,
    };
    let attribute = Attribute { name: attribute.name, value };
    let title = format!("Write {}", Name::new(&tensorlint_formats::print::attribute(&attribute)).quoted());
    Some(Repair::Graph { title, safe, edits: vec![Edit::SetAttribute(node.id, attribute)] })
}
