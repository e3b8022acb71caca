//! The words that string attributes take. The schemas state them only in prose, so they are listed here.

#[rustfmt::skip]
const ACTIVATIONS: &[&str] = &[
    "Relu", "Tanh", "Sigmoid", "Affine", "LeakyRelu", "ThresholdedRelu", "ScaledTanh", "HardSigmoid", "Elu",
    "Softsign", "Softplus",
];

#[rustfmt::skip]
const COORDINATE_MODES: &[&str] = &[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
];

const NODE_MODES: &[&str] = &["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF"];

/// The values that some version of `op` accepts for a string attribute; empty if it is free text.
///
/// This is for completion and for suggestions. Whether a value is valid at a given opset is for the op's rule to say.
pub fn allowed_values(op: &str, attribute: &str) -> &'static [&'static str] {
    match (op, attribute) {
        (_, "auto_pad") => &["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"],
        (_, "post_transform") => &["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"],
        ("BitShift", "direction") => &["LEFT", "RIGHT"],
        ("Cast" | "CastLike", "round_mode") => &["up", "down", "nearest"],
        ("CastMap", "cast_to") => &["TO_FLOAT", "TO_STRING", "TO_INT64"],
        ("CastMap", "map_form") => &["DENSE", "SPARSE"],
        ("CausalConvWithState", "activation") => &["none", "silu", "swish"],
        ("DepthToSpace" | "SpaceToDepth", "mode") => &["DCR", "CRD"],
        ("Gelu" | "GeGLU", "approximate") => &["none", "tanh"],
        ("GridSample", "mode") => &["linear", "nearest", "cubic", "bilinear", "bicubic"],
        ("GridSample", "padding_mode") => &["zeros", "border", "reflection"],
        ("ImageDecoder", "pixel_format") => &["RGB", "BGR", "Grayscale"],
        ("LinearAttention", "update_rule") => &["linear", "gated", "delta", "gated_delta"],
        ("MoE" | "QMoE", "activation_type") => &["relu", "gelu", "silu", "swiglu", "geglu", "identity"],
        ("Momentum", "mode") => &["standard", "nesterov"],
        ("NegativeLogLikelihoodLoss" | "SoftmaxCrossEntropyLoss", "reduction") => &["none", "sum", "mean"],
        ("Normalizer", "norm") => &["MAX", "L1", "L2"],
        ("Pad", "mode") => &["constant", "reflect", "edge", "wrap"],
        ("Resize", "coordinate_transformation_mode") => COORDINATE_MODES,
        ("Resize", "keep_aspect_ratio_policy") => &["stretch", "not_larger", "not_smaller"],
        ("Resize", "mode") => &["nearest", "linear", "cubic"],
        ("Resize", "nearest_mode") => &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"],
        ("RNN" | "GRU" | "LSTM", "activations") => ACTIVATIONS,
        ("RNN" | "GRU" | "LSTM" | "DynamicQuantizeLSTM", "direction") => &["forward", "reverse", "bidirectional"],
        ("RoiAlign", "coordinate_transformation_mode") => &["half_pixel", "output_half_pixel"],
        ("RoiAlign", "mode") => &["avg", "max"],
        ("ScatterElements" | "ScatterND", "reduction") => &["none", "add", "mul", "max", "min", "mean"],
        ("StringNormalizer", "case_change_action") => &["NONE", "LOWER", "UPPER"],
        ("SVMClassifier" | "SVMRegressor", "kernel_type") => &["LINEAR", "POLY", "RBF", "SIGMOID"],
        ("TensorScatter", "mode") => &["linear", "circular"],
        ("TfIdfVectorizer", "mode") => &["TF", "IDF", "TFIDF"],
        ("TreeEnsembleClassifier" | "TreeEnsembleRegressor", "nodes_modes") => NODE_MODES,
        ("TreeEnsembleRegressor", "aggregate_function") => &["SUM", "AVERAGE", "MIN", "MAX"],
        ("Upsample", "mode") => &["nearest", "linear", "bilinear"],
        _ => &[],
    }
}
