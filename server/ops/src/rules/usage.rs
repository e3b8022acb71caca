//! What a version of an op asks of a node that its schema says only in prose, and that onnx or ONNX Runtime enforces.

use tensorlint_graph::{AttrValue, Node};

use crate::schema::Schema;
use crate::{At, Code, Fault, Level, code};

/// The lists that say how a window slides. Each may be left out, but not left empty.
const WINDOW_LISTS: [&str; 6] = ["kernel_shape", "strides", "dilations", "pads", "output_padding", "output_shape"];

/// The least value of an int attribute, by op.
const LEAST_VALUES: &[(&str, &str, i64)] = &[
    ("Attention", "left_window_size", -1),
    ("Attention", "right_window_size", -1),
    ("LinearAttention", "q_num_heads", 1),
    ("LinearAttention", "kv_num_heads", 1),
    ("MoE", "k", 1),
    ("QMoE", "k", 1),
    ("RotaryEmbedding", "num_heads", 0),
];

/// The only values of an int attribute, by op.
const LISTED_VALUES: &[(&str, &str, &[i64])] = &[
    ("FlexAttention", "softmax_precision", &[1, 10, 11, 16]),
    ("MatMulBnb4", "quant_type", &[0, 1]),
    ("QMoE", "expert_weight_bits", &[2, 3, 4, 8]),
];

/// A code, the attribute to underline, and words that follow the op's name.
type Misuse = (Code, &'static str, String);

pub(super) fn fault(node: &Node, schema: &Schema) -> Option<Fault> {
    let of_domain = match schema.domain {
        "" => of_standard_op(node, schema),
        "com.microsoft" => of_runtime_op(node, schema),
        _ => of_other_op(node, schema),
    };
    let (code, attribute, what) = of_domain.or_else(|| out_of_range(node, schema))?;
    Some(Fault::new(Level::Invalid, code, format!("{} {what}", schema.name)).at(At::attribute(attribute)))
}

fn text<'a>(node: &'a Node, name: &str) -> Option<&'a str> {
    if let AttrValue::String(text) = node.attribute(name)? { Some(text) } else { None }
}

fn int(node: &Node, name: &str) -> Option<i64> {
    if let AttrValue::Int(value) = node.attribute(name)? { Some(*value) } else { None }
}

fn out_of_range(node: &Node, schema: &Schema) -> Option<Misuse> {
    for &(_, name, least) in LEAST_VALUES.iter().filter(|row| row.0 == schema.name) {
        if let Some(value) = int(node, name).filter(|&value| value < least) {
            return Some((code::INVALID_ATTRIBUTE, name, format!("needs `{name}` of {least} or more, not {value}")));
        }
    }
    for &(_, name, listed) in LISTED_VALUES.iter().filter(|row| row.0 == schema.name) {
        if let Some(value) = int(node, name).filter(|value| !listed.contains(value)) {
            return Some((code::INVALID_ATTRIBUTE, name, format!("takes one of {listed:?} as `{name}`, not {value}")));
        }
    }
    None
}

fn left_out_input(node: &Node) -> Option<Misuse> {
    let has_gap = node.inputs.iter().any(|name| name.is_empty());
    has_gap.then(|| (code::OPERAND_COUNT, "", "takes no input that is left out".into()))
}

/// Results 1 and 2 are the keys and the values of a cache.
fn half_a_cache(node: &Node) -> Option<Misuse> {
    let is_half = node.output(1).is_some() != node.output(2).is_some();
    is_half.then(|| (code::OPERAND_COUNT, "", "gives both the present keys and the present values, or neither".into()))
}

