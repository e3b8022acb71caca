//! What two schemas show of a change: attributes that are inputs in the other version, or that it lacks.

use tensorlint_graph::{AttrKind, AttrValue, Tensor};

use super::Conversion;
use crate::rewriting::{Rewritten, Val};
use crate::schema::Schema;

/// Attributes of the first opsets that never had a part in the results.
const HINTS: [&str; 2] = ["consumed_inputs", "output_sequence"];

pub(super) fn respell(node: &mut Conversion<'_>, old: &Schema, new: &Schema) -> Rewritten {
    inputs_to_attributes(node, old, new)?;
    for attribute in node.node.attributes.clone().iter().filter(|attribute| new.attribute(&attribute.name).is_none()) {
        let default = old.attribute(&attribute.name).and_then(|it| it.default.as_ref());
        if let Some(index) = new.input_for(&attribute.name).filter(|&index| node.optional(index).is_none()) {
            let data_dtype = node.optional(0).and_then(|data| data.dtype().ok());
            let tensor = new.as_input(attribute, data_dtype).ok_or("has an attribute that no tensor can stand for")?;
            let constant = node.builder.named_constant(&attribute.name, tensor);
            node.set_input(index, constant);
        } else if default != Some(&attribute.value) && !HINTS.contains(&attribute.name.as_str()) {
            return Err(format!("uses `{}`, which opset {} cannot express", attribute.name, node.to).into());
        }
        node.remove(&attribute.name);
    }
    if node.falls_below(11) {
        count_axes_from_the_front(node)?;
    }
    Ok(())
}

fn inputs_to_attributes(node: &mut Conversion<'_>, old: &Schema, new: &Schema) -> Rewritten {
    for index in (new.max_inputs..node.node.inputs.len()).rev() {
        if let Some(operand) = node.optional(index) {
            let formal = new.attributes.iter().find(|attribute| old.input_for(attribute.name) == Some(index));
            let formal = formal.ok_or_else(|| format!("cannot take {} at opset {}", operand.name.quoted(), node.to))?;
            let tensor = operand.tensor()?;
            // An empty list means what none does.
            if !tensor.is_empty() {
                node.set(formal.name, as_attribute(operand, &tensor, formal.kind)?);
            }
        }
        node.leave_out(index);
    }
    Ok(())
}

fn as_attribute(operand: Val<'_>, tensor: &Tensor, kind: AttrKind) -> Rewritten<AttrValue> {
    let floats = tensor.to_f32();
    let is_exact = floats.iter().zip(tensor.to_f64().iter()).all(|(&narrow, &wide)| f64::from(narrow) == wide);
    Ok(match kind {
        AttrKind::Ints => operand.ints()?.into(),
        AttrKind::Int => operand.ints()?[0].into(),
        AttrKind::Float if is_exact => floats[0].into(),
        AttrKind::Floats if is_exact => AttrValue::Floats(floats.into()),
        _ => return Err(format!("cannot hold {} in an attribute", operand.name.quoted()).into()),
    })
}

/// Negative axes came with opset 11.
fn count_axes_from_the_front(node: &mut Conversion<'_>) -> Rewritten {
    let Some(operand) = node.optional(0) else { return Ok(()) };
    let counted = if node.node.is("Unsqueeze") { node.result(0)? } else { operand };
    if let Some(axis) = node.call().int("axis").filter(|&axis| axis < 0) {
        node.set("axis", counted.axis(axis)? as i64);
    }
    if let Some(axes) = node.call().ints("axes").filter(|axes| axes.iter().any(|&axis| axis < 0)) {
        let axes: Vec<i64> = counted.axes(axes)?.into_iter().map(|axis| axis as i64).collect();
        node.set("axes", axes);
    }
    Ok(())
}
