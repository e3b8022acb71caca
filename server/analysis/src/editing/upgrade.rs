//! Importing a later opset, with each node rewritten so that it means what it did.

use rustc_hash::FxHashSet;
use tensorlint_graph::{AttrValue, Attribute, DType, Edit, Name, Opset, Tensor};
use tensorlint_ops::schema::{self, Schema};

use super::fix::Fix;
use super::plan::Plan;
use crate::engine::{Inference, ItemView};

/// Attributes that took another name as they became inputs.
const RENAMED: &[(&str, &str)] = &[("value", "constant_value"), ("k", "K"), ("paddings", "pads")];

pub(crate) fn is_same_operand(attribute: &str, input: &str) -> bool {
    attribute == input || RENAMED.contains(&(attribute, input))
}

/// The fix that imports a later opset.
pub(crate) fn upgrading(opset: Opset) -> Fix {
    Fix::later(move |grounds| {
        let edits = edits(grounds.declared().inference, opset)?;
        Some(Fix::new_unsafe(format!("Import opset {}", opset.version), edits))
    })
}

/// The edits that take the model and its functions to `opset`. `None` if some node could not keep its meaning.
fn edits(inference: &Inference, opset: Opset) -> Option<Vec<Edit>> {
    let (mut plan, mut headers) = (Plan::default(), FxHashSet::default());
    for scope in inference.scopes().iter().filter(|scope| scope.call().is_none()) {
        let Some(now) = scope.header().opset(opset.domain).filter(|&now| now < opset.version) else { continue };
        if headers.insert(scope.header().id) {
            plan.push(Edit::SetOpset { header: scope.header().id, opset });
        }
        for item in scope.nodes() {
            let node = item.node().filter(|node| node.canonical_domain() == opset.domain);
            let at = |version| schema::lookup(&opset.domain, &node?.op, version);
            if let Some((old, new)) = at(now).zip(at(opset.version)).filter(|(old, new)| old.since != new.since) {
                move_to_inputs(&mut plan, &item, new)?;
                keep_meaning(&mut plan, &item, |version| old.since < version && version <= new.since)?;
            }
        }
    }
    Some(plan.finish())
}

/// Spells out what the versions that the node `crosses` would read differently. `None` if that cannot be done.
fn keep_meaning(plan: &mut Plan, item: &ItemView<'_>, crosses: impl Fn(i64) -> bool) -> Option<()> {
    let (node, rank) = (item.node()?, || Some(item.input(0)?.shape()?.len() as i64));
    let lacks = |name: &str| node.attribute(name).is_none();
    let attribute = match node.op.as_str() {
        // These flattened from their axis on, and now work along it alone.
        "Softmax" | "LogSoftmax" | "Hardmax" if crosses(13) => {
            let axis = if let Some(AttrValue::Int(axis)) = node.attribute("axis") { *axis } else { 1 };
            return if axis == -1 || axis == rank()? - 1 { Some(()) } else { None };
        }
        "DFT" if crosses(20) && lacks("axis") => return if rank()? == 3 { Some(()) } else { None },
        "RoiAlign" if crosses(16) && lacks("coordinate_transformation_mode") => {
            Attribute::new("coordinate_transformation_mode", "output_half_pixel")
        }
        "Split" if crosses(18) && lacks("split") && lacks("num_outputs") && node.input(1).is_none() => {
            Attribute::new("num_outputs", node.outputs.len() as i64)
        }
        "GridSample" if crosses(20) => match node.attribute("mode") {
            Some(AttrValue::String(mode)) => Attribute::new("mode", mode.trim_start_matches("bi")),
            _ => return Some(()),
        },
        _ => return Some(()),
    };
    plan.push(Edit::SetAttribute(node.id, attribute));
    Some(())
}

/// Turns into inputs the attributes that are inputs in `schema`, and gives their names.
pub(crate) fn move_to_inputs(plan: &mut Plan, item: &ItemView<'_>, schema: &Schema) -> Option<Vec<Name>> {
    let (node, mut moved) = (item.node()?, Vec::new());
    for attribute in node.attributes.iter().filter(|attribute| schema.attribute(&attribute.name).is_none()) {
        let Some(index) = schema.inputs.iter().position(|it| is_same_operand(&attribute.name, it.name)) else {
            continue;
        };
        let constraint = schema.inputs[index].constraint;
        let shares_dtype = schema.inputs[0].constraint == constraint;
        let dtype = if shares_dtype { item.input(0).and_then(|data| data.dtype()) } else { None };
        if node.input(index).is_some() {
            return None;
        }
        let tensor = as_tensor(attribute, dtype)?;
        let name = plan.constant(item, &format!("{}_{}", node.output(0)?, attribute.name), tensor);
        plan.push(Edit::RemoveAttribute(node.id, attribute.name));
        plan.push(Edit::SetInput { node: node.id, index, name });
        moved.push(attribute.name);
    }
    Some(moved)
}

fn as_tensor(attribute: &Attribute, dtype: Option<DType>) -> Option<Tensor> {
    let (whole, real) = (dtype.unwrap_or(DType::Int64), dtype.unwrap_or(DType::Float));
    Some(match &attribute.value {
        AttrValue::Int(value) if attribute.name == "k" => Tensor::int64s(&[*value]),
        AttrValue::Int(value) => Tensor::from_i64(whole, &[], vec![*value]),
        AttrValue::Ints(values) => Tensor::from_i64(whole, &[values.len()], values.to_vec()),
        AttrValue::Float(value) => Tensor::from_f32(real, &[], vec![*value]),
        AttrValue::Floats(values) => Tensor::from_f32(real, &[values.len()], values.to_vec()),
        _ => return None,
    })
}