fn of_standard_op(node: &Node, schema: &Schema) -> Option<Misuse> {
    let (since, results) = (schema.since, node.outputs.len());
    let has = |name: &str| node.attribute(name).is_some();
    let is_empty = |name: &&str| matches!(node.attribute(name), Some(AttrValue::Ints(values)) if values.is_empty());
    if let Some(name) = WINDOW_LISTS.into_iter().find(is_empty).filter(|_| schema.attribute("strides").is_some()) {
        return Some((code::INVALID_ATTRIBUTE, name, format!("takes no empty `{name}`; leave it out for its default")));
    }
    match schema.name {
        "Split" if since >= 18 && node.input(1).is_none() && !has("num_outputs") => {
            let what = "needs the input split or `num_outputs` from opset 18";
            Some((code::MISSING_ATTRIBUTE, "num_outputs", what.into()))
        }
        "BatchNormalization" if int(node, "training_mode").is_some_and(|mode| mode != 0) && results != 3 => {
            let what = format!("gives 3 outputs with `training_mode = 1`, but has {results}");
            Some((code::OPERAND_COUNT, "training_mode", what))
        }
        "BatchNormalization" if since < 14 && results != 1 && results != 5 => {
            Some((code::OPERAND_COUNT, "", format!("gives 1 or 5 outputs at this opset, but has {results}")))
        }
        "Concat" | "Einsum" | "Max" | "Mean" | "Min" | "Sum" => left_out_input(node),
        "Scan" if since >= 9 => left_out_input(node),
        "Attention" if since >= 25 => half_a_cache(node),
        "Flatten" if since < 11 => {
            let axis = int(node, "axis").filter(|&axis| axis < 0)?;
            Some((code::INVALID_AXIS, "axis", format!("takes a negative axis only from opset 11, but is given {axis}")))
        }
        "GridSample" => {
            let (mode, other) = match (text(node, "mode")?, since) {
                (mode @ ("bilinear" | "bicubic"), 20..) => (mode, format!("`{}` from", &mode[2..])),
                (mode @ ("linear" | "cubic"), ..20) => (mode, format!("`bi{mode}` before")),
                _ => return None,
            };
            let what = format!("does not know the mode `{mode}`; it is called {other} opset 20");
            Some((code::INVALID_ATTRIBUTE, "mode", what))
        }
        "Conv" | "ConvTranspose" | "ConvInteger" | "QLinearConv" if has("pads") => {
            let mode = text(node, "auto_pad")?;
            if mode == "NOTSET" || (mode.is_empty() && schema.name != "ConvTranspose") {
                return None;
            }
            Some((code::INVALID_ATTRIBUTE, "pads", format!("takes either `pads` or the auto_pad {mode}, but has both")))
        }
        "LayerNormalization" if results > 1 && !schema.runtime_only => {
            let stash = int(node, "stash_type").filter(|stash| ![1, 16].contains(stash))?;
            let what = format!("gives its statistics as float (1) or bfloat16 (16), but `stash_type` is {stash}");
            Some((code::INVALID_ATTRIBUTE, "stash_type", what))
        }
        "STFT" => {
            let flag = int(node, "onesided").filter(|flag| !(0..=1).contains(flag))?;
            Some((code::INVALID_ATTRIBUTE, "onesided", format!("takes 0 or 1 as `onesided`, not {flag}")))
        }
        _ => None,
    }
}

fn of_runtime_op(node: &Node, schema: &Schema) -> Option<Misuse> {
    match schema.name {
        "GroupQueryAttention" if node.output(3).is_some() && int(node, "qk_output").unwrap_or(0) == 0 => {
            Some((code::MISSING_ATTRIBUTE, "qk_output", "gives its scores only with `qk_output`".into()))
        }
        "GroupQueryAttention" => half_a_cache(node),
        "MultiHeadAttention" if node.input(1).is_none() && node.input(2).is_some() => {
            Some((code::OPERAND_COUNT, "", "takes values only along with keys".into()))
        }
        "Attention" if node.input(4).is_some() && node.output(1).is_none() => {
            Some((code::OPERAND_COUNT, "", "needs a result for the present cache when it is given a past one".into()))
        }
        "DynamicQuantizeLSTM" if node.attribute("hidden_size").is_none() => {
            Some((code::MISSING_ATTRIBUTE, "hidden_size", "needs the attribute `hidden_size`".into()))
        }
        "RotaryEmbedding" if int(node, "rotary_embedding_dim") > Some(0) && int(node, "num_heads") < Some(1) => {
            let what = "needs `num_heads` along with `rotary_embedding_dim`";
            Some((code::INVALID_ATTRIBUTE, "rotary_embedding_dim", what.into()))
        }
        _ => None,
    }
}

fn of_other_op(node: &Node, schema: &Schema) -> Option<Misuse> {
    match schema.name {
        "Adagrad" | "Adam" | "Momentum" => left_out_input(node),
        "LabelEncoder" if schema.since >= 2 => ["keys_", "values_"].into_iter().find_map(|start| {
            let count = node.attributes.iter().filter(|attribute| attribute.name.starts_with(start)).count();
            let what = format!("takes one attribute that starts with `{start}`, but has {count}");
            (count > 1).then_some((code::INVALID_ATTRIBUTE, "", what))
        }),
        _ => None,
    }
}
