//! What a version of an op asks of a node that its schema says only in prose, and that ONNX Runtime enforces.

use tensorlint_graph::{AttrValue, Node};

use crate::schema::Schema;
use crate::{At, Fault, Level, code};

pub(super) fn fault(node: &Node, schema: &Schema) -> Option<Fault> {
    let (op, since) = (schema.domain.is_empty().then_some(schema.name)?, schema.since);
    let text = |name: &str| if let AttrValue::String(text) = node.attribute(name)? { Some(&**text) } else { None };
    let int = |name: &str| if let AttrValue::Int(value) = node.attribute(name)? { Some(*value) } else { None };
    let has = |name: &str| node.attribute(name).is_some();
    let (code, attribute, what) = match op {
        "Split" if since >= 18 && node.input(1).is_none() && !has("num_outputs") => {
            (code::MISSING_ATTRIBUTE, "num_outputs", "needs the input split or `num_outputs` from opset 18".into())
        }
        "BatchNormalization" if int("training_mode") == Some(1) && node.outputs.len() != 3 => {
            let what = format!("gives 3 outputs with `training_mode = 1`, but has {}", node.outputs.len());
            (code::OPERAND_COUNT, "training_mode", what)
        }
        "Concat" | "Einsum" | "Max" | "Mean" | "Min" | "Sum" if node.inputs.iter().any(|name| name.is_empty()) => {
            (code::OPERAND_COUNT, "", "takes no input that is left out".into())
        }
        "Flatten" if since < 11 => {
            let axis = int("axis").filter(|&axis| axis < 0)?;
            (code::INVALID_AXIS, "axis", format!("takes a negative axis only from opset 11, but is given {axis}"))
        }
        "GridSample" => {
            let (mode, other) = match (text("mode")?, since) {
                (mode @ ("bilinear" | "bicubic"), 20..) => (mode, format!("`{}` from", &mode[2..])),
                (mode @ ("linear" | "cubic"), ..20) => (mode, format!("`bi{mode}` before")),
                _ => return None,
            };
            (code::INVALID_ATTRIBUTE, "mode", format!("does not know the mode `{mode}`; it is called {other} opset 20"))
        }
        "Conv" | "ConvTranspose" | "ConvInteger" | "QLinearConv" if has("pads") => {
            let mode = text("auto_pad").filter(|mode| matches!(*mode, "SAME_UPPER" | "SAME_LOWER" | "VALID"))?;
            (code::INVALID_ATTRIBUTE, "pads", format!("takes either `pads` or the auto_pad {mode}, but has both"))
        }
        _ => return None,
    };
    Some(Fault::new(Level::Invalid, code, format!("{op} {what}")).at(At::attribute(attribute)))
}
