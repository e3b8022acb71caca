//! The nodes that onnx's checker passes and ONNX Runtime refuses, though it has a kernel for their types.

use tensorlint_dims::Comparison;
use tensorlint_graph::{AttrValue, show_shape};

use super::{Subject, TargetFault};
use crate::schema::allowed_values;
use crate::{Aspect, At, Level};

/// The int attributes that must be 0 or 1, by op.
const FLAGS: &[(&str, &str)] = &[
    ("CumProd", "exclusive"),
    ("CumProd", "reverse"),
    ("CumSum", "exclusive"),
    ("CumSum", "reverse"),
    ("MaxPool", "storage_order"),
    ("NonMaxSuppression", "center_point_box"),
];

/// The float attributes that must be above 0, by op.
const POSITIVE: &[(&str, &str)] =
    &[("GRU", "clip"), ("LRN", "alpha"), ("LRN", "beta"), ("LSTM", "clip"), ("MaxRoiPool", "spatial_scale")];

/// The string attributes that may be left out, but not left empty, by op.
const NEVER_EMPTY: &[(&str, &str)] = &[
    ("DepthToSpace", "mode"),
    ("GridSample", "mode"),
    ("GridSample", "padding_mode"),
    ("Pad", "mode"),
    ("Resize", "coordinate_transformation_mode"),
    ("Resize", "mode"),
    ("TensorScatter", "mode"),
    ("Upsample", "mode"),
];

pub(super) fn of(node: &Subject) -> Option<TargetFault> {
    let by_op = match node.op() {
        "Resize" => resized_axes(node),
        "RNN" | "GRU" | "LSTM" => recurrent_layer(node),
        "Einsum" => dropped_ellipsis(node),
        "LRN" => even_window(node),
        "Conv" | "ConvInteger" => dilated_same_padding(node),
        op if op.starts_with("Reduce") => axes_in_no_vector(node),
        _ => None,
    };
    attribute_out_of_range(node).or(by_op)
}

fn refuses_attribute(node: &Subject, name: &str, what: impl AsRef<str>) -> TargetFault {
    let mut refusal = node.says(Level::Invalid, what);
    refusal.fault.at = At::attribute(name);
    refusal
}

fn attribute_out_of_range(node: &Subject) -> Option<TargetFault> {
    let listed =
        |table: &'static [(&str, &'static str)]| table.iter().filter(|row| row.0 == node.op()).map(|row| row.1);
    for name in listed(FLAGS) {
        if let Some(value) = node.int(name).filter(|value| !(0..=1).contains(value)) {
            return Some(refuses_attribute(node, name, format!("takes 0 or 1 as `{name}`, not {value}")));
        }
    }
    for name in listed(POSITIVE) {
        if let Some(value) = node.float(name).filter(|&value| value <= 0.0) {
            let advice = if name == "clip" { "; leave it out for no clipping" } else { "" };
            return Some(refuses_attribute(node, name, format!("needs a `{name}` above 0, not {value}{advice}")));
        }
    }
    for name in listed(NEVER_EMPTY) {
        if matches!(node.node().attribute(name), Some(AttrValue::String(text)) if text.is_empty()) {
            let words = allowed_values(node.op(), name).join(", ");
            return Some(refuses_attribute(node, name, format!("takes no empty `{name}`, but one of {words}")));
        }
    }
    None
}

fn recurrent_layer(node: &Subject) -> Option<TargetFault> {
    if node.int("layout") == Some(1) {
        return Some(refuses_attribute(
            node,
            "layout",
            format!("runs {} only with the sequence axis first", node.op()),
        ));
    }
    node.omits("hidden_size").then(|| node.says(Level::Invalid, format!("needs the `hidden_size` of {}", node.op())))
}

fn even_window(node: &Subject) -> Option<TargetFault> {
    let size = node.int("size").filter(|size| size % 2 == 0)?;
    Some(refuses_attribute(node, "size", format!("needs an odd `size` for LRN, not {size}")))
}

fn dilated_same_padding(node: &Subject) -> Option<TargetFault> {
    let mode = node.string("auto_pad").filter(|mode| mode.starts_with("SAME"))?;
    let is_dilated = node.ints("dilations")?.iter().any(|&dilation| dilation != 1);
    let what = format!("does not pad a dilated convolution by {mode}; give its `pads`");
    is_dilated.then(|| refuses_attribute(node, "auto_pad", what))
}

fn axes_in_no_vector(node: &Subject) -> Option<TargetFault> {
    let shape = node.shape(1).filter(|shape| shape.len() != 1)?;
    let what = format!("needs a vector of axes, but {} has the shape {}", node.name(1), show_shape(shape));
    Some(node.refuses(1, Aspect::Rank, what))
}

fn dropped_ellipsis(node: &Subject) -> Option<TargetFault> {
    let equation = node.string("equation")?.replace(' ', "");
    let (operands, result) = equation.split_once("->")?;
    let covers_an_axis = |(operand, term): (usize, &str)| {
        term.contains("...") && node.shape(operand).is_some_and(|shape| shape.len() + "...".len() > term.len())
    };
    if result.contains("...") || !operands.split(',').enumerate().any(covers_an_axis) {
        return None;
    }
    Some(node.says(Level::Invalid, "does not sum over the axes of an ellipsis, and this Einsum's result has none"))
}

/// Its linear kernels are for images and volumes, with their channels first or, in an image, last.
fn resized_axes(node: &Subject) -> Option<TargetFault> {
    let (from, to) = (node.shape(0)?, node.result().shape().filter(|_| node.string("mode") == Some("linear"))?);
    let changes =
        |axis: usize| from.get(axis).zip(to.get(axis)).is_some_and(|(a, b)| a.compare(b) == Comparison::Different);
    let is_refused = match from.len() {
        4 => changes(0) || (changes(1) && changes(3)),
        5 => changes(0) || changes(1),
        _ => false,
    };
    let what = format!("resizes linearly only along spatial axes, not from {} to {}", show_shape(from), show_shape(to));
    is_refused.then(|| node.says(Level::Invalid, what))
}
